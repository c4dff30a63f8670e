"""Finding and reading a board's task files. A file that cannot be read becomes a broken task."""

import os
import time
from collections.abc import Iterator
from zlib import crc32

from msgspec.structs import replace

from muster.model.task import Stamp, Task
from muster.store.cache import UNREADABLE, list_files
from muster.store.dialects.base import SETTLING, Dialect
from muster.store.files import read_bytes

FILE_LIMIT = 2**20
SUFFIXES = (".md", ".MD")
_NOT_UTF8 = "the file is not UTF-8; save it as UTF-8"


def list_task_files(dialect: Dialect, folders: list[str]) -> Iterator[tuple[str, Stamp]]:
    for folder in folders:
        try:
            yield from list_files(os.path.join(dialect.root, folder), SUFFIXES, f"{folder}/")
        except OSError:
            yield folder, UNREADABLE  # a broken card, since its tasks are missing from the board


def may_be_task(path: str) -> bool:
    """Markdown, and not hidden as an editor's swap file is."""
    return path.endswith(SUFFIXES) and not os.path.basename(path).startswith(".")


def load_task(dialect: Dialect, path: str, stamp: Stamp) -> Task | None:
    if path.endswith(SUFFIXES) and not dialect.is_task_file(os.path.basename(path)):
        return None
    while True:
        try:
            data = read_bytes(os.path.join(dialect.root, path), FILE_LIMIT + 1)
        except OSError as error:
            gone = not os.path.lexists(os.path.join(dialect.root, path))
            if gone or isinstance(error, IsADirectoryError):
                return None
            return _broken(dialect, path, b"", 1, f"cannot be read: {error.strerror}", stamp)
        task = parse_task(dialect, path, data, stamp)
        if not (task.broken and 0 <= time.time() - stamp[3] / 1e9 < SETTLING):
            return task
        time.sleep(0.02)


def parse_task(dialect: Dialect, path: str, data: bytes, stamp: Stamp) -> Task:
    from muster.store.frontmatter.parse import Unreadable

    if len(data) > FILE_LIMIT:
        cause = "the file is over the limit of 1 MiB; move the bulk to another file"
        return _broken(dialect, path, data, 1, cause, stamp)
    if path != _encodable(path):
        return _broken(dialect, path, data, 1, "the file's name is not UTF-8; rename it", stamp)
    if b"\0" in data[:4]:  # UTF-16 without its mark would pass for UTF-8
        return _broken(dialect, path, data, 1, _NOT_UTF8, stamp)
    try:
        task = dialect.read(path, data.decode())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return _broken(dialect, path, data, line, _NOT_UTF8, stamp)
    except Unreadable as error:
        return _broken(dialect, path, data, error.line, error.cause, stamp)
    return replace(task, stamp=stamp, checksum=crc32(data))


def _broken(dialect: Dialect, path: str, data: bytes, line: int, cause: str, stamp: Stamp) -> Task:
    from muster.store.dialects.reading import broken_task
    from muster.store.frontmatter.parse import HEADER_LIMIT

    text = data[:HEADER_LIMIT].decode(errors="replace")
    return replace(broken_task(dialect, _encodable(path), text, line, cause), stamp=stamp)


def _encodable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
