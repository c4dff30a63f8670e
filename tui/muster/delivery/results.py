"""Opening a run before it is launched, and applying its result exactly once."""

import os
import re
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from muster.model.board import AccountPause
from muster.model.record import (
    GATE,
    MERGE,
    ON_APPROVED,
    REVIEW_RUN,
    WORK,
    GateResult,
    Intent,
    Record,
    Run,
)
from muster.model.task import Task
from muster.model.text import count, one_line, printable
from muster.operations import lifecycle
from muster.operations.claims import claim
from muster.operations.verdicts import apply_approval, apply_rejection
from muster.rules import review
from muster.rules.dispatch import Start
from muster.rules.spend import priced
from muster.store.files import safe_name
from muster.store.runs import Facts, Result
from muster.store.transaction import Transaction

_NOTE_LIMIT = 2000
_LONGEST_PAUSE = 3600


def new_run_id(start: Start) -> str:
    """Sorts by age, and is unique enough to mark the run's processes."""
    when = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
    return f"{when}-{safe_name(start.task.key)[:40]}-{start.kind}-{os.urandom(3).hex()}"


def open_run(tx: Transaction, start: Start, run_id: str) -> Task | None:
    """Put the claim on disk. None if the task has had all its launches, and is now held."""
    task, agent = start.task, start.agent
    record = tx.board.record(task)
    if agent and record.launches >= tx.board.settings.limits.launches:
        reason = f"gave up after {count(record.launches, 'run')} (limits.launches)"
        lifecycle.give_up(tx, task, record, reason, fields={})
        return None
    run = Run(run_id, start.kind, tx.now, agent.name if agent else None)
    record = replace(record, run=run, launches=record.launches + bool(agent), retry_at=None)
    if agent and start.kind == WORK:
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
    if run.kind == ON_APPROVED and outcome != "unstarted":
        _shipped(tx, task, record, result)
    elif not wanted:
        tx.update(task, "", record=record)
    elif outcome in ("unstarted", "limit", "login") and not run.intent:
        record = replace(record, launches=max(0, record.launches - bool(run.agent)))
        fields = lifecycle.requeue_fields(task) if run.kind == WORK else {}
        tx.update(task, "release", ended.cause or "never started", fields=fields, record=record)
    elif run.kind == WORK:
        _worked(tx, task, record, run, result)
    elif run.kind == REVIEW_RUN:
        _reviewed(tx, task, record, run, result)
    else:
        _checked(tx, task, record, run, result, facts)


def _outcome(run: Run, result: Result | None) -> str:
    if result is None:
        return "unstarted"
    if result.fault or result.ok:
        return result.fault or "ok"
    return "failed" if run.stop_at is None else "stopped"


def _update_account(tx: Transaction, run: Run, result: Result) -> None:
    control, account = tx.board.control, tx.board.agent(run.agent or "").account
    accounts, earlier = dict(control.accounts), control.accounts.get(account)
    news = earlier is None or run.started >= earlier.since  # not a run that was already going
    if result.fault and (news or (earlier and earlier.until and result.fault == "login")):
        strikes = earlier.strikes + 1 if earlier else 1
        backoff = min(max(tx.board.settings.retry_delay, 1) * 2 ** min(strikes, 20), _LONGEST_PAUSE)
        stated = result.resets_at if result.resets_at and result.resets_at > tx.now else None
        until = None if result.fault == "login" else stated or tx.now + backoff
        accounts[account] = AccountPause(
            result.fault, one_line(result.cause, 200), tx.now, until, strikes
        )
        tx.log("pause", None, f"{account}: {result.cause}")
    elif result.ok and news:
        accounts.pop(account, None)
    tx.set_control(replace(control, accounts=accounts))


