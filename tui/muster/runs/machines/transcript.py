"""A node's output in the run's log at home: each line once, whatever is killed when."""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress

from muster.model.text import printable
from muster.runs.machines import reports
from muster.runs.run_log import RunLog
from muster.store import inbox

_MARK = "heard.json"  # how much of the node's output the log held, at which inode and size
_BETWEEN_MARKS = 5
_WIDEST = 2100


class Transcript:
    """All that the log holds beyond the mark is the node's, so those lines can be counted."""

    def __init__(self, folder: str, log: RunLog) -> None:
        self.log, self._path = log, os.path.join(folder, _MARK)
        mark: tuple[int, int | None, int] = inbox.read(self._path) or (0, None, 0)
        self.position, self._inode, size = mark
        self._marked_at = time.monotonic()
        self._written = 0  # lines from `position` on
        with suppress(OSError), open(log.path, "r+b") as file:
            if os.fstat(file.fileno()).st_ino == self._inode:
                file.seek(size)
                after = file.read()
                self._written = after.count(b"\n")
                file.truncate(size + after.rfind(b"\n") + 1)
        self._owed: list[str] = []
        self._mark()

    def add(self, start: object, now: object, data: bytes) -> None:
        first, skew = int(reports.number(start, 2**62)), time.time() - reports.number(now, 1e10)
        if first > self.position:
            self._written = 0
            self.notice("earlier output was dropped (limits.log_size)")
        for row in data.split(b"\n")[:-1]:
            if self._written:
                self._written -= 1
                continue
            with suppress(ValueError, TypeError, RecursionError):  # as a full disk leaves
                at, kind, text = json.loads(row)
                line = printable(reports.text(text, _WIDEST)).replace("\n", " ")
                kind = kind if re.fullmatch("[a-z]{1,6}", kind) else "said"
                self.log.add_line(max(0, reports.number(at, 1e10) + skew), kind, line)
        self.log.flush()
        self.position = first + len(data)
        overdue = time.monotonic() > self._marked_at + _BETWEEN_MARKS
        if overdue or self._owed or self._stat()[0] != self._inode:
            self._mark()

    def notice(self, text: str) -> None:
        """A line of home's own. It waits until the count is settled."""
        self._owed.append(text)
        self._mark()

    def finish(self) -> None:
        self._written = 0
        self._mark()

    def _stat(self) -> tuple[int | None, int]:
        try:
            found = os.stat(self.log.path)
        except OSError:
            return None, 0
        return found.st_ino, found.st_size

    def _mark(self) -> None:
        if self._written:
            return
        while self._owed:
            self.log.add("notice", self._owed.pop(0))
        self.log.flush()
        with suppress(OSError), open(self.log.path, "ab") as file:
            os.fsync(file.fileno())
            self._inode, size = self._stat()
            inbox.put(self._path, [self.position, self._inode, size])
        self._marked_at = time.monotonic()
