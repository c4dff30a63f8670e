"""A list of the files that a plan has put on the board so far.

While the list exists, readers leave those tasks out. If its writer is killed, the next
transaction removes them. So a plan is on the board whole or not at all.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from muster.model.errors import MusterError
from muster.store.files import read_if_there, remove_file
from muster.store.records import decode_json

if TYPE_CHECKING:
    from muster.store.store import Store

FILE = "adding.json"


def unfinished(store: Store) -> dict[str, int]:
    """Each path from the board's folder, with its checksum."""
    with suppress(MusterError, OSError):
        return decode_json(FILE, store.read_private(FILE), dict[str, int]) or {}
    return {}


def announce(store: Store, path: str, data: bytes) -> None:
    """Before the file is there."""
    store.save_private(FILE, unfinished(store) | {path: crc32(data)})


def keep(store: Store) -> None:
    if store.backup and store.backup.read(FILE):
        remove_file(store.backup.path(FILE))
    remove_file(store.private(FILE))


def take_back(store: Store) -> None:
    """A file that somebody has changed since is theirs, and stays."""
    if listed := unfinished(store):
        for path, checksum in listed.items():
            if crc32(read_if_there(store.path(path)) or b"") == checksum:
                remove_file(store.path(path))
        keep(store)
