"""What is spent outside a preset's sight, and what the open runs may still spend."""

import os
from contextlib import suppress

from msgspec.structs import replace

from muster.model.errors import MusterError, UsageError
from muster.model.record import Record, Run, RunKind, RunOutcome, Usage
from muster.model.task import Task
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions, spend
from muster.rules.board_state import BoardState
from muster.rules.readiness import why_cost_spent, why_no_spending
from muster.rules.scopes import why_project_spent
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.runs import all_runs, run_path
from muster.store.transaction import Transaction

_MOST_DOLLARS, _MOST_TOKENS = 1e6, 1e12
_JUST_AFTER = 90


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
    publish(tx)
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


def turn_the_day(tx: Transaction) -> None:
    """Only just after midnight is it known how much of a run's spending was the day before's."""
    midnight = spend.midnight(tx.now)
    if tx.now - midnight >= _JUST_AFTER:
        return
    for key, run in list(tx.state.runs.items()):
        task, used = tx.board.by_key.get(key), spend.so_far(tx.board, run).usage
        spans = run.agent and run.started < midnight and run.carried_at != midnight
        if spans and task and (record := tx.board.record(task)).run is run:
            marked = replace(run, carried=used, carried_at=midnight)
            tx.update(task, "", record=replace(record, run=marked))


def publish(tx: Transaction) -> None:
    """For `runs/allowance.py`. A run's live file goes only once this has counted its end."""
    path, budget = tx.store.private(layout.BUDGET), _budget(tx.state)
    with suppress(OSError):  # on a full disk the runs go by the last one
        if (before := inbox.read(path)) != budget:
            inbox.put(path, budget)
            for run in tx.state.runs.values():
                if _share(before, run) != _share(budget, run):  # waking all would slow a hand-off
                    inbox.ring(run_path(tx.store, run.id))
        live = {f"{run.id}.json" for run in tx.state.runs.values()}
        for file in inbox.files(tx.store.private(layout.LIVE), ".json"):
            if os.path.basename(file) not in live:
                os.unlink(file)


def _share(budget: object, run: Run) -> object:
    """The part of it that can stop this run."""
    if not isinstance(budget, dict):
        return None
    return budget.get("day"), *(budget.get(part, {}).get(run.id) for part in ("runs", "projects"))


def _budget(s: BoardState) -> dict[str, object] | None:
    """It leaves out what the runners count for themselves."""
    limits = s.board.settings.limits
    projects = _of_projects(s)
    if (limits.task_cost, limits.daily_cost, limits.daily_tokens, projects) == (
        None,
        None,
        None,
        {},
    ):
        return None
    runs: dict[str, float | None] = {}
    for key, run in s.runs.items():
        if run.agent:
            record = s.board.records[key]
            cost = spend.total([*record.runs[record.counted_from :], run]).cost or 0
            runs[run.id] = None if limits.task_cost is None else limits.task_cost - cost
    today, midnight = spend.total([*s.ended_today, *s.runs.values()]), spend.midnight(s.now)
    before = spend.total(spend.carried(r) for r in s.runs.values() if r.carried_at == midnight)
    both: dict[str, list[float | None]] = {
        "daily_cost": [limits.daily_cost, (today.cost or 0) - (before.cost or 0)],
        "daily_tokens": [limits.daily_tokens, (today.tokens or 0) - (before.tokens or 0)],
    }
    day = {name: pair for name, pair in both.items() if pair[0] is not None}
    return {"runs": runs, "day": day, "projects": projects, "midnight": spend.next_midnight(s.now)}


def _of_projects(s: BoardState) -> dict[str, list[object]]:
    """For each run: its project's daily cost, what that has spent, and the runs that share it."""
    board, midnight = s.board, spend.midnight(s.now)
    groups: dict[str, list[Run]] = {}
    for key, run in s.runs.items():
        project = spend.project_of(board, key, board.records[key])
        if run.agent and board.scope_named(project).daily_cost is not None:
            groups.setdefault(project, []).append(run)
    ended = spend.by_project(board, midnight, open_too=False) if groups else {}
    found: dict[str, list[object]] = {}
    for project, runs in groups.items():
        today = spend.total(
            [*(spend.since(run, midnight) for run in ended.get(project, ())), *runs]
        )
        before = spend.total(spend.carried(run) for run in runs if run.carried_at == midnight)
        spent, ids = (today.cost or 0) - (before.cost or 0), [run.id for run in runs]
        found |= {run_id: [board.scope_named(project).daily_cost, spent, ids] for run_id in ids}
    return found
