"""A file that says something in its own way is read, or flagged. It never just runs."""

import pytest
import yaml

from muster.operations.editing import edit
from muster.operations.perform import perform
from muster.operations.undo import undo


def file(*lines, body=""):
    return "\n".join(["---", *lines, "---", body])


OTHERS = {
    "tasks/T1-a.md": file("status: done"),
    "tasks/T2-b.md": file("status: todo"),
    "tasks/paint-shed.md": file("status: todo"),
}
DONE, RUNS, WAITS = {"status": "done"}, {"ready": True}, {"blocked_by": ["T2"], "ready": False}
READ = [
    (file("lane: done"), DONE),
    (file("lane: planned"), RUNS),
    (file("State: Closed", "lane: backend"), DONE),
    (file("column: for_review"), {"status": "review"}),
    (file("completed: true"), DONE),
    (file("status: todo", "state: Texas", "stage: done"), RUNS),
    (file("title: x", body="**Status:** Done"), DONE),
    (file("deps: [T1, T2]"), WAITS),
    (file("needs: 2"), WAITS),
    (file("requires: [docker, t2]"), WAITS),
    (file("blockedBy: T2"), WAITS),
    (
        file("requires: [python3, node 2]", "needs: 2 reviewers", "deps: {a: 2}", "blockers: 0"),
        RUNS,
    ),
    (file("priority: 1"), {"priority": "high"}),
    (file("priority: 0"), {"priority": "critical"}),
    ("# A\n**Status:** todo\n**Depends on:** T1 (schema), [T2](T2-b.md)\n", WAITS),
    ("# A\r\n- **Status**: todo\r\n- **Blocked by**:\r\n  - T1: a\r\n  - Task 2\r\n", WAITS),
    ("| Status | todo |\n|---|---|\n| Depends on | #2 |\n", WAITS),
    ("# A\n```yaml\nstatus: todo\ndepends_on: [T2]\n```\n", WAITS),
    ("# A\n```yaml\ndepends_on:\n  - db\n```\n**After:** 200\n", RUNS),
    ("# A\n**Dependencies:** None (start now)\n**Requires:** React 18\n**Owner:** TBD\n", RUNS),
    (
        "# A\n**Priority:** 🔴 High (launch) | **State:** Done | **Assignee:** @kim\n",
        {"status": "done", "priority": "high", "assignee": "kim"},
    ),
    ("# A\n## Status\n\nDone\n", DONE),
    ("# A\n**Status:** todo\n**Blocked:** ask legal\n", {"blocked": "ask legal"}),
    (file("id: T5", "status: todo", body="**Status:** open\n**Owner:** HR"), {"assignee": None}),
    ("Title: Dig\nStatus: todo\nDepends on:\n  - T2\n\nText\n", WAITS | {"title": "Dig"}),
    ('{\n  "status": "done"\n}\n# A\n', DONE),
    ('+++\nstatus = "todo"\ndepends_on = ["T2"]\n+++\n', WAITS),
    (file("status: Draft", "depends_on: T9"), {"ready": False}),
]
FLAGGED = [
    (file("title: x", "stage: qa"), ":3: `stage` may be its status, but 'qa' is unknown"),
    (file("lane: done", "state: open"), "`lane` and `state` disagree"),
    (file("needs: [paint-shed]"), "seems to need task paint-shed"),
    (file("deps:", "  - id: T2"), "seems to need task T2"),
    (file("id: T5", "status: todo", body="**Depends on:** T2"), "seems to need task T2"),
    (file("waiting_on: the vendor"), "the vendor, which is missing"),
    (file("priority: 70"), "unknown priority '70'"),
    ("# A\n**Status:** todo\n**Depends on:** the API\n", "the API, which is missing"),
    ("# A\n**Status:** todo\n**Priority:** soonish\n", ":3: unknown priority"),
    ('{\n  "status":\n}\n', ":3: the header is not valid JSON"),
    ('{"status": "done", "status": "todo"}', "`status` appears twice"),
    ('+++\ntitle = "x"\nstatus = done\n+++\n', ":3: the header is not valid TOML"),
    ('+++\nstatus = "done"\n', "the TOML header is not complete"),
    ('+++\n\n\nstatus = "dnoe"\n+++\n', ":4: unknown status"),
    ("# A\r**Status:** done\r", "lines end with a bare CR"),
    ("id: T5\n# Dig\nstatus: done\n", "need a --- line above and below"),
]


@pytest.fixture
def with_file(make_board):
    return lambda text: make_board(".", OTHERS | {"tasks/T5-it.md": text})


@pytest.mark.parametrize(("text", "expected"), READ, ids=range(len(READ)))
def test_it_is_read_and_a_change_leaves_it_so(with_file, text, expected):
    board = with_file(text)
    for _ in range(2):
        found = board.task("T5")
        assert found | expected == found and found["problems"] == []
        board.ok("note", "T5", "**Status:** done\n**Depends on:** T9")


@pytest.mark.parametrize(("text", "cause"), FLAGGED, ids=range(len(FLAGGED)))
def test_it_is_flagged_and_a_change_leaves_it_so(with_file, text, cause):
    board = with_file(text)
    assert cause in board.task("T5")["problems"][0]
    board.run("note", "T5", "hello")
    assert not board.task("T5")["ready"]
    assert [one["task"] for one in board.json("status")["needs_you"]] == ["T5"]


