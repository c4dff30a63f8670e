"""The cockpit as a process on a real terminal."""

import re
import shutil
import signal
import sys
import termios

import psutil
import pytest
from rich.cells import cell_len

from cockpit.terminals import Terminal, Tmux, cockpit_command
from muster.cockpit.live.absence import last_looked
from muster.store.transaction import transaction
from support import alive, wait_for

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


@pytest.fixture
def terminal(project):
    opened = []

    def open_terminal(*options, **settings):
        opened.append(Terminal(cockpit_command(project, *options), **settings))
        opened[-1].sees("? help")
        return opened[-1]

    yield open_terminal
    for one in opened:
        one.close()


@pytest.fixture
def tmux(project):
    opened = []

    def open_tmux(size, **environment):
        opened.append(Tmux(cockpit_command(project), size, **environment))
        opened[-1].sees("? help")
        return opened[-1]

    yield open_tmux
    for one in opened:
        one.close()


def test_quitting_restores_the_terminal_and_finishes_the_last_change(project, terminal):
    project.write(1)
    screen = terminal()
    screen.send("+q")
    assert screen.exit_status() == 0
    assert b"\x1b[?1049l" in screen.received
    assert termios.tcgetattr(screen.master)[3] & termios.ECHO
    assert project.task(1)["priority"] == "high"


def test_a_cursor_move_sends_at_most_400_bytes(project, terminal):
    for number in range(1, 13):
        status = ("todo", "review", "backlog")[number % 3]
        waits = f"depends_on: [{number - 1}]" if number > 1 else ""
        title = f"Migrate the table of orders, part {number}"
        project.write(number, f"title: {title}\nstatus: {status}\npriority: high\n{waits}")
    screen = terminal()
    screen.quiet()
    for key in "jjklhhj":
        screen.send(key)
        sent = screen.read(30) + screen.collect(0.1)
        assert 0 < len(sent) <= 400, key


def test_patches_leave_the_same_screen_as_a_full_redraw(project, terminal):
    for number in range(1, 30):
        project.write(number, f"title: 修复 é {'长' * number} end", "# 标题\n- 一 two")
    screen = terminal(size=(81, 24))
    for keys in ("jjjj", "\r", ":修", "\x03", "1G4", "5", "1 k"):
        screen.send(keys)
        screen.quiet()
    patched = [[screen.screen.buffer[y][x] for x in range(81)] for y in range(24)]
    screen.send("\x0c")
    assert len(screen.read(30) + screen.collect(0.5)) > 81 * 24

    def looks(cell):
        return (cell.data, cell.bg, cell.fg) if cell.data.strip() else cell.bg * bool(cell.data)

    for y, row in enumerate(patched):
        assert list(map(looks, row)) == [looks(screen.screen.buffer[y][x]) for x in range(81)]


def test_nothing_is_sent_or_written_while_nothing_changes(project, terminal):
    path = project.write(1)
    screen = terminal()
    screen.quiet()
    assert screen.received.count(b"Nothing needs you") == 1
    before = path.stat()
    screen.send("\x1b[O\x1b[I")  # the window loses and regains the focus
    assert screen.collect(3.5) == b""  # longer than a rescan
    assert path.stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("sighup", [True, False])
def test_it_exits_when_the_terminal_goes_and_the_worker_goes_on(project, terminal, sighup):
    project.settings(agents={"aria": {}})
    screen = terminal(controlling=sighup)
    screen.sees("Accept these settings?")
    screen.send("y")
    screen.sees("worker running")
    worker = project.store().worker_state().pid
    screen.hang_up()
    assert screen.exit_status() == 0
    assert alive(worker)


@pytest.mark.parametrize("sighup", [True, False])
def test_a_hang_up_in_the_editor_keeps_the_text(project, terminal, sighup):
    project.write(1)
    editor = """sh -c 'echo "Hard work" >> "$0"; echo editing; read line'"""
    screen = terminal(controlling=sighup, EDITOR=editor)
    screen.send("e")
    screen.sees("editing")
    screen.hang_up()
    assert screen.exit_status() == 0
    screen = terminal(EDITOR="true")
    screen.send("e")
    screen.sees("Saved 1")
    assert project.task(1)["body"] == "Hard work\n"


def test_a_hang_up_keeps_what_was_typed_in_a_box(project, terminal):
    project.write(1)
    screen = terminal()
    screen.send("cHard work")
    screen.sees("Hard work")
    screen.hang_up()
    assert screen.exit_status() == 0
    terminal_again = terminal()
    terminal_again.send("c\r")
    terminal_again.sees("Noted on 1")
    assert project.task(1)["body"].endswith("operator: Hard work\n")


