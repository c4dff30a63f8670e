"""The difference between two commits or trees, as it is shown."""

from collections.abc import Iterable
from typing import NamedTuple

from muster.git.commands import excluding, git, start_of
from muster.model.text import shown_path

# Not `git diff`, whose settings can hide a file or run a program on it.
_COMMAND = (
    *("-c", "core.bigFileThreshold=2m"),  # a larger file counts as binary: its diff is too costly
    *("diff-tree", "-r", "--no-renames", "--ignore-submodules=none"),
)


class ChangedFile(NamedTuple):
    path: str
    added: int | None  # None for a binary file
    removed: int | None


def changed_files(top: str, old: str, new: str, but: Iterable[str]) -> list[ChangedFile]:
    found = []
    rows = git(top, *_COMMAND, "-z", "--numstat", old, new, "--", *excluding(but))
    for row in filter(None, rows.split("\0")):
        added, removed, path = row.split("\t", 2)
        counts = (None, None) if added == "-" else (int(added), int(removed))
        found.append(ChangedFile(shown_path(path), *counts))
    return found


def patch(top: str, old: str, new: str, but: Iterable[str], limit: int) -> tuple[str, bool]:
    """Up to `limit` bytes of it, and whether that is all."""
    data = start_of(top, limit + 1, *_COMMAND, "-p", old, new, "--", *excluding(but))
    return data[:limit].decode(errors="backslashreplace"), len(data) <= limit
