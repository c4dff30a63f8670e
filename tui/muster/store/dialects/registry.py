"""Telling which kind of board a folder holds."""

from collections.abc import Mapping

from muster.store.dialects.backlog_md import BacklogMd
from muster.store.dialects.base import Dialect
from muster.store.dialects.batty import Batty
from muster.store.dialects.kanban_md import KanbanMd
from muster.store.dialects.plain import Plain

# The first that recognises a folder wins, so the most particular comes first.
TOOLS: tuple[type[Dialect], ...] = (Batty, BacklogMd, KanbanMd)


def tool_at(root: str) -> type[Dialect] | None:
    return next((kind for kind in TOOLS if kind.recognises(root)), None)


def dialect_at(root: str, statuses: Mapping[str, str]) -> Dialect:
    return (tool_at(root) or Plain)(root, statuses)


def is_board(root: str) -> bool:
    return tool_at(root) is not None or Plain.recognises(root)


def boards_under(folder: str) -> list[str]:
    """Where a project that keeps a board would keep it."""
    return Plain.places(folder) + [place for kind in TOOLS for place in kind.places(folder)]