HANG_UP_AS_A_THREAD_STARTS = """
import runpy, signal, sys, threading
name, start = sys.argv.pop(1), threading.Thread.start
def start_interrupted(thread):
    if thread.name.startswith(name):
        signal.raise_signal(signal.SIGHUP)
    start(thread)
threading.Thread.start = start_interrupted
runpy.run_module("muster", run_name="__main__")
"""


@pytest.mark.parametrize("thread", ["textual-input", "watcher", "writer"])
def test_a_hang_up_may_interrupt_the_start_of_any_thread(project, thread):
    project.write(1)
    script = [sys.executable, "-c", HANG_UP_AS_A_THREAD_STARTS, thread]
    screen = Terminal([*script, "--board", str(project.board)])
    try:
        if thread == "writer":
            wait_for(lambda: screen.read(0.01))
            screen.send("+")
        assert screen.exit_status() == 0
    finally:
        screen.close()
    assert b"Traceback" not in screen.received


def test_a_hang_up_while_it_quits_still_finishes_the_last_change(project, terminal):
    project.write(1)
    screen = terminal()
    with transaction(project.store(), "operator"):  # which keeps the change waiting
        screen.send("cHard work")
        screen.sees("Hard work")
        screen.send("\r")
        wait_for(lambda: "Hard work" not in screen.text)
        screen.process.send_signal(signal.SIGTERM)
        wait_for(lambda: last_looked(project.store().root))
        screen.process.send_signal(signal.SIGHUP)
    assert screen.exit_status() == 0
    assert project.task(1)["body"].endswith("operator: Hard work\n")


def test_a_shell_opens_in_the_tasks_worktree_and_gives_the_terminal_back(project, terminal):
    agents = {"rex": {"command": "echo its own work > made.txt"}}
    project.settings(agents=agents, workspace="worktree")
    project.write(1)
    project.git_init()
    project.work()
    project.settings(agents=agents, workspace="worktree", name="Changed")  # so no worker starts
    screen = terminal(size=(100, 16), SHELL="/bin/sh", PS1="ready> ")
    screen.sees("Accept these")
    screen.send("n")
    for number, leave in enumerate(("exit", "kill -9 $$")):
        screen.send("S")
        screen.sees("its worktree", "ready>")
        screen.send("cat made.txt; echo task $MUSTER_TASK\n")
        screen.sees("its own work", "task 1")
        screen.screen.reset()  # the emulator has no second screen
        screen.send(f"{leave}\ndd")  # what the shell leaves unread is not for the cockpit
        screen.sees("3 Review")
        screen.send("+")
        screen.sees(f"priority {('high', 'critical')[number]}")
    assert project.status(1) == "review"
    screen.send("S")
    screen.sees("ready>")
    screen.hang_up()
    assert screen.exit_status() == 0


def test_keys_sent_before_the_first_frame_act_in_order(project):
    project.write(1)
    screen = Terminal(cockpit_command(project), (80, 24))
    try:
        # Until then the terminal itself turns enter into ctrl+j.
        wait_for(lambda: not termios.tcgetattr(screen.master)[0] & termios.ICRNL)
        screen.send("nadd a draft\rcadd\x1b\rdad\x1b]11;rgb:dddd/aaaa/dddd\x07\r:raise\rq")
        assert screen.exit_status() == 0
    finally:
        screen.close()
    task = project.task(2)
    assert (task["title"], task["status"], task["priority"]) == ("add a draft", "todo", "high")
    assert task["body"].endswith("operator: add\n  > dad\n")


def test_sigterm_restores_the_terminal(project, terminal):
    screen = terminal()
    screen.quiet()
    screen.process.send_signal(signal.SIGTERM)
    assert screen.exit_status() == 0
    assert b"\x1b[?1049l" in screen.received


def test_a_byte_that_is_not_utf8_is_ignored(project, terminal):
    project.write(1)
    screen = terminal()
    screen.send(b"\xff\xc3c\xe9" + "café\r".encode())
    screen.sees("Noted on 1")
    assert project.task(1)["body"].endswith("operator: café\n")


def test_escape_and_a_key_in_one_packet_are_two_keys(project, terminal):
    project.write(1)
    screen = terminal()
    screen.send("m\x03?")  # not in a text box, where they are Alt with that key
    screen.sees("Keys: board")
    screen.send("\x1b4")
    screen.sees("No task waits on another")


def test_so_are_escape_and_a_key_in_the_very_next_packet(project, terminal):
    project.write(1)
    screen = terminal(ESCDELAY="60000")
    screen.send("c")
    screen.sees("Comment")
    screen.send("typed\x1b")
    screen.sees("typed")
    screen.send("4")
    screen.sees("No task waits on another")


def test_a_paste_is_text_and_never_keys(project, terminal):
    project.write(1)
    screen = terminal()
    screen.send("\x1b[200~d+\x1b[201~c\x1b[200~one\rtwo\x1b[201~\r")
    screen.sees("Noted on 1")
    task = project.task(1)
    assert (task["status"], task["priority"]) == ("todo", "medium")
    assert task["body"].endswith("operator: one\n  > two\n")


