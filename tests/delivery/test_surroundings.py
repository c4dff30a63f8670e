"""Permissions, hooks, links and aliases that real repositories have."""

import ctypes
import os
import re
import subprocess
from functools import partial

import pytest

from repositories import WRITE, for_pulling, landed, pull, repository, sh
from support import MUSTER

SET_SECUREBITS, NOROOT = 28, 1


def as_a_user(project, *arguments):
    """Root is bound by permissions too, once it gains no capabilities by starting a program."""
    give_up_root = partial(ctypes.CDLL(None).prctl, SET_SECUREBITS, NOROOT, 0, 0, 0)
    done = subprocess.run(
        [*MUSTER, "--board", project.board, *map(str, arguments)],
        preexec_fn=give_up_root if os.getuid() == 0 else None,
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


def test_a_read_only_folder_in_the_checkout_makes_the_merge_wait(project):
    sh(project.root, "mkdir docs; echo x > docs/old")
    for_pulling(project, review="none")
    pull(project, "echo x > a; mkdir docs/new; echo x > docs/new/page")
    (project.root / "docs").chmod(0o555)
    as_a_user(project, "worker", "run", "--until-idle")
    assert "read-only folder" in as_a_user(project, "why", 1)
    assert sh(project.root, "git status --porcelain -- . :!board; ls .git/*.lock; true") == ""
    (project.root / "docs").chmod(0o755)
    project.work()
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 0)


@pytest.mark.parametrize("name", ["shared.txt", "new"])
def test_a_file_that_cannot_be_read_sends_the_work_back(project, name):
    repository(project, f"echo x > {name}; chmod 0 {name}", limits={"attempts": 1})
    as_a_user(project, "worker", "run", "--until-idle")
    assert f"git cannot read {name}" in project.task(1)["blocked"]


def test_in_a_shared_folder_it_is_named_and_the_rest_is_shown(project):
    for_pulling(project, workspace="shared")
    project.ok("next", "--as", "aria")
    sh(project.root, "echo x | tee closed work; chmod 0 closed")
    as_a_user(project, "submit", 1, "--as", "aria")
    shown = project.json("diff", 1)
    assert [one["path"] for one in shown["files"]] == ["work"]
    assert shown["remarks"] == ["Left out: closed (cannot be read)"]


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
def test_a_folder_may_become_a_link(project, workspace):
    sh(project.root, "mkdir -p old/deep; echo x > old/deep/a")
    for_pulling(project, workspace=workspace)
    pull(project, "mv old new; ln -s new old")
    paths = [(one["path"], one["old_path"]) for one in project.json("diff", 1)["files"]]
    assert paths == [("new/deep/a", "old/deep/a"), ("old", None)]
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), os.readlink(project.root / "old")) == ("done", "new")


def test_a_post_checkout_hook_that_fails_stops_nothing(project):
    repository(project, WRITE)
    sh(project.root, "cd .git/hooks; printf '#!/bin/sh\\nfalse' > post-checkout; chmod +x *")
    project.work()
    assert (project.status(1), landed(project)) == ("done", ["file-1", "shared.txt"])


def test_a_target_that_is_an_alias_updates_the_checkout_behind_it(project):
    repository(project, WRITE, target_branch="master")
    project.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    project.work()
    assert (project.root / "file-1").exists()
    assert project.git("status", "--porcelain", "--", "file-1") == ""


def test_doctor_names_a_task_that_began_on_another_target(project):
    for_pulling(project)
    pull(project, "echo x > a")
    project.git("branch", "release")
    project.settings(workspace="worktree", target_branch="release")
    assert "task 1 began on main, and lands there, not on release" in project.run("doctor").out


@pytest.mark.parametrize("mine", ["echo x > notes", "mkdir notes; echo x > notes/a"])
def test_a_file_in_a_folders_way_is_named_as_it_was_written(project, mine):
    for_pulling(project, review="none")
    pull(project, mine)
    theirs = "echo x > notes" if "mkdir" in mine else "mkdir notes; echo x > notes/a"
    sh(project.root, f"{theirs}; git add notes; git commit -qm theirs")
    project.work()
    details = [one["detail"] for one in project.json("log") if one["action"] == "conflict"]
    assert details == ["conflicts with main in notes"]


def test_a_hook_that_refuses_the_branch_holds_the_task_with_its_words(project):
    repository(project, WRITE)
    hook = project.root / ".git/hooks/reference-transaction"
    hook.write_text("#!/bin/sh\necho Not that name >&2; false")
    hook.chmod(0o755)
    project.work()
    assert "Not that name" in project.ok("why", 1)


def test_the_advice_clears_a_folder_that_became_a_link(project):
    sh(project.root, "mkdir d; echo x | tee d/a d/b")
    for_pulling(project, review="none")
    pull(project, "echo y > d/a")
    sh(project.root, "mv d ../d; ln -s ../d d")
    project.work()
    assert "changes to d, or move them away\n" in project.ok("why", 1)
    (project.root / "d").unlink()
    sh(project.root, re.search("`(git stash.*)`", project.ok("why", 1))[1])
    project.work()
    assert (project.status(1), sh(project.root, "cat ../d/a")) == ("done", "x")
