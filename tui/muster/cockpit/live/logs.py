"""Following the output of the runs that are on screen, in bounded memory."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from muster.model.record import Run
from muster.store.files import stamp_at
from muster.store.runs import Line, Output
from muster.store.store import Store

_INTERVAL = 0.3
_RATE = 16_000  # bytes a second that a flood may take from the link, leaving room for keys
_TAIL = (8 * 2**10, 80)  # the bytes read at a time, and the lines kept, for a pane
_WHOLE = (2 * 2**20, 30_000)


class Log:
    def __init__(self, store: Store, run: Run, *, whole: bool) -> None:
        self.run = run
        self.lines: list[Line] = []  # replaced, never changed, so it is safe to draw from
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
        if new:
            self.lines = (earlier + new)[-self._kept :]
        self._inode, self.loaded = inode, True
        self._finished = run.ended is not None
        return bool(new) or first


class Logs:
    """Asleep unless an open run is on screen."""

    def __init__(self, store: Store, *, whole: bool) -> None:
        self.store = store
        self.whole = whole
        self.shown: dict[str, Log] = {}  # by run
        self._wake = asyncio.Event()
        self._asleep = True
        self._was_read = asyncio.Event()

    def watch(self, runs: Iterable[Run]) -> None:
        """These, and no others."""
        known, self.shown = self.shown, {}
        for run in runs:
            log = self.shown[run.id] = known.get(run.id) or Log(self.store, run, whole=self.whole)
            log.run = run
        if any(log.live and (self._asleep or not log.loaded) for log in self.shown.values()):
            self._wake.set()

    async def loaded(self) -> None:
        while not all(log.loaded for log in self.shown.values()):
            self._was_read.clear()
            await self._was_read.wait()

    async def follow(self, visible: Callable[[], bool], changed: Callable[[], object]) -> None:
        while True:
            self._wake.clear()
            live = [log for log in self.shown.values() if log.live and visible()]
            self._asleep = not live
            news = await asyncio.to_thread(_read, live) if live else 0
            if news:
                changed()
            self._was_read.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(_INTERVAL, news / _RATE) if live else None):
                    await self._wake.wait()


def _read(logs: list[Log]) -> int:
    """About how many bytes it will take to show what is new."""
    changed = (log for log in logs if log.read())
    return sum(1 + sum(min(len(one.text), 80) + 20 for one in log.lines[-10:]) for log in changed)
