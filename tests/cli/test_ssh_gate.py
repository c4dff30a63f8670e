import io
import json
import os
import shlex
import subprocess

import click
import pytest

from muster.cli.main import SECTIONS
from muster.cli.main import muster as root
from support import Project, muster

# Each of these is open to a remote key. Add to it only what reaches nothing beyond the board.
OPEN = {
    "list": "statuses assignee tags priority project parent ready search everything",
    "show": "task_id",
    "diff": "task_id stat since_review",
    "why": "task_id",
    "log": "task_id limit since project agent",
    "output": "task_id follow last",
    "status": "project",
    "stats": "project",
    "projects": "",
    "report": "since project",
    "graph": "mermaid form project",
    "doctor": "",
    "add": "title priority assignee depends_on tags status body at cron project parent due goal "
    "template values dry_run",
    "note": "task_id text urgent",
    "next": "",
    "heartbeat": "task_id",
    "release": "task_id",
    "submit": "task_id note cost",
    "spend": "task_id cost read wrote",
    "block": "task_id reason",
    "approve": "force task_id note revision",
    "reject": "task_id reason revision",
    "comment": "task_id location text removed withdraw revision",
    "edit": "task_id title priority assignee depends_on add_dependencies remove_dependencies "
    "tags add_tags remove_tags at cron project parent due before goal",
}
CLOSED = {"doctor": {"fix"}, "submit": {"artifacts"}, "add": {"source"}}
OTHER_VERBS = [verb for section in SECTIONS.values() for verb in section if verb not in OPEN]


@pytest.fixture
def gate(project, monkeypatch):
    project.settings(agents={"rex": {}, "monica": {"role": "reviewer"}}, review="monica")
    project.write(1)
    monkeypatch.chdir(project.root)

    def ask(command, name="rex"):
        monkeypatch.setenv("SSH_ORIGINAL_COMMAND", command)
        return project.run("ssh-gate", "--as", name)

    return ask


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if ".muster" not in path.parts}


def assert_refused(project, gate, command, cause):
    before = files(project.root.parent)
    ran = gate(command)
    assert (ran.status, ran.out) == (1, "")
    assert cause in ran.err
    assert ran.err.count("\n") == 1
    assert files(project.root.parent) == before


@pytest.mark.parametrize("verb", OPEN)
def test_no_option_is_open_by_oversight(verb):
    command = root.get_command(click.Context(root), verb)
    options = {one.name for one in command.params if one.expose_value}
    assert options == set(OPEN[verb].split()) | CLOSED.get(verb, set())


def test_a_key_may_send_a_plan_but_not_name_a_file(project, gate, monkeypatch):
    (project.root / "plan.md").write_text("## Private")
    assert "--from -" in gate("muster add --from plan.md").err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"## Sent")))
    assert gate("muster add --from -").status == 0
    assert [task["title"] for task in project.json("list")] == ["Task 1", "Sent"]


def test_work_and_review_go_under_each_keys_name(project, gate):
    assert json.loads(gate("muster next --json").out)["claimed_by"] == "rex"
    assert gate("muster submit 1 --note 'two  words'").status == 0
    assert gate("muster approve 1").status == 1
    assert "may not comment" in gate("muster comment 1 a:1 x", "other").err
    assert "has no file" in gate("muster comment 1 board/muster.yml:1 x", "monica").err
    assert gate("muster edit 1 --title Other", "monica").status == 1
    assert gate("muster edit 1 --priority high", "monica").status == 0
    assert gate("muster approve 1", "monica").status == 0
    task = project.task(1)
    assert (task["status"], task["hand_in"]["note"]) == ("done", "two  words")
    assert task["verdicts"][0]["by"] == "monica"


@pytest.mark.parametrize(
    "command",
    ["list", "show 1 --json", "show 99", "show", "why 1", "output 1", "graph", "doctor", "list -h"],
)
def test_output_and_status_are_the_commands_own(project, gate, command):
    assert gate(f"muster {command}") == project.run("--as", "rex", *command.split())


