"""A task is more than its id and its path."""

import subprocess
import sys
from pathlib import Path

import pytest

from repositories import for_pulling, landed, pull, sh, why
from support import Project


@pytest.mark.parametrize("header", ["title: Wanted", "title: Task 1\ncreated: 2026-01-05"])
def test_a_new_task_with_an_old_id_inherits_nothing(project, header):
    for_pulling(project)
    old = pull(project, "echo x > unwanted")
    project.path(1).unlink()
    project.write(1, header)
    assert (project.task(1)["hand_in"], project.task(1)["branch"]) == (None, None)
    assert not (pull(project, "echo x > wanted") / "unwanted").exists()
    project.ok("approve", 1)
    project.work()
    assert landed(project) == ["shared.txt", "wanted"]
    assert [(one["branch"], one["path"]) for one in project.json("status")["kept"]] == [
        ("muster/1", str(old))
    ]


def test_a_task_that_is_retitled_and_renamed_by_hand_keeps_its_work(project):
    for_pulling(project)
    pull(project, "echo x > a")
    project.hand_edit(1, "title: Task 1", "title: Other")
    project.path(1).rename(project.board / "active/1-other.md")
    assert project.task(1)["branch"] == "muster/1"


@pytest.mark.parametrize("how", ["mv", "cp -a"])
def test_a_project_that_is_moved_or_copied_goes_on(project, tmp_path, how):
    for_pulling(project)
    first = pull(project, "echo one > a; echo A=1 > .env")
    project.ok("reject", 1, "More")
    sh(tmp_path, f"{how} project elsewhere")
    moved = Project(tmp_path / "elsewhere")
    workdir = pull(moved, "echo two >> a")
    assert (workdir == first) == (how == "mv")
    found = sh(workdir, f"{sys.executable} -m muster status --json")
    assert f'"board":"{moved.board.resolve()}"' in found
    moved.ok("approve", 1)
    moved.work()
    assert (moved.root / "a").read_text() == "one\ntwo\n"
    assert (first / "a").read_text() == ("one\ntwo\n" if how == "mv" else "one\n")


def test_a_deleted_target_is_waited_for_and_then_replaced(project):
    for_pulling(project, target_branch="feature", review="none")
    project.git("branch", "feature")
    pull(project, "echo x > a")
    project.git("branch", "-D", "feature")
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("no_target", 0)
    assert "'feature' has no commit" in project.run("doctor").out
    project.settings(workspace="worktree", target_branch="main", review="none")
    project.work()
    assert landed(project) == ["a", "shared.txt"]


def test_a_branch_name_that_is_taken_is_not_shared(project):
    for_pulling(project)
    other = Project(project.root, "web/board")
    (other.board / "active").mkdir(parents=True)
    other.settings(workspace="worktree")
    other.add()
    pull(project, "echo x > a")
    assert not (pull(other, "echo x > b") / "a").exists()
    assert [one.task(1)["branch"] for one in (project, other)] == ["muster/1", "muster/1-2"]


def test_a_branch_named_muster_is_no_obstacle(project):
    for_pulling(project)
    project.git("branch", "muster")
    pull(project, "echo x > a")
    assert project.task(1)["branch"] == "muster-1"


@pytest.mark.parametrize("lost", ["board/.muster .git/muster", "$WORKTREE", ".git/worktrees"])
def test_approved_work_lands_whatever_was_deleted(project, lost):
    for_pulling(project)
    workdir = pull(project, "echo x > a")
    sh(project.root, f"WORKTREE={workdir}; rm -rf {lost}")
    if "board" in lost:
        assert project.refused("approve", 1)["code"] == "wrong_step"
        project.work()
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), landed(project)) == ("done", ["a", "shared.txt"])


def test_a_cancelled_tasks_work_is_kept_and_listed_until_it_is_deleted(project):
    for_pulling(project)
    workdir = pull(project, "echo x > a")
    project.ok("archive", 1)
    assert f"{workdir} and branch muster/1: task 1 was cancelled" in project.ok("status")
    sh(project.root, f"git worktree remove --force {workdir}; git branch -D muster/1")
    assert project.json("status")["kept"] == []


@pytest.mark.parametrize("above", ["mkdir .git", "git init -q"])
def test_an_empty_git_folder_or_the_home_folders_is_not_the_projects(
    project, tmp_path, monkeypatch, above
):
    sh(tmp_path, above)
    if "init" in above:
        monkeypatch.setenv("HOME", str(tmp_path))
    project.add()
    assert Path(project.task(1)["workdir"]) == project.root.resolve()
    assert f"{tmp_path.resolve()}/.git is" in project.ok("doctor")


def test_a_read_only_folder_is_removed_for_an_ordinary_user():
    script = """
import os, tempfile
from muster.store.files import remove_tree
import shutil
if os.getuid() == 0:
    os.setuid(65534)
top = tempfile.mkdtemp(dir="/tmp")
os.makedirs(f"{top}/cache/deep"); open(f"{top}/cache/deep/file", "w").close()
os.chmod(f"{top}/cache/deep", 0o555); os.chmod(f"{top}/cache", 0)
remove_tree(top)
print(os.path.exists(top))
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"


@pytest.mark.parametrize("renamed", [True, False])
def test_work_never_goes_to_whichever_branch_happens_to_be_checked_out(project, renamed):
    for_pulling(project, review="none")
    pull(project, "echo x > a")
    sh(
        project.root,
        f"git checkout -qb scratch; git branch {'-m main trunk' if renamed else '-D main'}",
    )
    project.work()
    assert landed(project, "scratch") == ["shared.txt"]
    assert (
        landed(project, "trunk") == ["a", "shared.txt"] if renamed else why(project) == "no_target"
    )
