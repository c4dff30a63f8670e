"""A step's process and its pipes."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time

from muster.runs import birth
from muster.store import run_layout as layout

_LONGEST_LINE = 2**20
_LONGEST_MESSAGE = 2**25  # a request that is cut short could never be answered
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Child:
    """`stdin` is a file's path or, for a two-way program, None."""

    def __init__(
        self,
        folder: str,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        stdin: str | None,
        *,
        is_agent: bool,
    ) -> None:
        self.folder, self._is_agent = folder, is_agent
        with open(stdin or os.devnull, "rb") as file:
            self.process = process = subprocess.Popen(
                argv,
                stdin=file if stdin else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if is_agent else subprocess.STDOUT,
                cwd=cwd,
                env=env | {"PWD": cwd},
                preexec_fn=self._introduce,
            )
        longest = _LONGEST_LINE if stdin else _LONGEST_MESSAGE
        pipes = {"out": process.stdout, "err": process.stderr}
        self._streams = {p.fileno(): _Stream(name, longest) for name, p in pipes.items() if p}
        self._unsent = b""
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)

    def _introduce(self) -> None:
        # The child does this itself, while it still shares the run's lock. So whenever the lock is
        # free, the worker can find it.
        os.setpgid(0, 0)
        if self._is_agent:  # with its runner gone, nothing would count or limit what it spends
            end_with_parent(signal.SIGTERM)
        if (boot := birth.boot()) and (ticks := birth.ticks(os.getpid())):
            with open(os.path.join(self.folder, birth.FILE), "w") as file:
                file.write(f"{boot} {ticks}")
        with open(os.path.join(self.folder, layout.CHILD), "w") as file:
            file.write(f"{os.getpid()} {os.getsid(0)} {time.time()}")

    @property
    def lives(self) -> bool:
        return self.process.poll() is None

    @property
    def has_output(self) -> bool:
        return bool(self._streams and select.select(list(self._streams), [], [], 0)[0])

    def send(self, lines: list[str], *, last: bool) -> None:
        """As much as fits now. `listen` returns when there is room for more."""
        stdin = self.process.stdin
        if stdin is None or stdin.closed:
            return
        self._unsent += "".join(f"{line}\n" for line in lines).encode(errors="replace")
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            return
        except OSError:  # it no longer reads
            self._unsent, last = b"", True
        if last and not self._unsent:
            stdin.close()

    def listen(self, timeout: float, bells: list[int]) -> list[tuple[str, str | None]]:
        """Each new line with its stream's name. None stands for output that is no whole line."""
        stdin = [self.process.stdin] if self._unsent and self.process.stdin else []
        heard: list[tuple[str, str | None]] = []
        for descriptor in select.select([*bells, *self._streams], stdin, [], timeout)[0]:
            data = os.read(descriptor, 2**16)
            if descriptor not in bells:
                stream = self._streams[descriptor] if data else self._streams.pop(descriptor)
                lines = stream.lines(data)
                heard += [(stream.name, line) for line in lines]
                heard += [(stream.name, None)] if data and not lines else []
        return heard

    def signal(self, number: int) -> None:
        try:
            os.killpg(self.process.pid, number)
        except OSError:
            return

    def end(self, *, adopts_orphans: bool) -> None:
        """And all that it started."""
        if not self.lives and adopts_orphans and not _has_children():
            return
        from muster.runs import processes

        processes.end_all(lambda: processes.descendants() + processes.of_run(self.folder))
        self.process.wait()
        _has_children()

    def close(self) -> None:
        for pipe in filter(None, (self.process.stdin, self.process.stdout, self.process.stderr)):
            pipe.close()


class _Stream:
    def __init__(self, name: str, longest: int) -> None:
        self.name, self.longest = name, longest
        self.partial = bytearray()

    def lines(self, data: bytes) -> list[str]:
        """Whole lines, each cut to a limit. No data is the end, which completes the last."""
        first, *rest = (data or (b"\n" if self.partial else b"")).split(b"\n")
        self.partial += first[: self.longest - len(self.partial)]
        if not rest:
            return []
        whole, self.partial = [bytes(self.partial), *rest[:-1]], bytearray(rest[-1])
        return [line.decode(errors="replace").removesuffix("\r") for line in whole]


def adopt_orphans() -> bool:
    """On Linux, even a process that detaches itself stays this one's descendant."""
    return _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def end_with_parent(number: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, number)


def _prctl(option: int, value: int) -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(option, value, 0, 0, 0) == 0)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
