"""Batty is not run here. These files follow its source."""

import json

import pytest
import yaml

CONFIG = "statuses: [backlog, todo, in-progress, review, done, archived]\nnext_id: 2\n"
TEAM = """\
name: Bakery
roles:
  - {name: human, role_type: user, channel_config: {bot_token: s3cret}}
  - {name: architect, role_type: architect}
  - {name: lead, role_type: manager, instances: 2}
  - {name: engineer, role_type: engineer, instances: 2}
"""


def task(number, status="todo", more="", body="", folder="tasks"):
    header = f"id: {number}\ntitle: Loaf {number}\nstatus: {status}\n{more}"
    return {f"{folder}/{number:03}-loaf.md": f"---\n{header}---\n{body}"}


def header(project, number):
    return yaml.safe_load(project.path(number).read_text().split("---\n")[1])


@pytest.fixture
def batty(make_board):
    def make(files, team=TEAM):
        team_files = {"config.yml": CONFIG, "../team.yaml": team}
        return make_board(".batty/team_config/board", team_files | files)

    return make


@pytest.mark.parametrize(
    ("status", "more", "reason"),
    [
        ("todo", "blocked: true\nblock_reason: flour\nblocked_on: other\n", "flour"),
        ("todo", "blocked: flour\nblocked_on: other\n", "flour"),
        ("todo", "blocked_on: flour\n", "flour"),
        ("todo", "blocked: true\nblocked_on: flour\n", "flour"),
        ("todo", "blocked: false\nblock_reason: flour\n", "flour"),
        ("blocked", "", "no reason given"),
    ],
)
def test_every_spelling_of_blocked_holds_and_is_lifted(batty, status, more, reason):
    board = batty(task(1, status, more))
    assert (board.task(1)["blocked"], board.task(1)["ready"]) == (reason, False)
    board.ok("unblock", 1)
    assert board.task(1)["ready"]
    assert not [key for key in header(board, 1) if key.startswith("block")]


def test_a_hold_sets_all_three_keys(batty):
    board = batty(task(1))
    board.ok("block", 1, "oven")
    written = header(board, 1)
    assert [written[key] for key in ("blocked", "block_reason", "blocked_on")] == [
        True,
        "oven",
        "oven",
    ]


def test_the_archive_meets_dependencies_and_keeps_its_ids(batty):
    board = batty(task(7, "done", folder="archive") | task(2, more="depends_on: [7]\n"))
    assert board.status(7) == "archived" and board.task(2)["ready"]
    assert board.add() == "8"
    board.ok("move", 7, "todo")
    assert board.path(7).parent.name == "tasks" and not board.task(2)["ready"]


def test_dependencies_in_the_body(batty):
    named, prose = "- Depends on: #1\n", "Blocked on: the mill\n"
    board = batty(task(1) | task(2, body=named) | task(3, body=prose))
    assert board.task(2)["blocked_by"] == ["1"]
    assert "the mill" in board.task(3)["why"]
    assert "002-loaf.md:6" in board.refused("edit", 2, "--depends-on", "none")["error"]
    board.ok("note", 1, "Blocked on: nothing\nDepends on: #3")
    assert board.task(1)["ready"]


def test_a_schedule_is_written_with_seconds(batty):
    board = batty(task(1))
    board.ok("edit", 1, "--cron", "30 6 * * *")
    written = header(board, 1)
    assert written["cron_schedule"] == "0 30 6 * * *"
    assert written["scheduled_for"].strftime("%H:%M%z") == "06:30+0000"
    assert not board.task(1)["ready"]


@pytest.mark.parametrize(
    ("typed", "written"),
    [("1", "MON"), ("0", "SUN"), ("1-5", "MON-FRI"), ("5-7", "SUN,FRI,SAT"), ("*/2", "*/2")],
)
def test_weekdays_are_written_as_names(batty, typed, written):
    board = batty(task(1))
    board.ok("edit", 1, "--cron", f"0 9 * * {typed}")
    assert header(board, 1)["cron_schedule"] == f"0 0 9 * * {written}"
    assert "nth weekday" in board.refused("edit", 1, "--cron", "0 9 * * 1#2")["error"]


