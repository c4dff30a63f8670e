"""A program in a pty. Bytes are stamped as they arrive, and parsed only once it is quiet."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil
import pyte

from bench.figures import Unverified, verify
from bench.lab import PATIENCE, Command, Lab

T = TypeVar("T")
COLUMNS, ROWS = 160, 45


class Chunk(NamedTuple):
    at: float
    data: bytes


class Terminal:
    def __init__(self, master: int, pid: int, started: float) -> None:
        self.master = master
        self.process = psutil.Process(pid)
        self.started = started
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self.screen)

    def press(self, key: bytes) -> float:
        at = time.perf_counter()
        os.write(self.master, key)
        return at

    def read(self, timeout: float) -> Chunk | None:
        if not select.select([self.master], [], [], timeout)[0]:
            return None
        at = time.perf_counter()
        try:
            data = os.read(self.master, 65536)
        except OSError:  # how Linux says that the other end is closed
            data = b""
        verify(data, "the program exited")
        return Chunk(at, data)

    def record(self, until: str = "", quiet: float = 0.15) -> list[Chunk]:
        """Everything up to the first pause after `until` was sent, or after anything was."""
        chunks: list[Chunk] = []
        deadline, wanted, tail = time.monotonic() + PATIENCE, until.encode(), b""
        seen = False
        while (left := deadline - time.monotonic()) > 0:
            chunk = self.read(quiet if seen else left)
            if chunk:
                chunks.append(chunk)
                tail = tail[-len(wanted) :] + chunk.data if wanted else b""
                seen = seen or wanted in tail
            elif seen:
                return chunks
        raise Unverified("the screen never settled" if seen else f"{until or 'it'} never showed")

    def drain(self) -> list[Chunk]:
        """Puts whatever is waiting on the screen."""
        chunks = list(iter(lambda: self.read(0), None))
        for chunk in chunks:
            self._stream.feed(chunk.data)
        return chunks

    def replay(self, chunks: list[Chunk], look: Callable[[pyte.Screen], T]) -> tuple[T, float]:
        """What `look` sees in the end, and when the bytes arrived that first made it so."""
        sights = []
        for chunk in chunks:
            self._stream.feed(chunk.data)
            sights.append(look(self.screen))
        return sights[-1], chunks[sights.index(sights[-1])].at


def text(screen: pyte.Screen) -> str:
    rows = (screen.buffer[y] for y in range(ROWS))
    return "\n".join("".join(row[x].data for x in range(COLUMNS)) for row in rows)


@contextmanager
def opened(lab: Lab, command: Command, folder: Path) -> Iterator[Terminal]:
    master, slave = os.openpty()
    termios.tcsetwinsize(master, (ROWS, COLUMNS))
    child = subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        env=lab.environment,
        stdin=slave,
        stdout=slave,
        stderr=slave,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    # Popen returns at the exec, which leaves out the time to fork the benchmark itself.
    started = time.perf_counter()
    os.close(slave)
    try:
        yield Terminal(master, child.pid, started)
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        os.close(master)
        child.wait()
