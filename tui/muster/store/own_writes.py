"""What Muster's transactions did to task files, so that the worker can tell others' changes.

The worker makes `.muster/writes`, and empties it at each pass. A transaction puts a mark there as
it begins, and finishes that line as it ends, so one that was killed shows too.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

import msgspec

from muster.model.board import Board
from muster.model.file_state import FileState, state_of
from muster.model.index import TaskIndex

FILE = "writes"
_MARK = b"?"


class Write(NamedTuple):
    path: str
    before: FileState | None
    after: FileState | None


@contextmanager
def noting(path: str, board: Callable[[], Board]) -> Iterator[None]:
    """Around a transaction, which it never makes fail."""
    if not board().worker:
        yield
        return
    before = board().index
    with suppress(OSError), _appending(path) as file:
        file.write(_MARK)
    try:
        yield
    finally:
        with suppress(OSError, UnicodeEncodeError), _appending(path) as file:
            if writes := _between(before, board().index):
                file.write(msgspec.json.encode(writes) + b"\n")
            else:  # such a transaction wakes no worker, so the file would grow
                file.truncate(max(0, file.tell() - len(_MARK)))


def _appending(path: str) -> BinaryIO:
    """It is never made here, since a worker of an earlier release would not empty it."""
    return open(path, "ab", opener=lambda name, flags: os.open(name, flags & ~os.O_CREAT))


def _between(before: TaskIndex, after: TaskIndex) -> list[Write]:
    return [
        Write(path, state_of(before.by_path.get(path)), state_of(after.by_path.get(path)))
        for path in after.changed_since(before)
    ]


def take(path: str) -> list[Write] | None:
    """Inside a transaction: the writes since the last call, in order. None if some are unknown."""
    with open(path, "a+b") as file:
        file.seek(0)
        *lines, last = file.read().split(b"\n")
        file.truncate(0)
        file.write(_MARK)  # of this transaction
    try:
        found = [msgspec.json.decode(line[len(_MARK) :], type=list[Write]) for line in lines]
    except (ValueError, msgspec.DecodeError):
        return None
    return [write for line in found for write in line] if last == _MARK else None
