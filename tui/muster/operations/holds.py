"""Holding a task and freeing it: block, unblock, stop, retry."""

from typing import Any

from msgspec.structs import replace

from muster.model.errors import MusterError, NothingToDo
from muster.model.record import NO_RECORD, Held, HoldKind, Lease, Record
from muster.model.task import BLOCKED, CLOSED, IN_PROGRESS, REVIEW, TODO, Kind, Task
from muster.model.text import one_line, some
from muster.operations import arguments, gating, lifecycle, rewinds
from muster.operations.perform import VerbResult
from muster.rules import asking, gates, goals, permissions, stages
from muster.rules.explain import explain
from muster.rules.readiness import why_cost_spent
from muster.store.dialects.values import NOT_HELD
from muster.store.transaction import Transaction

_REASON_LIMIT = 300


def block(tx: Transaction, task_id: str, reason: str) -> VerbResult:
    """From an agent, it is a question."""
    task, s = tx.board.get(task_id), tx.state
    text, record = arguments.text(reason, "the reason", required=True), tx.board.record(task)
    if s.status(task) in CLOSED:
        raise MusterError("wrong_step", f"{task.id} is {task.status}; move it to todo first")
    asks = permissions.is_agent(tx.actor)
    if asks and (s.claimant(task) or "").lower() != tx.actor.lower():
        message = f"{tx.actor} may block only a task of their own"
        raise MusterError("not_claimant", f"{message}; use `muster note {task.id} TEXT`")
    if stages.can_be_called_off(record.run):
        record = lifecycle.without_claim(tx, record)
    if asks:
        task = ask(tx, task, record, tx.actor, text)
        stop = ". Stop now; the task comes back to you with the answer"
        return VerbResult(task, f"{task.id} is held: {_as_reason(text)}{stop}")
    whole = text if len(one_line(text)) > _REASON_LIMIT else None
    task = hold(tx, task, record, "block", _as_reason(text), whole)
    ending = lifecycle.too_late(tx, task) or _run_ending(tx, task)
    ending += _parts_going_on(tx, task)
    return VerbResult(task, f"{task.id} is held: {_as_reason(text)}{ending}")


def _parts_going_on(tx: Transaction, task: Task) -> str:
    below = goals.descendants(tx.board, task) if task.kind == Kind.GOAL else []
    ids = some([one.id for one in below if tx.board.record(one).run or tx.state.claimant(one)])
    return ids and f" (work on {ids} goes on, but does not land; `muster stop` ends it)"


def ask(tx: Transaction, task: Task, record: Record, agent: str, question: str) -> Task:
    """The note stays when the `blocked:` line goes."""
    reason = _as_reason(question)
    held = Held(HoldKind.QUESTION, agent, reason, "" if reason == question else question, tx.now)
    record, note = replace(record, held=held), f"Question: {question}"
    return hold(tx, task, record, "block", reason, note, agent)


def _as_reason(text: str) -> str:
    reason = one_line(text, _REASON_LIMIT)
    return f"blocked ({reason})" if reason.lower() in NOT_HELD else reason


def answer(tx: Transaction, task: Task, text: str) -> VerbResult:
    """Whoever asked gets the task back, with both the question and the answer."""
    rewinds.refuse_if_rewound(tx, task)
    record = tx.board.record(task)
    question = asking.held_question(task, record)
    if question is None or tx.state.status(task) in CLOSED:
        raise MusterError("not_asked", f"nobody asks about {task.id}: {explain(tx.state, task)}")
    asker = record.held.by if record.held and is_musters_hold(task, record) else None
    note = f"Answer: {text}" if asker else f"Held with: {question}\n\nAnswer: {text}"
    if not record.in_review:
        told = f"The question was: {question}\n\nThe operator answers: {text}"
        record = replace(
            record,
            feedback="\n\n".join(filter(None, [record.feedback, told])),
            reserved=Lease(asker, tx.now) if asker else record.reserved,
        )
    freed = free(tx, task, replace(record, held=None), "answer", note)
    return freed._replace(message=f"Answered. {freed.message}")


def stop(tx: Transaction, task_id: str) -> VerbResult:
    """End the task's run and hold it, since it would otherwise start again at once."""
    permissions.require(tx.board, tx.actor, "stop")
    task = tx.board.get(task_id)
    record = tx.board.record(task)
    if not (record.run or record.lease):
        raise MusterError("not_running", f"{task.id} is not running: {explain(tx.state, task)}")
    reason = task.hold or "stopped by the operator"
    held = record.held if task.hold else Held(HoldKind.STOPPED, tx.actor, reason)
    task = hold(tx, task, replace(lifecycle.without_claim(tx, record), held=held), "stop", reason)
    return stopped(tx, task)


def stopped(tx: Transaction, task: Task) -> VerbResult:
    late = lifecycle.too_late(tx, task)
    verb = "retry" if is_musters_hold(task, tx.board.record(task)) else "unblock"
    advice = f"`muster {verb} {task.id}` {'goes on' if late else 'starts it again'}"
    return VerbResult(task, f"{task.id} is held{late or _run_ending(tx, task)}; {advice}")


