"""`muster demo`."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from muster.cli.demo_environment import isolated
from muster.cli.output.tables import table
from muster.cli.session import Session, verb
from muster.model.errors import MusterError
from muster.model.settings import OPERATOR
from muster.model.task import CLOSED, DONE
from muster.model.text import count, one_line
from muster.rules.board_state import BoardState
from muster.rules.dispatch import next_start
from muster.rules.explain import explain
from muster.store.activity import newest_first
from muster.store.store import Store
from muster.store.transaction import transaction


@verb("demo", "muster demo", "muster demo ~/frostline", "muster demo --headless")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--headless", is_flag=True, help="Run it to the end, and print what happened.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw the cockpit with ASCII alone.")
@click.pass_context
def demo(
    ctx: click.Context, session: Session, folder: str | None, headless: bool, ascii_only: bool
) -> None:
    """Watch six agents work on sample projects.

    The agents are scripts, so no model or key is needed, and their costs are made up. They work on
    a copy: in DIR, which must be new or empty, or else in a temporary folder that is removed
    afterwards.
    """
    session.operator_only("run the demo")
    if not headless:
        session.need_terminal("`muster demo --headless` needs none")
    kept = os.path.realpath(os.path.expanduser(folder)) if folder else None
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the exit waits for the clearing up
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with running_sample(kept, pace="0" if headless else None) as store:
        session.store = store
        if headless:
            _report(session, wait_until_idle(store), kept)
        else:
            before_verb = ctx.find_root().params
            session.open_cockpit(
                read_only=before_verb["read_only"],
                ascii_only=ascii_only or before_verb["ascii_only"],
            )
    if not session.json:
        again = f"`muster --board {folder}` opens its board again."
        own = "`muster init` makes a board of your own."
        session.say(f"The demo has stopped. {again if kept else own}", None)


@contextmanager
def running_sample(folder: str | None, pace: str | None = None) -> Iterator[Store]:
    """A copy of the sample board with a worker on it, until this block or this process ends."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "muster.cli.demo_keeper", *([folder] if folder else [])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ({"SAMPLE_PACE": pace} if pace else {}),
        start_new_session=True,
    ) as keeper:
        assert keeper.stdin and keeper.stdout
        try:
            answer = json.loads(keeper.stdout.readline() or "{}")
            if "board" not in answer:
                cause = answer.get("error", "the demo did not start")
                raise MusterError(answer.get("code", "demo_failed"), cause)
            with isolated(answer["board"]):
                yield Store(answer["board"])
        finally:
            keeper.stdin.close()
            keeper.wait()


def wait_until_idle(store: Store) -> BoardState:
    """Until nothing runs or can start."""
    while True:
        with transaction(store, OPERATOR) as tx:  # never half of a hand-off
            s = tx.state
        if s.board.worker is None or s.board.worker.problems:
            cause = s.board.worker.problems[0] if s.board.worker else "it has stopped"
            raise MusterError("worker_failed", f"the demo's worker cannot go on: {cause}")
        if s.board.worker.low_memory:
            raise MusterError("worker_failed", "too little memory is free to run the demo")
        if not (s.runs or next_start(s)):
            return s
        time.sleep(0.1)


def _report(session: Session, s: BoardState, kept: str | None) -> None:
    entries = list(newest_first(session.store.log_path))[::-1]
    tasks = sorted(s.board.tasks.values(), key=lambda task: int(task.id))
    waiting = [task for task in tasks if task.status not in CLOSED]

    def text() -> str:
        happened = [
            [f"{e.at - entries[0].at:2.0f}s", e.actor, e.action, e.task or "-", one_line(e.detail)]
            for e in entries
        ]
        finished = sum(entry.action == DONE for entry in entries)
        left = [[task.id, task.title, explain(s, task).text] for task in waiting]
        return "\n\n".join(
            [
                f"{s.board.name}: six script agents, with no model or key. Nothing was spent.",
                table(happened),
                f"{count(finished, 'task')} finished. Still open:\n{table(left, '  ')}",
            ]
        )

    def data() -> object:
        from muster.cli.output.task_views import entry_json, task_json

        listed = [task_json(session.store, s, task) for task in tasks]
        return {"board": kept, "activity": list(map(entry_json, entries)), "tasks": listed}

    session.say(text, data)
