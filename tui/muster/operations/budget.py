"""What the open runs may still spend."""

import os
from contextlib import suppress

from msgspec.structs import replace

from muster.model.record import Run
from muster.rules import spend
from muster.rules.board_state import BoardState
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.runs import run_path
from muster.store.transaction import Transaction

_JUST_AFTER = 90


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
    caps = (limits.task_cost, limits.daily_cost, limits.daily_tokens)
    if not projects and all(cap is None for cap in caps):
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
