"""`muster demo` and the sample board, with real processes."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from cockpit.terminals import Terminal
from muster.cli.commands.demo import running_sample, wait_until_idle
from muster.cli.demo_copy import sample_board
from muster.model.task import STATUSES
from muster.store.body import done_when
from muster.store.store import Store
from support import MUSTER, Project, muster, wait_for


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The demo's TMPDIR, which also marks every process that it starts."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.delenv("SAMPLE_PACE", raising=False)
    yield folder
    for process in started_with(folder):
        process.kill()


def started_with(temporary):
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == str(temporary)
        and process.pid != os.getpid()
    ]


def leftovers(temporary):
    state = Path(os.environ["XDG_STATE_HOME"], "muster")
    return [*started_with(temporary), *temporary.iterdir(), *state.glob("*")]


def demo(*arguments, **options):
    command = [*MUSTER, "demo", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sample(tmp_path):
    """The sample, run as far as it goes by itself, with its worker still up."""
    with running_sample(str(tmp_path / "copy"), pace="0") as store:
        wait_until_idle(store)
        yield Project(tmp_path, board="copy")


def finish(sample):
    wait_until_idle(sample.store())
    return {task["id"]: task for task in sample.json("list", "--all")}


def test_the_sample_is_a_sound_board_in_every_status(tmp_path):
    store = Store(str(shutil.copytree(sample_board(), tmp_path / "plain")))
    tasks = store.load().tasks.values()
    assert {task.status for task in tasks} == set(STATUSES)
    assert all(done_when(store.body(task)) and not task.problems for task in tasks)
    assert 18 <= len(tasks) <= 24


def test_headless_runs_the_chain_and_monica_sends_one_proposal_back(tmp_path, temporary):
    before = contents(sample_board())
    ran = demo(tmp_path / "a 'kept' copy", "--headless", "--json")
    assert (ran.returncode, ran.stderr) == (0, "")
    result = json.loads(ran.stdout)
    steps = [(one["actor"], one["action"], one["task_id"]) for one in result["activity"]]
    story = iter(steps)
    assert all(
        step in story
        for step in [
            ("rex", "submit", "8"),
            ("worker", "unblock", "9"),
            ("aria", "submit", "9"),
            ("worker", "unblock", "10"),
            ("paul", "submit", "10"),
            ("monica", "reject", "10"),
            ("paul", "submit", "10"),
            ("monica", "approve", "10"),
            ("paul", "submit", "20"),
        ]
    )
    assert [action for _, action, _ in steps if action in ("reject", "fail", "hold")] == ["reject"]
    assert {
        t["id"]: t["why"].split(";")[0] for t in result["tasks"] if t["id"] in ("13", "15")
    } == {
        "13": "held: vendor key",
        "15": "needs your review",
    }
    kept = Path(result["board"])
    assert "10%: -$1,584\n\nFirst-year total: $14,256" in (
        (kept / "work/proposals/lead-1.md").read_text()
    )
    assert leftovers(temporary) == []
    assert json.loads(muster("--board", kept, "log", "--json").out) == result["activity"]
    assert contents(sample_board()) == before


def test_headless_tells_the_story_and_needs_no_python_on_the_path(temporary):
    ran = demo("--headless", env=os.environ | {"PATH": str(temporary)})
    assert ran.returncode == 0, ran.stderr
    assert "The total is $15,840 but should be $14,256" in ran.stdout
    assert "10 tasks finished" in ran.stdout and "held: vendor key" in ran.stdout
    assert leftovers(temporary) == []


def test_the_rejection_and_the_fix_follow_from_the_files(sample):
    prices = sample.board / "work/reference/prices.csv"
    prices.write_text(
        prices.read_text().replace("percent,10", "percent,25").replace("sites,20", "sites,14")
    )
    for task_id in (11, 12):
        sample.ok("move", task_id, "todo")
    tasks = finish(sample)
    assert tasks["11"]["status"] == tasks["12"]["status"] == "done"
    assert "should be $6,930: 14 sites earn the 25% volume discount" in sample.task(11)["body"]
    assert "total: $6,930" in (sample.board / "work/proposals/lead-2.md").read_text()
    assert "Rejected" not in sample.task(12)["body"]


def test_the_operator_can_take_every_task_to_done(sample):
    sample.ok("reject", 15, "--", "--Mention the case study")
    assert finish(sample)["15"]["why"].startswith("needs your review")
    assert "Mention the case study" in (sample.board / "work/reports/weekly.md").read_text()
    sample.ok("approve", 15)
    sample.ok("unblock", 13)
    for task_id in (21, 22):
        sample.ok("move", task_id, "todo")
    assert finish(sample)["16"]["why"].startswith("needs your review")
    sample.ok("approve", 16)
    assert {task["status"] for task in finish(sample).values()} == {"done", "archived"}


def test_a_script_asks_about_a_task_that_it_does_not_know(sample):
    task_id = sample.add("Write a novel")
    assert finish(sample)[task_id]["blocked"].startswith("I am a script")


def test_the_copy_is_recent_and_has_no_invented_runs(sample):
    board = sample.store().load()
    ages = [time.time() - task.created for task in board.tasks.values()]
    assert min(ages) > 0 and max(ages) < 14 * 86400
    runs = [run for record in board.records.values() for run in record.runs]
    assert {run.id for run in runs} == set(os.listdir(sample.board / ".muster/runs"))
    assert all(run.usage.cost is None for run in runs)


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "muster.yml"])
def test_a_folder_that_is_not_empty_is_refused_and_left_alone(tmp_path, temporary, name):
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / name).write_text("mine")
    ran = demo(folder, "--headless", "--json")
    assert (ran.returncode, json.loads(ran.stderr)["code"]) == (1, "not_empty")
    assert contents(folder) == {folder / name: b"mine"}
    assert leftovers(temporary) == []


def test_a_file_or_no_terminal_gets_one_line(tmp_path, temporary):
    (tmp_path / "file").write_text("mine")
    for arguments in ([tmp_path / "file", "--headless"], [tmp_path / "file/x", "--headless"], []):
        ran = demo(*arguments)
        assert ran.returncode in (1, 2) and len(ran.stderr.splitlines()) == 1, ran.stderr
    assert "--headless" in ran.stderr
    assert leftovers(temporary) == []


@pytest.mark.parametrize(
    "ending", ["q", "\x03", "SIGTERM", "SIGHUP", "SIGINT", "SIGKILL", "hang up", "silent hang up"]
)
def test_nothing_is_left_however_the_cockpit_ends(temporary, ending):
    controlling = ending != "silent hang up"
    terminal = Terminal([*MUSTER, "demo"], controlling=controlling, SAMPLE_PACE="100")
    try:
        terminal.sees("Frostline", "Looking up 50 leads", "4/4 busy", "1 needs you")
        if ending.startswith("SIG"):
            terminal.process.send_signal(getattr(signal, ending))
        elif ending.endswith("hang up"):
            terminal.hang_up()
        else:
            terminal.send(ending)
        status = terminal.exit_status()
        if ending in ("q", "\x03", "SIGTERM"):
            assert (status, leftovers(temporary)) == (0, [])
        wait_for(lambda: not leftovers(temporary))
        assert b"Traceback" not in terminal.received
    finally:
        terminal.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_nothing_is_left_when_headless_is_cut_short_as_it_starts(temporary, number):
    command = [*MUSTER, "demo", "--headless"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: any(temporary.iterdir()))
        os.killpg(process.pid, number)
        assert process.communicate(timeout=60)[1].strip() == b""
    assert (process.returncode, leftovers(temporary)) == (128 + number, [])
