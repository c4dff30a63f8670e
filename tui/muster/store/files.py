"""Atomic writes, stamps and locks."""

import fcntl
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from operator import attrgetter

from muster.model.task import Stamp

stamp_of: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns"
)


def stamp_at(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def read_bytes(path: str, limit: int = -1) -> bytes:
    """Never waits on a FIFO or a device."""
    with open(path, "rb", buffering=0, opener=_without_waiting) as file:
        facts = os.fstat(file.fileno())
        if not stat.S_ISREG(facts.st_mode):
            raise OSError(0, "not a regular file", path)
        return file.read(limit if limit <= facts.st_size else -1)  # which allocates all of a limit


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def read_if_there(path: str) -> bytes | None:
    try:
        return read_bytes(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


@contextmanager
def staged(path: str, data: bytes, *, durable: bool = True) -> Iterator[str]:
    """A full copy beside `path`, with its mode and owner, ready to be renamed over it."""
    temporary = _temporary_beside(path)
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError, PermissionError):
                original = os.stat(path)
                os.fchmod(file.fileno(), stat.S_IMODE(original.st_mode))
                os.fchown(file.fileno(), original.st_uid, original.st_gid)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        yield temporary
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _temporary_beside(path: str) -> str:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    return os.path.join(folder, f".muster-{os.urandom(6).hex()}.tmp")


def remove_abandoned(folder: str, older_than: float) -> None:
    """Remove the copies that writers had staged when they were killed."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(".muster-") and name.endswith(".tmp"):
                path = os.path.join(folder, name)
                with suppress(OSError):
                    if os.stat(path).st_mtime < older_than:
                        os.unlink(path)


def write_atomic(path: str, data: bytes, *, durable: bool = True) -> None:
    with staged(path, data, durable=durable) as temporary:
        os.replace(temporary, path)


def link_over(source: str, path: str) -> None:
    """Make `path` another name for `source`, whatever was there."""
    temporary = _temporary_beside(path)
    os.link(source, temporary, follow_symlinks=False)
    os.replace(temporary, path)
    remove_file(temporary)  # still there if both were one file already


def remove_file(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Also its read-only folders, such as Go's module cache has. What is not ours may stay."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.isdir(path) and not os.path.islink(path):
        with suppress(OSError):
            os.chmod(path, 0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in folders):
                with suppress(OSError):
                    if not os.path.islink(folder):
                        os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def open_lock(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)


def try_lock(descriptor: int, *, tries: int = 1) -> bool:
    """`is_locked` holds a lock for an instant, so one that is asked after needs several tries."""
    for number in range(tries):
        if number:
            time.sleep(0.01)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False


@contextmanager
def locked(path: str) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY) if os.path.isdir(path) else open_lock(path)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_locked(path: str, *, wait: bool = False) -> bool:
    """Whether a live process holds the lock. With `wait`, returns once none does."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


def scratch_folder() -> AbstractContextManager[str]:
    from tempfile import TemporaryDirectory

    return TemporaryDirectory(prefix="muster-")


def find_inside(typed: str, bases: Iterable[str], tops: Iterable[str]) -> str | None:
    """Its real place, from the first base that puts it in one of `tops`. A link keeps its name."""
    inside = tuple(f"{top.rstrip('/')}/" for top in tops)
    for base in bases:
        folder, name = os.path.split(os.path.abspath(os.path.join(base, typed)))
        path = os.path.join(os.path.realpath(folder), name)
        if path.startswith(inside) and os.path.exists(path):
            return path
    return None


def safe_name(key: str) -> str:
    """An id or a relative path, as one component of a path."""
    return "".join(c if c.isalnum() or c in "-_" else f"%{ord(c):02x}" for c in key)
