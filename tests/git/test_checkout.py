"""The operator's checkout is waited for, and is updated in one piece."""

import os
import signal
import subprocess
import sys

import pytest

from muster.git import advance
from muster.git.checkout import in_the_way
from muster.git.unfit import MustWait
from repositories import sh
from support import wait_for


@pytest.fixture
def repo(tmp_path):
    """`next` is one commit ahead of main, and `other` conflicts with it."""
    sh(
        tmp_path,
        """git init -qb main; echo 0 > a; echo 0 > gone; echo '*.local' > .gitignore
        git add .; git commit -qm 0; git branch other; echo 1 > a; git commit -qam 1
        git checkout -q other; echo other > a; git commit -qam other; git checkout -qb next main
        echo 2 > a; mkdir d; echo 2 | tee d/new x.local z.slow; git rm -q gone
        git add -f .; git commit -qm 2; git checkout -q main""",
    )
    return tmp_path.resolve()


def commits(repo):
    return sh(repo, "git rev-parse main next").split()


@pytest.mark.parametrize(
    ("state", "text"),
    [
        ("! git rebase other", "your rebase"),
        ("! git rebase --apply other", "your rebase"),
        ("! git merge other", "your merge"),
        ("! git cherry-pick other", "your cherry-pick"),
        ("git bisect start next other", "your bisect"),
        ("touch -d yesterday .git/index.lock", "index.lock"),
        ("echo mine > a", "changes to a"),
        ("echo mine > x.local", "changes to x.local"),
        ("git update-index --skip-worktree a; echo mine > a", "changes to a"),
        ("echo mine > d", "changes to d"),
        ("echo d > .git/info/exclude; ln -s /tmp d", "changes to d"),
        ("echo d > .git/info/exclude; ln -s nowhere d", "changes to d"),
        ("git init -q d", "the repository in d"),
        (
            "git checkout -q --detach; git worktree add -q w main; cd w; ! git rebase other",
            "rebase",
        ),
    ],
)
def test_the_target_does_not_move_under_the_operators_work(repo, state, text):
    old, new = commits(repo)
    sh(repo, state)
    before = sh(repo, "git --no-optional-locks status --porcelain --ignored")
    with pytest.raises(MustWait, match=text):
        advance.advance(str(repo), "main", old, new, "test")
    assert commits(repo)[0] == old
    assert sh(repo, "git --no-optional-locks status --porcelain --ignored") == before
    assert (repo / ".git/index.lock").exists() == ("lock" in state)


def test_an_update_keeps_other_changes_and_runs_the_hook(repo):
    old, new = commits(repo)
    hook = repo / ".git/hooks/post-merge"
    hook.write_text("#!/bin/sh\ngit diff --name-only ORIG_HEAD HEAD > .git/merged\n")
    hook.chmod(0o755)
    sh(repo, "echo x > staged; git add staged; echo x >> .gitignore")
    advance.advance(str(repo), "main", old, new, "test")
    assert sh(repo, "git status --porcelain; cat a").split("\n") == [
        "M .gitignore",
        "A  staged",
        "2",
    ]
    assert (commits(repo)[0], "d/new" in (repo / ".git/merged").read_text()) == (new, True)


@pytest.mark.parametrize("edited", [False, True])
def test_an_update_that_is_killed_is_taken_back_but_for_later_edits(repo, edited):
    old, new = commits(repo)
    sh(repo, "echo '*.slow filter=slow' > .git/info/attributes")
    sh(repo, "git config filter.slow.smudge 'touch .git/reached; sleep 999'")
    call = (
        f"from muster.git.advance import advance; advance('{repo}', 'main', '{old}', '{new}', 'm')"
    )
    updater = subprocess.Popen([sys.executable, "-c", call], start_new_session=True)
    try:
        wait_for((repo / ".git/reached").exists)
        advance.recover(str(repo))  # which leaves a live update alone
        assert (repo / "a").read_text() == "2\n"
    finally:
        os.killpg(updater.pid, signal.SIGKILL)
        updater.wait()
    if edited:
        (repo / "a").write_text("mine\n")
    advance.recover(str(repo))
    assert sh(repo, "git status --porcelain --ignored") == ("M a" if edited else "")
    assert sh(repo, "cat a gone; ls .git/*.lock d; true").split() == [
        "mine" if edited else "1",
        "0",
    ]


@pytest.mark.parametrize(
    "straddled", ["git update-ref refs/heads/main next", "git merge -q next; git read-tree HEAD~"]
)
def test_a_checkout_whose_index_missed_the_move_is_brought_forward(repo, straddled):
    old, new = commits(repo)
    sh(repo, straddled)
    advance.follow(str(repo), "main", old, new)
    assert sh(repo, "git status --porcelain; cat a") == "2"


@pytest.mark.parametrize("replacement", ["echo x > lib", "mkdir lib; echo x > lib/a"])
def test_a_submodule_is_not_written_over(repo, replacement):
    sh(
        repo,
        f"""git init -q lib; cd lib; echo 1 > a; git add a; git commit -qm a; cd ..
        git add lib; git commit -qm lib; git worktree add -qB next .git/w main; cd .git/w
        git rm -q --cached lib; rmdir lib; {replacement}; git add lib; git commit -qm plain""",
    )
    (repo / "lib/a").write_text("mine\n")
    with pytest.raises(MustWait, match="git submodule deinit") as wait:
        advance.advance(str(repo), "main", *commits(repo), "test")
    assert (repo / "lib/a").read_text() == "mine\n"
    assert in_the_way(str(repo), "main", wait.value.obstacle.paths) == wait.value.obstacle
