"""Taking note of a remote that cannot be reached, or that refuses a task's work."""

from msgspec.structs import replace

from muster.model.record import Record, Refusal
from muster.model.settings import Scope
from muster.model.task import Task
from muster.rules import remotes, review
from muster.rules.outages import noted
from muster.store.transaction import Transaction

_LONGEST_WAIT = 1800  # each offer runs the gate again


def note_reach(tx: Transaction, scope: Scope, cause: str | None) -> None:
    """`cause` is None if it has answered."""
    control, key = tx.board.control, remotes.key_of(tx.board, scope)
    tx.set_control(replace(control, outages=noted(control.outages, key, cause, tx.now)))
    if bool(cause) != (key in control.outages):
        news = f"is out of reach: {cause}" if cause else "answers again"
        tx.log("remote", None, f"{scope.remote} {news}")


def note_refusal(
    tx: Transaction, task: Task, record: Record, cause: str, not_before: float
) -> None:
    handed = review.hand_in_of(task, record)
    strikes = handed.refusal.strikes + 1 if handed.refusal else 1
    wait = min(max(tx.board.settings.retry_delay, 1) * 2 ** min(strikes, 20), _LONGEST_WAIT)
    refusal = Refusal(cause, max(tx.now + wait, not_before), strikes)
    record = replace(record, hand_in=replace(handed, refusal=refusal))
    tx.update(task, "" if handed.refusal else "wait", cause, record=record)
