"""Running a verb: one transaction, started again if an editor got in first, then the pages."""

from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, NamedTuple, ParamSpec

from muster.model.errors import MusterError, describe
from muster.model.index import WholeBoardNeeded
from muster.model.record import RECORD_VERSION
from muster.model.task import Task
from muster.rules.board_state import BoardState
from muster.store import presence
from muster.store.store import Store
from muster.store.transaction import Stale, Step, Transaction, transaction

P = ParamSpec("P")
_TRIES = 20
_STILL_SEEN = 10.0


class VerbResult(NamedTuple):
    """What a verb returns."""

    task: Task | None
    message: str


class Committed(NamedTuple):
    task: Task | None
    message: str
    steps: list[Step]  # for `undo`
    state: BoardState  # the board as the verb left it


def perform(
    store: Store,
    actor: str,
    verb: Callable[Concatenate[Transaction, P], VerbResult],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> Committed:
    """The only error that this raises is a MusterError."""
    for _ in range(_TRIES):
        try:
            with transaction(store, actor) as tx:
                _note_presence(tx)
                try:
                    task, message = verb(tx, *args, **kwargs)
                    if tx.board.index.is_whole and any(map(_bears_on_parts, tx.steps)):
                        from muster.operations.consequences import note_parts

                        note_parts(tx)
                finally:
                    _stop_runs_called_off(tx)
                    if tx.board.index.is_whole and tx.wrote:
                        from muster.store.pages import write_pages

                        with suppress(OSError):  # the next change writes them
                            write_pages(store, tx.state)
                return Committed(task, message, tx.steps, tx.state)
        except Stale:
            continue
        except WholeBoardNeeded:
            store.widen()
        except OSError as error:
            raise MusterError("io_error", f"not saved: {describe(error)}") from None
    raise MusterError("busy", "another program keeps changing the task's file; try again")


def _bears_on_parts(step: Step) -> bool:
    return any(task and (task.parent or task.kind) for task in (step.before, step.after))


def _stop_runs_called_off(tx: Transaction) -> None:
    """Not left to the worker: there may be none, or it may be suspended or on its way out."""
    for run in (step.record_after.run for step in tx.steps):
        if run and run.stop_at is not None and run.stop_at <= tx.now:
            from muster.store.stopping import ask_to_stop

            ask_to_stop(tx.store, run)


def _note_presence(tx: Transaction) -> None:
    """Not for each of a burst of commands, as every cockpit and the worker hear of it."""
    name, board = tx.actor.lower(), tx.board
    fresh = min(_STILL_SEEN, (board.settings.limits.patience or _STILL_SEEN) / 10)
    pulls = name in board.agents and board.agents[name].pulls
    if pulls and not 0 <= tx.now - board.seen.get(name, 0) < fresh:
        presence.note(tx.store.private(presence.FILE), name, tx.now)
        board.seen[name] = tx.now


def require_current_worker(tx: Transaction, verb: str) -> None:
    """One that was started before an upgrade could not read what this verb stores."""
    if tx.board.worker and tx.board.worker.reads < RECORD_VERSION:
        advice = "`muster worker stop` and `muster worker start` replace it, and runs go on"
        raise MusterError("old_worker", f"the worker is too old for `{verb}`; {advice}")
