"""Which open task is part of which.

Only a child's file says so. The board notes it too, so that a file which is gone or cannot be read
neither finishes a goal nor frees its tasks.
"""

from muster.model.board import Board, Part
from muster.model.index import Selection
from muster.model.task import CLOSED, Kind, Task, id_key
from muster.rules.dependencies import is_done

_OPEN_CHILDREN = Selection(
    lambda t: t.parent and t.status not in CLOSED and not t.shelved and t.kind != Kind.SCHEDULE
)


def to_note(board: Board) -> dict[str, Part]:
    """What `Control.parts` should hold."""
    noted = board.control.parts
    found = {key: part for key, part in noted.items() if _outlasts_its_files(board, key, part)}
    for task in board.select(_OPEN_CHILDREN):
        parent = board.find(task.parent or "")
        if parent and parent.kind != Kind.SCHEDULE and not is_done(board, parent):
            found.setdefault(task.key, Part(parent.key, parent.created, parent.kind == Kind.GOAL))
    return found


def _outlasts_its_files(board: Board, key: str, part: Part) -> bool:
    child, parent = board.by_key.get(key), board.by_key.get(part.parent)
    if child and not _is_unreadable(board, child):
        names_it = child.status not in CLOSED and id_key(child.parent or "") == part.parent
        return names_it and (
            _is_gone(parent, part) or bool(parent and _is_unreadable(board, parent))
        )
    if parent is None:
        return child is not None
    return parent.broken or (parent.status not in CLOSED and parent.created == part.created)


def _is_gone(parent: Task | None, part: Part) -> bool:
    """Also where something that is no goal has taken a goal's id."""
    if parent is None:
        return True
    return part.of_goal and not (parent.kind or parent.broken) and parent.created != part.created


def _is_unreadable(board: Board, task: Task) -> bool:
    return task.broken or board.is_rewound(task)


def astray(board: Board, parent: Task) -> list[str]:
    """The keys of its open children that no file now shows to be that."""
    return [
        key
        for key, part in board.control.parts.items()
        if part.parent == parent.key and part.created == parent.created
        if key not in board.by_key or _is_unreadable(board, board.by_key[key])
    ]


def has_lost_its_goal(board: Board, task: Task) -> bool:
    part = board.control.parts.get(task.key)
    named = part and part.of_goal and part.parent == id_key(task.parent or "")
    return bool(part and named and _is_gone(board.by_key.get(part.parent), part))


def doubt_about(board: Board, parent: Task) -> str | None:
    """Why its file cannot be trusted to say whether its tasks must wait."""
    if board.is_rewound(parent) and parent.kind != Kind.SCHEDULE:
        return "went back in time"
    if any(one.kind == Kind.GOAL for one in board.clashes.get(parent.key, ())):
        return "is ambiguous"
    may_be_goal = parent.broken or parent.kind == Kind.GOAL or "kind" in parent.unread
    return "is broken" if may_be_goal and parent.problems and parent.status not in CLOSED else None
