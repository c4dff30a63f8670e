"""Parsed files, keyed by their stat. Losing the cache costs time and never changes an answer."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from muster.model.task import Stamp
from muster.store.files import stamp_of

T = TypeVar("T")
UNREADABLE: Stamp = (0, 0, 0, 0)


class StatCache(Generic[T]):
    def __init__(self, parse: Callable[[str, Stamp], T | None]) -> None:
        self.parse = parse  # returns None for a file that is not of this kind
        self.entries: dict[str, tuple[Stamp | None, T | None]] = {}
        self.unsaved = 0

    def refresh(self, files: Iterable[tuple[str, Stamp]]) -> bool:
        """Make the cache match a full listing. True if any value changed."""
        old, new, changed = self.entries, {}, False
        for name, stamp in files:
            entry = old.get(name)
            if entry is None or entry[0] != stamp:
                before, entry = entry, self._read(name, stamp)
                changed = changed or before is None or before[1] != entry[1]
            new[name] = entry
        self.entries = new
        return changed or len(new) != len(old)

    def refresh_one(self, name: str, stamp: Stamp | None) -> bool:
        before = self.entries.get(name)
        if stamp is None:
            return self.entries.pop(name, None) is not None
        if before and before[0] == stamp:
            return False
        entry = self.entries[name] = self._read(name, stamp)
        return before is None or before[1] != entry[1]

    def _read(self, name: str, stamp: Stamp) -> tuple[Stamp | None, T | None]:
        # A second write within one tick of the file system's clock would leave the same stamp,
        # so a file that young is read again next time.
        changed_at = stamp[3]
        tick = 2_000_000_000 if changed_at % 1_000_000_000 == 0 else 20_000_000
        trusted = stamp != UNREADABLE and abs(time.time_ns() - changed_at) > tick
        self.unsaved += trusted
        return (stamp if trusted else None, self.parse(name, stamp))

    def values(self) -> list[T]:
        return [value for _, value in self.entries.values() if value is not None]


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
