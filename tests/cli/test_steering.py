import json

import pytest

from support import muster


def test_a_task_has_the_promised_fields(project):
    first = project.add("Auth")
    task = project.json(
        "add",
        "Sign-up",
        "--priority",
        "High",
        "--assignee",
        "@rex",
        "--tag",
        "api,#auth",
        "--depends-on",
        f"#0{first}",
        "--body",
        "Details",
    )
    assert task | {"why": "", "message": ""} == {
        "id": "2", "title": "Sign-up", "status": "blocked", "raw_status": "blocked",
        "priority": "high", "assignee": "rex", "claimed_by": None, "tags": ["api", "auth"],
        "depends_on": ["1"], "blocked_by": ["1"], "blocked": None, "ready": False, "why": "",
        "problems": [], "path": str(project.board / "active/002-sign-up.md"), "message": "",
        "cost": None, "project": None, "parent": None, "due": None, "kind": None,
        "proposed_in": None, "next_run": None, "progress": None, "pull_request": None,
    }  # fmt: skip
    assert "blocked_by: [1]\n" in project.path(2).read_text()
    assert project.task(2)["body"] == "# Sign-up\n\nDetails\n"
    assert project.task(2)["workdir"] == str(project.root)


def test_shared_options_go_before_or_after_the_verb(project, monkeypatch):
    project.add()
    before = muster("--json", "--board", project.board, "list")
    assert before == muster("list", "--board", project.board, "--json")
    monkeypatch.setenv("MUSTER_BOARD", str(project.board))
    assert muster("worker", "--json", "status") == muster("worker", "status", "--json")
    monkeypatch.delenv("MUSTER_BOARD")
    (project.root / "src/deep").mkdir(parents=True)
    monkeypatch.chdir(project.root / "src/deep")
    assert muster("list", "--json") == before


@pytest.mark.parametrize(
    ("arguments", "status", "code", "words"),
    [
        (["show", "9"], 1, "not_found", "no task 9"),
        (["lst"], 2, "usage", "did you mean 'list'"),
        (["add"], 2, "usage", "muster add --help"),
        (["add", "  "], 2, "bad_title", "title"),
        (["add", "x", "--priority", "hihg"], 2, "bad_priority", "did you mean 'high'"),
        (["add", "x", "--depends-on", "7"], 1, "unknown_dependency", "7"),
        (["add", "x", "--at", "2027-02-30"], 2, "bad_time", "not a time"),
        (["add", "x", "--cron", "daily"], 2, "bad_cron", "cron"),
        (["add", "x", "--body", "y" * 100_001], 2, "too_long", "100,000"),
        (["move", "1", "dnoe"], 2, "bad_status", "did you mean 'done'"),
        (["edit", "1"], 2, "usage", "say what to change"),
        (["block", "1", " "], 2, "empty", "reason"),
        (["unblock", "1"], 1, "not_held", "not held"),
        (["stop", "1"], 1, "not_running", "not running"),
        (["next"], 2, "no_agent", "--as"),
        (["next", "--as", "../x"], 2, "bad_name", "letters"),
        (["output", "1"], 3, "nothing_to_do", "has not run"),
        (["worker", "stop"], 3, "nothing_to_do", "no worker"),
        (["worker", "pause", "nobody"], 1, "unknown_agent", "nobody"),
        ([], 1, "no_terminal", "ssh -t"),
    ],
)
def test_an_error_is_one_line_with_a_code_and_changes_nothing(
    project, arguments, status, code, words
):
    path = project.write(1)
    before = path.read_bytes()
    error = project.refused(*arguments, status=status)
    assert (error["code"], words in error["error"]) == (code, True), error
    plain = project.run(*arguments)
    assert (plain.status, plain.out, plain.err.count("\n")) == (status, "", 1)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_cycle_is_refused_and_shown(project):
    project.add("A")
    project.add("B", "--depends-on", "1")
    project.add("C", "--depends-on", "2")
    assert "1 -> 3 -> 2 -> 1" in project.refused("edit", 1, "--depends-on", 3)["error"]
    assert "2 -> 2" in project.refused("edit", 2, "--add-dependency", 2)["error"]
    project.write(4, "depends_on: [5]")  # the id that the next task would get
    assert "5 -> 4 -> 5" in project.refused("add", "E", "--depends-on", 4)["error"]


