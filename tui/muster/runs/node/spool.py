"""A run's output on its node, numbered so that home can ask for it from any point."""

import json
import os

from muster.runs.run_log import RunLog

_FOLDER = "spool"
_KEPT = 2  # full files, each of limits.log_size: more than home itself would keep


class Spool(RunLog):
    """Each file is named after the number of bytes that came before it."""

    def __init__(self, folder: str, limit: int) -> None:
        super().__init__(folder, limit)
        self._run = folder
        os.makedirs(os.path.join(folder, _FOLDER), exist_ok=True)
        self._start = 0

    def add_line(self, at: float, kind: str, line: str) -> None:
        self._unwritten.append(json.dumps([round(at, 1), kind, line], ensure_ascii=False) + "\n")

    def _append(self, data: bytes) -> None:
        with open(_path(self._run, self._start), "ab") as file:
            file.write(data)
            size = file.tell()
        if size > self.limit:
            self._start += size
            for start in _starts(self._run)[:-_KEPT]:
                os.unlink(_path(self._run, start))


def _path(run: str, start: int) -> str:
    return os.path.join(run, _FOLDER, str(start))


def _starts(run: str) -> list[int]:
    try:
        return sorted(map(int, os.listdir(os.path.join(run, _FOLDER))))
    except FileNotFoundError:
        return []


def read(run: str, position: int, most: int) -> tuple[int, bytes]:
    """Whole lines, and where they start: later than asked, if the earliest have been dropped."""
    starts = _starts(run)
    earlier = [start for start in starts if start <= position]
    for start in starts[max(0, len(earlier) - 1) :]:
        try:
            with open(_path(run, start), "rb") as file:
                file.seek(max(0, position - start))
                data = file.read(most)
        except FileNotFoundError:
            continue
        if whole := data[: data.rfind(b"\n") + 1]:
            return max(start, position), whole
    return position, b""
