"""`note`, `heartbeat` and a run's `submit` look at no other task's file, and lose nothing by it."""

import os
import shutil

import pytest

from support import save, wait_for

AS_ARIA = ("--as", "aria")


@pytest.fixture
def board(project):
    """Aria has claimed 1, on which 2 waits, and the cache knows every file."""
    project.settings(agents={"aria": {}, "rex": {}})
    project.add("First")
    project.add("Second", "--depends-on", "1")
    project.add("Third")
    project.ok("next", *AS_ARIA)
    settle(project)
    return project


def settle(project):
    """A file is not cached within a tick of its last change."""

    def is_cached():
        store = project.store()
        store.restore_cache()
        cached = {path: stamp for path, (stamp, _) in store._tasks.entries.items()}
        return cached == {path: task.stamp for path, task in store.load().tasks.items()}

    wait_for(is_cached)


@pytest.fixture
def looked_at(monkeypatch):
    """The names of the task files whose stat was asked for."""
    names, real = set(), os.stat

    def stat(path, **options):
        if str(path).endswith(".md"):
            names.add(os.path.basename(path))
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    return names


@pytest.mark.parametrize("words", [("note", 1, "Half way"), ("heartbeat", 1)])
@pytest.mark.parametrize("in_git", [False, True])
def test_only_its_own_file_is_looked_at(board, looked_at, words, in_git):
    if in_git:
        board.git_init()
        board.ok("edit", 3, "--priority", "low")
        settle(board)
    before = board.store().load().records["1"].lease.renewed
    looked_at.clear()
    board.ok(*words, *AS_ARIA)
    assert looked_at == {"001-first.md"}
    assert board.store().load().records["1"].lease.renewed > before
    assert ("Half way" in board.path(1).read_text()) == ("note" in words)


def test_a_runs_submit_looks_at_no_other_file(project, looked_at):
    command = project.script("rex", "trace('began'); wait_until('go')")
    project.settings(agents={"rex": {"command": command}})
    project.add("First")
    project.add("Second", "--depends-on", "1")
    (project.root / "out.txt").write_text("Made")
    project.start_worker()
    wait_for(project.trace)
    settle(project)
    looked_at.clear()
    project.ok("submit", 1, "--as", "rex", "--note", "Ready", "--artifact", "out.txt")
    assert looked_at == {"001-first.md"}
    project.signal("go")
    wait_for(lambda: project.status(1) == "review")
    handed = project.task(1)["hand_in"]
    assert (handed["note"], handed["artifacts"]) == ("Ready", ["out.txt"])
    assert not [entry for entry in project.json("log") if "by hand" in entry["detail"]]


def test_a_hand_in_frees_dependents_and_rewrites_the_pages(board):
    board.settings(agents={"aria": {}}, review="none")
    board.ok("submit", 1, *AS_ARIA)
    assert (board.status(1), board.status(2)) == ("done", "todo")
    assert "## Done (1)" in (board.board / "BOARD.md").read_text()


def test_a_mention_reaches_the_queue(board):
    board.ok("note", 3, "@rex mind the gap")
    assert "mind the gap" in (board.board / "queues/rex.md").read_text()


def test_the_pages_are_not_written_from_one_task(board):
    pages = {path: path.read_text() for path in board.board.glob("*.md")}
    board.ok("note", 1, "Half way")
    assert {path: path.read_text() for path in pages} == pages
    assert "Third" in pages[board.board / "BOARD.md"]


def test_json_is_of_the_whole_board(board):
    noted = board.json("note", 2, "Soon")
    assert (noted["blocked_by"], noted["why"]) == (["1"], "waits for 1")


@pytest.mark.parametrize("name", ["active/040-copy.md", "completed/001-first.md"])
def test_a_new_file_with_the_same_id_is_seen(board, name):
    (board.board / name).parent.mkdir(exist_ok=True)
    shutil.copy(board.path(1), board.board / name)
    assert "several files have the id 1" in board.refused("note", 1, "Which?")["error"]


def test_an_id_that_has_gone_to_another_file_is_followed(board):
    second, third = board.path(2), board.path(3)
    second.write_text(second.read_text().replace("id: 2", "id: 9"))
    third.write_text(third.read_text().replace("id: 3", "id: 2"))
    board.ok("note", 2, "Here")
    assert ("Here" in second.read_text(), "Here" in third.read_text()) == (False, True)


def test_a_hand_edit_of_its_file_is_kept(board):
    path = board.path(1)
    path.write_text(path.read_text().replace("First", "Renamed"))
    board.ok("note", 1, "Half way")
    assert (board.task(1)["title"], "Half way" in path.read_text()) == ("Renamed", True)
    assert "Renamed" in (board.board / "BOARD.md").read_text()


@pytest.mark.parametrize("new_files", [0, 1, 30])
def test_a_file_that_was_renamed_or_is_new_is_found(board, new_files):
    board.path(3).rename(board.board / "active/renamed.md")
    for number in range(new_files):
        board.write(50 + number)
    for task_id in (3, 50)[: 1 + bool(new_files)]:
        board.ok("note", task_id, "Found")
        assert "Found" in board.path(task_id).read_text()


def test_a_new_key_is_still_spelled_as_the_other_files_do(project):
    project.write(1, "updated_at: 2026-01-01T00:00:00Z")
    project.write(2)
    project.git_init()
    settle(project)
    project.ok("note", 2, "Hello")
    assert "updated_at:" in project.path(2).read_text()


def test_a_task_that_is_gone_is_not_found(board):
    board.path(3).unlink()
    assert board.refused("note", 3, "Anyone?")["code"] == "not_found"


@pytest.mark.parametrize("junk", ["", "junk"])
def test_a_damaged_list_of_ids_costs_only_time(board, junk):
    save(board.board / ".muster/ids.cache", junk)
    assert "aria still holds 1" in board.ok("heartbeat", 1, *AS_ARIA)
