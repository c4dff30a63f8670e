"""Cron schedules, in the machine's time zone.

Offsets come from the C library, which knows TZ in both its forms and /etc/localtime; zoneinfo
reads no POSIX string. cronsim only matches readings of a clock: given a zone, it can answer with
a time in the past during a repeated hour.
"""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from time import localtime

from muster.model.board import Board
from muster.model.spelling import is_end_of_day
from muster.model.task import ARCHIVED, DONE, Kind, Task

_DAY = 86400
_CORRECTION = 3 * 3600  # as in cron: a clock that is set back by more than this was wrong

Zone = Callable[[int], int]  # seconds east of UTC at a moment


def _local(moment: int) -> int:
    return localtime(moment).tm_gmtoff


def next_occurrence(cron: str, after: float, *, utc: bool = False) -> float | None:
    """Always later than `after`. None if the expression is not valid.

    It has five fields, or six with seconds first.
    """
    from cronsim import CronSimError

    zone: Zone = (lambda _: 0) if utc else _local
    start = int(after // 1)
    try:
        # If the clocks are about to go back, an earlier reading may be the next to come.
        offsets = {zone(start), zone(start + _DAY)}
        return float(min(_first_after(cron, start, offset, zone) for offset in offsets))
    except (CronSimError, OverflowError, ValueError):
        return None


def _first_after(cron: str, start: int, offset: int, zone: Zone) -> int:
    from cronsim import CronSim

    readings = CronSim(cron, datetime.fromtimestamp(start + offset, UTC))
    hourly = len(readings.hours) == 24
    for reading in readings:
        for moment in _moments(int(reading.timestamp()), zone, hourly):
            if moment > start:
                return moment
    raise ValueError("it never occurs")


def _moments(reading: int, zone: Zone, hourly: bool) -> list[int]:
    """When a job for this reading of the clock runs.

    One for every hour keeps its rhythm through a change of the clocks. One for certain hours runs
    once: the first time that a reading comes, or as the clocks skip it.
    """
    before, after = zone(reading - _DAY), zone(reading + _DAY)
    real = sorted(
        reading - offset for offset in {before, after} if zone(reading - offset) == offset
    )
    if hourly:
        return real
    if real:
        return real[:1]
    gap = range(reading - after, reading - before)
    return [gap.start + bisect_left(gap, after, key=zone)]


def _last_run(board: Board, task: Task) -> float | None:
    """None unless the task is waiting to repeat."""
    if not task.cron or task.status != DONE or "archived" in task.tags:
        return None
    record = board.record(task)
    if record.open or task.key in board.clashes:
        return None
    return task.cron_last_run or task.completed or record.finished or task.modified


def repeats_at(board: Board, task: Task, now: float) -> float | None:
    """When a finished task returns to todo.

    Occurrences before the work was handed in are served by it, so a task that outlasts its period
    does not run without a break. Those missed since then count as one. A start time that lies
    after its end was set for the next repeat.
    """
    last, handed = _last_run(board, task), board.record(task).hand_in
    if last is None or task.cron is None:
        return None
    if task.scheduled_for and task.scheduled_for > max(last, task.completed or task.modified):
        return task.scheduled_for
    if handed and last < handed.at <= now:
        last = handed.at
    return next_occurrence(task.cron, last, utc=board.traits.cron_in_utc)


def ran_by_a_wrong_clock(board: Board, task: Task, now: float) -> bool:
    """Whether its last run lies so far ahead that the schedule must start afresh from now."""
    return (_last_run(board, task) or now) > now + _CORRECTION


def next_chain(board: Board, schedule: Task, now: float) -> float | None:
    """When a schedule next puts its plan on the board. Missed occurrences count as one."""
    if not schedule.cron:
        return None
    last, utc = schedule.cron_last_run or schedule.created or now, board.traits.cron_in_utc
    if last > now + _CORRECTION:
        return next_occurrence(schedule.cron, now - 60, utc=utc)
    return schedule.scheduled_for or next_occurrence(schedule.cron, last, utc=utc)


def next_run(board: Board, task: Task, now: float) -> float | None:
    """When a repeating task next starts, as far as can be told now."""
    if not task.cron or task.status == ARCHIVED:
        return None
    if task.status == DONE:
        return repeats_at(board, task, now)
    if task.kind == Kind.SCHEDULE:
        return next_chain(board, task, now)
    if task.scheduled_for and task.scheduled_for > now:
        return task.scheduled_for
    return next_occurrence(task.cron, now, utc=board.traits.cron_in_utc)


def next_due(task: Task, now: float) -> float | None:
    """A repeat gets as long as the last one had."""
    began = task.cron_last_run or task.scheduled_for or task.created
    if not (task.due and began) or task.due <= began:
        return None
    if is_end_of_day(task.due):
        days = date.fromtimestamp(task.due) - date.fromtimestamp(began)
        return datetime.combine(date.fromtimestamp(now) + days, time(23, 59, 59)).timestamp()
    return now + task.due - began