def test_the_boards_own_keys_are_written(make_board):
    files = {
        "tasks/WP01-a.md": file("lane: planned", "priority: 2", "deps: []"),
        "tasks/WP02-b.md": file("lane: planned", "deps: [WP01]", "needs: [gpu, WP01]"),
        "tasks/WP03-c.md": file("status: doing"),
    }
    board = make_board(".", files)
    board.ok("edit", "WP01", "--priority", "high")
    board.ok("move", "WP01", "done", "--force")
    assert board.path("WP01").read_text().startswith("---\nlane: done\npriority: 1\ndeps: []\n")
    board.add("D", "--depends-on", "WP01")
    assert {"lane: planned", "deps: [WP01]"} < set(board.path("WP04").read_text().splitlines())
    board.ok("move", "WP03", "todo")
    assert board.task("WP03")["ready"]
    assert "by hand" in board.refused("edit", "WP02", "--depends-on", "none")["error"]


def test_a_doubtful_key_never_reopens_a_finished_folder_or_stops_an_open_one(make_board):
    files = {
        "done/1-a.md": "state: active",
        "todo/2-b.md": "stage: seed",
        "done/3-c.md": "lane: done",
    }
    board = make_board(".", {f"tasks/{name}": file(line) for name, line in files.items()})
    assert (board.status(1), board.task(2)["ready"]) == ("done", True)
    board.ok("move", 3, "todo")
    assert board.task(3)["ready"] and board.path(3).parent.name == "todo"


def test_what_a_bold_line_states_can_be_cleared(with_file):
    board = with_file("# A\n**Status:** todo\n**Assignee:** kim\n**Depends on:** T2\n")
    board.ok("edit", "T5", "--assignee", "", "--depends-on", "none")
    assert (board.task("T5")["assignee"], board.task("T5")["ready"]) == (None, True)


BODY = "\n    indented\r\n\n{\n}\n+++\nno final newline"
VALUES = {"id": 5, "status": "done", "v": 1.1, "own": {"a": ["no", "x\ny", True]}}


@pytest.mark.parametrize(
    "header",
    [
        '{\n"id": 5, "status": "done", "v": 1.10,\n"own": {"a": ["no", "x\\ny", true]\n}\n}\n',
        '\ufeff;;;\r\n{"id": 5, "status": "done", "v": 1.10, "own": {"a": ["no", "x\\ny", true]}}'
        "\r\n;;;\r\n",
        '+++\nid = 5 # kept\nstatus = "done"\nv = 1.10\n[own]\na = ["no", "x\\ny", true]\n+++\n',
        'id: 5 # kept\n\nstatus: done\nv: 1.10\nown:\n  a: ["no", "x\\ny", true]\n',
        'id: 5\r\nstatus: done\r\nv: 1.10\r\nown: {a: ["no", "x\\ny", true]}\r\n---\r\n',
        'status: done\nid: 5\nv: 1.10\nown: {a: ["no", "x\\ny", true]}\n',
    ],
    ids=["json", "fenced json", "toml", "no fences", "one fence", "id second"],
)
def test_doctor_fix_makes_it_frontmatter_and_loses_nothing(make_board, header):
    board = make_board(".", {"active/5-it.md": header + BODY})
    assert "`muster doctor --fix`" in board.run("doctor").out
    assert board.json("doctor", "--fix")["problems"] == []
    text = (board.board / "completed/5-it.md").read_bytes().decode()
    assert text.endswith(BODY) and "1.10" in text and ("# kept" in text) == ("# kept" in header)
    assert yaml.safe_load(text.removesuffix(BODY).split("---")[1]) == VALUES


def test_a_letter_after_an_id_makes_another_id_unless_it_begins_the_title(make_board):
    names = ("T004", "T004-A", "T004-B-parser", "T004-1", "T005-A-quick-fix", "T006-API-design")
    board = make_board(".", {f"tasks/{name}.md": "# A quick fix\n" for name in names})
    ready = {one["id"] for one in board.json("list", "--ready")}
    assert ready == {"T004", "T004-A", "T004-B", "T004-1", "T005", "T006"}


@pytest.mark.parametrize(
    ("title", "before", "after"),
    [
        ("title: Use C#", "# Use C#\r\n\n# Use C#\n", "# New\r\n\n# Use C#\n"),
        ("title: Dig", "```\n# Dig\n```\n## T5: Dig ##\n", "```\n# Dig\n```\n## T5: New ##\n"),
        ("title: Dig", "Dig\n===\n", "New\n===\n"),
        ("status: todo", "# Dig\n", "# New\n"),
        ("title: Dig", "# Dig deep\n", "# Dig deep\n"),
        ("title: Notes", "## Notes\n", "## Notes\n"),
    ],
    ids=range(6),
)
def test_a_new_title_reaches_a_heading_that_repeated_the_old_one(with_file, title, before, after):
    board = with_file(file(title, body=before))
    steps = perform(board.store(), "operator", edit, "T5", title="New").steps
    assert board.path("T5").read_bytes().decode().endswith(f"---\n{after}")
    perform(board.store(), "operator", undo, steps)
    assert board.path("T5").read_bytes().decode().endswith(f"---\n{before}")
