"""The difference between two commits or trees, as it is shown."""

from collections.abc import Collection
from typing import NamedTuple

from muster.git.commands import excluding, git, start_of
from muster.model.text import shown_path

# Not `git diff`, whose settings can hide a file or run a program on it.
_LARGE = 2**21  # git needs many times a file's size in memory to compare it
_COMMAND = (
    *("-c", f"core.bigFileThreshold={_LARGE}"),
    *("diff-tree", "-r", "--no-renames", "--ignore-submodules=none"),
)


class ChangedFile(NamedTuple):
    path: str
    added: int | None  # None for a binary file
    removed: int | None


def changed_files(top: str, old: str, new: str, but: Collection[str]) -> list[ChangedFile]:
    found = []
    rows = git(top, *_COMMAND, "-z", "--numstat", old, new, "--", *excluding(but))
    for row in filter(None, rows.split("\0")):
        added, removed, path = row.split("\t", 2)
        counts = (None, None) if added == "-" else (int(added), int(removed))
        found.append(ChangedFile(shown_path(path), *counts))
    return found


def patch(top: str, old: str, new: str, but: Collection[str], limit: int) -> tuple[str, bool]:
    """Up to `limit` bytes of it, and whether that is all."""
    large = _large_files(top, old, new, but)
    data = start_of(top, limit + 1, *_COMMAND, "-p", old, new, "--", *excluding([*but, *large]))
    named = "".join(
        f"diff --git a/{path} b/{path}\nA file over 2 MiB; its changes are not shown\n"
        for path in map(shown_path, large)
    )
    return named + data[:limit].decode(errors="backslashreplace"), len(data) <= limit


def _large_files(top: str, old: str, new: str, but: Collection[str]) -> list[str]:
    """Git would read a new one whole, only to say that it is binary."""
    fields = git(top, *_COMMAND, "-z", "--raw", old, new, "--", *excluding(but)).split("\0")
    blobs = {
        path: facts.split()[2:4] for facts, path in zip(fields[::2], fields[1::2], strict=False)
    }
    listed = "".join(f"{blob}\n" for pair in blobs.values() for blob in pair)
    sizes = git(top, "cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=listed)
    pairs = (line.split() for line in sizes.splitlines())
    large = {blob for blob, size in pairs if size.isdecimal() and int(size) > _LARGE}
    return [path for path, pair in blobs.items() if large.intersection(pair)]
