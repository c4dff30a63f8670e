"""Telling, allowing, denying, answering and taking over, and cost as it grows."""

import json
import os
import re
import time
from functools import partial
from unittest.mock import patch

import pytest
from textual.events import Key

from cockpit import driving
from cockpit.asking import ACP_AGENT, OpenRun, amend_record
from cockpit.terminals import Terminal, cockpit_command
from muster.cockpit.lines.requests import spelled
from muster.cockpit.live import feed
from muster.cockpit.modals.permission import Reading
from muster.model.record import Run, RunKind, RunOutcome, Usage
from muster.store import inbox, state_dir
from support import alive, wait_for

cockpit = partial(driving.cockpit, size=(80, 24))


@pytest.fixture
def run(project):
    project.settings(agents={"rex": {"command": "true"}})
    run = OpenRun(project)
    yield run
    os.close(run.lock)


async def press_after_reading(ui, key):
    pressed = Key(key, key)
    pressed.time += 2
    ui.app.post_message(pressed)
    await ui.settle()


async def test_a_request_rings_once_and_one_key_settles_it(project, run):
    project.write(2, "status: review")
    async with cockpit(project) as ui:
        bells = []
        ui.app.bell = lambda: bells.append(1)
        await ui.type("!")
        run.ask("make [b]deploy[/b]")
        await ui.sees("2 need you")
        await ui.type("!")
        await ui.sees("rex asks to run", "make [b]deploy[/b]", "4m left", "y allows")
        await press_after_reading(ui, "y")
        assert (run.answer(), bells) == ((True, ""), [1])
        await ui.press("u")
        await ui.sees("cannot undo: the agent has had its leave")

        run.ask("make clean")
        await ui.sees("make clean")
        root, rules_when_woken = project.store().root, []
        with patch.object(
            inbox, "ring", lambda _: rules_when_woken.append(state_dir.always_allowed(root))
        ):
            await press_after_reading(ui, "Y")
        assert rules_when_woken == [["make clean"]]

        run.ask("rm -rf data")
        await ui.sees("rm -rf data")
        await ui.type("Nkeep it\r")
        assert run.answer() == (False, "The operator has denied this: keep it")


async def test_a_word_with_a_y_in_it_allows_nothing(project, run):
    run.ask("make clean\nmake deploy")
    async with cockpit(project) as ui:
        await ui.type("y")
        await ui.sees("That is all of it")
        ui.app.screen.query_one(Reading).read_at -= 60
        await ui.type("why")
        assert run.answer() is None
        await press_after_reading(ui, "y")
        assert run.answer() == (True, "")


async def test_a_key_for_one_request_never_allows_the_next(project, run):
    run.ask("ls build")
    async with cockpit(project) as ui:
        ui.view.footer.shown_from -= 60
        run.ask("rm -rf build")
        await ui.sees("rm -rf build")
        await ui.type("yyy")
        await ui.sees("Too soon")
        run.ask("rm -rf src")
        await ui.sees("no longer waiting")
        await press_after_reading(ui, "y")
        await ui.sees("✗ that request of 1 is no longer waiting")
        assert [run.answer(number) for number in (1, 2, 3)] == [None] * 3


@pytest.mark.parametrize("size", [(80, 24), (36, 14)])
async def test_every_line_of_a_long_command_is_shown_before_it_can_be_allowed(project, run, size):
    words = [f"w{number:03}" for number in range(300)]
    run.ask("\n".join(words[:30]) + "".join(words[30:]))
    async with cockpit(project, size=size) as ui:
        await ui.sees("y read it all")
        await press_after_reading(ui, "y")
        seen = ""
        while "to read first" in ui.screen:
            await press_after_reading(ui, "y")
            assert run.answer() is None
            seen += ui.screen
            await ui.press("space")
        seen = re.sub(r"[│┃\s]", "", seen + ui.screen)
        assert [word for word in words if word not in seen] == []
        await press_after_reading(ui, "y")
        assert run.answer() == (True, "")


async def test_what_cannot_be_seen_is_spelled_out_in_a_box(project, run):
    run.ask("ls\u202e\x1b[2J\ufe0f")
    async with cockpit(project) as ui:
        await press_after_reading(ui, "y")
        await ui.sees(r"ls\u202e\x1b[2J\ufe0f", "esc later")
        assert run.answer() is None
    assert spelled("é日\u3164\u2800’\t").plain == r"é日\u3164\u2800\u2019\t"
    assert spelled("é", ascii_only=True).plain == r"\xe9"


async def test_an_answer_that_comes_too_late_is_kept_and_can_be_told(project, run):
    question = "\n".join(f"Point {number}." for number in range(25))
    run.ask(question, "question", choices=["Postgres", "SQLite"])
    async with cockpit(project) as ui:
        await ui.sees("t answer")
        await ui.press("t", "pagedown", "pagedown")
        await ui.sees("Point 24.", "2 SQLite")
        await ui.type("2\r")
        assert run.answer() == (True, "SQLite")

        run.ask("Which port?", "question")
        await ui.sees("Which port?")
        await ui.type("tUse ")
        run.publish()
        await ui.sees("no longer waiting")
        await ui.type("8080\r")
        await ui.sees("Your text is kept")
        await ui.type("2t\r")
        assert run.told == ["Use 8080"]
        await ui.press("u")
        await ui.sees("cannot be taken back")


