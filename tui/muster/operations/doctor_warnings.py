"""What is probably a slip in a task's file, though the task can still run."""

from collections.abc import Iterator
from difflib import get_close_matches

from muster.model.board import Board
from muster.model.settings import project_key
from muster.model.spelling import squash
from muster.model.task import Task
from muster.rules.dependencies import unmet

_NEAR = 0.8  # one slip in five letters; an unlisted project is otherwise in order


def warnings_about(board: Board, task: Task) -> Iterator[str]:
    yield from task.warnings
    if task.is_draft:
        faults = (one for one in unmet(board, task) if one.fault)
        yield from (f"{task.path}: depends on {one.id}, which {one.fault}" for one in faults)
    if task.parent and not board.find(task.parent):
        yield f"{task.path}: its parent {task.parent} does not exist"
    elif loop := _loop_of_parents(board, task):
        yield f"{task.path}: its parents lead back to it: {' -> '.join(loop)}"
    if meant := _project_meant(board, task.project):
        yield f"{task.path}: muster.yml has no project '{task.project}'; did you mean '{meant}'?"


def _loop_of_parents(board: Board, task: Task) -> list[str] | None:
    line, last = {task.key: task.id}, task
    while last.parent and (parent := board.find(last.parent)):
        if parent.key in line:
            return [*line.values(), task.id] if parent.key == task.key else None
        line[parent.key], last = parent.id, parent
    return None


def _project_meant(board: Board, name: str | None) -> str | None:
    projects = board.settings.projects
    if not name or project_key(name) in map(project_key, projects):
        return None
    # `client-2` is not a slip for `client-1`.
    listed = {squash(one): one for one in projects if _digits(one) == _digits(name)}
    near = get_close_matches(squash(name), listed, n=1, cutoff=_NEAR)
    swapped = (one for one in listed if sorted(one) == sorted(squash(name)))  # as in `acem`
    return listed.get(next(iter(near), None) or next(swapped, ""))


def _digits(name: str) -> str:
    return "".join(filter(str.isdecimal, name))
