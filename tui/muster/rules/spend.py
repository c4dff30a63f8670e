"""Tokens and cost, summed so that unknown never reads as zero."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import asdict, replace

from muster.model.board import Board
from muster.model.prices import cost_of
from muster.model.record import Record, Run, RunOutcome, Usage
from muster.model.settings import Prices, project_key


class Spend(NamedTuple):
    runs: int = 0
    tokens: int | None = None
    cost: float | None = None  # of the runs whose cost is known
    unpriced: int = 0  # runs whose cost is not, or only up to when they were lost

    def __str__(self) -> str:
        if self.cost is None:
            return "unknown" if self.runs else "$0.00"
        return f"${self.cost:.2f}{'+' if self.unpriced else ''}"


def priced(usage: Usage, prices: Prices | None) -> Usage:
    """The operator's prices, where given, overrule what the tool reports."""
    cost = cost_of(asdict(prices) if prices else None, usage.input, usage.cached, usage.output)
    return usage if cost is None else replace(usage, cost=cost)


def total(runs: Iterable[Run]) -> Spend:
    counted = [run for run in runs if run.agent and run.outcome != RunOutcome.UNSTARTED]
    used = [run.usage for run in counted]
    costs = [usage.cost for usage in used if usage.cost is not None]
    tokens = [n for usage in used for n in (usage.input, usage.output) if n is not None]
    return Spend(
        runs=len(used),
        tokens=sum(tokens) if tokens else None,
        cost=round(sum(costs), 6) if costs else None,
        unpriced=sum(run.usage.cost is None or run.outcome == RunOutcome.LOST for run in counted),
    )


def so_far(board: Board, run: Run) -> Run:
    """An open run with what it has used by now."""
    return replace(run, usage=run.usage + board.live(run).usage)


def under_way(board: Board, runs: Iterable[Run | None]) -> list[Run]:
    """Those that have reported anything yet."""
    return [now for run in runs if run and (now := so_far(board, run)).usage != Usage()]


def carried(run: Run) -> Run:
    """With only what it had used by its `carried_at`."""
    return replace(run, usage=run.carried)


def since(run: Run, midnight: float) -> Run:
    """Without what it is known to have used the day before."""
    return replace(run, usage=run.usage - run.carried) if run.carried_at == midnight else run


def of_task(board: Board, record: Record, first: int = 0) -> Spend:
    return total([*record.runs[first:], *under_way(board, [record.run])])


def runs_since(board: Board, moment: float) -> Iterator[Run]:
    for record in board.all_records():
        for run in reversed(record.runs):
            if (run.ended or 0) < moment:
                break
            yield run


def project_of(board: Board, task_key: str, record: Record) -> str:
    """The `project_key` that a record's runs count towards, even if its task is gone."""
    task = board.by_key.get(task_key)
    known = task and not task.broken and board.record(task) is record
    last = record.identity.written.project if record.identity else record.project
    return project_key(task.project if task and known else last)


def by_project(board: Board, moment: float = 0, *, open_too: bool = True) -> dict[str, list[Run]]:
    """The runs that have ended since then, and those under way."""
    found: dict[str, list[Run]] = {}
    for key, stored in board.records.items():
        for record in (stored, *stored.former):
            runs = list(takewhile(lambda run: (run.ended or 0) >= moment, reversed(record.runs)))
            runs += under_way(board, [record.run]) if record.run and open_too else []
            if runs:
                found.setdefault(project_of(board, key, record), []).extend(runs)
    return found


def midnight(now: float) -> float:
    day = datetime.fromtimestamp(now)
    return day.replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp()


def next_midnight(now: float) -> float:
    return midnight(midnight(now) + 36 * 3600)
