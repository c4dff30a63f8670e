"""Opening a run before it is launched, and applying its result exactly once."""

import os
from datetime import UTC, datetime

from msgspec.structs import replace

from muster.delivery.handlers import Ended, handler_of
from muster.model.board import AccountPause
from muster.model.record import Run, RunKind, RunOutcome
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations import lifecycle
from muster.operations.claims import claim
from muster.rules import review
from muster.rules.dispatch import Start
from muster.rules.spend import priced
from muster.rules.stages import stage_of
from muster.store.files import safe_name
from muster.store.runs import Facts, Result
from muster.store.transaction import Transaction

_NOT_THE_TASKS_FAULT = (RunOutcome.UNSTARTED, RunOutcome.LIMIT, RunOutcome.LOGIN)
_LONGEST_PAUSE = 3600


def new_run_id(start: Start) -> str:
    """Sorts by age, and is unique enough to mark the run's processes."""
    when = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
    return f"{when}-{safe_name(start.task.key)[:40]}-{start.kind}-{os.urandom(3).hex()}"


def open_run(tx: Transaction, start: Start, run_id: str) -> Task:
    """Put the claim on disk."""
    task, agent = start.task, start.agent
    record = tx.board.record(task)
    run = Run(run_id, start.kind, tx.now, agent.name if agent else None)
    record = replace(record, run=run, launches=record.launches + bool(agent), retry_at=None)
    if agent and start.kind == RunKind.WORK:
        return claim(tx, task, agent, record)
    record = replace(record, in_review=True, hand_in=review.hand_in_of(task, record))
    return tx.update(task, "review" if agent else "", task.title, record=record, actor=run.agent)


def close_run(tx: Transaction, task: Task, result: Result | None, facts: Facts) -> None:
    """Call once no process of the run is left. No result means that it never started."""
    before = tx.board.record(task)
    run = before.run
    assert run is not None
    wanted = run.stop_at is None
    outcome = _outcome(run, result)
    result = result or Result()
    prices = tx.board.agent(run.agent).settings.prices if run.agent else None
    ended = replace(
        run,
        ended=tx.now,
        outcome=outcome,
        cause=one_line(result.cause, 300),
        usage=priced(result.usage, prices),
        intent=None,
        stop_at=None,
    )
    record = replace(before, run=None, runs=(*before.runs, ended))
    if run.agent:
        _update_account(tx, run, result)
    if facts.merged or facts.no_branch:  # true whether or not the run was still wanted
        record = replace(record, branch=None)
    started = outcome != RunOutcome.UNSTARTED
    if not (wanted or (started and stage_of(run).irrevocable)):
        tx.update(task, "", record=record)
    elif outcome in _NOT_THE_TASKS_FAULT and not run.intent:
        record = replace(record, launches=max(0, record.launches - bool(run.agent)))
        fields = lifecycle.requeue_fields(task) if run.kind == RunKind.WORK else {}
        tx.update(task, "release", ended.cause or "never started", fields=fields, record=record)
    else:
        handler_of(run.kind).settle(tx, Ended(task, record, run, result, facts))


def _outcome(run: Run, result: Result | None) -> RunOutcome:
    if result is None:
        return RunOutcome.UNSTARTED
    if result.fault or result.ok:
        return result.fault or RunOutcome.OK
    return RunOutcome.FAILED if run.stop_at is None else RunOutcome.STOPPED


def _update_account(tx: Transaction, run: Run, result: Result) -> None:
    control, account = tx.board.control, tx.board.agent(run.agent or "").account
    accounts, earlier = dict(control.accounts), control.accounts.get(account)
    news = earlier is None or run.started >= earlier.since  # not a run that was already going
    if result.fault and (news or (earlier and earlier.until and result.fault == RunOutcome.LOGIN)):
        strikes = earlier.strikes + 1 if earlier else 1
        backoff = min(max(tx.board.settings.retry_delay, 1) * 2 ** min(strikes, 20), _LONGEST_PAUSE)
        stated = result.resets_at if result.resets_at and result.resets_at > tx.now else None
        until = None if result.fault == RunOutcome.LOGIN else stated or tx.now + backoff
        accounts[account] = AccountPause(
            result.fault, one_line(result.cause, 200), tx.now, until, strikes
        )
        tx.log("pause", None, f"{account}: {result.cause}")
    elif result.ok and news:
        accounts.pop(account, None)
    tx.set_control(replace(control, accounts=accounts))


def clear_overlap(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if record.hand_in:
        tx.update(task, "", record=replace(record, hand_in=replace(record.hand_in, overlap=())))