def hold(
    tx: Transaction,
    task: Task,
    record: Record,
    action: str,
    reason: str,
    note: str | None = None,
    actor: str | None = None,
) -> Task:
    fields: dict[str, Any] = {"hold": reason}
    actor = actor or tx.actor
    claimant = tx.state.claimant(task) or actor
    theirs = tx.board.traits.foreign and claimant.lower() != actor.lower()  # not ours to end
    working = tx.board.record(task).working == claimant
    if working or (tx.state.status(task) == IN_PROGRESS and not theirs):
        fields |= lifecycle.REQUEUED
    stored = None if record == NO_RECORD else record
    return tx.update(task, action, reason, fields=fields, record=stored, note=note, actor=actor)


def _run_ending(tx: Transaction, task: Task) -> str:
    run = tx.board.record(task).run
    is_due = run and run.stop_at is not None and run.stop_at <= tx.now
    return " (its run is stopping)" if is_due else ""


def unblock(tx: Transaction, task_id: str) -> VerbResult:
    permissions.require(tx.board, tx.actor, "unblock")
    task = tx.board.get(task_id)
    rewinds.refuse_if_rewound(tx, task)
    _refuse_if_in_use(tx, task)
    if task.held is None:
        advice = (
            f"`muster edit {task.id} --remove-dependency ID` drops one" if task.blocked_by else ""
        )
        why = explain(tx.state, task)
        raise MusterError("not_held", f"{task.id} is not held: {why._replace(advice=advice)}")
    return free(tx, task, lifecycle.without_hold(tx.board.record(task)), "unblock")


def retry(tx: Transaction, task_id: str) -> VerbResult:
    """Reset the counts, and lift a hold that Muster placed. Anyone else's hold stays."""
    permissions.require(tx.board, tx.actor, "retry")
    task = tx.board.get(task_id)
    if rewinds.accept(tx, task):
        return VerbResult(task, lifecycle.standing(tx, task))
    rewinds.refuse_if_rewound(tx, task)
    record = tx.board.record(task)
    refuse_if_held_by_hand(task, record)
    refuse_if_closed(tx, task)
    _refuse_if_in_use(tx, task)
    fresh = lifecycle.fresh_counts(record)
    if gates.is_excused(record) and not task.held:
        fresh = gating.sent_back_all_the_same(tx, task, fresh)
        task = tx.update(task, "retry", "", fields=lifecycle.requeue_fields(task), record=fresh)
        return VerbResult(task, f"Sent back to its author. {lifecycle.standing(tx, task)}")
    if fresh.in_review and fresh.hand_in:
        fresh = replace(fresh, hand_in=replace(fresh.hand_in, refusal=None))
    if (pull := fresh.own_pull) and pull.trouble:  # to be looked for by its branch, or opened anew
        fresh = replace(fresh, pull=replace(pull, revision=0))
    unchanged = replace(fresh, counted_from=record.counted_from) == record
    if unchanged and not why_cost_spent(tx.state, task):
        raise NothingToDo("nothing_to_do", f"{task.id} has not failed: {explain(tx.state, task)}")
    return free(tx, task, fresh, "retry")


def _refuse_if_in_use(tx: Transaction, task: Task) -> None:
    if (record := tx.board.record(task)).taken and record.run and record.run.stop_at is None:
        advice = f"leave the program that `muster take` opened, or `muster stop {task.id}`"
        raise MusterError("running", f"{task.id} is taken over; {advice}")


def refuse_if_closed(tx: Transaction, task: Task) -> None:
    if tx.state.status(task) in CLOSED:
        message = f"{task.id} is {task.status}; `muster move {task.id} todo` reopens it"
        raise MusterError("wrong_step", message)


def is_musters_hold(task: Task, record: Record) -> bool:
    return bool(record.held and record.held.reason == task.hold)


def refuse_if_held_by_hand(task: Task, record: Record) -> None:
    if task.held and not is_musters_hold(task, record):
        message = f"{task.id} is held: {task.held}; `muster unblock {task.id}` lifts that"
        raise MusterError("held", message)


def free(
    tx: Transaction, task: Task, record: Record, action: str, note: str | None = None
) -> VerbResult:
    fields: dict[str, Any] = {"hold": None}
    if task.status == BLOCKED and not task.blocked_by:
        fields["status"] = REVIEW if record.in_review else TODO
    elif asking.is_handed_off(task, tx.board.record(task)):
        fields["status"] = TODO
    stored = None if record == NO_RECORD else record
    task = tx.update(task, action, task.held or "", fields=fields, record=stored, note=note or None)
    if record.in_review and not record.run and not stages.due(tx.board, task, record):
        task = lifecycle.advance(tx, task, record, "")
    return VerbResult(task, lifecycle.standing(tx, task))
