"""Checking out a worktree, and trying a merge in one."""

from types import SimpleNamespace

import pytest

from muster.git import landing, worktree
from muster.git.unfit import Conflict
from muster.git.workspace import Workspace
from muster.model.errors import MusterError
from repositories import sh


@pytest.fixture
def repo(tmp_path):
    sh(tmp_path, "git init -qb main r; cd r; echo 0 > tasks.py; git add .; git commit -qm 0")
    return tmp_path.resolve() / "r"


@pytest.fixture
def half_made(repo):
    """Another `git worktree add` has made this file, and not yet written it."""
    sh(repo, "git worktree add -q --detach ../other")
    commondir = repo / ".git/worktrees/other/commondir"
    commondir.write_text("")
    return commondir


def test_a_checkout_waits_for_another_that_is_half_made(repo, half_made, monkeypatch):
    waits = []

    def finish_the_other(seconds):
        waits.append(seconds)
        half_made.write_text("../..\n")

    monkeypatch.setattr(worktree, "time", SimpleNamespace(sleep=finish_the_other))
    worktree.check_out(str(repo), str(repo.parent / "new"), "main", "--detach")
    assert len(waits) == 1
    assert (repo.parent / "new/tasks.py").read_text() == "0\n"


def test_a_checkout_gives_up_if_the_other_stays_half_made(repo, half_made):
    with pytest.raises(MusterError, match="other/commondir"):
        worktree.check_out(str(repo), str(repo.parent / "new"), "main", "--detach")


def test_a_conflict_in_a_file_that_is_named_like_the_boards_folder_is_reported(repo):
    sh(
        repo,
        """git checkout -qb work; echo ours > tasks.py; git commit -qam ours
        git checkout -q main; echo theirs > tasks.py; git commit -qam theirs""",
    )
    scratch = str(repo.parent / "scratch")
    space = Workspace(str(repo), "work", "main", "", scratch, ".", ("tasks",), "1", "A task")
    with pytest.raises(Conflict, match=r"tasks\.py"):
        landing.try_merge(space, *sh(repo, "git rev-parse main^ work main").split())
