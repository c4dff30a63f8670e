"""limits.launches_per_hour. It is read from a task's runs, so there is no count to reset."""

from typing import NamedTuple

from muster.model.record import Record, RunKind

HOUR = 3600
# An hour's worth must allow a task that runs every minute, which is far more than a runaway should
# get before it is slowed. So a short window has a share of its own.
BURST = 300
_BURST_SHARE = 6
_LEAST_BURST = 30  # well above what retries and review rounds need


class Wait(NamedTuple):
    until: float
    launches: int  # so many were made
    window: int  # in this many seconds


def launch_wait(record: Record, per_hour: int | None, now: float) -> Wait | None:
    """None if an agent may be launched now. No wait is longer than an hour."""
    if per_hour is None or len(record.runs) < min(per_hour, _LEAST_BURST):
        return None
    starts = _recent_starts(record, now)
    caps = ((per_hour, HOUR), (max(per_hour // _BURST_SHARE, _LEAST_BURST), BURST))
    waits = [Wait(starts[cap - 1] + span, cap, span) for cap, span in caps if len(starts) >= cap]
    return max((wait for wait in waits if wait.until > now), default=None)


def _recent_starts(record: Record, now: float) -> list[float]:
    """The last hour's launches, newest first, with any step back of the clock taken out."""
    starts: list[float] = []
    step = 0.0
    for run in reversed(record.runs):
        if not run.agent or run.kind == RunKind.PULLED:
            continue
        if not starts and run.started > now:
            # There is no telling how long ago that was. One launch goes, and dates the others.
            break
        if starts:
            step = max(step, run.started - starts[-1])
        if run.started - step <= now - HOUR:
            break
        starts.append(run.started - step)
    return starts
