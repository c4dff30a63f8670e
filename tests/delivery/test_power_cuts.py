"""What a power cut would lose is on disk before anything relies on it."""

import pytest

from repositories import WRITE, for_pulling, pull, repository, sh

# Stands in for `os.sync` in every Python that the worker starts.
SPY = """
import os, subprocess
def sync():
    with open("{root}/trace", "a") as trace:
        main = subprocess.getoutput("git -C {root}/project ls-tree main file-1")
        print(bool(main), os.path.isdir("{tree}"), file=trace)
os.sync = sync
"""


def test_a_merge_is_synced_before_the_target_moves_and_before_the_worktree_goes(
    project, monkeypatch
):
    root = project.root.parent
    repository(project, WRITE, review="human")
    project.work()
    (root / "sitecustomize.py").write_text(SPY.format(root=root, tree=project.task(1)["workdir"]))
    monkeypatch.setenv("PYTHONPATH", str(root))
    hook = project.root / ".git/hooks/reference-transaction"
    hook.write_text(f"#!/bin/sh\ngit config core.fsync >> {root}/settings\n")
    hook.chmod(0o755)
    project.ok("approve", 1)
    project.work()
    assert project.trace()[:2] == ["False True", "True True"]
    assert set(project.trace("settings")) == {"all"}


@pytest.mark.parametrize(
    "damage",
    [
        "f=$(loose HEAD); rm -f $f; touch $f",
        "rm -f $(loose HEAD)",
        "rm -f $(loose HEAD:)",
        "rm -f $(loose HEAD:shared.txt)",
        "echo junk > .git/index",
    ],
)
def test_doctor_finds_what_git_cannot_read(project, damage):
    for_pulling(project)
    assert project.json("doctor")["ok"]
    sh(project.root, f"loose() {{ git rev-parse $1 | sed 's,..,.git/objects/&/,'; }}; {damage}")
    ran = project.run("doctor")
    assert ran.status == 1 and "`git fsck`" in ran.out


def test_doctor_finds_it_in_a_tasks_worktree_too(project):
    for_pulling(project)
    workdir = project.json("next", "--as", "aria")["workdir"]
    project.ok("release", 1)
    sh(workdir, "echo junk > $(git rev-parse --git-dir)/index")
    ran = project.run("doctor")
    assert ran.status == 1 and "task 1: git failed in" in ran.out


def test_a_damaged_head_is_not_taken_for_a_missing_branch(project):
    for_pulling(project)
    sh(project.root, "echo junk > .git/HEAD")
    said = project.run("doctor").out + project.run("next", "--as", "aria").err
    assert "git cannot read the repository" in said and "target_branch" not in said


def test_nor_is_it_taken_for_the_loss_of_work_in_review(project):
    for_pulling(project, review="human")
    pull(project, "touch mine")
    sh(project.root, ": > .git/HEAD")
    assert "git cannot read the repository" in project.run("why", 1).out
