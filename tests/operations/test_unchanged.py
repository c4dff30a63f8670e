"""Whether a run has left any work, in each kind of place."""

import time

import pytest

from muster.operations.unchanged import changed_nothing
from muster.store.transaction import transaction
from repositories import for_pulling, pull, sh
from support import wait_for


def unchanged(project):
    with transaction(project.store(), "worker") as tx:
        return changed_nothing(tx, tx.board.get("1"))


def claim(project):
    """Only once the file system's clock can tell what came before from what comes after."""
    before = time.time()
    wait_for(lambda: time.time() > before + 0.05)
    return project.json("next", "--as", "aria")["workdir"]


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
def test_every_kind_of_work_counts_and_a_cache_does_not(project, workspace):
    (project.root / ".gitignore").write_text("*.out\n")
    for_pulling(project, workspace=workspace)
    folder = claim(project)
    project.ok("note", 1, "I may not run that", "--as", "aria")
    sh(folder, "mkdir __pycache__; touch __pycache__/a.pyc shared.txt")
    assert unchanged(project)
    for change, undo in [
        ("echo more >> shared.txt", "git checkout shared.txt"),
        ("touch new", "rm new"),
        ("touch report.out", "rm report.out"),
        ("touch .env", "rm .env"),
        ("git rm -q shared.txt; git commit -qm Gone", "git revert --no-edit HEAD"),
    ]:
        sh(folder, change)
        assert not unchanged(project), change
        sh(folder, undo)
        assert unchanged(project), undo


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
def test_rework_is_compared_with_its_seal_whatever_came_in_since(project, workspace):
    for_pulling(project, workspace=workspace, review="human")
    pull(project, "echo one > work")
    project.ok("reject", 1, "Again")
    sh(project.root, "touch other; git add other; git commit -qm Other other")
    folder = claim(project)
    assert unchanged(project)
    sh(folder, "rm work")
    assert not unchanged(project)


def test_a_conflict_is_not_work_until_it_is_resolved(project):
    for_pulling(project, review="human")
    pull(project, "echo ours > shared.txt")
    project.ok("reject", 1, "Again")
    sh(project.root, "echo theirs > shared.txt; git commit -qm Theirs shared.txt")
    folder = claim(project)
    assert unchanged(project)
    sh(folder, "printf 'theirs\\nours\\n' > shared.txt")
    assert not unchanged(project)


def test_what_setup_made_is_not_work(project):
    for_pulling(project, setup="touch made; echo more >> shared.txt")
    assert sh(claim(project), "ls made")
    assert unchanged(project)


@pytest.mark.parametrize("change", ["touch docs/new", "echo more >> docs/old", "rm docs/old"])
def test_outside_git_the_times_of_the_files_tell(project, change):
    project.settings(workspace="shared")
    project.add()
    sh(project.root, "mkdir docs; touch docs/old")
    folder = claim(project)
    project.ok("note", 1, "I may not run that", "--as", "aria")
    assert unchanged(project)
    sh(folder, change)
    assert not unchanged(project)
