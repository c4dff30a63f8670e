"""The readable, capped log that a runner keeps of its steps' output."""

import os
import time

from muster.model.text import printable
from muster.store import run_layout as layout

_WIDEST = 2000
_TAIL_LINES = 60


class RunLog:
    """A full disk loses lines, never the run."""

    def __init__(self, folder: str, limit: int) -> None:
        self.path = os.path.join(folder, layout.OUTPUT)
        self.limit = limit
        self.tail: list[str] = []
        self._unwritten: list[str] = []

    def add(self, kind: str, text: str) -> None:
        now = time.time()
        for line in text.split("\n"):
            # A progress bar redraws its line; only its last state is worth keeping.
            line = line.rstrip("\r").rpartition("\r")[2]
            cut = f" [{len(line) - _WIDEST:,} more characters]" if len(line) > _WIDEST else ""
            line = printable(line[:_WIDEST]) + cut
            self.tail.append(line)
            self.add_line(now, kind, line)
        del self.tail[:-_TAIL_LINES]

    def add_line(self, at: float, kind: str, line: str) -> None:
        prefix = f"{time.strftime('%H:%M:%S', time.localtime(at))} {kind}"
        self._unwritten.append(f"{prefix.ljust(layout.TEXT_COLUMN)}{line}\n")

    def flush(self) -> None:
        data, self._unwritten = "".join(self._unwritten).encode(), []
        try:
            if data:
                self._append(data)
        except OSError:
            return

    def _append(self, data: bytes) -> None:
        with open(self.path, "a+b") as file:
            file.write(data)
            if file.tell() > self.limit:
                file.seek(-(self.limit // 2), os.SEEK_END)
                file.readline()
                self._start_again_with(file.read())

    def _start_again_with(self, newest: bytes) -> None:
        notice = f"{time.strftime('%H:%M:%S')} notice".ljust(layout.TEXT_COLUMN)
        with open(f"{self.path}.tmp", "wb") as file:
            file.write(f"{notice}earlier output was dropped (limits.log_size)\n".encode() + newest)
        os.replace(f"{self.path}.tmp", self.path)
