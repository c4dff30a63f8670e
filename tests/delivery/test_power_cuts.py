"""What a power cut would lose is on disk before anything relies on it."""

from repositories import WRITE, for_pulling, repository, sh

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


def test_doctor_finds_a_commit_that_git_cannot_read(project):
    for_pulling(project)
    assert project.json("doctor")["ok"]
    commit = project.git("rev-parse", "HEAD")
    file = f".git/objects/{commit[:2]}/{commit[2:]}"
    sh(project.root, f"rm -f {file}; touch {file}")
    ran = project.run("doctor")
    assert ran.status == 1 and "is empty" in ran.out and "`git fsck`" in ran.out
