"""Telling which kind of board a folder holds."""

from collections.abc import Mapping

from muster.store.dialects.base import Dialect
from muster.store.dialects.plain import Plain

# The first that recognises a folder wins, so the most particular comes first.
DIALECTS: tuple[type[Dialect], ...] = (Plain,)


def dialect_at(root: str, statuses: Mapping[str, str]) -> Dialect:
    return next((kind for kind in DIALECTS if kind.recognises(root)), Plain)(root, statuses)


def is_board(root: str) -> bool:
    return any(kind.recognises(root) for kind in DIALECTS)


def boards_under(folder: str) -> list[str]:
    """Where a project that keeps a board would keep it."""
    return [place for kind in DIALECTS for place in kind.places(folder)]
