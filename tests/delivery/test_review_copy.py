"""Nothing that a reviewer writes lands, blocks an approval or costs anyone their work."""

import os
import signal
from pathlib import Path

import pytest

from muster.store import state_dir
from repositories import AUTHOR, for_pulling, landed, pull, sh, why, worktrees
from support import wait_for

WORK = "echo one > work; mkdir out; echo report > out/report"
MEDDLE = """
echo hers >> work; echo hers > new; echo hers >> out/report; echo hers >> .env; rm shared.txt
git add -A; git commit -qm Hers; git commit -q --amend -m Again
git branch -f muster/1; git push -q origin HEAD:refs/heads/hers; git tag hers
git checkout -q --ignore-other-worktrees main; touch more; git add more; git commit -qm Main
echo stashed > more; git stash -q; git config user.name Her; git clean -qfdx
"""


def reviewed(project, script, workspace="worktree", **settings):
    """Returns the author's folder."""
    (project.root / ".gitignore").write_text("out/\npackages/\n.env\n")
    mo = {"command": script, "role": "reviewer", "env": AUTHOR | {"TOP": str(project.root.parent)}}
    for_pulling(project, workspace=workspace, agents={"mo": mo}, review="mo", **settings)
    return pull(project, WORK, "--artifact", "out/report")


def copies(project):
    return list(Path(state_dir.worktrees_folder(project.store().root)).glob("review-*"))


def test_whatever_a_reviewer_does_only_the_authors_work_lands(project):
    gate = "test -e packages/lib && test -e work"
    script = f"{gate} && grep -q report out/report || exit 1\n{MEDDLE}\necho APPROVE"
    reviewed(project, script, setup="mkdir -p packages; touch packages/lib", gate=gate)
    sh(project.root, "git init -q --bare ../origin; git remote add origin $PWD/../origin")
    project.work()
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 0)
    assert landed(project) == [".gitignore", "shared.txt", "work"]
    assert project.git("show", "main:work") == "one"
    refs = project.git("for-each-ref", "--format=%(refname)").split()
    assert [ref for ref in refs if not ref.startswith("refs/muster/")] == ["refs/heads/main"]
    assert "Her" not in (project.root / ".git/config").read_text()
    assert sh(project.root, "git -C ../origin for-each-ref") == ""
    assert (worktrees(project), copies(project)) == ([], [])


def test_a_shared_folder_lends_what_the_gate_needs_and_stays_as_it_was(project):
    sh(project.root, "mkdir packages; touch packages/lib; echo A=1 > .env")
    sees = "test -e packages/lib && test -e .env && git status -s | grep -q work || exit 1"
    reviewed(project, f"{sees}\n{MEDDLE}\necho APPROVE", workspace="shared")
    head = project.git("rev-parse", "HEAD")
    project.work()
    assert (project.status(1), project.git("rev-parse", "HEAD")) == ("done", head)
    assert sh(project.root, "cat work out/report .env shared.txt") == "one\nreport\nA=1\nstart"
    assert sh(project.root, "ls . packages | xargs") == (
        ".: board out packages shared.txt work packages: lib"
    )
    assert (worktrees(project), copies(project)) == ([], [])


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_an_edit_of_the_operators_is_kept_and_the_reviewers_is_not(project, end):
    waits = 'echo started >> "$TOP/trace"; exec sleep 60'
    script = f'[ -e "$TOP/trace" ] && echo APPROVE && exit\n{MEDDLE}\n{waits}'
    folder = reviewed(project, script)
    project.start_worker()
    wait_for(project.trace)
    sh(folder, "echo mine > mine")
    if end == "stop":
        project.ok("stop", 1)
    else:
        (pid,) = project.board.glob(".muster/runs/*-review-*/runner.pid")
        os.kill(int(pid.read_text()), signal.SIGKILL)
        wait_for(lambda: why(project) == "changed")
    wait_for(lambda: not project.store().load().records["1"].run)
    assert copies(project) == []
    project.ok("submit", 1)
    wait_for(lambda: project.status(1) == "done")
    assert landed(project) == [".gitignore", "mine", "shared.txt", "work"]
    assert project.git("show", "main:work") == "one"
