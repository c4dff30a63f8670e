"""Following the output of the runs that are on screen, in bounded memory."""

import threading
from collections.abc import Callable
from contextlib import suppress

from muster.model.record import Run
from muster.store.files import stamp_at
from muster.store.runs import Line, Output, live_usage
from muster.store.store import Store

_INTERVAL = 0.3
_TAIL = (8 * 2**10, 80)  # the bytes read at a time, and the lines kept, for a pane
_WHOLE = (2 * 2**20, 30_000)


class Log:
    def __init__(self, store: Store, run: Run, *, whole: bool) -> None:
        self.store = store
        self.run = run
        self.lines: list[Line] = []  # replaced, never changed, so it is safe to draw from
        self.usage = run.usage
        self.loaded = False
        self.paused = False  # while the operator reads back
        self._finished = False
        self._limit, self._kept = _WHOLE if whole else _TAIL
        self._output = Output(store, run.id)
        self._inode = 0

    @property
    def live(self) -> bool:
        return not (self._finished or self.paused)

    def read(self) -> bool:
        """True if there is something new to show."""
        run, first = self.run, not self.loaded
        inode = (stamp_at(self._output.path) or (0,))[0]
        earlier = self.lines if inode == self._inode else []  # a log that was cut starts over
        new: list[Line] = []
        with suppress(OSError):
            new = self._output.read(self._limit)
        usage = run.usage if run.ended else live_usage(self.store, run.id)
        changed = bool(new) or usage != self.usage
        if new:
            self.lines = (earlier + new)[-self._kept :]
        self._inode, self.usage, self.loaded = inode, usage, True
        self._finished = run.ended is not None
        return changed or first


class Logs:
    """One thread, asleep unless an open run is on screen."""

    def __init__(self, store: Store, changed: Callable[[bool], object]) -> None:
        """`changed` is told whether a log has just been opened, which should show at once."""
        self.store = store
        self.changed = changed
        self.shown: dict[tuple[str, bool], Log] = {}
        self._asked: dict[tuple[str, bool], Log] = {}
        self._wake = threading.Event()
        self._asleep = True
        self._stopped = False

    def start(self) -> None:
        threading.Thread(target=self._follow, name="logs", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def get(self, run: Run, *, whole: bool = False) -> Log:
        key = (run.id, whole)
        log = self._asked.get(key) or self.shown.get(key) or Log(self.store, run, whole=whole)
        log.run = run
        self._asked[key] = log
        return log

    def end_frame(self) -> None:
        self.shown, self._asked = self._asked, {}
        if any(log.live and (self._asleep or not log.loaded) for log in self.shown.values()):
            self._wake.set()

    def _follow(self) -> None:
        while not self._stopped:
            self._wake.clear()
            self._asleep = True
            live = [log for log in self.shown.values() if log.live]
            self._asleep = not live
            opened = not all(log.loaded for log in live)
            if sum(log.read() for log in live):
                self.changed(opened)
            self._wake.wait(_INTERVAL if live else None)
