"""`muster take`."""

import os
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import click

from muster.cli.session import Session, task_argument, verb
from muster.delivery.stopping import await_end
from muster.delivery.takeover import Takeover, taken_over
from muster.model.errors import MusterError
from muster.model.text import one_line, shown_path
from muster.operations import claims, taking

_CHOICES = "[h]and it in, [g]ive it back to the agent, or [k]eep it for later"
_ANSWERS = ("h", "hand", "g", "give", "k", "keep")


class CutOff(BaseException):
    """The link has dropped, or `muster stop` has been used."""


@verb("take", "muster take 28")
@task_argument
def take(session: Session, task_id: str) -> None:
    """Stop a task's run, and go on with its conversation yourself.

    This opens the agent's own program in the task's folder, or your shell if it has none to open.
    On leaving, you hand the work in, give it back or keep it. If the link drops, it is kept.
    """
    session.operator_only("take over a task")
    if session.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise MusterError("no_terminal", "`take` needs a terminal (over SSH, use ssh -t)")
    task, _, _, s = session.perform(taking.take, task_id)
    assert task
    if s.board.record(task).run:
        print(f"Stopping the run of {task.id}…", flush=True)
        await_end(session.store, task.id)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, _cut_off)
    try:
        with taken_over(session.store, task.id) as takeover:
            where = shown_path(takeover.folder)
            _drop_typed_ahead()
            print(one_line(f"Task {task.id}: {takeover.remark}. It is in {where}"))
            try:
                _attend(takeover)
                choice, text = _ask()
            finally:
                _hear_no_more()  # a terminal that hangs up fails a read first, and signals later
    except CutOff:
        with suppress(OSError):  # the terminal may be gone
            print(
                f"\r\nThe take-over was ended from elsewhere; see `muster why {task.id}`",
                flush=True,
            )
        raise click.Abort from None
    if choice == "h":
        session.change(claims.submit, task.id, text)
    elif choice == "g":
        session.change(taking.give_back, task.id, text)
    else:
        print(f"{task.id} is kept; `muster take {task.id}` goes on with it")


def _cut_off(*_: object) -> None:
    _hear_no_more()
    raise CutOff


def _hear_no_more() -> None:
    """So that nothing cuts the closing of its run short."""
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: None)


def _drop_typed_ahead() -> None:
    """It was meant for the last program, such as the rest of a "yes" to the cockpit."""
    with suppress(termios.error):  # the terminal may be gone
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _attend(takeover: Takeover) -> None:
    argv = takeover.argv or [os.environ.get("SHELL") or "/bin/sh"]
    # These keys are for the program. A handler, unlike SIG_IGN, is not passed on to it.
    before = {one: signal.signal(one, lambda *_: None) for one in (signal.SIGINT, signal.SIGQUIT)}
    try:
        sys.stdout.flush()
        subprocess.Popen(argv, cwd=takeover.folder, env=takeover.env).wait()
    except OSError as error:
        print(one_line(f"cannot run {shown_path(argv[0])}: {error.strerror}"), file=sys.stderr)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _ask() -> tuple[str, str]:
    _drop_typed_ahead()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        word = ""
        while word not in _ANSWERS:  # "help" and "hold on" must not hand anything in
            word = input(f"\n{_CHOICES}? ").strip().lower().partition(" ")[0]
        if (choice := word[0]) != "k":
            return choice, input(f"A note for the {'reviewer' if choice == 'h' else 'agent'}: ")
    return "k", ""