def test_the_bell_rings_once_for_each_new_need(project, terminal):
    project.write(1, "status: review")
    screen = terminal()
    screen.sees("1 needs you")
    assert screen.screen.bells == 0
    project.write(2, "status: review")
    screen.sees("2 need you")
    project.hand_edit(2, "Task 2", "Renamed")
    screen.sees("Renamed")
    assert screen.screen.bells == 1


def test_escape_codes_in_text_never_reach_the_terminal(project, terminal):
    evil = "\\e[2J\\e]0;owned\\a\\e]8;;http://x\\e\\\\"
    body = "\x1b]52;c;b3duZWQ=\x07 &#27;[2J \x9b2J\n\n[link](http://example.com)"
    project.write(1, f'title: "fix [/api] route {evil}"\nassignee: "{evil}kim"', body)
    screen = terminal()
    for keys, shown in (
        ("\r", "link (http://example.com)"),
        ("c", "Comment"),
        ("\x03:", "Palette"),
    ):
        screen.send(keys)
        screen.sees(shown, "fix [/api] route")
    assert not re.search(rb"\x1b\](?!22;default)|\x1b\[2J|\xc2\x9b", screen.received)
    assert screen.screen.bells == 0


@pytest.mark.parametrize(
    ("environment", "allowed"),
    [
        ({"NO_COLOR": "1"}, {0, 1, 7, 22, 27, 39, 49}),
        ({"TERM": "xterm", "COLORTERM": ""}, {0, 1, 7, 22, 27, 39, 49, 90, *range(31, 37)}),
    ],
)
def test_plain_terminals_get_only_the_codes_they_have(project, terminal, environment, allowed):
    project.write(1, "priority: critical")
    project.write(2)
    screen = terminal("--ascii", **environment)
    screen.send("j")
    screen.sees(">Task 2", "CRIT")
    sequences = re.findall(rb"\x1b\[([\d;]+)m", screen.received)
    assert {int(code) for codes in sequences for code in codes.split(b";")} <= allowed
    assert screen.received.isascii()


def test_a_flood_is_paced_and_keys_still_act(project, terminal):
    flood = project.script(
        "flood", "while True:\n print('noise', time.time(), flush=True); time.sleep(0.001)"
    )
    project.settings(agents={"eng": {"command": flood, "count": 10}}, limits={"running": 10})
    for number in range(1, 12):
        project.write(number)
    project.start_worker()
    screen = terminal()
    screen.sees("10/10 busy", "noise")
    repaints = screen.collect(2).count(b"\x1b[0m")
    assert 0 < repaints <= 12
    screen.send("+")
    wait_for(lambda: screen.text and "high" in [one["priority"] for one in project.json("list")])


@needs_tmux
def test_tmux_resize_with_a_dialog_open_then_the_editor(project, tmux, tmp_path):
    project.settings(agents={"eng": {"count": 10}})
    project.write(1)
    project.write(2, "title: 🚀 修复 ⚠️ é")
    project.start_worker()
    editor = tmp_path / "editor"
    editor.write_text('#!/bin/sh\necho "in the editor"\nread line\necho "$line" >> "$1"\n')
    editor.chmod(0o755)
    screen = tmux((80, 24), EDITOR=str(editor), COLUMNS="80", LINES="24")
    screen.sees("🚀 修复")
    assert {cell_len(line) for line in screen.text.splitlines() if line[:1] == "│"} == {80}
    screen.run("send-keys", "j", "c", "kept")
    for columns, rows in ((40, 15), (10, 3), (100, 30)):
        screen.run("resize-window", "-x", columns, "-y", rows)
        wait_for(lambda: columns in map(cell_len, screen.text.splitlines()))  # noqa: B023
    screen.run("send-keys", "Enter")
    screen.sees("Noted on 2")
    screen.run("send-keys", "e")
    screen.sees("in the editor")
    screen.run("send-keys", "typed there", "Enter")
    screen.sees("Saved 2", "╭ ")
    screen.run("send-keys", "Up", "+")
    screen.sees("1: priority high")
    assert project.task(2)["body"].endswith("operator: kept\ntyped there\n")


@needs_tmux
def test_tmux_gets_the_bell_and_its_end_is_the_cockpits(project, tmux):
    screen = tmux((80, 24))
    assert screen.run("display", "-p", "#{window_bell_flag}").strip() == "0"
    project.write(1, "status: review")
    wait_for(lambda: screen.run("display", "-p", "#{window_bell_flag}").strip() == "1")
    assert "muster" in psutil.Process(screen.pid).cmdline()
    screen.close()
    wait_for(lambda: not alive(screen.pid), 20)
