"""Cron schedules."""

from datetime import UTC, datetime

from muster.model.board import Board
from muster.model.task import DONE, Task


def next_occurrence(cron: str, after: float, *, utc: bool = False) -> float | None:
    """None if the expression is not valid. Five fields, or six with seconds first."""
    from cronsim import CronSim, CronSimError

    start = datetime.fromtimestamp(after, UTC if utc else None)
    try:
        return next(CronSim(cron, start)).timestamp()
    except (CronSimError, StopIteration):
        return None


def repeats_at(board: Board, task: Task) -> float | None:
    """When a finished task returns to todo. Occurrences missed meanwhile count as one."""
    if not task.cron or task.status != DONE or "archived" in task.tags:
        return None
    record = board.record(task)
    if record.open or task.key in board.clashes:
        return None
    last = task.cron_last_run or task.completed or record.finished or task.modified
    return next_occurrence(task.cron, last, utc=board.traits.cron_in_utc)
