"""An agent's review of a hand-in."""

import re
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from muster.delivery import review_steps
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.git import review_copy
from muster.model.errors import MusterError
from muster.model.record import Intent, IntentVerb, Record
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import lifecycle, obstacles
from muster.operations.verdicts import apply_approval, apply_rejection, deferral
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction

_DRESS = r"[*_`]*"  # models answer in markdown
_APPROVE = re.compile(rf"(?:#+ )?{_DRESS}APPROVE[*_`.]*")
_REJECT = re.compile(rf"(?:#+ )?{_DRESS}REJECT{_DRESS}(?::[*_]*(?:`$)? *(.*))?")


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    assert agent
    copy = review_steps.ordered(plan.folder)
    if copy is None:
        judge = plan.agent(agent, reviewing=True)
        return [plan.trips.review([judge], None) if plan.trips else judge]
    plan.workdir, plan.in_copy = copy.workdir, True
    step = partial(plan.git, module="review_steps")
    steps = [*plan.setup_command(copy.workdir), step("after_setup")] if copy.setup else []
    steps.append(plan.agent(agent, reviewing=True))
    if plan.trips:
        steps = [plan.trips.review([*plan.setup_command(copy.workdir), *steps], copy)]
    return [step("check_out"), *steps, step("clean_up", always=True)]


def wind_up(tx: Transaction, ended: Ended) -> Record:
    """A runner that was killed has left its copy."""
    others = (run.id for run in tx.state.runs.values() if run.id != ended.run.id)
    with suppress(MusterError, OSError):
        if top := tx.store.repository(tx.board.scope(ended.task)):
            review_copy.remove_all_but(tx.store.root, top, others)
    return ended.record


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    by = tx.board.agent(run.agent or "")
    intent = _verdict(ended)
    due = review.open_seats(tx.board, task, record, review.hand_in_of(task, record))
    seat = next(filter(by.answers_to, due), None)
    with suppress(MusterError):  # the next step looks again
        record = replace(record, obstacle=obstacles.changed(tx.store, tx.state, task, record))
    if record.obstacle:
        tx.log("wait", task, f"during {by.name}'s review, it {record.obstacle.text}")
    if intent and intent.verb == IntentVerb.REJECT:
        apply_rejection(tx, task, record, by.name, intent.text)
    elif intent and seat:
        apply_approval(tx, task, record, by.name, seat, intent.text)
    elif intent or record.obstacle:
        tx.update(task, "", record=record)
    else:
        failed = f"{by.name}'s review failed: {result.cause}"
        cause = f"{by.name} gave no verdict" if result.ok else failed
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})


def _verdict(ended: Ended) -> Intent | None:
    """A verdict by command stands, and whatever else the reviewer found goes with it."""
    given, answer = ended.run.intent, ended.result.message if ended.result.ok else ""
    commented = review.pending_comments(ended.record, ended.run.agent or "")
    spoken = read_verdict(answer, commented=bool(commented))
    # The command may have come just before the operator's word reached it.
    if given is None or (ended.run.told and spoken and spoken.verb != given.verb):
        return spoken
    if given.verb == IntentVerb.APPROVE and given.text:
        return given  # it has said which remarks to keep
    lines = (line for line in printable(answer).splitlines() if not _is_echo(line, ended, given))
    return replace(given, text=_joined(given.text, "\n".join(lines)))


def _is_echo(line: str, ended: Ended, given: Intent) -> bool:
    said = (given.text, deferral(ended.task))
    return bool(line.strip()) and (line.strip() in said or bool(_APPROVE.fullmatch(line.strip())))


def read_verdict(message: str, *, commented: bool = False) -> Intent | None:
    """`APPROVE` as the last line, or a line that starts with `REJECT:`. The rest is kept with it.

    A rejection's own line comes first, as that is what a card or an alert has room for. It
    needs no reason if comments go with it.
    """
    lines = printable(message).splitlines()
    spoken = [number for number, line in enumerate(lines) if line.strip(" \t`")]
    if spoken and _APPROVE.fullmatch(lines[spoken[-1]].strip()):
        return Intent(IntentVerb.APPROVE, _joined("\n".join(lines[: spoken[-1]])))
    for number in reversed(spoken):
        if found := _REJECT.fullmatch(lines[number].strip()):
            reason = "\n".join([(found[1] or "").rstrip("*"), *lines[number + 1 :]])
            text = _joined(reason, "\n".join(lines[:number]))
            return Intent(IntentVerb.REJECT, text) if text or commented else None
    return None


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n").rstrip() for part in parts if part.strip(" \t\n`"))
