"""An agent's review of a hand-in."""

import re

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.model.record import Intent, IntentVerb
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import lifecycle
from muster.operations.verdicts import apply_approval, apply_rejection
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction

_NOTE_LIMIT = 2000


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    assert agent
    return [*plan.setup("open_worktree"), plan.agent(agent, reviewing=True)]


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    by = run.agent or ""
    intent = run.intent or (read_verdict(result.message) if result.ok else None)
    due = review.open_seats(tx.board, record, review.hand_in_of(task, record))
    seat = next(filter(tx.board.agent(by).answers_to, due), None)
    if intent is None:
        cause = f"{by} gave no verdict" if result.ok else f"{by}'s review failed: {result.cause}"
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})
    elif intent.verb == IntentVerb.REJECT:
        apply_rejection(tx, task, record, by, intent.text)
    elif seat:
        apply_approval(tx, task, record, by, seat, intent.text)
    else:
        tx.update(task, "", record=record)


def read_verdict(message: str) -> Intent | None:
    """A last line of `APPROVE` or `REJECT: reason`, also as a model dresses it in markdown."""
    lines = [line for line in printable(message).splitlines() if line.strip(" \t`")]
    last = lines[-1].strip() if lines else ""
    if re.fullmatch(r"[*_`]*APPROVE[*_`.]*", last):
        return Intent(IntentVerb.APPROVE)
    found = re.fullmatch(r"[*_`]*REJECT[*_`]*:[*_]* *(\S.*)", last)
    return Intent(IntentVerb.REJECT, found[1].rstrip("*")[:_NOTE_LIMIT]) if found else None
