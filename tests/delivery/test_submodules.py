"""A submodule's commits are never deleted, and the target's changes to it are never undone."""

import pytest

from repositories import for_pulling, pull, sh, worktrees

BUMP = "git -C ../lib commit -qm 2 --allow-empty; git submodule -q update --remote"


@pytest.fixture(autouse=True)
def with_submodule(project, tmp_path, monkeypatch):
    (tmp_path / "config").write_text('[protocol "file"]\nallow = always\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    sh(tmp_path, "git init -q lib; cd lib; echo 1 > a; git add a; git commit -qm 1")
    sh(project.root, f"git init -qb main; git submodule -q add {tmp_path}/lib lib")
    for_pulling(project, setup="git submodule -q update --init")


@pytest.mark.parametrize(
    ("change", "then"),
    [
        (BUMP, "test -f lib/a"),
        (f"{BUMP}; rm -rf ../lib", "test ! -e lib/a"),
        ("git rm -q lib", "test ! -e lib/a"),
        ("git rm -q lib; mkdir lib; echo 2 > lib/a; git add lib", "grep 2 lib/a"),
    ],
)
def test_rework_follows_what_the_target_did_to_it(project, change, then):
    pull(project, "echo 1 > mine")
    project.ok("reject", 1, "Again")
    sh(project.root, f"{change}; git commit -qam theirs")
    if "rm -rf" in change:
        project.settings(workspace="worktree")
        project.ok("worker", "reload")
    pull(project, f"echo 2 > mine; {then}")
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["mine"]


def test_one_that_the_authors_own_merge_left_behind_is_not_handed_in(project):
    workdir = pull(project, "echo 1 > mine")
    sh(project.root, f"{BUMP}; git commit -qam theirs")
    sh(workdir, "git merge -q --no-edit main")
    assert "lib is behind the target's" in project.refused("submit", 1)["error"]
    sh(workdir, "git submodule -q update")
    project.ok("submit", 1)
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["mine"]


@pytest.mark.parametrize("hide", [None, "git submodule -q update", "git rm -qf lib"])
def test_a_commit_that_was_left_behind_there_keeps_the_worktree(project, hide):
    script = f"git -C lib commit -qm x --allow-empty; {hide}" if hide else "true"
    pull(project, f"{script}; echo 1 > mine")
    project.ok("approve", 1)
    project.work()
    assert (project.status(1), len(worktrees(project))) == ("done", bool(hide))
