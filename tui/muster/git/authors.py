"""Whose commit a change to the board is, going by the activity log."""

import re
from collections.abc import Sequence

from muster.model.settings import NAME_PATTERN, OPERATOR, WORKER
from muster.store.activity import Entry

# These leave the task's file as it is.
_ONLY_LOGGED = (
    "review", "comment", "uncomment", "spend", "allow", "deny", "wait", "pause", "red", "green",
    "flake",
)  # fmt: skip


def actors(entries: Sequence[Entry]) -> list[str]:
    """Who changed a file, the one with the best claim to it last.

    That is the last agent that did more than claim the task, then the operator, then an agent
    that claimed it. The worker only keeps the books, and is named where nobody else acted.
    """
    writes = [(_actor(one), one.action) for one in entries if one.action not in _ONLY_LOGGED]
    ranked = sorted(writes, key=lambda write: _rank(*write))
    names = list(dict.fromkeys(name for name, _ in reversed(ranked)))[::-1]
    return [name for name in names if name != WORKER] or names or [OPERATOR]


def _actor(entry: Entry) -> str:
    named = entry.by_muster and not entry.by_hand and re.fullmatch(NAME_PATTERN, entry.actor)
    return entry.actor if named else OPERATOR


def _rank(actor: str, action: str) -> int:
    if actor in (WORKER, OPERATOR):
        return 0 if actor == WORKER else 2
    return 1 if action == "claim" else 3


def signature(actor: str) -> str:
    """Of an agent or the worker. Nobody can own an address under `.invalid`."""
    return f"{'Muster worker' if actor == WORKER else actor} <{actor}@muster.invalid>"
