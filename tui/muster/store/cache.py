"""Parsed files, keyed by their stat. Losing the cache costs time and never changes an answer."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from muster.model.task import Stamp
from muster.store.files import stamp_of

T = TypeVar("T")
UNREADABLE: Stamp = (0, 0, 0, 0)
_UNKNOWN = (None, None)


class StatCache(Generic[T]):
    def __init__(self, parse: Callable[[str, Stamp], T | None]) -> None:
        self.parse = parse  # returns None for a file that is not of this kind
        self.entries: dict[str, tuple[Stamp | None, T | None]] = {}
        self.unsaved = 0
        self._swaps: list[tuple[T | None, T | None]] = []

    def refresh(self, files: Iterable[tuple[str, Stamp]]) -> None:
        """Make the cache match a full listing."""
        unlisted = self.entries.copy()
        differing = [one for one in files if unlisted.pop(one[0], _UNKNOWN)[0] != one[1]]
        for name, stamp in (*differing, *dict.fromkeys(unlisted).items()):
            self.refresh_one(name, stamp)

    def refresh_one(self, name: str, stamp: Stamp | None) -> None:
        known, before = self.entries.get(name, (None, None))
        if stamp is None:
            self.entries.pop(name, None)
            after = None
        elif stamp == known:
            return
        else:
            trusted = _is_settled(stamp)
            after = self.parse(name, stamp)
            after = before if after == before else after
            self.entries[name] = (stamp if trusted else None, after)
            self.unsaved += trusted
        if after is not before:
            self._swaps.append((before, after))

    def take_swaps(self) -> list[tuple[T | None, T | None]]:
        """Each value that has changed since the last call, before and after."""
        swaps, self._swaps = self._swaps, []
        return swaps

    def values(self) -> list[T]:
        return [value for _, value in self.entries.values() if value is not None]


def _is_settled(stamp: Stamp) -> bool:
    """A second write within one tick of the file system's clock would leave the same stamp."""
    changed_at = stamp[3]
    tick = 2_000_000_000 if changed_at % 1_000_000_000 == 0 else 20_000_000
    return stamp != UNREADABLE and abs(time.time_ns() - changed_at) > tick


def list_files(
    folder: str, suffixes: tuple[str, ...], prefix: str = ""
) -> Iterator[tuple[str, Stamp]]:
    """Names and stamps in one folder, without hidden files such as editors' swap files."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return
    try:
        for name in os.listdir(descriptor):
            if name.endswith(suffixes) and name[0] != ".":
                try:
                    yield prefix + name, stamp_of(os.stat(name, dir_fd=descriptor))
                except OSError:
                    if os.path.lexists(os.path.join(folder, name)):  # a link that leads nowhere
                        yield prefix + name, UNREADABLE
    finally:
        os.close(descriptor)
