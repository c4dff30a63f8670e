"""Changing a task by hand: read it, think, and save by rename, without the board's lock."""

import ctypes
import fcntl
import os
import time
from collections.abc import Callable
from pathlib import Path

from soak.site import Site

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def edit(site: Site, task: str, change: Callable[[str], str], kept: Callable[[str], bool]) -> bool:
    """True if it was saved. Like a good editor, this never saves over a newer file."""
    before = site.task(task)
    if before is None or before.status == "done" or change(before.text) == before.text:
        return False
    swap = before.path.with_name(f".{before.path.name}.swp")
    swap.write_text(change(before.text))
    time.sleep(0.002)
    saved = _replace_if_unchanged(swap, before.path, before.text)
    swap.unlink()
    if not saved:
        site.count("hand edits: given up, the file had changed")
        return False
    with open(site.board / ".muster" / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)  # waits out the transaction that the save fell into
        after = site.task(task)
    if not (after and kept(after.text)):
        site.record("overwritten", task)
        return False
    site.count("hand edits: saved")
    return True


def _replace_if_unchanged(swap: Path, path: Path, expected: str) -> bool:
    """An exchange shows what it replaced, so no change of Muster's is lost by the editor."""
    try:
        if path.read_text() != expected:
            return False
        _exchange(swap, path)
        if swap.read_text() == expected:
            return True
        _exchange(swap, path)
    except FileNotFoundError:
        pass
    return False


def _exchange(one: Path, other: Path) -> None:
    libc = ctypes.PyDLL(None, use_errno=True)
    if libc.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(other))
