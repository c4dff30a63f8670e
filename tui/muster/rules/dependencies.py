"""Whether a task's dependencies are met."""

from typing import NamedTuple

from muster.model.board import Board
from muster.model.task import ARCHIVED, DONE, Task, id_key
from muster.model.text import some


class Unmet(NamedTuple):
    id: str
    fault: str | None  # None while it is merely unfinished


def is_done(board: Board, task: Task) -> bool:
    """Done for real: a hand-written `done` does not count while a step is still open."""
    if task.status == DONE:
        return not (board.record(task).open or board.is_rewound(task))
    if task.status == ARCHIVED:
        return task.completed is not None or board.record(task).finished is not None
    return False


def fault_of(board: Board, dependency: Task | None) -> str | None:
    """Why waiting will not bring a dependency about."""
    if dependency is None:
        return "is missing"
    if dependency.key in board.clashes:
        return "is ambiguous"
    if dependency.broken:
        return "is broken"
    cancelled = dependency.status == ARCHIVED and not is_done(board, dependency)
    return "was cancelled" if cancelled else None


def unmet(board: Board, task: Task) -> list[Unmet]:
    found = []
    for wanted in task.dependencies:
        other = board.find(wanted)
        fault = fault_of(board, other)
        if fault or not (other and is_done(board, other)):
            found.append(Unmet(other.id if other else wanted, fault))
    return found


def chain(board: Board, starts: tuple[str, ...], goal: Task) -> list[Task] | None:
    """The shortest chain of dependencies from one of `starts` to `goal`, both included."""
    came_from: dict[str, Task | None] = {}
    frontier: list[tuple[str, Task | None]] = [(start, None) for start in starts]
    for wanted, previous in frontier:
        task = goal if id_key(wanted) == goal.key else board.find(wanted)
        if task is None or task.key in came_from:
            continue
        came_from[task.key] = previous
        if task.key == goal.key:
            path = [task]
            while step := came_from[path[-1].key]:
                path.append(step)
            return path[::-1]
        frontier.extend((further, task) for further in task.dependencies)
    return None


def show_cycle(task: Task, back_to_it: list[Task]) -> str:
    return some([step.id for step in [task, *back_to_it]], " -> ")
