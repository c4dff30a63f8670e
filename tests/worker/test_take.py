import os
import signal

import pytest

from cockpit.terminals import Terminal
from support import MUSTER, alive, wait_for
from talker import outcomes

AGENT = """
    prompt = sys.stdin.read()
    open(f"agent-{task}", "w").close()
    trace(task, "Mind the gap" in prompt, os.path.exists("mine"))
    len(traced()) > 1 or wait_until("never")
    """


@pytest.fixture
def take(project):
    terminals = []

    def open_one(typed_ahead=""):
        command = [*MUSTER, "--board", str(project.board), "take", "1"]
        terminals.append(terminal := Terminal(command, SHELL="/bin/sh"))
        terminal.send(typed_ahead)
        terminal.sees("this is your shell")
        terminal.send("echo $$ > mine; echo made-$((1+1))\n")
        terminal.sees("made-2")
        return terminal

    yield open_one
    for terminal in terminals:
        terminal.close()


def running(project, workspace="worktree"):
    agents = {"eng": {"command": project.script("eng", AGENT)}}
    project.settings(agents=agents, workspace=workspace, review="none")
    project.write(1)
    project.git_init()
    worker = project.start_worker()
    wait_for(project.trace)
    return worker


def leave(terminal, keys):
    terminal.send("exit\n")
    terminal.sees("[h]and it in")
    terminal.send(keys)
    assert terminal.exit_status() == 0, terminal.text


@pytest.mark.parametrize("workspace", ["worktree", "shared"])
def test_work_is_taken_over_and_handed_in(project, take, workspace):
    running(project, workspace)
    terminal = take()
    terminal.send("\x03")
    assert project.json("status")["needs_you"] == []
    if workspace == "shared":
        project.write(2)
        assert "workdir in use by 1" in project.task(2)["why"]
    leave(terminal, "h\nFinished it\n")
    wait_for(lambda: project.status(1) == "done")
    assert {"mine", "agent-1"} <= set(os.listdir(project.root))
    assert project.task(1)["hand_in"]["note"] == "Finished it"
    assert outcomes(project)[:2] == [("work", "stopped"), ("take", "ok")]


def test_what_was_typed_before_the_shell_opened_is_not_run(project, take):
    running(project)
    take("touch unmeant\n")
    assert "unmeant" not in os.listdir(project.task(1)["workdir"])


def test_with_no_worker_it_is_taken_and_given_back_and_nothing_starts_meanwhile(project, take):
    worker = running(project)
    worker.kill()
    worker.wait()
    terminal = take()
    assert {project.refused(verb, 1)["code"] for verb in ("unblock", "retry")} == {"running"}
    project.hand_edit(1, "blocked:", "was:")
    assert project.task(1)["why"] == "the operator is working on it"
    assert project.refused("retry", 1, "--clean")["code"] == "running"
    leave(terminal, "k\n")
    assert project.task(1)["blocked"] == "taken over by the operator"
    leave(take(), "what\nhelp\nhold on\n\nGive it back\nMind the gap\n")
    project.work()
    assert project.trace() == ["1 False False", "1 True True"]
    assert project.task(1)["attempts"] == 0


@pytest.mark.parametrize("cut", ["hang up", "kill", "stop"])
def test_a_take_over_that_is_cut_off_keeps_the_work_and_needs_you(project, take, cut):
    running(project)
    terminal = take()
    with open(os.path.join(project.task(1)["workdir"], "mine")) as file:
        shell = file.read()
    if cut == "hang up":
        terminal.hang_up()
    elif cut == "kill":
        os.kill(terminal.process.pid, signal.SIGKILL)
    else:
        project.ok("stop", 1)
    (need,) = wait_for(lambda: project.json("status")["needs_you"])
    assert (need["kind"], alive(shell), len(project.trace())) == ("taken", False, 1)
    project.ok("submit", 1)
    wait_for(lambda: project.status(1) == "done")
    assert project.git("show", "main:mine") == shell.strip()


def test_take_needs_a_terminal_and_something_to_take(project):
    project.write(1)
    assert project.refused("take", 1)["code"] == "no_terminal"
    terminal = Terminal([*MUSTER, "--board", str(project.board), "take", "1"])
    terminal.sees("nothing to take over")
    assert (terminal.exit_status(), project.task(1)["blocked"]) == (1, None)
    terminal.close()


def test_a_link_that_drops_at_the_question_leaves_no_run_open(project, take):
    running(project)
    project.ok("worker", "stop")
    terminal = take()
    terminal.send("exit\n")
    terminal.sees("[h]and it in")
    terminal.send("\x04")  # as the read fails, before the signal comes
    wait_for(
        lambda: terminal.process.send_signal(signal.SIGHUP) or terminal.process.poll() is not None
    )
    assert outcomes(project)[-1] == ("take", "ok")


def test_what_was_typed_for_the_shell_is_no_answer(project, take):
    running(project)
    terminal = take()
    terminal.send("exit\nhand\n")
    terminal.sees("[h]and it in")
    terminal.send("k\n")
    terminal.sees("1 is kept")
