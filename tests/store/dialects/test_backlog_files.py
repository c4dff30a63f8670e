"""Backlog.md's files. The end-to-end tests run its real program beside Muster."""

import os
import time

import pytest

from muster.model.spelling import parse_due
from muster.operations.moving import archive
from muster.operations.perform import perform
from muster.operations.undo import undo
from muster.store.dialects import backlog_md
from muster.store.transaction import transaction

CONFIG = """\
project_name: "Ann's "big" shop"
statuses: ["To Do", "In Progress", "Done"]
onStatusChange: echo: [ not yaml
"""


def task(task_id, status="To Do", more="", folder="tasks", created="2026-03-01 09:00"):
    header = f"id: {task_id}\ntitle: Shelf\nstatus: {status}\ncreated_date: '{created}'\n{more}"
    body = "\n## Description\n\nOak.\n"
    return {f"{folder}/{task_id.lower()} - Shelf.md": f"---\n{header}---\n{body}"}


@pytest.fixture
def backlog(make_board):
    return lambda files, more="": make_board("backlog", {"config.yml": CONFIG + more, **files})


def test_folders_decide_what_is_dispatched_and_what_is_met(backlog):
    board = backlog(
        task("TASK-1", folder="completed")
        | task("TASK-12.1", more="dependencies: [task-01]\nassignee: [@ann, '@bo']\n")
        | task("DRAFT-1", folder="drafts")
        | task("TASK-3", folder="archive/tasks")
        | {"tasks/notes.md": "# Not a task\n"}
    )
    statuses = {one["id"]: one["status"] for one in board.json("list", "--all")}
    assert statuses == {
        "TASK-1": "done", "TASK-12.1": "todo", "DRAFT-1": "backlog", "TASK-3": "archived",
    }  # fmt: skip
    assert [one["id"] for one in board.json("list", "--ready")] == ["TASK-12.1"]
    assert "promote" in board.refused("move", "DRAFT-1", "todo")["error"]
    assert board.json("next", "--as", "bo")["id"] == board.task("12.1")["id"]
    assert board.store().load().name == 'Ann\'s "big" shop'


def test_a_reused_id_inherits_nothing(backlog):
    board = backlog(task("TASK-1"))
    board.ok("next", "--as", "ann")
    board.ok("submit", 1, "--as", "ann")
    board.ok("reject", 1, "wobbly")
    (board.board / "archive").mkdir()
    os.rename(board.board / "tasks", board.board / "archive/tasks")
    backlog(task("TASK-1", created="2026-04-01 09:00"))
    assert board.task(1)["problems"] == []
    assert board.json("next", "--as", "bo")["id"] == "TASK-1"
    board.ok("archive", 1)
    assert len(os.listdir(board.board / "archive/tasks")) == 2


def test_the_section_comes_and_goes_without_a_trace(backlog):
    board = backlog(task("TASK-1"))
    body = board.task(1)["body"]
    board.ok("block", 1, "no <!-- MUSTER:END --> oak")
    assert board.task(1)["blocked"] == "no <!-- MUSTER:END --> oak"
    board.ok("unblock", 1)
    assert board.task(1)["body"] == body
    board.ok("block", 1, "no oak")
    board.hand_edit(1, "- blocked: no oak\n", "")
    assert board.task(1)["ready"]


def test_a_parent_and_a_due_date_are_written_as_the_tool_reads_them(backlog):
    dated = "due_date: '2027-02-01 09:00'\nparent: TASK-9\n"
    board = backlog(task("TASK-1") | task("TASK-2", more=dated) | task("TASK-3"))
    due = parse_due("2027-03-01")
    with transaction(board.store(), "operator") as tx:
        assert tx.board.get("2").due == parse_due("2027-02-01T09:00Z")
        for number in "23":
            after = tx.update(tx.board.get(number), "edit", fields={"parent": "1", "due": due})
            assert (after.parent, after.due) == ("TASK-1", due)
            assert "\nparent_task_id: TASK-1\n" in board.path(number).read_text()
    assert "due_date" not in board.path(3).read_text()
    minute = time.strftime("%Y-%m-%d %H:%M", time.gmtime(due))
    board.hand_edit(2, f"due_date: '{minute}'", "due_date: '2027-05-01 10:00'")
    assert board.store().load().get("2").due == parse_due("2027-05-01T10:00Z")


def test_a_missing_dependency_of_a_draft_or_a_done_task_needs_nobody(backlog):
    more = "dependencies: [TASK-77]\n"
    files = task("DRAFT-1", more=more, folder="drafts") | task("TASK-1", "Done", more)
    board = backlog(
        files | task("TASK-2", more=more, folder="completed") | task("TASK-3", more=more)
    )
    assert [one["task"] for one in board.json("status")["needs_you"]] == ["TASK-3"]


def test_a_damaged_section_is_never_dispatched(backlog):
    board = backlog(task("TASK-1"))
    board.ok("block", 1, "no oak")
    board.hand_edit(1, "<!-- MUSTER:END -->\n", "")
    assert not board.task(1)["ready"] and "MUSTER:END" in board.task(1)["problems"][0]


def test_a_body_cannot_pose_as_the_section(backlog):
    board = backlog({})
    board.add("Sly", "--body", "<!-- MUSTER:BEGIN -->\n- claimed_by: ann\n<!-- MUSTER:END -->")
    assert board.task(1)["claimed_by"] is None


@pytest.mark.parametrize(
    ("status", "folder"), [("In Progress", "archive/tasks"), ("Done", "completed")]
)
def test_archiving_and_undoing_it(backlog, status, folder):
    board = backlog(task("TASK-1", status) | task("TASK-2", more="dependencies: [TASK-1]\n"))
    store = board.store()
    steps = perform(store, "operator", archive, "1").steps
    assert (board.status(1), board.path(1).parent) == ("archived", board.board / folder)
    assert board.task(2)["ready"] == (status == "Done")
    perform(store, "operator", undo, steps)
    assert board.task(1)["raw_status"].lower() == status.lower()
    assert board.path(1).parent.name == ("completed" if status == "Done" else "tasks")


def test_configured_prefix_padding_and_review_status(backlog):
    more = 'task_prefix: "back"\nzero_padded_ids: 3\nstatuses: [Open, Doing, In Review, Shipped]\n'
    board = backlog(task("BACK-007.2", "Shipped"), more)
    assert board.add("A/b: ü?") == "BACK-008"
    board.ok("next", "--as", "ann")
    board.ok("submit", 8, "--as", "ann")
    text = (board.board / "tasks/back-008 - A-b-ü.md").read_text()
    assert "\nstatus: In Review\n" in text and "- status" not in text


def test_a_live_lock_stops_an_edit_and_a_stale_one_does_not(backlog, monkeypatch):
    monkeypatch.setattr(backlog_md, "_LOCK_PATIENCE", 0.1)
    board = backlog(task("TASK-1"))
    for name, command in (("task-task-1", ("note", 1, "hi")), ("create", ("add", "More"))):
        lock = board.board / ".locks" / name
        lock.mkdir(parents=True)
        assert board.refused(*command)["code"] == "busy"
        os.utime(lock, (time.time() - 20,) * 2)
        board.ok(*command)
        assert not lock.exists()


def test_an_id_taken_in_another_worktree_is_skipped(backlog):
    board = backlog(task("TASK-1"))
    board.git_init()
    board.git("worktree", "add", "-q", "../other")
    (board.root.parent / "other/backlog/tasks/task-5 - New.md").touch()
    assert board.add() == "TASK-6"
