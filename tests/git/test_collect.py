"""What an agent leaves in its worktree is committed whole, mended, or refused with the cause."""

import os
import re
import subprocess

import pytest

from muster.git.catch_up import catch_up
from muster.git.collect import collect, tidy
from muster.git.unfit import NeedsPerson, Unfit
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from repositories import for_pulling, sh
from support import wait_for

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----"


def opened(project, before="true", **settings):
    sh(project.root, before)
    for_pulling(project, **settings)
    project.ok("next", "--as", "aria")
    store = project.store()
    board = store.load()
    task = board.get("1")
    return Worktree(workspace_for(store, board.settings, task, board.record(task)))


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("echo x > \"$(printf 'caf\\351')\"", [os.fsdecode(b"caf\xe9")]),
        ("echo x > ':(top)*'; echo x > \"$(printf 'a\\nb')\"", [":(top)*", "a\nb"]),
        ("rm shared.txt; mkdir shared.txt; echo x > shared.txt/a", ["shared.txt", "shared.txt/a"]),
        ("chmod +x shared.txt; ln -s /nowhere link", ["link", "shared.txt"]),
        ("git update-index --assume-unchanged shared.txt; echo x > shared.txt", ["shared.txt"]),
        ("git config status.showUntrackedFiles no; echo x > new", ["new"]),
        ("echo A=1 > .env.example; mkdir build; echo x > build/a", [".env.example", "build/a"]),
        ("echo A=1 > .env; git add .env; git commit -qm mine", [".env"]),
        ("printf 'Title\\n=======\\n' > notes.rst", ["notes.rst"]),
        ("git branch -m feature/login; echo x > new", ["new"]),
        (
            "git checkout -q --detach; echo x > a; git add a; git commit -qm a; echo x > b",
            ["a", "b"],
        ),
        ("rm .git; echo x > new", ["new"]),
        ("rm .git; git init -q; echo x > new; git add new; git commit -qm mine", ["new"]),
        ("echo x > new; touch $(git rev-parse --git-dir)/index.lock", ["new"]),
        (
            "echo '*.md conflict-marker-size=32' > .gitattributes; echo '<<<<<<< HEAD' > a.md",
            [".gitattributes", "a.md"],
        ),
    ],
)
def test_work_is_committed_on_the_tasks_branch(project, script, changed):
    tree = opened(project)
    sh(tree.path, script)
    found = collect(tree)
    assert (found.changed, found.left_out) == (changed, {})
    assert project.git("rev-parse", "muster/1") == found.content
    assert tree.differs_from(found.content) == []


@pytest.mark.parametrize(
    "command",
    [
        "GIT_EDITOR='read line; echo Mine >' git commit -qa",
        "git update-index --stdin && git commit -qam Mine",
    ],
)
def test_the_lock_of_a_git_that_is_at_work_stays(project, command):
    tree = opened(project)
    sh(tree.path, "git config user.name Me; git config user.email me@example.com")
    lock = sh(tree.path, "echo mine > shared.txt; git rev-parse --absolute-git-dir") + "/index.lock"
    with subprocess.Popen(command, shell=True, cwd=tree.path, stdin=subprocess.PIPE) as git:
        wait_for(lambda: os.path.exists(lock))
        tidy(tree)
        assert os.path.exists(lock)
        git.communicate(b"shared.txt\n")
    assert (git.returncode, sh(tree.path, "git status --porcelain")) == (0, "")


def test_a_git_that_only_reads_keeps_no_lock_in_place(project):
    tree = opened(project)
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=tree.path, stdin=subprocess.PIPE):
        sh(tree.path, "echo x > new; touch $(git rev-parse --git-dir)/index.lock")
        assert collect(tree).changed == ["new"]


def test_secrets_and_bulk_are_left_out_even_if_staged(project):
    tree = opened(project, "head -c 5000 /dev/zero > old.bin", limits={"file_size": 4096})
    sh(
        tree.path,
        f"""echo A=1 > .env; echo A=1 > .env.local; echo '{KEY}' > deploy; mv old.bin moved.bin
        mkdir -p web/node_modules/x env __pycache__; touch web/node_modules/x/a env/pyvenv.cfg
        touch __pycache__/a.pyc; yes | head -c 5000 > dump.csv; echo x > work; git add -A""",
    )
    found = collect(tree)
    assert found.changed == ["moved.bin", "old.bin", "work"]
    assert found.left_out == {
        ".env": "secret",
        ".env.local": "secret",
        "deploy": "secret",
        "web/node_modules": "bulk",
        "env": "bulk",
        "__pycache__": "cache",
        "dump.csv": "large",
    }
    assert os.path.exists(f"{tree.path}/.env")


