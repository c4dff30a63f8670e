"""Applying a run's result, exactly once."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended, handler_of
from muster.git.unfit import NeedsPerson
from muster.model.board import AccountPause
from muster.model.record import Run, RunKind, RunOutcome
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations import lifecycle, mentions
from muster.rules.spend import priced
from muster.rules.stages import stage_of
from muster.store.runs import Facts, Result
from muster.store.transaction import Transaction

_NOT_THE_TASKS_FAULT = (RunOutcome.UNSTARTED, RunOutcome.LIMIT, RunOutcome.LOGIN)
_LONGEST_PAUSE = 3600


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
    if not (wanted or (started and stage_of(run).irrevocable)):
        tx.update(task, "", record=record)
    elif outcome in _NOT_THE_TASKS_FAULT and not run.intent:
        record = replace(record, launches=max(0, record.launches - bool(run.agent)))
        fields = lifecycle.requeue_fields(task) if run.kind == RunKind.WORK else {}
        tx.update(task, "release", ended.cause or "never started", fields=fields, record=record)
    else:
        handler.settle(tx, Ended(task, record, run, result, facts))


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
