"""Telling which kind of board a folder holds."""

import os
from collections.abc import Mapping

from muster.store.dialects.base import Dialect
from muster.store.dialects.plain import Plain

# Other tools' dialects are imported only near one of these, which spares every other command.
_SIGNS_IN_A_PROJECT = ("kanban", ".batty", "backlog", ".backlog", "backlog.config.yml")
_SIGNS_IN_A_BOARD = ("config.yml", "config.yaml")
_SIGNS_ABOVE_A_BOARD = (".batty", "backlog.config.yml")


def _tools() -> tuple[type[Dialect], ...]:
    """The first that recognises a folder wins, so the most particular comes first."""
    from muster.store.dialects.backlog_md import BacklogMd
    from muster.store.dialects.batty import Batty
    from muster.store.dialects.kanban_md import KanbanMd

    return (Batty, BacklogMd, KanbanMd)


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in names)


def tool_at(root: str) -> type[Dialect] | None:
    above = (root[:cut] for cut, letter in enumerate(root) if letter == "/")
    if _holds(root, _SIGNS_IN_A_BOARD) or any(_holds(one, _SIGNS_ABOVE_A_BOARD) for one in above):
        return next((kind for kind in _tools() if kind.recognises(root)), None)
    return None


def dialect_at(root: str, statuses: Mapping[str, str]) -> Dialect:
    return (tool_at(root) or Plain)(root, statuses)


def is_board(root: str) -> bool:
    return tool_at(root) is not None or Plain.recognises(root)


def boards_under(folder: str) -> list[str]:
    """Where a project that keeps a board would keep it."""
    tools = _tools() if _holds(folder, _SIGNS_IN_A_PROJECT) else ()
    return Plain.places(folder) + [place for kind in tools for place in kind.places(folder)]
