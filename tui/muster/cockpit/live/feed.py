"""Turning changes on disk into snapshots."""

import os
import threading
import time
from collections.abc import Callable

from muster.cockpit.live.snapshot import Health, Snapshot
from muster.model.errors import MusterError, describe
from muster.operations.upstream import Distance, distances
from muster.rules.remotes import pushes
from muster.store.run_layout import LIVE
from muster.store.store import Store
from muster.store.watch import Watcher

_USAGE_INTERVAL = 2  # seconds between snapshots whose only news is what a run has used


class Feed:
    """`publish` is called from other threads, whenever there is a new `latest`."""

    def __init__(self, store: Store, publish: Callable[[], object]) -> None:
        self.store = store
        self.publish = publish
        self.watcher = Watcher(store, self._noticed)
        self._project = ""
        self._later: threading.Timer | None = None
        self._distances: tuple[Distance, ...] = ()
        self.latest = Snapshot(store.load(), time.time(), self._health())

    def _health(self) -> Health:
        there = os.path.lexists(self.store.path("muster.yml"))
        accepted = self.store.settings_accepted()
        return Health("", there, accepted, self.watcher.polling, self._distances)

    @property
    def has_remote(self) -> bool:
        return bool(self._distances) or any(map(pushes, self.latest.board.scopes.values()))

    def look_at_git(self) -> None:
        """No file event tells of a commit or a fetch."""
        if (found := tuple(distances(self.store, self.latest.board))) != self._distances:
            self._distances = found
            self.refresh(set())

    def _noticed(self, changed: set[str] | None) -> None:
        """Usage may grow many times a second, and can wait. A request cannot."""
        folders = {os.path.dirname(path) for path in changed or ()}
        if folders != {self.store.private(LIVE)} or self._asks_anew():
            self.refresh(changed)
        elif self._later is None:
            due = min(_USAGE_INTERVAL, self.latest.now + _USAGE_INTERVAL - time.time())
            self._later = later = threading.Timer(due, self._catch_up)
            later.daemon = True
            later.start()

    def _asks_anew(self) -> bool:
        board, runs = self.latest.board, self.latest.s.runs.values()
        return any(self.store.live(run.id).requests != board.live(run).requests for run in runs)

    def _catch_up(self) -> None:
        self._later = None
        self.refresh(set())

    def stop(self) -> None:
        self.watcher.stop()
        if later := self._later:
            later.cancel()

    def narrow(self, project: str) -> None:
        """Every snapshot from now on is of this project, or with no name of them all."""
        self._project = project
        self.refresh(set(), ages=True)

    def refresh(self, changed: set[str] | None = None, *, ages: bool = False) -> None:
        """Look at the `changed` paths, or at all. With `ages`, the time alone is news."""
        with self.store.mutex:
            last = self.latest
            try:
                # A load that failed has not looked at the paths it was given.
                board = self.store.load(None if last.health.trouble else changed)
                health = self._health()
            except (MusterError, OSError) as error:
                board, health = last.board, last.health._replace(trouble=describe(error))
            if ages or health != last.health or not board.same_as(last.board):
                self.latest = Snapshot(board, time.time(), health, self._project)
                self.publish()