@pytest.mark.parametrize("verb", OTHER_VERBS)
@pytest.mark.parametrize("form", ["muster {}", "muster --as rex -- {} --help"])
def test_other_verbs_are_refused(project, gate, verb, form):
    assert_refused(project, gate, form.format(verb), f"`{verb}` is refused")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "no shell"),
        ("sh -c 'muster list'", "no shell"),
        ("scp -t .", "no shell"),
        ("internal-sftp", "no shell"),
        ("env MUSTER_AGENT= muster list", "no shell"),
        ("MUSTER_AGENT=monica muster next", "variables"),
        ("MUSTER_BOARD=other/muster list", "variables"),
        ("muster", "cockpit"),
        ("muster --read-only", "cockpit"),
        ("muster worker status", "`worker`"),
        ("muster doctor --fix", "--fix"),
        ("muster next --as monica", "only as rex"),
        ("muster --as=monica next", "only as rex"),
        ("muster next --as monica --as rex", "only as rex"),
        ("muster --as rex next --a's' monica", "only as rex"),
        ("muster next --as ''", "only as rex"),
        ("muster next --as=", "only as rex"),
        ("muster next --as operator", "only as rex"),
        ("muster add Ship --status done", "only todo or backlog"),
        ("muster add Ship --status review", "only todo or backlog"),
        ("muster add Ship --status in_progress", "only todo or backlog"),
        ("muster edit 1 --priority high", "may not"),
        ("muster edit 1 --cron '* * * * *'", "may not"),
        ("muster block 1 mine", "their own"),
        ("muster submit 1", "nobody has claimed"),
        ("muster show ../muster.yml", "no task"),
    ],
)
def test_refusals(project, gate, command, cause):
    assert_refused(project, gate, command, cause)


@pytest.mark.parametrize(
    "form",
    ["--board {} add x", "add x --board={}", "add --board {} x --board {own}", "add x --board ''"],
)
def test_another_board_is_refused_whether_or_not_it_exists(project, gate, tmp_path, form):
    (Project(tmp_path / "other").board / "active").mkdir(parents=True)
    for other in (tmp_path / "other/board", tmp_path / "missing"):
        command = "muster " + form.format(other, own=project.board)
        assert_refused(project, gate, command, "only on its own board")


def test_its_own_name_and_board_may_be_spelled_out(project, gate):
    assert gate(f".local/bin/muster --board {project.board}/ next --as @Rex").status == 0
    assert project.task(1)["claimed_by"] == "rex"


@pytest.mark.parametrize("path", ["../secret", ".env", "board/muster.yml", "missing", ""])
def test_no_file_of_the_servers_can_be_handed_in(project, gate, path):
    for name in ("../secret", ".env"):
        (project.root / name).write_text("made up")
    gate("muster next")
    assert_refused(project, gate, f"muster submit 1 --artifact={path}", "the server's files")


@pytest.mark.parametrize("text", ["--as monica", "--board=/", "a; b | c > d", "$HOME `id` *", "#1"])
def test_text_stays_text(project, gate, text):
    assert gate(f"muster note 1 -- {shlex.quote(text)}").status == 0
    assert project.task(1)["body"].endswith(f"rex: {text}\n")


@pytest.mark.parametrize("command", ["ls", "muster worker stop", "muster --as monica next"])
def test_a_refusal_is_json_when_that_is_asked_for(gate, command):
    assert json.loads(gate(f"{command} --json").err)["code"] == "not_allowed"


def test_an_open_quote_is_a_usage_error(gate):
    ran = gate("muster note 1 it's")
    assert (ran.status, ran.err) == (2, "muster: cannot read the command: no closing quotation\n")


def test_the_name_and_the_board_never_come_from_the_environment(project, gate, monkeypatch):
    monkeypatch.setenv("SSH_ORIGINAL_COMMAND", "muster next")
    monkeypatch.setenv("MUSTER_AGENT", "rex")
    monkeypatch.setenv("MUSTER_BOARD", str(project.board))
    assert "needs --as" in project.run("ssh-gate").err
    assert "does not trust MUSTER_BOARD" in muster("ssh-gate", "--as", "rex").err
    assert project.status(1) == "todo"
    monkeypatch.delenv("MUSTER_BOARD")
    assert muster("ssh-gate", "--as", "rex").status == 0  # found from the current folder


@pytest.mark.parametrize("command", ["doctor", "doctor --json", "status --json", "list", "next"])
@pytest.mark.parametrize(
    "settings",
    [
        "notify: ['ntfy://hush@127.0.0.1/x']\nagents: {eng: {command: x, env: {KEY: hush}}}",
        "notify: ['nonsense://hush']",
        "notify: ['ntfy://hush@127.0.0.1/x\n",
        "notify: {url: 'ntfy://hush@127.0.0.1/x'}",
        "agents: {eng: {command: x, env: [KEY=hush]}}",
    ],
)
def test_secrets_in_the_settings_are_never_quoted(project, gate, settings, command):
    (project.board / "muster.yml").write_text(settings)
    ran = gate(f"muster {command}")
    assert ran.out or ran.err
    assert "hush" not in ran.out + ran.err


def test_stdin_and_bytes_that_are_not_utf8_in_a_real_process(project):
    env = os.environ | {"SSH_ORIGINAL_COMMAND": os.fsdecode(b"muster add caf\xe9 --body -")}
    process = project.spawn("ssh-gate", "--as", "rex", env=env, stdin=subprocess.PIPE)
    assert process.communicate("From afar", timeout=60)[1] == ""
    task = project.task(1)
    assert task["title"].startswith("caf")
    assert "From afar" in task["body"]
