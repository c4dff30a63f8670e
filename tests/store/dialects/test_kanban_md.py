"""kanban-md is not run here. `strict` holds each file to the types that it requires."""

import fcntl
import json
import re
import shutil
import time
from datetime import datetime

import psutil
import pytest
import yaml

from muster.model.spelling import parse_due, rfc3339
from muster.model.task import Kind
from muster.operations.reconcile import reconcile
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.store.transaction import transaction
from support import save, wait_for

CONFIG = """\
version: 11
board:
    name: Garden
tasks_dir: tasks
statuses:
    - name: backlog
    - name: todo
    - name: in-progress
      require_claim: true
    - name: review
      require_claim: true
    - name: done
    - name: archived
priorities: [low, medium, high, critical]
defaults: {status: backlog, priority: medium, class: standard}
claim_timeout: 1h
classes:
    - {name: expedite, wip_limit: 1, bypass_column_wip: true}
    - name: fixed-date
    - name: standard
next_id: 20 # ours
"""
TIMES = ("created", "updated", "started", "completed", "claimed_at")
TYPES = {
    **dict.fromkeys(TIMES, datetime),
    **dict.fromkeys(["title", "status", "priority", "assignee", "class", "due"], str),
    "id": int,
    "parent": int,
    "tags": list,
    "depends_on": list,
    "blocked": bool,
    "block_reason": str,
    "claimed_by": str,
}


def task(number, status="todo", more="", priority="medium"):
    times = "created: 2026-01-05T08:00:00.123456789+01:00\nupdated: 2026-01-05T08:00:00+01:00\n"
    header = f"id: {number}\ntitle: Bed {number}\nstatus: {status}\npriority: {priority}\n"
    return {f"tasks/{number:03}-bed.md": f"---\n{header}{times}{more}---\n"}


def strict(path):
    """The header, which must hold only the tool's own keys, so that its rewrite loses nothing."""
    text = path.read_bytes().decode()
    assert text.startswith("---\n") and "\r" not in text
    source = text.split("\n---\n")[0]
    header = yaml.safe_load(source)
    assert {key: type(value) for key, value in header.items()} == {k: TYPES[k] for k in header}
    assert {"id", "title", "status", "priority", "created", "updated"} <= header.keys()
    assert all(type(one) is int for one in header.get("depends_on", []))
    assert all(type(one) is str for one in header.get("tags", []))
    for key in header.keys() & TIMES:
        assert re.search(rf"(?m)^{key}: [\d-]{{10}}T[\d:.]+(Z|[+-]\d\d:\d\d)$", source)
    assert int(path.name.partition("-")[0]) == header["id"]
    return header


@pytest.fixture
def kanban(make_board):
    return lambda files, config=CONFIG: make_board("kanban", {"config.yml": config, **files})


def column_titles(project):
    return [c.title for c, _ in columns(BoardState(project.store().load(), time.time()))]


def test_a_new_task_takes_next_id_and_the_strict_types(kanban):
    board = kanban(task(1))
    options = ("--depends-on", "001", "--tag", "2027,yes", "--assignee", "ann,bo", "--at", "2h")
    assert board.add("Größe: 12", *options) == "20"
    header = strict(board.board / "tasks/020-gr-e-12.md")
    assert (header["status"], header["depends_on"], header["class"]) == ("todo", [1], "standard")
    assert (header["tags"], header["assignee"]) == (["2027", "yes"], "ann, bo")
    assert (board.board / "config.yml").read_text() == CONFIG.replace("20 #", "21 #")
    entry = json.loads((board.board / "activity.jsonl").read_text())
    assert (entry["action"], entry["task_id"]) == ("create", 20)


def test_an_id_above_next_id_is_not_given_out_again(kanban):
    assert kanban(task(31)).add() == "32"


