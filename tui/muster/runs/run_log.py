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
        prefix = f"{time.strftime('%H:%M:%S')} {kind}".ljust(layout.TEXT_COLUMN)
        for line in text.split("\n"):
            # A progress bar redraws its line; only its last state is worth keeping.
            line = line.rstrip("\r").rpartition("\r")[2]
            cut = f" [{len(line) - _WIDEST:,} more characters]" if len(line) > _WIDEST else ""
            line = printable(line[:_WIDEST]) + cut
            self.tail.append(line)
            self._unwritten.append(f"{prefix}{line}\n")
        del self.tail[:-_TAIL_LINES]

    def flush(self) -> None:
        data, self._unwritten = "".join(self._unwritten).encode(), []
        if not data:
            return
        try:
            with open(self.path, "a+b") as file:
                file.write(data)
                if file.tell() > self.limit:
                    file.seek(-(self.limit // 2), os.SEEK_END)
                    file.readline()
                    self._start_again_with(file.read())
        except OSError:
            return

    def _start_again_with(self, newest: bytes) -> None:
        notice = f"{time.strftime('%H:%M:%S')} notice".ljust(layout.TEXT_COLUMN)
        with open(f"{self.path}.tmp", "wb") as file:
            file.write(f"{notice}earlier output was dropped (limits.log_size)\n".encode() + newest)
        os.replace(f"{self.path}.tmp", self.path)
