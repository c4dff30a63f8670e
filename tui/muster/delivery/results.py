"""Applying a run's result, exactly once."""

from msgspec.structs import replace

from muster.delivery import setbacks
from muster.delivery.handlers import Ended, handler_of
from muster.git.unfit import NeedsPerson
from muster.model.record import Lease, Record, Run, RunKind, RunOutcome
from muster.model.task import Task
from muster.model.text import one_line, printable
from muster.operations import gating, lifecycle, machine_news, mentions
from muster.rules.spend import priced
from muster.rules.stages import stage_of
from muster.rules.threads import thread_after
from muster.store import inbox
from muster.store.runs import Facts, Result, run_path
from muster.store.transaction import Transaction

_UNTOLD = "it ended before your message reached it"


def close_run(tx: Transaction, task: Task, result: Result | None, facts: Facts) -> None:
    """Call once no process of the run is left. No result means that it never started."""
    before = tx.board.record(task)
    run = before.run
    assert run is not None
    wanted = run.stop_at is None
    outcome = _outcome(run, result)
    result = result or Result()
    if run.told and run.intent and not result.ok:
        run, before = replace(run, intent=None), _not_handed_in(tx, before, run)
    prices = tx.board.agent(run.agent).settings.prices if run.agent else None
    ended = replace(
        run,
        ended=tx.now,
        outcome=outcome,
        cause=one_line(result.cause, 300),
        usage=run.usage + priced(result.usage, prices),
        intent=None,
        stop_at=None,
        flakes=len(result.flaked),
        node=result.node,
        left=result.left,
    )
    if run.machine and result.unreachable:
        machine_news.note_reach(tx, run.machine, ended.cause)
    if result.flaked:
        what = gating.what_failed(printable(result.flaked[0]), "the gate")
        tx.log("flake", task, f"{what} failed, and passed on try {len(result.flaked) + 1}")
    requests = max(before.requests, result.requests_made)
    record = replace(before, run=None, runs=(*before.runs, ended), requests=requests)
    record = _with_thread(tx, record, result)
    if run.agent:
        setbacks.update_account(tx, run, result)
        heard = result.ok or run.intent
        record = (
            replace(record, mentions=()) if heard else mentions.take_back(tx, record, run.agent)
        )
    handler = handler_of(run.kind)
    try:
        record = handler.wind_up(tx, Ended(task, record, run, result, facts))
    except NeedsPerson as stray:
        fields = lifecycle.requeue_fields(task) if before.working else {}
        lifecycle.give_up(tx, task, record, stray.message, fields=fields)
        return
    started = outcome != RunOutcome.UNSTARTED
    fields = lifecycle.requeue_fields(task) if run.kind == RunKind.WORK else {}
    if not (wanted or (started and stage_of(run).irrevocable)):
        tx.update(task, "", record=record)
    elif outcome in setbacks.NOT_THE_TASKS_FAULT and (result.unfit or not run.intent):
        record = setbacks.refunded(tx, record)
        tx.update(task, "release", ended.cause or "never started", fields=fields, record=record)
    elif (result.ok or run.intent) and (untold := inbox.messages(run_path(tx.store, run.id))):
        record = _not_handed_in(tx, record, run, *untold.values())
        record = replace(record, launches=max(0, record.launches - 1))
        tx.update(task, "release", _UNTOLD, fields=fields, record=record)
    else:
        handler.settle(tx, Ended(task, record, run, result, facts))


def _not_handed_in(tx: Transaction, record: Record, run: Run, *untold: str) -> Record:
    if run.kind != RunKind.WORK:
        return record
    said = [f"The operator says: {text}" for text in untold]
    again = "The operator spoke after you had finished, so nothing has been handed in yet."
    feedback = "\n\n".join(filter(None, [record.feedback, *said, again]))
    return replace(record, feedback=feedback, reserved=Lease(run.agent or "", tx.now))


def _outcome(run: Run, result: Result | None) -> RunOutcome:
    if result is None:
        return RunOutcome.UNSTARTED
    if result.fault or result.ok:
        return result.fault or RunOutcome.OK
    return RunOutcome.FAILED if run.stop_at is None else RunOutcome.STOPPED


def _with_thread(tx: Transaction, record: Record, result: Result) -> Record:
    run = record.runs[-1]
    if not (run.kind == RunKind.WORK and run.agent):
        return record
    by_itself = result.exit_code is not None and result.exit_code >= 0 and not result.stopped
    thread = thread_after(
        record.thread,
        tx.board.agent(run.agent),
        result.conversation,
        result.usage,
        failed=run.outcome == RunOutcome.FAILED and by_itself,
        node=run.node,
    )
    return replace(record, thread=thread)
