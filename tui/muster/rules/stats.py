"""The figures of the Stats view and `muster stats`."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from muster.model.board import Board
from muster.model.record import Finish, Run
from muster.model.spelling import local_day
from muster.model.task import BLOCKED, IN_PROGRESS, REVIEW, TODO, Status, Task
from muster.rules import review, spend
from muster.rules.board_state import BoardState
from muster.rules.dependencies import is_done
from muster.rules.queues import UNASSIGNED, Queues
from muster.rules.spend import Spend

DAYS = 14
COUNTED = (TODO, IN_PROGRESS, BLOCKED, REVIEW)


class AgentFigures(NamedTuple):
    name: str  # empty for unassigned work
    open: dict[Status, int]  # by status, for each of COUNTED
    done: int
    spend: Spend


class Day(NamedTuple):
    date: str
    done: int
    spend: Spend


class Stats(NamedTuple):
    agents: list[AgentFigures]
    days: list[Day]  # oldest first, ending today
    total: Spend
    cycle_time: float | None  # median seconds from first start to done, over those days
    review_wait: float | None  # median seconds from the last hand-in to its last verdict
    longest_wait: float | None  # of the work that waits in review now
    first_time_approval: float | None  # of judged tasks, the share never rejected
    flakes: int  # runs of the gate that failed, and passed when they were repeated


def finishes(board: Board, task: Task) -> list[Finish]:
    """Each time that it was done. Of a task that was marked by hand, only the last is known."""
    record = board.record(task)
    found = [one for one in record.finishes if not one.reverted]
    if is_done(board, task) and not (found and record.finished == found[-1].at):
        at = task.completed or record.finished or task.updated or task.modified
        found.append(review.finish_of(record, record.hand_in, at))
    return found


def stats(s: BoardState, among: Sequence[Task] | None = None) -> Stats:
    """Of the whole board, or only of these tasks."""
    board, queues = s.board, Queues(s, among)
    tasks = board.tasks.values() if among is None else among
    records = list(board.all_records() if among is None else map(board.record, among))
    runs = [run for record in records for run in record.runs if run.agent]
    by_agent: dict[str, list[Run]] = {}
    by_day: dict[str, list[Run]] = {}
    for run in runs:
        by_agent.setdefault((run.agent or "").lower(), []).append(run)
        rest = run
        if midnight := run.carried_at:
            by_day.setdefault(local_day(midnight - 1), []).append(spend.carried(run))
            rest = spend.since(run, midnight)
        by_day.setdefault(local_day(run.ended or run.started), []).append(rest)

    done = [(task, one) for task in tasks if not task.kind for one in finishes(board, task)]
    authors = Counter(
        (one.author or s.owner(task) or task.claimed_by or UNASSIGNED).lower() for task, one in done
    )
    names = queues.owners()
    names += sorted((by_agent.keys() | authors.keys()) - {*map(str.lower, names), UNASSIGNED})
    agents = []
    for name in [*names, UNASSIGNED]:
        counts, key = queues.counts(name), name.lower()
        figures = {status: counts[status] for status in COUNTED}
        agents.append(AgentFigures(name, figures, authors[key], spend.total(by_agent.get(key, ()))))

    noon = spend.midnight(s.now) + 43200  # stepping from noon is safe across clock changes
    dates = [local_day(noon - 86400 * back) for back in reversed(range(DAYS))]
    dated = ((t, one.at) for t, one in done if t.completed or board.record(t).finished or t.cron)
    recent = [(task, end) for task, end in dated if local_day(end) >= dates[0]]
    finished = Counter(local_day(end) for _, end in recent)
    cycles = [end - task.started for task, end in recent if task.started and task.started <= end]

    judged = [record for record in records if record.verdicts]
    waits = [
        record.verdicts[-1].at - record.hand_in.at
        for record in judged
        if record.hand_in and record.verdicts[-1].revision == record.hand_in.revision
    ]
    waiting = [
        s.now - review.hand_in_of(task, board.record(task)).at for task, _ in queues.in_review
    ]
    clean = [all(verdict.approved for verdict in record.verdicts) for record in judged]
    return Stats(
        agents=agents,
        days=[Day(date, finished[date], spend.total(by_day.get(date, ()))) for date in dates],
        total=spend.total(runs),
        cycle_time=median(cycles) if cycles else None,
        review_wait=median(waits) if waits else None,
        longest_wait=max(waiting, default=None),
        first_time_approval=sum(clean) / len(clean) if clean else None,
        flakes=sum(run.flakes for record in records for run in record.runs),
    )
