"""Noticing changes to a board: file events, and a slow rescan for what they miss."""

import os
import threading
from collections.abc import Callable
from time import monotonic

from muster.store import additions, presence
from muster.store.records import CONTROL_FILE
from muster.store.run_layout import LIVE
from muster.store.store import Store

_PRIVATE_FILES = (CONTROL_FILE, "worker.json", presence.FILE, additions.FILE, "tasks", LIVE)
_GENERATED = ("BOARD.md", "STATS.md")
_STEP_MS = 50  # how often the native watcher wakes: sooner news costs more while idle


class Watcher:
    """Calls `on_change` from its own thread: with the changed paths, or None for "look at all".

    Folders are watched, never files, since editors replace files. Each is watched alone, since
    the board's folder may be a whole project. Load the store once before `start`.
    """

    def __init__(self, store: Store, on_change: Callable[[set[str] | None], None]) -> None:
        self.store = store
        self.on_change = on_change
        self.polling = False  # events are not to be had, so only the rescan runs
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(2)  # the native watcher aborts the process if Python exits under it

    def _rescan_interval(self) -> float:
        """A rescan stats every file, so a larger board is rescanned less often."""
        size = self.store.size
        return 1 + size / 1000 if self.polling else 3 + size / 100

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._watch()
            except (OSError, RuntimeError) as error:
                vanished = isinstance(error, FileNotFoundError)
                self.polling = self.polling or not vanished
                self.on_change(None)
                self._stop.wait(0.1 if vanished else self._rescan_interval())

    def _folders(self) -> set[str]:
        store = self.store
        nested = [store.path(folder) for folder in store.dialect.folders()]
        wanted = [store.root, store.private(), *map(store.private, ("tasks", LIVE)), *nested]
        return {folder for folder in wanted if os.path.isdir(folder)} or {store.root}

    def _watch(self) -> None:
        """Returns when the set of folders may have changed, since a watch dies with its folder."""
        from watchfiles import watch

        folders = self._folders()
        rescan_at = 0.0  # at once: anything may have happened while nothing was watching
        for events in watch(
            *folders,
            watch_filter=None,
            debounce=1,  # one more step at most, or the worker's answer to an edit holds it up
            step=_STEP_MS,
            stop_event=self._stop,
            rust_timeout=250,
            yield_on_timeout=True,
            recursive=False,
        ):
            self.polling = False
            paths = {path for _, path in events if self._matters(path)}
            if any(path in folders for path in paths):
                return
            rescan = monotonic() >= rescan_at
            if (rescan or any(map(os.path.isdir, paths))) and self._folders() != folders:
                return
            if rescan:
                rescan_at = monotonic() + self._rescan_interval()
            if rescan or paths:
                self.on_change(None if rescan else paths)

    def _matters(self, path: str) -> bool:
        folder, name = os.path.split(path)
        if folder == self.store.private():
            return name in _PRIVATE_FILES
        return not name.endswith(".tmp") and name not in _GENERATED
