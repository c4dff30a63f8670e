"""`retry --clean` starts from the target, and loses nothing of the old work."""

import os
import re
import shutil
from pathlib import Path

import pytest

from repositories import committing, for_pulling, landed, pull, repository, sh, worktrees

FIRST, SECOND = "refs/muster/kept/1/1", "refs/muster/kept/1/2"
COMMIT = "echo 1 > done; git add done; git commit -qm Done"


class Killed(BaseException):
    pass


def clean(project):
    """The ref that it names."""
    named = re.search(r"refs/\S+", project.ok("retry", 1, "--clean"))
    return named and named[0]


def claim(project):
    return Path(project.json("next", "--as", "aria")["workdir"])


def leave(project, script):
    """An agent does this, and gives the task back."""
    folder = claim(project)
    sh(folder, script)
    project.ok("release", 1, "--as", "aria")
    return folder


def test_all_of_the_work_is_kept_and_the_next_claim_starts_from_the_target(project):
    for_pulling(project, setup="touch made", review="human")
    pull(project, "echo 1 > sealed")
    project.ok("reject", 1, "Wrong way")
    leave(project, f"{COMMIT}; echo more >> shared.txt; touch untracked")
    assert clean(project) == FIRST
    assert landed(project, FIRST) == ["done", "sealed", "shared.txt", "untracked"]
    assert project.git("show", f"{FIRST}:shared.txt") == "start\nmore"
    assert (worktrees(project), project.json("status")["kept"]) == ([], [])

    sh(project.root, "touch later; git add later; git commit -qm Later later")
    folder = pull(project, "touch second")
    assert sh(folder, "ls").split() == ["board", "later", "made", "second", "shared.txt"]
    assert clean(project) == SECOND  # from review
    assert project.status(1) == "todo"

    pull(project, "touch third")
    project.ok("approve", 1)
    project.work()
    assert landed(project) == ["later", "shared.txt", "third"]
    assert "untracked" in landed(project, FIRST) and "second" in landed(project, SECOND)


def test_a_task_that_gave_up_is_done_afresh_with_no_word_of_its_failure(project):
    author = "if [ -e $MUSTER_BOARD/../../go ]; then cat > prompt; else touch bad; fi"
    repository(project, author, gate="! ls bad", limits={"attempts": 1})
    project.work()
    assert "bad" in landed(project, clean(project))
    project.signal("go")
    project.work()
    assert landed(project) == ["prompt", "shared.txt"]
    assert "failed" not in project.git("show", "main:prompt")


def test_no_work_needs_no_ref(project):
    for_pulling(project, setup="touch made")
    leave(project, "true")
    assert (clean(project), worktrees(project)) == (None, [])


@pytest.mark.parametrize(
    ("script", "proof"),
    [
        ("git init -q web; echo x > web/app", "cat web/app"),
        (
            "git init -q web; cd web; git commit -qm W --allow-empty; cd ..; git add web",
            "ls web/.git",
        ),
        ("echo A=1 > .env", "cat .env"),
        ("echo '*.out' > .gitignore; touch a.out", "ls a.out"),
        ("echo staged > f; git add f; echo later > f", "git show :f | grep staged"),
        ("git rebase -q --exec false HEAD~; touch halfway", "git rebase --abort"),
    ],
)
def test_a_worktree_stays_if_a_commit_cannot_hold_it_all(project, script, proof):
    for_pulling(project)
    old = leave(project, f"{COMMIT}; touch loose; {script}")
    assert {"done", "loose"} <= set(landed(project, clean(project)))
    assert sh(claim(project), "ls -A").split() == [".git", "board", "shared.txt"]
    assert [one["path"] for one in project.json("status")["kept"]] == [str(old)]
    sh(old, proof)


def test_the_commits_of_a_missing_worktree_are_kept(project):
    for_pulling(project)
    aside = "git checkout -q --detach HEAD~; git commit -qm Aside --allow-empty"
    shutil.rmtree(leave(project, f"{COMMIT}; {aside}"))
    assert {"Done", "Aside"} <= set(project.git("log", "--format=%s", clean(project)).split())
    assert "done" not in os.listdir(claim(project))


@pytest.mark.parametrize(
    "at",
    [
        "muster.operations.clean_start._save",
        "muster.git.removal.discard",
        "muster.git.removal.tip_of",
    ],
)
def test_cut_short_it_loses_nothing_and_can_be_done_again(project, monkeypatch, at):
    def die(*_):
        raise Killed

    for_pulling(project)
    leave(project, f"{COMMIT}; touch loose")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(at, die)
        clean(project)
    project.run("retry", 1, "--clean")
    assert landed(project, FIRST) == ["done", "loose", "shared.txt"]
    assert sh(claim(project), "ls").split() == ["board", "shared.txt"]


def test_a_shared_folder_is_left_as_it_is_and_its_edits_are_still_judged(project):
    for_pulling(project, workspace="shared", review="human")
    pull(project, "echo 1 > old")
    sh(project.root, "echo mine > mine")
    assert (clean(project), project.status(1)) == (None, "todo")
    pull(project, "echo 2 > new")
    assert sh(project.root, "cat old mine new").split() == ["1", "mine", "2"]
    diff = project.ok("diff", 1)
    assert ("b/old" in diff, "b/new" in diff, "b/mine" in diff) == (True, True, False)


@pytest.mark.parametrize(
    "damage",
    [
        ": > $(git rev-parse --git-common-dir)/refs/heads/muster/1",
        "echo junk > $(git rev-parse --git-common-dir)/refs/heads/muster/1",
        f"echo {'1' * 40} > $(git rev-parse --git-common-dir)/refs/heads/muster/1",
        f"echo {'1' * 40} > $(git rev-parse --git-dir)/HEAD",
    ],
)
@pytest.mark.parametrize("work", ["touch done", COMMIT])
def test_a_worktree_whose_head_is_damaged_stays(project, work, damage):
    for_pulling(project)
    folder = leave(project, work)
    sh(folder, damage)
    assert f"its old worktree stays in {folder}" in project.ok("retry", 1, "--clean")
    assert (folder / "done").exists()
    assert not (claim(project) / "done").exists()


def test_a_worktree_stays_while_a_commit_is_being_written_there(project):
    for_pulling(project)
    folder = leave(project, COMMIT)
    with committing(folder, "--amend"):
        assert "its old worktree stays" in project.ok("retry", 1, "--clean")
