"""Turning changes on disk into snapshots."""

import os
import time
from collections.abc import Callable

from muster.cockpit.live.snapshot import Health, Snapshot
from muster.model.errors import MusterError, describe
from muster.store.store import Store
from muster.store.watch import Watcher


class Feed:
    """`publish` is called from other threads, in order, and only when something has changed."""

    def __init__(self, store: Store, publish: Callable[[Snapshot], object]) -> None:
        self.store = store
        self.publish = publish
        self.watcher = Watcher(store, self.refresh)
        self.latest = Snapshot(store.load(), time.time(), self._health())

    def _health(self) -> Health:
        there = os.path.lexists(self.store.path("muster.yml"))
        return Health("", there, self.store.settings_accepted(), self.watcher.polling)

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
                self.latest = Snapshot(board, time.time(), health)
                self.publish(self.latest)