async def test_one_key_answers_a_held_question_but_not_another_in_its_place(project):
    project.write(1, "blocked: Which vendor?")
    async with cockpit(project) as ui:
        await ui.type("tAcme")
        await ui.sees("Which vendor?")
        project.hand_edit(1, "Which vendor?", "Delete the data?")
        await ui.type("\r")
        await ui.sees("no longer held by that question")
        await ui.type("t\r")
        assert project.task(1)["blocked"] is None
        assert "Answer: Acme" in project.task(1)["body"]
        await ui.type("tadd\r")
        await ui.sees("No agent is at work on #1")


async def test_read_only_shows_a_request_and_offers_no_key(project, run):
    run.ask("make\nmake install")
    async with cockpit(project, read_only=True) as ui:
        await ui.type("!\r\x1b\r")
        await ui.sees("2 make install")
        assert not re.search("y allow|N deny|read it all|take over", ui.screen)


async def test_cost_grows_on_screen_in_few_snapshots(project, run, monkeypatch):
    monkeypatch.setattr(feed, "_USAGE_INTERVAL", 0.2)
    async with cockpit(project, size=(120, 30)) as ui:
        run.publish(usage={"input": 12_000, "output": 400})
        await ui.sees("12k tok today")
        run.publish(usage={"cost": 1.5})
        await ui.sees("$1.50/$20 today", "<1m  $1.50")
        await ui.press("enter")
        await ui.sees("$1.50 in 1 run")

    monkeypatch.setattr(feed, "_USAGE_INTERVAL", 60)
    published = []
    live = feed.Feed(project.store(), lambda: published.append(1))
    changed = {project.store().private("live", "run-1.json")}
    run.publish(usage={"cost": 2})
    live.watcher.on_change(changed)
    assert not published
    run.ask("ls")
    live.watcher.on_change(changed)
    assert published
    live._later.cancel()


async def test_runs_that_are_no_failure_do_not_read_as_one(project):
    project.write(1)
    now, used = time.time(), Usage(cost=0.4)
    kinds = [(RunKind.WORK, RunOutcome.OUTAGE), (RunKind.WORK, RunOutcome.BUDGET)]
    kinds += [(RunKind.TAKE, RunOutcome.OK), (RunKind.PULLED, RunOutcome.OK)]
    runs = [
        Run(f"r{n}", kind, now + n, "rex", ended=now + n, outcome=outcome, usage=used)
        for n, (kind, outcome) in enumerate(kinds)
    ]
    amend_record(project, 1, runs=tuple(runs))
    async with cockpit(project) as ui:
        await ui.press("enter")
        await ui.sees("◌ outage", "◌ over budget", "taken over", "reported  rex  $0.40")
        await ui.press("o")
        await ui.sees("only its cost is known")


async def test_starting_over_asks_first_and_stops_the_run(project):
    agent = project.script("agent", "trace('began'); wait_until('never')")
    project.settings(agents={"rex": {"command": agent}})
    project.write(1)
    project.start_worker()
    wait_for(project.trace)
    async with cockpit(project) as ui:
        await ui.type(":start over\r")
        await ui.sees("Start over?")
        await ui.press("y")
        await ui.until(lambda: project.trace() == ["began"] * 2)
        await ui.settle()
        await ui.press("u")
        await ui.sees("starting over cannot be taken back")


async def test_stopping_ends_the_agent_with_no_worker(project):
    agent = project.script("agent", "trace(os.getpid()); wait_until('never')")
    project.settings(agents={"rex": {"command": agent}})
    project.write(1)
    project.start_worker()
    (pid,) = wait_for(project.trace)
    async with cockpit(project) as ui:
        project.ok("worker", "stop")
        await ui.press("x")
        await ui.sees("Stop the run?")
        await ui.press("y")
        await ui.until(lambda: not alive(pid))


def test_a_real_agent_is_denied_and_then_taken_over(project):
    agent = {"preset": "acp", "command": project.script("agent", ACP_AGENT)}
    project.settings(agents={"rex": agent})
    (project.root.parent / "commands").write_text(json.dumps("make deploy"))
    project.write(1)
    project.write(2, "status: backlog")
    project.start_worker()
    screen = Terminal(cockpit_command(project), (100, 24), SHELL="/bin/sh", PS1="ready> ")
    try:
        screen.sees("make deploy", "$0.21")
        screen.send(":#2\rO")
        screen.sees("nothing to take over")
        screen.send("!Nnot today\r")
        wait_for(lambda: "not today" in "".join(project.trace()))
        screen.send("O")
        screen.sees("Take it over?")
        screen.send("y")
        screen.sees("ready>")
        screen.send("exit\n")
        screen.sees("[k]eep")
        screen.screen.reset()  # the emulator has no second screen
        screen.send("k\n")
        screen.sees("3 Review", "taken over")
        screen.send("!")
        screen.sees("O goes on")
    finally:
        screen.close()
