"""A row for each project, for the Projects view and `muster projects`."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from muster.model.board import Board
from muster.model.index import Selection
from muster.model.settings import project_key
from muster.model.task import CLOSED, IN_PROGRESS, REVIEW, Kind, Task
from muster.rules import goals, spend
from muster.rules.attention import Need
from muster.rules.board_state import BoardState
from muster.rules.dependencies import is_done, unmet

_IN_A_PROJECT = Selection(attrgetter("project"))


class ProjectRow(NamedTuple):
    name: str
    done: int
    total: int  # without cancelled and proposed tasks, a plan's goal and schedules
    step: Task | None  # where its work stands
    needs: list[Need]
    next_due: float | None
    spend: spend.Spend
    today: spend.Spend
    paused: bool


def names(board: Board) -> dict[str, str]:
    """Every project by its `project_key`, spelled as muster.yml or its first task does."""
    used = dict.fromkeys(task.project or "" for task in board.select(_IN_A_PROJECT))
    found = {project_key(name): name for name in (*reversed(used), *board.settings.projects)}
    return dict(sorted(found.items()))


def tasks_of(tasks: Iterable[Task], key: str) -> list[Task]:
    """With an empty key, those of no project."""
    return [task for task in tasks if project_key(task.project) == key]


def grouped(tasks: Iterable[Task]) -> dict[str, list[Task]]:
    """By `project_key`, each in the order given."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(project_key(task.project), []).append(task)
    return groups


def is_work(board: Board, task: Task) -> bool:
    if task.proposed_in or (task.shelved and task.status not in CLOSED):
        return False
    return not task.kind or (task.kind == Kind.GOAL and goals.was_worked_on(board, task))


def rows(s: BoardState, needs: Iterable[Need]) -> list[ProjectRow]:
    board, spent = s.board, spend.by_project(s.board)
    tasks = grouped(board.select(_IN_A_PROJECT))
    needed: dict[str, list[Need]] = {}
    for need in needs:
        named = need.task.project if need.task else need.project
        needed.setdefault(project_key(named), []).append(need)
    found = []
    for key, name in names(board).items():
        still_open = [task for task in tasks.get(key, ()) if s.status(task) not in CLOSED]
        work = [task for task in still_open if is_work(board, task)]
        done = sum(is_done(board, task) and is_work(board, task) for task in tasks.get(key, ()))
        found.append(
            ProjectRow(
                name=name,
                done=done,
                total=done + len(work),
                step=min(work or still_open, key=lambda task: _step_order(s, task), default=None),
                needs=needed.get(key, []),
                next_due=min(
                    (t.due for t in still_open if t.due and not t.proposed_in), default=None
                ),
                spend=spend.total(spent.get(key, ())),
                today=s.spent_today_by_project.get(key, spend.Spend()),
                paused=key in board.control.paused_projects,
            )
        )
    # A slip of a name, whose tasks were all cancelled, is no project.
    return [row for row in found if _is_in_use(board, row)]


def _is_in_use(board: Board, row: ProjectRow) -> bool:
    in_play = row.total or row.step or row.needs or row.spend.runs or row.paused
    return bool(in_play or board.scope_named(row.name).project)


def _step_order(s: BoardState, task: Task) -> tuple[bool, ...]:
    """What is under way comes first, then what could start, then what is stuck."""
    under_way = s.status(task) in (IN_PROGRESS, REVIEW)
    return bool(task.kind), not under_way, bool(unmet(s.board, task)), bool(task.hold)