def test_show_says_what_it_waits_on_and_holds_up(project):
    project.add("Root")
    project.add("Middle", "--depends-on", "1")
    project.add("Leaf", "--depends-on", "2")
    assert project.task(1)["holds_up"] == ["2", "3"]
    shown = " ".join(project.ok("show", 2).split())
    assert "waits on 1 Root (todo)" in shown
    assert "holds up 3 Leaf (blocked)" in shown


def test_editing_dependencies_starts_and_ends_a_wait(project):
    project.add()
    project.add()
    assert project.json("edit", 2, "--add-dependency", 1)["status"] == "blocked"
    assert project.json("edit", 2, "--depends-on", "")["ready"]


def test_a_dependency_does_not_turn_a_bare_hold_into_a_wait(project):
    project.write(1)
    project.write(2, "status: blocked")
    project.ok("edit", 2, "--add-dependency", 1)
    project.ok("move", 1, "done", "--force")
    assert (project.status(2), project.task(2)["ready"]) == ("blocked", False)


def test_list_orders_and_filters(project):
    project.write(1, "priority: low\ntags: [API]", "mentions a zebra")
    project.write(2, "assignee: rex\nblocked: vendor key")
    project.write(3, "status: done", folder="completed")
    project.write(10, "priority: critical")
    project.write(9, "priority: critical")

    def ids(*options):
        return [task["id"] for task in project.json("list", *options)]

    assert ids() == ["9", "10", "2", "1"]
    assert ids("--all") == ["9", "10", "2", "3", "1"]
    assert ids("--ready") == ["9", "10", "1"]
    assert ids("--status", "Done") == ["3"]
    assert ids("--status", "blocked") == ids("--assignee", "Rex") == ["2"]
    assert ids("--tag", "api") == ids("--search", "ZEBRA") == ["1"]


def test_finished_tasks_move_and_reopened_ones_move_back(project):
    project.add()
    assert "approve" in project.refused("move", 1, "done")["error"]
    project.ok("move", 1, "done", "--force")
    assert project.path(1).parent.name == "completed"
    assert "(forced)" in project.json("log", 1)[-1]["detail"]
    project.ok("move", 1, "To Do")
    assert project.path(1).parent.name == "active"
    assert "completed:" not in project.path(1).read_text()


def test_on_a_flat_board_finished_tasks_stay(project):
    (project.board / "active").rmdir()
    project.write(1, folder="tasks")
    project.add("Second")
    project.ok("move", 1, "done", "--force")
    assert {project.path(n).parent.name for n in (1, 2)} == {"tasks"}


def test_archiving_meets_a_dependency_only_after_done(project):
    project.write(1, "status: done")
    project.write(2)
    project.write(3, "depends_on: [1]")
    project.write(4, "depends_on: [2]")
    project.ok("archive", 1)
    assert "4 can no longer start" in project.ok("archive", 2)
    assert project.task(3)["ready"]
    assert "2, which was cancelled" in project.task(4)["why"]


@pytest.mark.parametrize("reason", ["vendor key", "no", "#4 first: or not", "true"])
def test_block_writes_one_line_whose_deletion_frees_the_task(project, reason):
    path = project.write(1, "updated: 2020-01-01T00:00:00Z")
    project.ok("block", 1, reason)
    assert (project.status(1), project.task(1)["ready"]) == ("todo", False)
    kept = [line for line in path.read_text().splitlines(True) if not line.startswith("blocked:")]
    assert len(kept) == 6
    path.write_text("".join(kept))
    assert project.task(1)["ready"]


def test_a_broken_file_is_a_card_that_keeps_its_id_and_holds_up_dependents(project):
    project.write(1, "title: api: add paging")
    project.write(2, "assignee: [@kim]")
    project.write(3, "title: 'Kim's fix'")
    project.write(4, "depends_on: [5]")
    project.write(5, "status: done\nstatus: todo")
    tasks = {task["id"]: task for task in project.json("list")}
    assert [tasks[n]["ready"] for n in "12345"] == [True, True, True, False, False]
    assert tasks["5"]["problems"][0].startswith("active/005-task.md:4: ")
    assert "5, which is broken" in tasks["4"]["why"]
    assert project.refused("edit", 5, "--priority", "low")["code"] == "broken"
    assert project.add() == "6"