def test_adding_waits_for_the_tools_lock(kanban):
    board = kanban({})
    with open(board.board / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        adding = board.spawn("--json", "add", "Ours")
        wait_for(lambda: lock.name in [f.path for f in psutil.Process(adding.pid).open_files()])
        save(board.board / "config.yml", CONFIG.replace("20 #", "40 #"))
    assert json.loads(adding.communicate()[0])["id"] == "40"


def test_a_hold_is_a_flag_with_a_reason(kanban):
    board = kanban(task(1))
    board.ok("block", 1, "frost: until May")
    header = strict(board.path(1))
    assert (header["blocked"], header["block_reason"]) == (True, "frost: until May")
    assert board.task(1)["blocked"] == "frost: until May"
    board.ok("unblock", 1)
    assert not strict(board.path(1)).keys() & {"blocked", "block_reason"}
    board.ok("block", 1, "again")
    board.hand_edit(1, "blocked: true\n", "")
    assert board.task(1)["ready"]


def test_review_keeps_a_claim_and_rework_goes_to_the_author(kanban):
    board = kanban(task(1))
    path = board.path(1)
    board.ok("next", "--as", "ann")
    assert (strict(path)["claimed_by"], path.stat().st_mode & 0o777) == ("ann", 0o444)
    board.ok("submit", 1, "--as", "ann")
    assert (strict(path)["status"], strict(path)["claimed_by"]) == ("review", "muster:board")
    assert board.task(1)["claimed_by"] is None
    board.ok("reject", 1, "weeds")
    assert "claimed_by" not in strict(path) and path.stat().st_mode & 0o200
    board.refused("next", "--as", "bo", status=3)
    board.ok("next", "--as", "ann")
    board.ok("submit", 1, "--as", "ann")
    board.ok("approve", 1)
    header = strict(path)
    assert header["status"] == "done" and "claimed_by" not in header
    assert header["started"] <= header["completed"]


def test_the_tools_claims_stand_until_its_timeout(kanban):
    fresh = f"claimed_by: zed\nclaimed_at: {rfc3339(time.time())}\n"
    old = f"claimed_by: zed\nclaimed_at: {rfc3339(time.time() - 4000)}\n"
    files = task(1, more=fresh) | task(2, more=old) | task(3, more="claimed_by: zed\n")
    board = kanban(files | task(4, "in-progress", fresh))
    assert [one["id"] for one in board.json("list", "--ready")] == ["2"]
    assert "zed has claimed it" in board.refused("move", 1, "backlog")["error"]
    board.ok("block", 4, "wait")
    assert strict(board.path(4))["claimed_by"] == "zed"
    assert board.json("next", "--as", "ann")["claimed_by"] == "ann"


def test_a_newer_claim_in_the_file_beats_a_lease(kanban):
    board = kanban(task(1))
    board.ok("next", "--as", "ann")
    board.hand_edit(1, "claimed_by: ann", "claimed_by: zed")
    assert board.task(1)["claimed_by"] == "zed"
    for verb in ("heartbeat", "submit", "release"):
        assert board.refused(verb, 1, "--as", "ann")["code"] == "not_claimant"
    board.refused("next", "--as", "bo", status=3)
    assert (board.status(1), strict(board.path(1))["claimed_by"]) == ("in-progress", "zed")


def test_a_claim_renewed_with_the_tool_renews_the_lease_and_the_workers_does_not(kanban):
    board = kanban(task(1) | task(2))
    for name in ("ann", "bo"):
        board.ok("next", "--as", name)
    start = time.time()

    def reconcile_after(seconds):
        with transaction(board.store(), "worker") as tx:
            tx.now = start + seconds
            assert reconcile(tx) == []

    reconcile_after(5000)
    board.hand_edit(
        1, f"claimed_at: {rfc3339(start + 5000)}", f"claimed_at: {rfc3339(start + 6000)}"
    )
    reconcile_after(7300)
    assert [board.status(number) for number in (1, 2)] == ["in-progress", "todo"]


HANDOFF = "blocked: true\nblock_reason: Which seeds?\n"


def needs(board):
    return [(one["kind"], one["task"]) for one in board.json("status")["needs_you"]]


def test_a_blocked_handoff_is_a_question_but_musters_own_hold_in_review_is_not(kanban):
    board = kanban(task(1, "review", HANDOFF) | task(2, "review") | task(3, "review", HANDOFF))
    board.ok("block", 2, "after the frost")
    assert needs(board) == [("question", "1"), ("question", "3")]
    assert board.task(1)["question"] == "Which seeds?"
    board.refused("approve", 1)
    board.ok("answer", 1, "Kale")
    for number in (2, 3):
        board.ok("unblock", number)
    assert [board.status(number) for number in (1, 2, 3)] == ["todo", "review", "todo"]
    assert "Kale" in board.task(1)["body"] and "Muster" not in board.path(2).read_text()
    assert board.json("next", "--as", "ann")["id"] == "1"


@pytest.mark.parametrize("then", ["", "wait_until('never')"], ids=["exits", "stays"])
def test_a_launched_agents_blocked_handoff_is_its_question(kanban, then):
    board = kanban(task(1))
    source = f"""\
        path = os.environ["MUSTER_TASK_FILE"]
        lines = [one for one in open(path) if not one.startswith("claimed_")]
        asked = "".join(lines).replace("status: in-progress\\n", "status: review\\n" + {HANDOFF!r})
        open(path + ".new", "w").write(asked)
        os.replace(path + ".new", path)
        {then}
    """
    board.settings(agents={"ann": {"command": board.script("ann", source)}}, review="none")
    board.work()
    assert needs(board) == [("question", "1")] and board.status(1) == "todo"
    board.ok("answer", 1, "Kale")
    assert board.task(1)["ready"]


def test_a_deleted_task_is_cancelled_and_a_finished_one_stays_finished(kanban):
    now = "2026-01-05T08:00:00.5+01:00"
    files = task(1, "archived", f"started: {now}\ncompleted: {now}\n")
    files |= task(2, "archived", f"completed: {now}\n")
    files |= task(3, "archived", f"started: 2026-01-04T08:00:00Z\ncompleted: {now}\n")
    files |= task(4, "archived", "completed: 2026-01-02T08:00:00Z\n") | task(5)
    for number in range(1, 6):
        files |= task(10 + number, more=f"depends_on: [{number}]\n")
    board = kanban(files)
    board.ok("note", 1, "not this year")
    board.ok("move", 5, "done", "--force")
    board.ok("archive", 5)
    shutil.rmtree(board.board / ".muster")
    assert [one["id"] for one in board.json("list", "--ready")] == ["13", "14", "15"]
    assert "1, which was cancelled" in board.task(11)["why"]


def test_the_worker_renews_its_claim_during_a_long_run(kanban):
    board = kanban(task(1), CONFIG.replace("1h", "2s"))
    board.settings(agents={"ann": {"command": board.script("ann", "wait_until('go')")}})
    path = board.path(1)
    board.start_worker()
    first = wait_for(lambda: strict(path).get("claimed_at"))
    wait_for(lambda: strict(path)["claimed_at"] > first)
    board.signal("go")
    wait_for(lambda: board.status(1) == "review")


def test_class_then_due_date_then_priority_sets_the_order(kanban):
    board = kanban(
        task(1, priority="critical")
        | task(2, more='due: "2027-03-01"\nclass: fixed-date\n', priority="high")
        | task(3, more='due: "2027-02-01"\nclass: fixed-date\n')
        | task(4, more="class: expedite\n", priority="low")
    )
    assert [board.json("next", "--as", f"a{n}")["id"] for n in range(4)] == ["4", "3", "2", "1"]


def test_wip_limits_of_columns_and_classes(kanban):
    urgent = "class: expedite\n"
    files = task(1, "in-progress") | task(2) | task(3, more=urgent) | task(4, more=urgent)
    board = kanban(files, CONFIG + "wip_limits:\n    in-progress: 1\n")
    assert "WIP limit" in board.refused("move", 2, "in-progress")["error"]
    assert board.json("next", "--as", "ann")["id"] == "3"
    assert "class expedite" in board.refused("next", "--as", "bo", status=3)["error"]


CUSTOM = """\
statuses: [icebox, todo, doing, qa, shipped]
priorities: [someday, soon, now]
defaults: {priority: someday}
tasks_dir: cards
next_id: 1
"""


def test_custom_statuses_and_priorities(kanban):
    board = kanban({}, CUSTOM)
    assert column_titles(board) == ["Icebox", "Todo", "Doing", "Qa", "Shipped"]
    board.add("Sow")
    board.ok("move", 1, "Icebox")
    path, shown = board.board / "cards/001-sow.md", board.task(1)
    assert (shown["status"], shown["ready"], shown["problems"]) == (None, False, [])
    assert (strict(path)["status"], strict(path)["priority"]) == ("icebox", "someday")
    board.ok("move", 1, "todo")
    board.settings(agents={"ann": {"command": "true"}})
    board.work()
    assert (board.status(1), strict(path)["status"]) == ("review", "doing")
    board.ok("approve", 1)
    assert strict(path)["status"] == "shipped" and "Muster" not in path.read_text()
    board.ok("archive", 1)
    assert (board.status(1), strict(path)["status"]) == ("archived", "archived")


def test_settings_give_a_column_its_meaning(kanban):
    board = kanban(task(1, "qa"), CONFIG.replace("- name: done", "- qa\n    - name: done"))
    board.settings(statuses={"qa": "review"})
    assert board.status(1) == "review"
    for word in ("review", "qa"):
        board.ok("move", 1, word)
        assert strict(board.path(1))["status"] == word


def test_a_schedule_is_kept_out_of_the_header(kanban):
    board = kanban(task(1))
    board.ok("edit", 1, "--cron", "0 9 * * 1")
    strict(board.path(1))
    assert board.task(1)["why"].startswith("starts in")
    board.ok("edit", 1, "--cron", "none", "--at", "none")
    assert board.path(1).read_text().endswith("Z\n---\n")


def test_plan_fields_fit_the_tools_types_and_a_time_of_day_lapses_with_its_date(kanban):
    board, due = kanban(task(1)), parse_due("2027-03-01 14:30")
    fields = {"project": "Acme", "parent": "001", "kind": Kind.GOAL, "proposed_in": "1", "due": due}
    with transaction(board.store(), "operator") as tx:
        made = tx.create({"title": "Sow", "status": "todo", "priority": "low", **fields}, "Text")
    assert {name: getattr(made, name) for name in fields} == fields | {"parent": "1"}
    assert [strict(board.path(20))[key] for key in ("parent", "due")] == [1, "2027-03-01"]
    board.hand_edit(20, "'2027-03-01'", "'2027-04-01'")
    assert board.store().load().get("20").due == parse_due("2027-04-01")


def test_a_changed_config_is_noticed_but_next_id_is_not(kanban):
    board = kanban(task(1))
    store = board.store()
    store.load()
    dialect = store.dialect
    board.add()
    store.load()
    assert store.dialect is dialect
    save(board.board / "config.yml", CONFIG.replace("Garden", "Orchard"))
    assert store.load().name == "Orchard"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("statuses: [todo\nnext_id: 1\n", "config.yml:2: this is not valid YAML"),
        ("statuses: []\n", "`statuses` is empty"),
        ("", "statuses"),
        (CONFIG + "wip_limits: {todo: many}\n", "wip_limits"),
        (CONFIG.replace("1h", "soon"), "claim_timeout"),
        ("statuses: " + "[" * 2000, "not valid YAML"),
    ],
    ids=range(6),
)
def test_a_broken_config_is_named(kanban, config, cause):
    refusal = kanban(task(1), config).refused("list")
    assert refusal["code"] == "bad_board" and cause in refusal["error"]


def test_looking_adds_nothing_that_git_shows(kanban):
    board = kanban(task(1))
    board.git_init()
    for command in ("list", "status", "stats", "graph", "doctor"):
        board.ok(command)
    assert board.git("status", "--porcelain") == ""