@pytest.mark.parametrize("commits", ["true", "git add -A; git commit -qm all"])
def test_what_setup_changed_is_not_the_authors(project, commits):
    tree = opened(
        project, "echo 1 > a.lock; echo 1 > b.lock", setup="echo 2 | tee a.lock b.lock made"
    )
    sh(tree.path, f"echo 2 > a.lock; echo mine >> b.lock; {commits}")
    found = collect(tree)
    assert (found.changed, found.left_out) == (["b.lock"], {"a.lock": "setup", "made": "setup"})


NESTED = "mkdir web; cd web; git init -q; echo x > a; git add a; git commit -qm a; cd .."
DIVERGED = """git checkout -qb other; echo a > shared.txt; git commit -qam a
git checkout -q muster/1; echo b > shared.txt; git commit -qam b"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (NESTED, "web is a git repository of its own"),
        (f"{NESTED}; git add web; git commit -qm pointer", "web is a git repository of its own"),
        (f"{DIVERGED}; ! git rebase other", "a rebase is unfinished"),
        (f"{DIVERGED}; ! git cherry-pick other", "a cherry-pick is unfinished"),
        ("git bisect start", "a bisect is unfinished"),
        (f"{DIVERGED}; ! git merge other", "conflict markers are left in shared.txt"),
        (
            f"{DIVERGED}; git merge other; git commit -qam x",
            "conflict markers are left in shared.txt",
        ),
        (f"{DIVERGED}; git checkout -q other", "on other, which lacks the work on muster/1"),
        ("echo x > shared.txt; git stash -q", "in git's stash"),
    ],
)
def test_unfit_work_is_refused_with_the_cause(project, script, cause):
    tree = opened(project)
    sh(tree.path, script)
    with pytest.raises(Unfit, match=cause):
        collect(tree)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo x > lib/new", "put in the empty submodule lib"),
        ("{init}; echo x > lib/a", "uncommitted changes: lib/a"),
        ("{init}; cd lib; echo x > a; git commit -qam x", "lib exists only here"),
        (
            "{init}; git -C lib commit -qm x --allow-empty; git commit -qam x; "
            "git submodule -q deinit -f lib",
            "lib exists only here",
        ),
        (
            "{init}; cd lib; echo x > a; git commit -qam x; git push -q origin HEAD:refs/heads/x",
            None,
        ),
    ],
)
def test_a_submodule_lands_only_as_a_pointer_to_what_is_pushed(project, tmp_path, script, cause):
    git = "git -c protocol.file.allow=always submodule -q"
    sh(tmp_path, "git init -q lib; cd lib; echo 1 > a; git add a; git commit -qm a")
    tree = opened(project, f"git init -q -b main; {git} add {tmp_path}/lib lib")
    sh(tree.path, script.format(init=f"{git} update --init"))
    if cause:
        with pytest.raises(Unfit, match=cause):
            collect(tree)
    else:
        assert collect(tree).changed == ["lib"]


@pytest.mark.parametrize("blindly", ["true", "git add -A; git commit -qm merged"])
def test_a_binary_conflict_is_resolved_only_by_writing_its_file(project, blindly):
    tree = opened(project, r"printf '\0a' > logo")
    sh(tree.path, r"printf '\0mine' > logo")
    collect(tree)
    sh(project.root, r"printf '\0theirs' > logo; git commit -qm theirs logo")
    catch_up(tree)
    sh(tree.path, blindly)
    with pytest.raises(Unfit, match="the conflict in logo is not resolved") as unfit:
        collect(tree)
    assert (
        sh(tree.path, unfit.value.advice.split("`")[1].replace("FILE", "logo; tail -c6 logo"))
        == "theirs"
    )
    sh(tree.path, r"printf '\0both' > logo")
    assert collect(tree).changed == ["logo"]


@pytest.mark.parametrize("setting", ["merge.ff only", "branch.muster/1.mergeOptions --squash"])
def test_the_users_merge_settings_hide_no_conflict(project, setting):
    tree = opened(project)
    sh(tree.path, "echo mine > shared.txt")
    collect(tree)
    sh(project.root, f"git config {setting}; echo theirs > shared.txt; git commit -qm x shared.txt")
    catch_up(tree)
    assert "<<<<<<<" in sh(tree.path, "cat shared.txt")
    sh(tree.path, "echo both > shared.txt")
    assert collect(tree).base == project.git("rev-parse", "main")


def test_a_dropped_commit_is_not_taken_for_the_authors_work(project):
    tree = opened(project, "git init -qb main; git commit -qm root --allow-empty; echo x > oops")
    sh(tree.path, "echo x > mine")
    sh(project.root, "git rm -q oops; git commit -q --amend -m 'without the mistake'")
    assert collect(tree).changed == ["mine"]
    catch_up(tree)
    assert collect(tree).changed == ["mine"]
    assert project.git("log", "--oneline", "muster/1", "--", "oops") == ""


def test_catching_up_that_was_killed_is_taken_back(project):
    tree = opened(project)
    head = project.git("rev-parse", "main")
    sh(project.root, "echo x > theirs; git add theirs; git commit -qm x")
    tree.notes.updating = [head, project.git("rev-parse", "main"), head]
    sh(tree.path, "echo x > theirs")
    assert collect(tree).changed == []


ON_TARGET = "git checkout -q main; echo x > new; git add new; git commit -qm unreviewed"


def test_commits_on_the_target_are_moved_to_the_tasks_branch(project):
    tree = opened(project)
    before = sh(project.root, "git checkout -qb mine; git rev-parse main")
    sh(tree.path, ON_TARGET)
    assert collect(tree).changed == ["new"]
    assert sh(project.root, "git checkout -q main; git rev-parse main") == before


def test_those_that_the_operator_has_built_on_need_a_person(project):
    tree = opened(project)
    sh(project.root, "git checkout -qb mine")
    sh(tree.path, f"{ON_TARGET}; git checkout -q muster/1")
    tip = sh(project.root, "git checkout -q main; git commit -qm x --allow-empty; git rev-parse @")
    with pytest.raises(NeedsPerson, match="unreviewed commits from its worktree are on main"):
        tidy(tree)
    assert project.git("rev-parse", "main") == tip


def test_an_edit_to_a_file_that_setup_also_edits_lands_without_setups(project):
    tree = opened(project, "seq 9 > config", setup="echo local >> config")
    for round_ in ("one", "two"):
        sh(tree.path, f"sed -i.bak 1s/.*/{round_}/ config; rm config.bak; git commit -qam mine")
        commit = collect(tree).content
        assert project.git("show", f"{commit}:config").split() == [round_, *"23456789"]
        assert (tree.differs_from(commit), sh(tree.path, "tail -1 config")) == ([], "local")


def test_the_authors_ignored_files_are_named_but_not_setups_or_artifacts(project):
    tree = opened(
        project, r"printf 'out/\n*.log\nnode_modules/\n' > .gitignore", setup="touch setup.log"
    )
    sh(tree.path, "mkdir out node_modules; touch out/named out/forgotten mine.log node_modules/a")
    assert collect(tree, ["out/named"]).left_out == {
        "out/forgotten": "ignored",
        "mine.log": "ignored",
    }


def test_git_add_resolves_a_conflict_with_a_deletion_and_the_board_is_not_named(project):
    tree = opened(project)
    sh(tree.path, "echo mine >> shared.txt")
    collect(tree)
    sh(project.root, "git rm -q shared.txt; git commit -qam gone")
    catch_up(tree)
    with pytest.raises(Unfit, match=r"shared\.txt is not resolved"):
        collect(tree)
    sh(tree.path, "git add shared.txt")
    found = collect(tree)
    assert (found.changed, found.left_out) == (["shared.txt"], {})


def test_a_file_that_differs_as_soon_as_it_is_checked_out_is_not_work(project):
    before = r"git init -qb main; printf 'a\r\n' > c.txt; git add c.txt; git commit -qm crlf"
    tree = opened(
        project,
        f"{before}; touch -d yesterday c.txt; git status; echo '*.txt text' > .gitattributes",
    )
    assert collect(tree).changed == []


def test_setups_edit_that_a_failed_run_committed_stays_out_after_catching_up(project):
    tree = opened(project, setup="echo local >> shared.txt")
    sh(tree.path, "echo x > mine; git add -A; git commit -qm everything")
    sh(project.root, "echo x > theirs; git add theirs; git commit -qm theirs")
    catch_up(tree)
    assert collect(tree).changed == ["mine"]


def test_a_dropped_commit_stays_known_if_catching_up_is_killed_at_its_end(project, monkeypatch):
    tree = opened(project, "git init -qb main; git commit -qm root --allow-empty; echo x > oops")
    sh(project.root, "git rm -q oops; git commit -q --amend -m 'without the mistake'")
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(
            "muster.git.catch_up.uncommitted", lambda path: [1 / 0] if tree.notes.updating else []
        )
        catch_up(tree)
    assert collect(Worktree(tree.space)).changed == []


THEIRS = "echo x > theirs; git add theirs; git commit -qm theirs"
LATEST = "git init -qb main; git commit -qm root --allow-empty; echo x > latest"


@pytest.mark.parametrize(
    "then", ["true", "git commit -qm more --allow-empty", "git commit -q --amend -m again"]
)
@pytest.mark.parametrize("dropped", [False, True])
def test_amending_the_targets_commit_gives_the_authors_own_diff(project, then, dropped):
    tree = opened(project, LATEST)
    sh(
        tree.path,
        f"git rm -q latest; echo x > mine; git add mine; git commit -q --amend -m x; {then}",
    )
    if dropped:
        sh(project.root, "git commit -q --amend -m reworded")
    for _ in range(2):
        assert collect(tree).changed == ["latest", "mine"]


@pytest.mark.parametrize(
    ("reset", "way_out", "changed"),
    [("--soft", "reset --soft", ["latest", "mine"]), ("--hard", "merge", ["mine"])],
)
def test_a_reset_to_before_the_start_goes_back_with_both_ways_out(project, reset, way_out, changed):
    tree = opened(project, f"git init -qb main; git config core.logAllRefUpdates false; {LATEST}")
    sh(
        tree.path,
        f"git reset -q {reset} HEAD~; rm -f latest; echo x > mine; git add -A; git commit -qm x",
    )
    catch_up(tree)
    with pytest.raises(Unfit, match="reset to before its start") as refusal:
        collect(tree)
    sh(tree.path, re.search(f"`(git {way_out} \\w+)`", refusal.value.advice)[1])
    assert collect(tree).changed == changed


def test_an_aborted_merge_of_the_target_is_offered_again(project):
    tree = opened(project)
    sh(tree.path, "echo mine > shared.txt")
    collect(tree)
    sh(project.root, "echo theirs > shared.txt; git commit -qm x shared.txt")
    catch_up(tree)
    sh(tree.path, "git merge --abort")
    catch_up(tree)
    assert "<<<<<<<" in sh(tree.path, "cat shared.txt")


def test_a_replaced_object_is_shown_as_it_is_stored(project):
    tree = opened(project)
    sh(
        tree.path,
        "echo x > mine; git add mine; git commit -qm x; git replace HEAD^{tree} main^{tree}",
    )
    assert collect(tree).changed == ["mine"]


@pytest.mark.parametrize(
    "rewind",
    [
        "git checkout -q main; git reset -q --hard HEAD~",
        "git checkout -q main; git reset -q --hard HEAD~; git commit -qm x --allow-empty",
        "git checkout -q main; git rebase -q --onto HEAD~ HEAD; git checkout -q muster/1",
        "git checkout -qB main",
    ],
)
def test_what_the_author_takes_off_the_target_is_put_back_once(project, rewind):
    tree = opened(project)
    tip = sh(project.root, f"{THEIRS}; git checkout -q --detach; git rev-parse main")
    sh(tree.path, f"{rewind}; echo x > mine")
    assert (collect(tree).changed, project.git("rev-parse", "main")) == (["mine"], tip)
    dropped = sh(project.root, "git branch -f main main~; git rev-parse main")
    assert (collect(tree).changed, project.git("rev-parse", "main")) == (["mine"], dropped)


def test_if_the_target_has_moved_since_that_needs_a_person(project):
    tree = opened(project)
    tip = sh(project.root, f"{THEIRS}; git checkout -q --detach; git rev-parse main")
    sh(tree.path, "git checkout -q main; git reset -q --hard HEAD~; git checkout -q muster/1")
    sh(project.root, "git checkout -q main; git commit -qm later --allow-empty")
    with pytest.raises(NeedsPerson, match=f"`git merge {tip:.10}` brings back"):
        tidy(tree)


def test_the_operators_own_rewind_stays_though_the_author_looked_at_the_target(project):
    tree = opened(project)
    tip = sh(
        project.root,
        f"{THEIRS}; git reset -q --keep HEAD~; git checkout -q --detach; git rev-parse @",
    )
    sh(tree.path, "git checkout -q main")
    assert (tidy(tree), project.git("rev-parse", "main")) == (None, tip)


def test_a_commit_through_an_alias_leaves_the_operators_checkout_whole(project):
    tree = opened(project)
    project.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    sh(tree.path, ON_TARGET.replace("main", "master"))
    assert collect(tree).changed == ["new"]
    assert sh(project.root, "git status --porcelain new; git log --oneline main -- new") == ""


@pytest.mark.parametrize("command", ["rebase -q", "merge -q --no-edit"])
def test_a_commit_that_the_author_took_in_is_still_not_work_once_dropped(project, command):
    tree = opened(project)
    sh(project.root, THEIRS)
    sh(tree.path, f"echo x > mine; git add mine; git commit -qm mine; git {command} main")
    sh(project.root, "git reset -q --keep HEAD~")
    assert collect(tree).changed == ["mine"]


def test_nor_is_the_copy_that_a_rebase_makes_of_a_dropped_commit(project):
    tree = opened(project, LATEST)
    sh(project.root, "git update-ref refs/heads/main $(git commit-tree -p @~ -m other @~^{tree})")
    sh(tree.path, "echo x > mine; git add mine; git commit -qm mine; git rebase -q main")
    for _ in range(2):
        assert collect(tree).changed == ["mine"]
