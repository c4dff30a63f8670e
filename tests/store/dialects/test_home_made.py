"""Boards that people made for themselves are written to in their own manner."""

import time

import pytest


def file(*lines):
    return "\n".join(["---", *lines, "---", ""])


@pytest.mark.parametrize(
    ("name", "stated", "new_id", "new_name"),
    [
        ("27-a.md", "27", "28", "28-next.md"),
        ("0027-a.md", "0027", "0028", "0028-next.md"),
        ("T001-a.md", "T001", "T002", "T002-next.md"),
        ("TASK-003.md", "TASK-003", "TASK-004", "TASK-004-next.md"),
        ("T012-FIX-1.md", "T012-FIX-1", "T013", "T013-next.md"),
        ("a.md", "TASK-2020-02-07-001", "TASK-%Y-%m-%d-001", "TASK-%Y-%m-%d-001-next.md"),
        ("paint-the-shed.md", "", "1", "001-next.md"),
    ],
)
def test_a_new_id_follows_the_boards_form(make_board, name, stated, new_id, new_name):
    board = make_board(".", {f"tasks/{name}": file(f"id: {stated}", "status: todo")})
    path = board.path(board.add("Next"))
    assert path.name == time.strftime(new_name)
    assert f"\nid: {time.strftime(new_id)}\n" in path.read_text()


def test_a_new_task_uses_the_boards_keys_and_words(make_board):
    first = file("ID: 1", "Title: A", "Status: Completed", "Priority: P2", "Owner: kim")
    second = file("ID: 2", "Title: B", "Status: Pending", "Dependencies: [1]")
    board = make_board(".", {"tasks/1-a.md": first, "tasks/2-b.md": second})
    board.add("C", "--assignee", "bo", "--depends-on", "1", "--priority", "high", "--tag", "x")
    assert board.path(3).read_text().splitlines()[1:8] == [
        "ID: 3", "Title: C", "Status: Pending", "Priority: P1", "Owner: bo", "Dependencies: [1]",
        "Tags: [x]",
    ]  # fmt: skip
    board.ok("next", "--as", "bo")
    assert {"Status: In Progress", "Claimed_By: bo"} < set(board.path(3).read_text().splitlines())


def test_a_worker_moves_tasks_between_status_folders(make_board):
    files = {
        "tasks/backlog/T001-a.md": "# Dig\n",
        "tasks/backlog/T002-b.md": file("depends: t1"),
        "tasks/active/T003-c.md": "# Under way\n",
        "tasks/completed/T004-d.md": "# Finished\n",
        "tasks/cancelled/T005-e.md": "# Dropped\n",
        "tasks/completed/T006-f.md": file("status: blocked"),
    }
    board = make_board(".", files)
    statuses = [board.status(number) for number in range(1, 7)]
    assert statuses == ["backlog", "backlog", "in-progress", "done", "archived", "blocked"]
    agent = board.script("rex", "trace(task, os.environ['MUSTER_TASK_FILE'].split('/')[-2])")
    board.settings(agents={"rex": {"command": agent}}, review="none")
    board.work()
    assert board.trace() == ["T001 active", "T002 active"]
    assert board.path(1) == board.board / "tasks/completed/T001-a.md"
    assert board.task(1)["raw_status"] == "completed"


def test_a_task_in_an_epic_stays_there(make_board):
    board = make_board(".", {"tasks/shed/roof/001-a.md": file("status: open")})
    board.ok("move", 1, "done", "--force")
    assert board.path(1) == board.board / "tasks/shed/roof/001-a.md"


def test_an_id_that_is_also_in_the_archive_is_no_clash(make_board):
    files = {"tasks/1-new.md": file("status: todo"), "tasks/archive/1-old.md": file("status: done")}
    board = make_board(".", files)
    assert board.task(1)["ready"] and board.path(1).name == "1-new.md"


def test_an_unknown_status_has_a_column_until_settings_map_it(make_board):
    board = make_board(".", {"tasks/1-a.md": file("status: Triage"), "tasks/2-b.md": file()})
    board.ok("block", 2, "later")
    assert "## Triage (1)" in (board.board / "BOARD.md").read_text()
    board.refused("next", "--as", "bo", status=3)
    board.settings(statuses={"triage": "todo"})
    assert board.task(1)["ready"]
    board.ok("move", 2, "todo")
    assert board.task(2)["raw_status"] == "Triage"


def test_looking_adds_nothing_that_git_shows(make_board):
    board = make_board(".", {"tasks/1-a.md": file("status: todo")})
    board.git_init()
    for command in ("list", "status", "stats", "graph", "doctor"):
        board.ok(command)
    assert board.git("status", "--porcelain") == ""
