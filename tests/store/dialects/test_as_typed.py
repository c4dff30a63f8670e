"""Task files as people and agents type them."""

import difflib

import pytest

from muster.operations.editing import edit
from muster.operations.perform import perform


def file(*lines, body="Text.\n"):
    return "\n".join(["---", *lines, "---", body])


ORDINARY = {
    "windows": (
        "\ufeff" + file("id: 5", "title: Crème", "status: todo").replace("\n", "\r\n"),
        {"title": "Crème", "ready": True},
    ),
    "case": (
        file("ID: 5", "Status: In Progress", "Priority: URGENT", "Claimed_By: bo"),
        {"status": "in-progress", "priority": "critical", "claimed_by": "bo"},
    ),
    "colon": (file("title: db: add index", "status: To Do"), {"title": "db: add index"}),
    "accents": (file("title: Cre\u0300me\xa0pot"), {"title": "Crème pot"}),
    "at": (file("owner: @kim"), {"assignee": "kim"}),
    "hash": (file("title: Redo #3 now", "status: open # soon"), {"title": "Redo #3 now"}),
    "reference": (file("depends: #2"), {"blocked_by": ["2"], "ready": False}),
    "commas": (
        file("dependsOn: 001, 2", "labels: ui, db"),
        {"depends_on": ["1", "2"], "blocked_by": ["2"], "tags": ["ui", "db"]},
    ),
    "heading": (file("status: ready", body="# Paint"), {"id": "5", "title": "Paint"}),
    "typed": (file("id: 010", "title: off", "priority: P1"), {"id": "10", "title": "off"}),
    "markup": (file("title: [ui] fix [/b]"), {"title": "[ui] fix [/b]"}),
    "own keys": (
        file("# why", "status: todo", "due: 2027-02-31 or so", "x:", "  y: [1]", body="---\nid: 9"),
        {"id": "5", "ready": True},
    ),
    "held": (file("blocked: #2 comes first"), {"blocked": "#2 comes first"}),
    "free": (file("blocked: false", "claimed_by:", "depends_on: []"), {"ready": True}),
    "blank line": ("\n" + file("title: 漢字", "status: in_review"), {"status": "review"}),
    "cancelled": (file("status: Won't Do"), {"status": "archived"}),
    "old claim": (file("status: Completed", "claimed_by: bo"), {"status": "done"}),
}
AMBIGUOUS = {
    "conflict": (file("<<<<<<< ours", "status: todo", "=======", ">>>>>>> b"), ":2: git conflict"),
    "twice": (file("status: todo", "status: done"), ":3: `status` appears twice"),
    "typo": (file("status: dnoe"), ":2: unknown status 'dnoe'"),
    "priority": (file("priority: hihg"), ":2: unknown priority"),
    "missing": (file("depends_on: 77"), "77, which is missing"),
    "empty": ("", ":1: the file is empty"),
    "late header": ("# Paint\n\n" + file("status: done"), ":3: the frontmatter must come first"),
    "no opening": ("id: 5\nstatus: done\n---\n", ":1: the fields at the top have no ---"),
}


@pytest.fixture
def with_file(make_board):
    others = {"tasks/1.md": file("status: done"), "tasks/2.md": file("status: todo")}
    return lambda text: make_board(".", others | {"tasks/005-it.md": text, "tasks/README.md": "#"})


def entry(board):
    listed = board.json("list", "--all")
    assert len(listed) == 3
    return next(one for one in listed if one["path"].endswith("005-it.md"))


@pytest.mark.parametrize(("text", "expected"), ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_file_reads_and_is_edited_in_one_line(with_file, text, expected):
    board = with_file(text)
    before = entry(board)
    assert before | expected == before and before["problems"] == []
    board.ok("edit", before["id"], "--priority", "Low")
    assert entry(board) == before | {"priority": "low"}
    after = (board.board / "tasks/005-it.md").read_bytes().decode()
    diff = difflib.ndiff(text.splitlines(True), after.splitlines(True))
    changed = [line for line in diff if line[0] in "+-"]
    assert {line[2:].lower().partition(": ")[0] for line in changed} == {"priority", "updated"}


@pytest.mark.parametrize(("text", "cause"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_an_ambiguous_file_says_why_and_is_not_ready(with_file, text, cause):
    found = entry(with_file(text))
    assert (found["id"], found["ready"]) == ("5", False)
    assert "005-it.md" in found["problems"][0] and cause in found["problems"][0]


def test_a_file_without_frontmatter_is_a_task_and_may_state_its_status(with_file):
    text = "# Paint\n\n**Status:** Done\n"
    board = with_file(text)
    assert (entry(board)["title"], entry(board)["status"]) == ("Paint", "done")
    board.ok("edit", 5, "--priority", "low")
    assert entry(board)["status"] == "done" and board.path(5).read_text().endswith(text)


@pytest.mark.parametrize("reason", ["yes", "true", "ask: legal", "#4 first", "[a, b]"])
def test_a_hold_is_one_line_that_reads_back(with_file, reason):
    text = file("status: todo")
    board = with_file(text)
    board.ok("block", 5, reason)
    assert entry(board)["blocked"] == reason
    board.ok("unblock", 5)
    assert board.path(5).read_text() == text


def test_a_hold_typed_without_its_space_can_be_lifted(with_file):
    board = with_file(file("status: todo", "blocked:ask: legal"))
    assert entry(board)["blocked"] == "ask: legal"
    board.ok("unblock", 5)
    assert entry(board)["ready"]


def test_updated_is_kept_current_in_its_own_form(with_file):
    board = with_file(file("updated: 2020-01-01"))
    perform(board.store(), "operator", edit, "5", priority="low")
    line = board.path(5).read_text().splitlines()[1]
    assert len(line) == len("updated: 2020-01-01") and "2020" not in line
