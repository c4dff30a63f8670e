"""Runs that ended through no fault of their task: the account's pause, and the launch's refund."""

from itertools import takewhile

from msgspec.structs import replace

from muster.model.board import AccountPause
from muster.model.record import Record, Run, RunOutcome
from muster.model.text import one_line
from muster.rules.spend import runs_since
from muster.store.runs import Result
from muster.store.transaction import Transaction

_ACCOUNTS_FAULT = (RunOutcome.LIMIT, RunOutcome.OUTAGE, RunOutcome.LOGIN)
NOT_THE_TASKS_FAULT = (*_ACCOUNTS_FAULT, RunOutcome.BUDGET, RunOutcome.UNSTARTED, RunOutcome.LOST)
_LONGEST_PAUSE = 3600
_AFTER_MANY_REFUNDS = 30


def update_account(tx: Transaction, run: Run, result: Result) -> None:
    control, account = tx.board.control, tx.board.agent(run.agent or "").account
    accounts, earlier = dict(control.accounts), control.accounts.get(account)
    news = earlier is None or run.started >= earlier.since  # not a run that was already going
    fault = result.fault if result.fault in _ACCOUNTS_FAULT else None
    if fault and (news or (earlier and earlier.until and fault == RunOutcome.LOGIN)):
        strikes = earlier.strikes + 1 if earlier else 1
        until = tx.now + _doubled(tx.board.settings.retry_delay, strikes)
        if result.resets_at and result.resets_at > tx.now:
            # A stated wait that has already proved too short no longer stands alone.
            until = max(result.resets_at, until) if earlier else result.resets_at
        accounts[account] = AccountPause(
            fault,
            one_line(result.cause, 200),
            tx.now,
            None if fault == RunOutcome.LOGIN else until,
            strikes,
        )
        tx.log("pause", None, f"{account}: {result.cause}")
    elif result.ok and news:
        accounts.pop(account, None)
    tx.set_control(replace(control, accounts=accounts))


def refunded(tx: Transaction, record: Record) -> Record:
    """Past limits.launches of them in a row the task waits longer, whatever the account does."""
    last = record.runs[-1]
    if not (last.agent or last.machine):
        return record
    passing = set(NOT_THE_TASKS_FAULT) - {RunOutcome.LOGIN}  # which waits for a person anyway
    recent = reversed(record.runs[record.counted_from :])
    streak = list(takewhile(lambda run: run.outcome in passing, recent))
    if (over := len(streak) - tx.board.settings.limits.launches) > 0:
        record = replace(record, retry_at=tx.now + _doubled(_AFTER_MANY_REFUNDS, over))
    if last.outcome == RunOutcome.LOST or not last.agent:
        return record  # it may be this task that brings its node down
    if len(streak) > 1 and last.outcome == RunOutcome.OUTAGE and _served_others(tx, streak[1]):
        return record
    return replace(record, launches=max(0, record.launches - 1))


def _served_others(tx: Transaction, since: Run) -> bool:
    """Then it may be this task that the service fails on."""
    account = tx.board.agent(since.agent or "").account
    return any(
        run.agent and run.outcome == RunOutcome.OK and tx.board.agent(run.agent).account == account
        for run in runs_since(tx.board, since.started)
        if run.started > since.started
    )


def _doubled(delay: float, times: int) -> float:
    return float(min(max(delay, 1) * 2 ** min(times, 20), _LONGEST_PAUSE))
