import os
import signal
from pathlib import Path

import pytest

from repositories import WRITE, repository, worktrees
from support import muster, wait_for


def test_a_chain_merges_in_order_and_cleans_up(project):
    repository(
        project,
        f"ls file-* >> {project.root}/../trace; test -e built && {WRITE}",
        setup="touch built",
        gate="test -e built && touch gate-litter",
    )
    project.add(r"Child $15 \g<0> ../..", "--depends-on", "1")
    (project.root / "shared.txt").write_text("my edit\n")
    (project.root / "mine.txt").write_text("staged\n")
    project.git("add", "mine.txt")
    project.work()
    assert (project.json("list"), project.trace()) == ([], ["file-1"])
    assert project.git("ls-tree", "--name-only", "main").split() == [
        "board",
        "file-1",
        "file-2",
        "shared.txt",
    ]
    assert (project.root / "file-2").read_text() == "2\n"
    assert (project.root / "shared.txt").read_text() == "my edit\n"
    assert project.git("diff", "--cached", "--name-only") == "mine.txt"
    assert (worktrees(project), project.git("branch", "--format=%(refname)")) == (
        [],
        "refs/heads/main",
    )
    seals = project.git("for-each-ref", "--format=%(objectname)", "refs/muster/").split()
    assert seals == [project.task(one)["hand_in"]["commit"] for one in (1, 2)]


def test_nothing_merges_and_no_dependent_starts_before_approval(project):
    repository(project, WRITE, review="human")
    project.add("Child", "--depends-on", "1")
    project.work()
    workdir = Path(project.task(1)["workdir"])
    assert (workdir / "file-1").exists()
    assert not workdir.is_relative_to(project.root)
    assert "waits for merge" in project.ok("approve", 1)
    assert ((project.root / "file-1").exists(), project.status(2)) == (False, "blocked")
    project.work()
    assert ((project.root / "file-1").exists(), project.status(2)) == (True, "review")


def test_the_gate_runs_on_the_merged_result_before_the_target_moves(project):
    repository(
        project,
        WRITE,
        count=2,
        review="human",
        gate="! { test -e file-1 && test -e file-2; }",
        limits={"attempts": 1},
    )
    project.write(2)
    project.work()
    project.ok("approve", 1)
    project.ok("approve", 2)
    project.work()
    assert "the gate failed on the merged result" in project.task(2)["blocked"]
    assert project.git("ls-tree", "--name-only", "main", "file-1", "file-2") == "file-1"
    assert (Path(project.task(2)["workdir"]) / "file-2").exists()


@pytest.mark.parametrize("resolves", [True, False])
def test_a_conflict_goes_back_to_the_author_and_markers_never_merge(project, resolves):
    agent = project.script(
        "eng",
        f"""
        conflicted = "<<<<<<<" in open("shared.txt").read()
        trace(agent, task, conflicted, "shared.txt" in sys.stdin.read())
        if not conflicted or {resolves}:
            open("shared.txt", "w").write("both\\n" if conflicted else task + "\\n")
    """,
    )
    repository(project, agent, count=2, review="human")
    project.write(2)
    project.work()
    project.ok("approve", 1)
    project.ok("approve", 2)
    project.work()
    assert project.trace()[2] == "eng-2 2 True True"
    if resolves:
        project.ok("approve", 2)
        project.work()
    else:
        assert "conflict markers are left in shared.txt" in project.task(2)["blocked"]
    assert (project.root / "shared.txt").read_text() == ("both\n" if resolves else "1\n")


def test_a_merge_waits_for_the_operators_overlapping_edits(project):
    repository(project, "echo agent >> shared.txt")
    (project.root / "shared.txt").write_text("mine\n")
    project.start_worker()
    wait_for(lambda: "uncommitted changes to shared.txt" in project.task(1)["why"])
    assert (project.root / "shared.txt").read_text() == "mine\n"
    project.git("checkout", "shared.txt")
    wait_for(lambda: project.status(1) == "done")
    assert (project.root / "shared.txt").read_text() == "start\nagent\n"