@pytest.mark.parametrize(
    ("line", "option", "value"),
    [
        ("due: soonish", "--due", "none"),
        ("scheduled_for: soonish", "--at", "none"),
        ("cron_schedule: often", "--cron", "none"),
        ("parent: 1", "--parent", "none"),
        ("project: [acme, globex]", "--project", "none"),
        ("assignee: {name: kim}", "--assignee", ""),
        ("priority: meduim", "--priority", "medium"),
    ],
)
def test_an_edit_replaces_a_value_that_could_not_be_read(project, line, option, value):
    path = project.write(1, line)
    assert "unchanged" in project.ok("edit", 1, "--title", "Task 1")
    assert line in path.read_text()
    assert "unchanged" not in project.ok("edit", 1, option, value)
    assert line not in path.read_text()
    assert "No problems" in project.ok("doctor")
    assert "unchanged" in project.ok("edit", 1, option, value)


def test_two_files_with_one_id_both_stop(project):
    project.write(7)
    (project.board / "active/007-other.md").write_text("---\nid: 7\nstatus: todo\n---\n")
    project.write(8, "depends_on: 7")
    assert [("duplicate id" in t["why"], t["ready"]) for t in project.json("list")[:2]] == [
        (True, False)
    ] * 2
    assert "ambiguous" in project.task(8)["why"]
    assert project.run("next", "--as", "rex").status == 3


def test_control_codes_never_reach_the_terminal(project):
    project.write(1, 'title: "a\\e[2Jb\\x9b"', "body \x1b]0;title\x07 \x9b2J")
    project.ok("note", 1, "note \x1b[31m")
    for verb in (["list"], ["show", 1], ["show", 1, "--json"], ["log"], ["status"]):
        assert not set(project.ok(*verb)) & set("\x1b\x07\x9b")


def test_graph_marks_the_longest_chain_and_the_bottleneck(project):
    project.add('Quote " and ] -->')
    project.add("B", "--depends-on", "1")
    project.add("C", "--depends-on", "2")
    project.add("D", "--depends-on", "1")
    project.write(5, "depends_on: 6")
    project.write(6, "depends_on: 5")
    graph = project.json("graph")
    assert (graph["longest_chain"], graph["holds_up_most"]) == (["1", "2", "3"], "1")
    assert [task["id"] for task in graph["tasks"]] == list("123456")
    assert "dependency cycle 5 -> 6 -> 5" in project.ok("graph")
    assert (
        project.ok("graph", "--mermaid").splitlines()[1] == '  t0["1 Quote #34; and #93; --#62;"]'
    )


def test_init_makes_a_board_that_works_and_only_looks_for_clis(tmp_path, monkeypatch):
    program = tmp_path / "bin/codex"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    monkeypatch.chdir(tmp_path)
    assert json.loads(muster("init", "--json").out)["presets"] == ["codex"]
    settings = tmp_path / "board/muster.yml"
    settings.write_text(settings.read_text().replace("# codex:", "codex:"))
    assert muster("add", "First").status == 0
    assert [a["name"] for a in json.loads(muster("status", "--json").out)["agents"]] == ["codex"]
    assert muster("init").status == 1
    assert not (tmp_path / "ran").exists()
    doctor = muster("doctor")
    assert (doctor.status, "agents.codex: runs one-way" in doctor.out) == (0, True)


def test_skill_install_keeps_an_edited_skill(project):
    paths = project.json("skill", "install")["paths"]
    skill = project.root / ".claude/skills/muster/SKILL.md"
    assert str(skill) in paths
    assert skill.read_text().startswith("---\nname: muster\n")
    skill.write_text("mine")
    assert project.refused("skill", "install")["code"] == "exists"
    assert skill.read_text() == "mine"


def test_a_waiting_task_that_is_moved_to_review_is_in_review(project):
    project.add()
    project.add("Later", "--depends-on", "1")
    assert "needs your review" in project.ok("move", 2, "review")
    project.ok("move", 1, "done", "--force")
    project.work()
    assert project.status(2) == "review"
