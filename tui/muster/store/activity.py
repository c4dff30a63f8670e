"""The activity log: who did what, one JSON object a line, only ever appended to."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec

from muster.model.spelling import parse_stamp
from muster.model.task import clean_id

_BLOCK = 2**16
# The actors of a change that did not come through Muster. On another tool's board it may as well
# be that tool's.
HAND, OUTSIDE = "hand", "outside"
HOW = {HAND: "by hand", OUTSIDE: "outside Muster"}
_OUT_OF_ORDER = 1000


class Entry(msgspec.Struct, frozen=True):
    timestamp: str
    action: str
    task_id: str | int | None = None
    detail: str = ""
    actor: str = ""
    actor_id: str | None = None  # in Batty's log the name is here, and `actor` is only its kind
    source: str | None = None  # Batty's log says which program wrote the entry

    def __post_init__(self) -> None:
        if self.actor_id:
            msgspec.structs.force_setattr(self, "actor", self.actor_id)

    @property
    def by_muster(self) -> bool:
        """Another tool may write to the same log."""
        return bool(self.actor) and self.source in (None, "muster")

    @property
    def by_hand(self) -> bool:
        """The detail tells it from what an agent of the same name does."""
        return self.actor in (HAND, OUTSIDE) and self.detail.startswith(HOW[self.actor])

    @property
    def at(self) -> float:
        return parse_stamp(self.timestamp) or 0

    @property
    def task(self) -> str | None:
        return None if self.task_id is None else clean_id(str(self.task_id))


def append(path: str, entry: dict[str, Any]) -> None:
    with open(path, "a+b") as log:
        size = os.fstat(log.fileno()).st_size
        torn = size and os.pread(log.fileno(), 1, size - 1) != b"\n"
        log.write((b"\n" if torn else b"") + msgspec.json.encode(entry) + b"\n")


def newest_first(path: str) -> Iterator[Entry]:
    """Reads from the end, so recent entries cost the same however long the log is."""
    decoder = msgspec.json.Decoder(Entry)
    for line in lines_from_the_end(path):
        try:
            yield decoder.decode(line)
        except (ValueError, msgspec.DecodeError):
            continue  # a torn line, or a conflict marker


def since(path: str, moment: float) -> Iterator[Entry]:
    """Newest first. A merge or a clock that was set back leaves some entries out of order."""
    older = 0
    for entry in newest_first(path):
        older = older + 1 if entry.at < moment else 0
        if older > _OUT_OF_ORDER:
            return
        if not older:
            yield entry


def lines_from_the_end(path: str) -> Iterator[bytes]:
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        position, partial = file.seek(0, os.SEEK_END), b""
        while position:
            size = min(_BLOCK, position)
            position -= size
            partial, *lines = (os.pread(file.fileno(), size, position) + partial).split(b"\n")
            yield from reversed(lines)
        yield partial
