"""Looking now and then at what no file event reports: git, and the worktrees under review."""

import time
from collections.abc import Callable
from contextlib import suppress

from muster.git import advance
from muster.model.errors import MusterError
from muster.model.settings import WORKER
from muster.model.task import Task
from muster.operations import obstacles
from muster.rules.board_state import BoardState
from muster.store.store import Store
from muster.store.transaction import Stale, transaction

_WHILE_WAITING, _WHILE_IN_REVIEW = 2.0, 15.0
_SHARE_OF_A_CORE = 0.02  # a large repository is looked at less often


class Lookout:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store, self.wake = store, wake
        self._waiting_at = self._in_review_at = 0.0

    def look_if_due(self, s: BoardState) -> float | None:
        """Returns in how many seconds to ask again."""
        if s.obstructed and time.monotonic() >= self._waiting_at:
            self._waiting_at = self._look(s, s.obstructed, _WHILE_WAITING)
        in_review = [task for task, _ in s.in_review]
        if in_review and time.monotonic() >= self._in_review_at:
            self._in_review_at = self._look(s, in_review, _WHILE_IN_REVIEW)
        due = [self._waiting_at] if s.obstructed else []
        due += [self._in_review_at] if in_review else []
        return min(due) - time.monotonic() if due else None

    def look_now(self, s: BoardState) -> None:
        self._look(s, s.obstructed, 0)

    def _look(self, s: BoardState, tasks: list[Task], pause: float) -> float:
        began = time.monotonic()
        with suppress(Stale, MusterError, OSError):  # the next look will do
            if s.obstructed and (repository := self.store.repository(s.board.settings)):
                advance.recover(repository)
            if keys := obstacles.news(self.store, s, tasks):  # most looks need no lock
                with transaction(self.store, WORKER) as tx:
                    obstacles.recheck(tx, filter(None, map(tx.board.by_key.get, keys)))
                self.wake()
        now = time.monotonic()
        return now + max(pause, min(60, (now - began) / _SHARE_OF_A_CORE))
