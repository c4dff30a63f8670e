"""`muster demo` and the sample board, with real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from cockpit.terminals import Terminal
from muster.cli.commands.demo import running_sample, wait_until_idle
from muster.cli.demo_copy import copy_sample, sample_board
from muster.model.task import STATUSES
from muster.rules import attention
from muster.store.body import done_when
from muster.store.store import Store
from support import MUSTER, Project, wait_for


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


@contextmanager
def running(tmp_path, paused):
    """The sample, run as far as it goes by itself, with its worker still up."""
    with running_sample(str(tmp_path / "copy"), pace="0") as store:
        sample = Project(tmp_path, board="copy")
        sample.ok("worker", "pause", "--project", paused)  # which saves time
        wait_until_idle(store)
        yield sample


@pytest.fixture
def awkward_home(tmp_path, monkeypatch):
    """A user with no git identity, whose git settings would each spoil the demo."""
    home = tmp_path / "home"
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.py\n")
    (home / "hooks").mkdir()
    for name in ("pre-commit", "post-checkout", "post-merge", "reference-transaction"):
        (home / "hooks" / name).write_text(f"#!/bin/sh\necho > {home}/{name}-ran\nexit 1\n")
        (home / "hooks" / name).chmod(0o755)
    (home / ".gitconfig").write_text(
        f"[core]\nhooksPath = {home}/hooks\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
    )
    for name in ("GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(home))
    return home


def finish(sample):
    wait_until_idle(sample.store())
    return {task["id"]: task for task in sample.json("list", "--all")}


def test_the_sample_is_a_sound_board_in_every_status(tmp_path):
    store = Store(str(shutil.copytree(sample_board(), tmp_path / "plain")))
    tasks = store.load().tasks.values()
    assert {task.status for task in tasks} == set(STATUSES)
    assert all(done_when(store.body(task)) and not task.problems for task in tasks)
    assert 18 <= len(tasks) <= 30


def test_headless_runs_both_projects_and_a_kept_copy_can_be_opened_again(tmp_path, temporary):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)  # which is not the demo's
    before = contents(sample_board()), contents(tmp_path / ".git")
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
    assert {one for one in steps if one[1] in ("reject", "block", "fail", "hold")} == {
        ("monica", "reject", "10"),
        ("vera", "reject", "23"),
        ("ada", "block", "25"),
    }
    why = {task["id"]: task["why"].split(";")[0] for task in result["tasks"]}
    assert why["13"] == "held: vendor key"
    assert why["15"] == why["23"] == why["24"] == "needs your review"
    kept = Path(result["board"])
    assert "10%: -$1,584\n\nFirst-year total: $14,256" in (
        (kept / "work/proposals/lead-1.md").read_text()
    )
    assert leftovers(temporary) == []
    assert (contents(sample_board()), contents(tmp_path / ".git")) == before

    again = Project(tmp_path, board=kept.name)
    assert again.json("log") == result["activity"]
    again.ok("archive", 27)
    again.ok("approve", 23)
    again.work()
    assert "sites >= least" in (kept / "billing/billing/quote.py").read_text()


def test_a_newcomer_meets_five_things_and_each_leads_on(tmp_path, awkward_home):
    before = sorted(awkward_home.rglob("*"))
    with running(tmp_path, paused="outbound") as sample:
        meet_the_five_things(sample)
        sample.ok("comment", 24, "billing/payments.py:10", "Round down")
        sample.ok("reject", 24)
        sample.ok("answer", 25, "Not long")
        sample.ok("archive", 29)
        sample.ok("archive", 30)
        sample.ok("reject", 26, "Keep it short")
        sample.ok("approve", 23)
        tasks = finish(sample)
        assert "+    # TODO: Round down" in sample.ok("diff", 24, "--since-review")
        assert tasks["25"]["blocked"].startswith("How many days")
        (command,) = sample.task(26)["proposals"]
        assert "The operator adds: Keep it short" in sample.task(command)["body"]

        sample.ok("answer", 25, "Make it 14 days")
        for wave in ([24, 26, 27], [25, command]):
            for task_id in wave:
                sample.ok("approve", task_id)
            tasks = finish(sample)
        assert {t["status"] for t in tasks.values() if t["project"] == "billing"} == {
            "done",
            "archived",
        }
        merged = sample.board / "billing"
        assert sample.git("status", "--porcelain", cwd=merged) == ""
        quote = subprocess.check_output([sys.executable, "-m", "billing", "A", "50"], cwd=merged)
        assert b"$28,050.00\nValid until" in quote
        assert "days=14" in (merged / "billing/letter.py").read_text()
    assert sorted(awkward_home.rglob("*")) == before


def meet_the_five_things(sample):
    needs = {(need.kind, need.task.id) for need in attention.needs(wait_until_idle(sample.store()))}
    assert needs == {("question", "25"), *(("review", one) for one in ("15", "23", "24", "26"))}

    tiers = sample.json("diff", 23)
    (comment,) = tiers["comments"]
    assert (tiers["revision"], comment["by"], comment["changed"]) == (2, "vera", True)
    assert comment["code"].strip() == "if sites > least:" and "sites >= least" in tiers["diff"]

    monthly = sample.task(24)
    assert [run["outcome"] for run in monthly["runs"] if run["kind"] == "gate"] == ["failed", "ok"]
    assert "test_no_cent_is_lost" in monthly["hand_in"]["returned"]

    assert len(sample.task(26)["proposals"]) == 3

    board = sample.store().load()
    runs = [run for record in board.records.values() for run in record.runs]
    assert {run.id for run in runs} == set(os.listdir(sample.board / ".muster/runs"))
    assert all(run.usage.cost > 0 for run in runs if run.agent)
    assert board.name.startswith("Scripted costs")


def test_headless_tells_the_story_and_needs_no_python_or_git_on_the_path(temporary):
    ran = demo("--headless", env=os.environ | {"PATH": str(temporary)})
    assert ran.returncode == 0, ran.stderr
    assert "The total is $15,840 but should be $14,256" in ran.stdout
    assert "10 tasks finished" in ran.stdout and "held: vendor key" in ran.stdout
    assert "held: needs git" in ran.stdout
    assert leftovers(temporary) == []


def test_the_campaign_follows_its_files_and_can_be_finished(tmp_path):
    with running(tmp_path, paused="billing") as campaign:
        change_the_prices(campaign)
        take_the_rest_to_done(campaign)


def change_the_prices(campaign):
    prices = campaign.board / "work/reference/prices.csv"
    prices.write_text(
        prices.read_text().replace("percent,10", "percent,25").replace("sites,20", "sites,14")
    )
    for task_id in (11, 12):
        campaign.ok("move", task_id, "todo")
    tasks = finish(campaign)
    assert tasks["11"]["status"] == tasks["12"]["status"] == "done"
    assert "should be $6,930: 14 sites earn the 25% volume discount" in campaign.task(11)["body"]
    assert "total: $6,930" in (campaign.board / "work/proposals/lead-2.md").read_text()
    assert "Rejected" not in campaign.task(12)["body"]
    reasons = [verdict["text"] for verdict in campaign.task(11)["verdicts"]]
    assert not any("\n" in reason for reason in reasons)  # her progress stays in her pane


def take_the_rest_to_done(campaign):
    campaign.ok("reject", 15, "--", "--Mention the case study")
    assert finish(campaign)["15"]["why"].startswith("needs your review")
    assert "Mention the case study" in (campaign.board / "work/reports/weekly.md").read_text()
    campaign.ok("approve", 15)
    campaign.ok("unblock", 13)
    for task_id in (21, 22):
        campaign.ok("move", task_id, "todo")
    assert finish(campaign)["16"]["why"].startswith("needs your review")
    campaign.ok("approve", 16)
    tasks = finish(campaign).values()
    assert {t["status"] for t in tasks if t["project"] == "outbound"} == {"done", "archived"}

    unknown = campaign.add("Write a novel")
    assert finish(campaign)[unknown]["blocked"].startswith("I am a script")


def test_the_copy_is_recent(tmp_path):
    tasks = copy_sample(str(tmp_path / "copy")).load().tasks.values()
    ages = [time.time() - task.created for task in tasks]
    assert min(ages) > 0 and max(ages) < 14 * 86400


def test_every_patch_applies_and_only_one_fails_the_gate(tmp_path):
    code = shutil.copytree(sample_board() / "billing", tmp_path / "billing")
    patches = sorted((sample_board() / "agents/patches").iterdir(), key=lambda path: path.stem)
    red = []
    for patch in sorted(patches, key=lambda path: path.stem == "price-table"):  # after its tiers
        text = patch.read_text().replace("@ANSWER@", "30")
        subprocess.run(["git", "apply"], input=text, text=True, cwd=code, check=True)
        gate = subprocess.run([sys.executable, "-Bm", "unittest"], cwd=code, capture_output=True)
        red += [patch.stem] if gate.returncode else []
    assert red == ["monthly"]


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
        terminal.sees(
            "Scripted costs", "Looking up 50 leads", "Editing billing", "6/8 busy", "1 needs you"
        )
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
