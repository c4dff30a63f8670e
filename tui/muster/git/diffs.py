"""The difference between two commits or trees, as it is shown."""

from collections.abc import Iterable
from typing import NamedTuple

from muster.git.commands import excluding, names, start_of
from muster.model.text import shown_path

# Not `git diff`, whose settings can hide a file or run a program on it.
_OPTIONS = ("-r", "--no-renames", "--ignore-submodules=none")


class ChangedFile(NamedTuple):
    path: str
    added: int | None  # None for a binary file
    removed: int | None


def changed_files(top: str, old: str, new: str, but: Iterable[str]) -> list[ChangedFile]:
    found = []
    for row in names(top, "diff-tree", *_OPTIONS, "--numstat", old, new, "--", *excluding(but)):
        added, removed, path = row.split("\t", 2)
        counts = (None, None) if added == "-" else (int(added), int(removed))
        found.append(ChangedFile(shown_path(path), *counts))
    return found


def patch(top: str, old: str, new: str, but: Iterable[str], limit: int) -> tuple[str, bool]:
    """Up to `limit` bytes of it, and whether that is all."""
    data = start_of(top, limit + 1, "diff-tree", *_OPTIONS, "-p", old, new, "--", *excluding(but))
    return data[:limit].decode(errors="backslashreplace"), len(data) <= limit
