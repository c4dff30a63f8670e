"""The caches on disk. Each is disposable, and holds only for the code that wrote it."""

import os
from contextlib import suppress
from functools import cache
from typing import TypeVar

import msgspec

from muster.model.record import Record
from muster.model.settings import Settings
from muster.model.task import Stamp, Task
from muster.store import state_dir
from muster.store.cache import list_files
from muster.store.files import read_bytes, write_atomic

T = TypeVar("T")


class SavedBoard(msgspec.Struct, array_like=True):
    reading: str  # all else that the tasks' reading depended on
    tasks: dict[str, tuple[Stamp | None, Task | None]]
    records: dict[str, tuple[Stamp | None, Record | None]]


class _SavedSettings(msgspec.Struct, array_like=True):
    source: bytes
    settings: Settings


def restore(path: str, kind: type[T]) -> T | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        data = read_bytes(path)
        if data.startswith(_code_stamp()):
            return msgspec.msgpack.decode(memoryview(data)[len(_code_stamp()) :], type=kind)
    return None


def save(path: str, value: object) -> None:
    write_atomic(path, _code_stamp() + msgspec.msgpack.encode(value), durable=False)


def settings_from(root: str, source: bytes) -> Settings:
    """Spares a command the YAML parser. Kept outside the board, as settings may hold secrets."""
    if not source:
        return Settings()
    path = os.path.join(state_dir.board_home(root), "settings.cache")
    saved = restore(path, _SavedSettings)
    if saved and saved.source == source:
        return saved.settings
    from muster.store.settings_file import parse_settings

    settings = parse_settings(source)
    with suppress(OSError, UnicodeEncodeError):
        state_dir.make_board_home(root)
        save(path, _SavedSettings(source, settings))
    return settings


@cache
def _code_stamp() -> bytes:
    package = os.path.dirname(os.path.dirname(__file__))
    folders = (
        f"{package}/{name}" for name in ("model", "store", "store/dialects", "store/frontmatter")
    )
    newest = max(stamp[2] for folder in folders for _, stamp in list_files(folder, (".py",)))
    return b"%d\n" % newest
