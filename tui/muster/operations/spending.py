"""`muster spend`: what is spent outside a preset's sight."""

import os

from msgspec.structs import replace

from muster.model.errors import MusterError, UsageError
from muster.model.record import Record, Run, RunKind, RunOutcome, Usage
from muster.model.task import Task
from muster.operations import budget
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions, spend
from muster.rules.readiness import why_cost_spent, why_no_spending
from muster.rules.scopes import why_project_spent
from muster.store.runs import all_runs
from muster.store.transaction import Transaction

_MOST_DOLLARS, _MOST_TOKENS = 1e6, 1e12


def report(tx: Transaction, task_id: str, used: Usage) -> VerbResult:
    """Adds to what is known, so each report is of what the earlier ones left out."""
    task = tx.board.get(task_id)
    check(tx, task, used)
    name = tx.actor if permissions.is_agent(tx.actor) else tx.state.owner(task) or tx.actor
    if used.cost is None:
        used = spend.priced(used, tx.board.agent(name).settings.prices)
    less = (used.cost or 0) < 0
    record = _corrected(tx, task, used) if less else _with_usage(tx, task, name, used)
    amount = "tokens with no price" if used.cost is None else _exactly(used.cost)
    task = tx.update(task, "spend", amount, record=record)
    budget.publish(tx)
    said = [f"{task.id} has cost {spend.of_task(tx.board, tx.board.record(task))} so far"]
    if used.cost is None:
        said.append(f"That leaves out these tokens, as {name} has no `prices`")
    daily = why_no_spending(tx.state) or why_project_spent(tx.state, task.project)
    if limit := why_cost_spent(tx.state, task) or daily:
        said.append(f"Stop now, and hand in or release it: {limit.text}")
    return VerbResult(task, ". ".join(said))


def _exactly(dollars: float) -> str:
    """A fraction of a cent is not rounded away."""
    in_cents = f"${dollars:.2f}".removesuffix(".00")
    return in_cents if round(dollars, 2) == dollars else f"${dollars:g}"


def check(tx: Transaction, task: Task, used: Usage) -> None:
    require_current_worker(tx, "spend")
    is_agent = permissions.is_agent(tx.actor)
    if used == Usage():
        raise UsageError("usage", "say what was spent, with --cost or with --input and --output")
    if not (0 if is_agent else -_MOST_DOLLARS) <= (used.cost or 0) <= _MOST_DOLLARS:
        raise UsageError("usage", f"--cost takes dollars, from 0 to {_MOST_DOLLARS:,.0f}")
    for flag, tokens in (("--input", used.input), ("--output", used.output)):
        if not 0 <= (tokens or 0) <= _MOST_TOKENS:
            raise UsageError("usage", f"{flag} takes 0 to {_MOST_TOKENS:,.0f} tokens")
    owner, agent = tx.state.owner(task), tx.board.agent(tx.actor)
    names = [owner, *(run.agent for run in all_runs(tx.board.record(task)))]
    has_a_part = any(map(agent.answers_to, filter(None, names)))
    if is_agent and owner and not (has_a_part or permissions.judges(tx.board, tx.actor)):
        raise MusterError(
            "not_claimant", f"{task.id} is {owner}'s, and {tx.actor} has no part in it"
        )


def _corrected(tx: Transaction, task: Task, less: Usage) -> Record:
    """The operator takes back a slip, from the latest run that has cost so much."""
    record = tx.board.record(task)
    fits = (r for r in all_runs(record)[::-1] if round((r.usage + less).cost or 0, 6) >= 0)
    if (run := next(fits, None)) is None:
        raise UsageError("usage", f"no run of {task.id} has cost as much as --cost would take off")
    now = replace(run, usage=run.usage + less)
    if run is record.run:
        return replace(record, run=now)
    return replace(record, runs=tuple(now if one is run else one for one in record.runs))


def _with_usage(tx: Transaction, task: Task, name: str, used: Usage) -> Record:
    record = tx.board.record(task)
    run, runs = record.run, record.runs
    if run and (run.agent or "").lower() == name.lower():
        return replace(record, run=replace(run, usage=run.usage + used))
    last = runs[-1] if runs[record.counted_from :] else None
    today = last and (last.ended or 0) >= spend.midnight(tx.now)
    if last and today and (last.kind, last.agent) == (RunKind.PULLED, name):
        runs, run = runs[:-1], last
    else:
        run = Run(f"pulled-{os.urandom(6).hex()}", RunKind.PULLED, tx.now, name)
    run = replace(run, ended=tx.now, outcome=RunOutcome.OK, usage=run.usage + used)
    return replace(record, runs=(*runs, run))
