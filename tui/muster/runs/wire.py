"""What home and a node say to each other: a line of JSON, then as many bytes as that announces.

Runners import this, so it is light.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Message = dict[str, Any]  # with its `kind`, and its bytes as `data`

PROTOCOL = 1
GREETING = b"muster node\n"  # whatever a login prints comes before it
CHUNK = 2**16
LONGEST = 2**22
# A parcel's files; see `git/parcel.py`. Home sends a fourth.
CONTENTS, HISTORY, FILES, CLONE = "parcel.json", "history.pack", "files.pack", "clone.json"


def encode(kind: str, data: bytes = b"", /, **fields: object) -> bytes:
    return json.dumps({**fields, "kind": kind, "size": len(data)}).encode() + b"\n" + data


def file_as(name: str, path: str) -> Iterator[bytes]:
    """In pieces, between which other messages can pass. A file that is missing is not sent."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            runnable = os.access(path, os.X_OK)
            yield encode("file", file.read(CHUNK), name=name, at=0, runnable=runnable)
            while data := file.read(CHUNK):
                yield encode("file", data, name=name, at=file.tell() - len(data))


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._head: Message | None = None

    def feed(self, data: bytes) -> list[Message]:
        """Raises ValueError for anything that is no message, or is too long."""
        self._buffer += data
        found = []
        while (head := self._head or self._next_head()) and len(self._buffer) >= head["size"]:
            found.append(head | {"data": bytes(self._buffer[: head["size"]])})
            del self._buffer[: head["size"]]
            self._head = None
        return found

    def _next_head(self) -> Message | None:
        end = self._buffer.find(b"\n")
        if (end if end >= 0 else len(self._buffer)) > LONGEST:
            raise ValueError("a message is over the limit of 4 MiB")
        if end < 0:
            return None
        try:
            head = json.loads(self._buffer[:end])
        except RecursionError:
            head = None
        size = head.get("size") if isinstance(head, dict) else None
        if not (isinstance(size, int) and 0 <= size <= LONGEST and "kind" in head):
            raise ValueError("a message has no kind, or no size within the limit")
        del self._buffer[: end + 1]
        self._head = dict(head)
        return self._head


def beat(lease: float) -> float:
    """The pause between two renewals of a lease."""
    return min(5, lease / 8)


def silence(lease: float) -> float:
    """After so long without a word, a link is taken for broken and is made again."""
    return max(2, min(20, lease / 3))


def grace(lease: float) -> float:
    """From the lapse of a lease until the node kills all that is left."""
    return min(10, lease / 4)


def fence(lease: float) -> float:
    """From home's last renewal until the run is surely over, even by a clock that runs slow."""
    return lease * 1.01 + 2 * grace(lease) + 1