def _worked(tx: Transaction, task: Task, record: Record, run: Run, result: Result) -> None:
    if result.ok or run.intent:
        intent = run.intent or Intent("submit")
        note = intent.text or printable(result.message).strip()[:_NOTE_LIMIT]
        lifecycle.hand_in(tx, task, record, run.agent, note, intent.artifacts)
    else:
        fields = lifecycle.requeue_fields(task)
        lifecycle.spend_attempt(tx, task, record, "fail", result.cause, fields=fields)


def _reviewed(tx: Transaction, task: Task, record: Record, run: Run, result: Result) -> None:
    by = run.agent or ""
    intent = run.intent or (read_verdict(result.message) if result.ok else None)
    due = review.open_seats(tx.board, record, review.hand_in_of(task, record))
    seat = next(filter(tx.board.agent(by).answers_to, due), None)
    if intent is None:
        cause = f"{by} gave no verdict" if result.ok else f"{by}'s review failed: {result.cause}"
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})
    elif intent.verb == "reject":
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
        return Intent("approve")
    found = re.fullmatch(r"[*_`]*REJECT[*_`]*:[*_]* *(\S.*)", last)
    return Intent("reject", found[1].rstrip("*")[:_NOTE_LIMIT]) if found else None


def _checked(
    tx: Transaction, task: Task, record: Record, run: Run, result: Result, facts: Facts
) -> None:
    """After a gate or a merge."""
    handed = review.hand_in_of(task, record)
    if run.kind == GATE:
        handed = replace(handed, commit=facts.commit, base=facts.base)
    red = (
        result.step == GATE
        and not result.ok
        and result.exit_code is not None
        and not result.stopped
    )
    if (red or (result.ok and run.kind == GATE)) and tx.board.settings.gate:
        handed = replace(handed, gate=GateResult(result.ok, printable(result.tail)))
    record = replace(record, hand_in=replace(handed, overlap=facts.overlap))
    if facts.merged:
        lifecycle.advance(tx, task, record, "merge", f"{handed.commit or '':.10} merged")
    elif result.ok:
        lifecycle.advance(tx, task, record, "gate" if handed.gate else "", "passed")
    elif red:
        where = " on the merged result" if run.kind == MERGE else ""
        cause = f"the gate failed{where}: {result.cause}"
        feedback = f"The gate failed{where}. Its output ended:\n\n{printable(result.tail)}"
        _rework(tx, task, record, "gate", cause, feedback)
    elif facts.conflicts:
        _rework(
            tx, task, record, "conflict", result.cause, _CONFLICT.format(", ".join(facts.conflicts))
        )
    elif facts.overlap or facts.target_moved:
        tx.update(task, "merge", result.cause, record=record)
    else:
        cause = f"{run.kind} could not run: {result.cause}"
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})


_CONFLICT = (
    "This work conflicts with the target branch in: {}.\n\nThe target branch is merged into "
    "your worktree. Resolve the conflict markers in those files, keeping both sides' intent."
)


def _rework(
    tx: Transaction, task: Task, record: Record, action: str, cause: str, feedback: str
) -> None:
    record = lifecycle.send_back(tx, task, record, feedback)
    fields: dict[str, Any] = lifecycle.requeue_fields(task)
    note = feedback if len(feedback) <= _NOTE_LIMIT else f"{cause}\n…{feedback[-_NOTE_LIMIT:]}"
    lifecycle.spend_attempt(tx, task, record, action, cause, fields=fields, note=note, delay=False)


def _shipped(tx: Transaction, task: Task, record: Record, result: Result) -> None:
    """Whether a failed command had its effect cannot be known, so only a person repeats it."""
    if not record.in_review:
        tx.update(task, "", record=record)
    elif result.ok:
        handed = replace(review.hand_in_of(task, record), shipped=True)
        lifecycle.advance(tx, task, replace(record, hand_in=handed), "on_approved", "ran")
    else:
        lifecycle.give_up(tx, task, record, f"on_approved failed: {result.cause}", fields={})


def clear_overlap(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if record.hand_in:
        tx.update(task, "", record=replace(record, hand_in=replace(record.hand_in, overlap=())))