def test_weekdays_are_read_as_batty_reads_them(batty):
    meant = {
        "0 0 9 * * 1": "0 9 * * 0", "0 9 * * 2-6": "0 9 * * 1-5", "5 0 9 ? * 7 *": "5 0 9 * * 6",
        "0 0 9 * * 2/2": "0 9 * * 1,3,5", "0 0 9 * * Tuesday": "0 9 * * 2",
        "0 0 9 * * 0,6": "0 9 * * 0,6", "0 0 9 * * 8": None,
    }  # fmt: skip
    files = [task(n, more=f"cron_schedule: {one}\n") for n, one in enumerate(meant, 1)]
    board = batty({name: text for one in files for name, text in one.items()})
    loaded = board.store().load()
    assert [loaded.get(str(n + 1)).cron for n in range(len(meant))] == list(meant.values())
    assert "006-loaf.md:5: Batty has no weekday 0" in board.run("doctor").out


def test_a_claim_by_a_name_that_is_not_on_the_team_needs_you(batty):
    claims = {1: "eng-9-9", 2: "Eng-1-2", 3: "human"}
    files = [task(n, "in-progress", f"claimed_by: {who}\n") for n, who in claims.items()]
    board = batty(files[0] | files[1] | files[2] | task(4, "done", "claimed_by: x\n") | task(5))
    board.ok("next", "--as", "ann")
    assert [one["task"] for one in board.json("status")["needs_you"]] == ["1"]
    assert "eng-9-9, who is not on the team" in board.run("doctor").out
    board.ok("release", 1)
    assert board.task(1)["ready"]


def test_the_worker_repeats_and_works_with_battys_keys_kept(batty):
    more = (
        "cron_schedule: 0 0 0 1 1 *\ncron_last_run: 2020-01-01T00:00:00Z\nbranch: old\n"
        "claimed_by: eng-1-1\nclaim_ttl_secs: 900\ntest_results:\n  passed: 3\n"
    )
    board = batty(task(1, "done", more))
    agent = board.script("rex", "trace(os.getcwd(), os.stat(os.environ['MUSTER_TASK_FILE'])[0])")
    board.settings(agents={"rex": {"command": agent}})
    board.work()
    written, (folder, mode) = header(board, 1), board.trace()[0].split()
    assert (written["status"], written["test_results"]) == ("review", {"passed": 3})
    assert not written.keys() & {"branch", "claim_ttl_secs", "claimed_by"}
    assert folder == str(board.root.resolve()) and int(mode) & 0o200


def test_the_log_names_the_kind_of_actor(batty):
    board = batty(task(1))
    board.ok("next", "--as", "ann")
    entry = json.loads((board.board / "activity.jsonl").read_text())
    assert (entry["actor"], entry["actor_id"], entry["task_id"]) == ("agent", "ann", 1)
    assert "ann" in board.ok("log")


@pytest.mark.parametrize(
    ("team", "members"),
    [
        (TEAM, "architect lead-1 lead-2 eng-1-1 eng-1-2 eng-2-1 eng-2-2"),
        ("roles: [{name: dev, role_type: engineer, instances: 2}]", "dev-1 dev-2"),
        (
            "roles:\n- {name: a, role_type: manager}\n- {name: b, role_type: manager}\n"
            "- {name: ui, role_type: engineer, talks_to: [b]}\n"
            "- {name: solo, role_type: engineer, talks_to: [human]}\n",
            "a b ui-1-1 solo",
        ),
    ],
    ids=["managed", "flat", "partitioned"],
)
def test_members_are_named_as_batty_names_them(batty, team, members):
    assert batty({}, team).store().load().traits.members == tuple(members.split())


def test_a_broken_team_file_is_named_and_never_quoted(batty):
    error = batty({}, TEAM.replace("s3cret}}", "s3cret: [}")).refused("list")["error"]
    assert "team.yaml:3" in error and "s3cret" not in error


def test_a_board_without_a_config_marks_waiting_in_a_way_batty_reads(make_board):
    board = make_board(".batty/board", task(1))
    board.add("Slice", "--depends-on", "1")
    assert (header(board, 2)["status"], header(board, 2)["depends_on"]) == ("blocked", [1])
    board.settings(agents={"rex": {"command": "true"}}, review="none")
    board.work()
    assert (board.status(2), header(board, 2)["depends_on"]) == ("done", [1])
    assert board.path(2).parent.name == "tasks"
