"""Whether a task's dependencies are met."""

from typing import NamedTuple

from muster.model.board import Board
from muster.model.task import ARCHIVED, BACKLOG, BLOCKED, CLOSED, DONE, TODO, Kind, Task, id_key
from muster.model.text import some

_DEEPEST = 50  # every task asks for its ancestors, which in a long line would be quadratic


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


def ancestors(board: Board, task: Task) -> list[Task]:
    """Nearest first. A hand edit may have made a ring of them."""
    found, at = {task.key: task}, task
    while at.parent and (parent := board.find(at.parent)) and parent.key not in found:
        if len(found) > _DEEPEST:
            break
        found[parent.key] = at = parent
    return list(found.values())[1:]


def is_under(board: Board, task: Task, other: Task) -> bool:
    return bool(task.parent) and any(one.key == other.key for one in ancestors(board, task))


def is_met(board: Board, dependency: Task, task: Task) -> bool:
    """A goal has no work of its own left, so a task that is part of it need not wait for it."""
    own_goal = (
        dependency.kind and dependency.status != ARCHIVED and is_under(board, task, dependency)
    )
    return bool(own_goal) or is_done(board, dependency)


def awaited(board: Board, task: Task) -> tuple[str, ...]:
    """Its dependencies, and those of a goal that it is part of, as nothing else of that starts."""
    found = task.dependencies
    for goal in ancestors(board, task) if task.parent else ():
        if goal.kind == Kind.GOAL and goal.status not in CLOSED and not board.record(goal).hand_in:
            others = ((one, board.find(one)) for one in goal.dependencies if one not in found)
            found += tuple(one for one, it in others if not (it and is_under(board, it, goal)))
    return found


def open_children(board: Board, task: Task) -> list[Task]:
    """What keeps a parent from being done. Cancelled tasks, drafts and schedules do not."""
    return [
        child
        for child in board.children(task)
        if not (is_done(board, child) or child.status == ARCHIVED or child.shelved)
        if child.kind != Kind.SCHEDULE
    ]


def fault_of(board: Board, dependency: Task | None) -> str | None:
    """Why waiting will not bring a dependency about."""
    if dependency is None:
        return "is missing"
    if dependency.key in board.clashes:
        return "is ambiguous"
    if dependency.broken:
        return "is broken"
    if dependency.kind == Kind.SCHEDULE and dependency.status not in CLOSED:
        return "is a schedule, and never done"
    cancelled = dependency.status == ARCHIVED and not is_done(board, dependency)
    return "was cancelled" if cancelled else None


def unmet(board: Board, task: Task) -> list[Unmet]:
    found = []
    for wanted in awaited(board, task):
        other = board.find(wanted)
        fault = fault_of(board, other)
        if fault or not (other and is_met(board, other, task)):
            found.append(Unmet(other.id if other else wanted, fault))
    return found


def reverted_dependency(board: Board, task: Task) -> Task | None:
    for other in filter(None, map(board.find, awaited(board, task))):
        finishes = board.record(other).finishes
        if finishes and finishes[-1].reverted and not is_met(board, other, task):
            return other
    return None


def unstated(board: Board, task: Task) -> Task | None:
    """An unfinished task that this one seems to need before it starts, but does not wait for."""
    if task.status not in (BACKLOG, TODO, BLOCKED):
        return None
    stated = [task, *map(board.find, task.dependencies)]
    others = (one for one in map(board.find, task.may_depend_on) if one and one not in stated)
    return next((one for one in others if one.status not in CLOSED), None)


def chain(board: Board, starts: tuple[str, ...], goal: Task) -> list[Task] | None:
    """The shortest chain of waits from one of `starts` to `goal`, both included.

    A task waits for its dependencies and its children. `goal` need not be on the board as it is.
    """
    came_from: dict[str, Task | None] = {}
    frontier: list[tuple[str, Task | None]] = [(start, None) for start in starts]
    parent = board.find(goal.parent) if goal.parent else None
    for wanted, previous in frontier:
        task = goal if id_key(wanted) == goal.key else board.find(wanted)
        if task is None or task.key in came_from or is_under(board, previous or goal, task):
            continue
        came_from[task.key] = previous
        if task.key == goal.key:
            path = [task]
            while step := came_from[path[-1].key]:
                path.append(step)
            return path[::-1]
        children = [one.key for one in open_children(board, task) if one.key != goal.key]
        children += [goal.key] if task is parent else []
        onward = (*awaited(board, task), *([] if is_done(board, task) else children))
        frontier.extend((further, task) for further in onward)
    return None


def show_cycle(task: Task, back_to_it: list[Task]) -> str:
    return some([step.id for step in [task, *back_to_it]], " -> ")
