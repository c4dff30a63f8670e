"""A run's inbox, through which commands reach its runner with no worker between them.

Runners import this, so it uses nothing of the store, and `read` and `put` serve for all their JSON.
"""

from __future__ import annotations

import json
import os
import time

from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read(path: str) -> Any:
    """None if it is missing, or was cut short."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def put(path: str, value: object, *, unless_there: bool = False, durable: bool = False) -> bool:
    """Whole or not at all. False if somebody else came first."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        (os.link if unless_there else os.replace)(temporary, path)
        if durable:
            sync(os.path.dirname(path))
    except FileExistsError:
        return False
    finally:
        if os.path.lexists(temporary):
            os.unlink(temporary)
    return True


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(folder: str, live: object) -> bool:
    """As `model.live.Live`. A full disk loses this, never the run."""
    if not os.path.isdir(folder):
        return False
    try:
        os.makedirs(layout.beside_runs(folder, layout.LIVE), exist_ok=True)
        return put(layout.live_file(folder), live)
    except OSError:
        return False


def ring(folder: str) -> None:
    """A runner that does not hear it still looks every second."""
    try:
        bell = os.open(os.path.join(folder, layout.BELL), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(bell, b".")
        finally:
            os.close(bell)
    except OSError:
        return


def remove_bell(folder: str) -> None:
    """A FIFO left lying would hang `cat`, and stop some tools that copy the board."""
    try:
        os.unlink(os.path.join(folder, layout.BELL))
    except OSError:
        return


def tell(folder: str, text: str) -> None:
    put(_made(folder, f"{time.time_ns()}.told"), text)
    ring(folder)


def messages(folder: str) -> dict[str, str]:
    """Those that the agent has not been given, by their files, oldest first."""
    paths = files(os.path.join(folder, layout.INBOX), ".told")
    return {path: text for path in paths if isinstance(text := read(path), str)}


def files(folder: str, suffix: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
    except OSError:
        return []


def answer(folder: str, number: int, allowed: bool, text: str, *, wake: bool = True) -> bool:
    """The first answer to a request stands, be it the operator's or the time-out's."""
    first = put(_made(folder, f"{number}.answer"), [allowed, text], unless_there=True)
    if wake:
        ring(folder)
    return first


def answer_to(folder: str, number: int) -> tuple[bool, str] | None:
    given = read(os.path.join(folder, layout.INBOX, f"{number}.answer"))
    return (given[0] is True, str(given[1])) if isinstance(given, list) and given[1:] else None


def make(folder: str, name: str) -> str:
    """Never the run's folder itself, whose absence says that it was deleted."""
    if not os.path.isdir(path := os.path.join(folder, name)):
        os.mkdir(path)
    return path


def _made(folder: str, name: str) -> str:
    return os.path.join(make(folder, layout.INBOX), name)