@pytest.mark.parametrize("commits", [True, False])
def test_a_worktrees_copy_of_the_board_never_counts(project, commits):
    commit = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm mine"
    repository(
        project,
        f"""
        unset MUSTER_BOARD
        muster note 1 "from the worktree" && muster --board board note 1 "by its path"
        echo "rolled back" > board/active/001-task.md; echo x > board/active/099-ghost.md
        {WRITE}; {commit if commits else ""}
    """,
    )
    project.work()
    body = project.task(1)["body"]
    assert (project.status(1), "from the worktree" in body, "by its path" in body) == (
        "done",
        True,
        True,
    )
    assert project.git("diff", "--name-only", "main~", "main") == "file-1"


def test_the_cli_in_any_linked_worktree_finds_the_real_board(project, tmp_path, monkeypatch):
    repository(project, WRITE)
    project.git("worktree", "add", "-q", tmp_path / "linked")
    monkeypatch.chdir(tmp_path / "linked")
    assert muster("edit", 1, "--priority", "low").status == 0
    assert project.task(1)["priority"] == "low"


def test_a_crash_keeps_untracked_files_and_unmerged_commits(project):
    agent = project.script(
        "eng",
        """
        if not traced():
            open("committed", "w").close()
            os.system("git add committed")
            os.system("git -c user.name=A -c user.email=a@example.com commit -qm x")
            open("untracked", "w").close()
            trace(os.getppid())
            time.sleep(999)
    """,
    )
    repository(project, agent)
    project.start_worker()
    os.kill(int(wait_for(project.trace)[0]), signal.SIGKILL)
    wait_for(lambda: project.status(1) == "done")
    assert project.git("ls-tree", "--name-only", "main", "committed", "untracked").split() == [
        "committed",
        "untracked",
    ]


def test_the_target_stays_the_same_when_the_operator_switches_branch(project):
    repository(project, WRITE, review="human")
    project.work()
    project.git("checkout", "-q", "-b", "mine")
    project.ok("approve", 1)
    project.work()
    assert [
        project.git("ls-tree", "--name-only", branch, "file-1") for branch in ("main", "mine")
    ] == ["file-1", ""]


def test_a_pulling_agent_gets_a_worktree_too(project):
    repository(project, WRITE, setup="touch built")
    project.settings(workspace="worktree", review="none", setup="touch built")
    assert "not been accepted" in project.refused("next", "--as", "aria")["error"]
    project.ok("worker", "reload")
    workdir = Path(project.json("next", "--as", "aria")["workdir"])
    assert (workdir / "built").exists()
    (workdir / "hers.txt").write_text("x")
    project.ok("submit", 1, "--as", "aria")
    project.work()
    assert project.git("diff", "--name-only", "main~", "main") == "hers.txt"


def test_a_folder_that_is_no_repository_is_a_clear_reason(project):
    project.settings(agents={"eng": {"command": WRITE}}, workspace="worktree")
    project.add()
    project.work()
    assert "is not a git repository" in project.task(1)["blocked"]


def test_a_failed_setup_is_a_clear_reason_and_starts_no_agent(project):
    repository(project, f"touch {project.root}/ran", setup="echo no npm; false")
    project.work()
    assert "setup failed: exit 1: no npm" in project.task(1)["blocked"]
    assert not (project.root / "ran").exists()


def test_git_history_commits_the_board_and_nothing_else(project):
    repository(project, WRITE, git_history=True)
    project.add("Second", "--depends-on", "1")
    (project.root / "mine.txt").write_text("staged")
    project.git("add", "mine.txt")
    (project.root / "shared.txt").write_text("unstaged")
    project.work()
    assert project.git("status", "--porcelain").splitlines() == ["A  mine.txt", " M shared.txt"]
    story = project.git("log", "--format=%B", "--", "board/*/002-second.md")
    assert all(
        f"Task 2: {action}" in project.git("log", "--format=%B")
        for action in ("claim by eng-1", "done")
    )
    assert "Task 2: done" in story


def test_half_a_git_identity_is_kept(project):
    repository(project, WRITE)
    project.git("config", "user.name", "Ann")
    project.work()
    assert project.git("log", "-1", "--format=%an <%ae>") == "Ann <muster@localhost>"
