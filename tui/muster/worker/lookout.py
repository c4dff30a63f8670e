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

_WHILE_WAITING, _WHILE_IN_REVIEW = 1.0, 15.0
_AT_ONCE = 5  # tasks, so that a look holds up no hand-off for long
_SHARE_OF_A_CORE, _LONGEST_REST = 0.03, 20.0  # a large repository is looked at less often


class Lookout:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store, self.wake = store, wake
        self._waiting_at = self._in_review_at = 0.0
        self._looked_at: dict[str, float] = {}

    def look_if_due(self, s: BoardState) -> float | None:
        """Returns in how many seconds to ask again."""
        if s.obstructed and time.monotonic() >= self._waiting_at:
            self._waiting_at = self._look(s, self._in_turn(s.obstructed), _WHILE_WAITING)
        # A merge that is due is looked at when it starts.
        in_review = [task for task, due in s.in_review if due and not due.stage.moves_target]
        if in_review and time.monotonic() >= self._in_review_at:
            self._in_review_at = self._look(s, self._in_turn(in_review), _WHILE_IN_REVIEW)
        due = [self._waiting_at] if s.obstructed else []
        due += [self._in_review_at] if in_review else []
        return min(due) - time.monotonic() if due else None

    def _in_turn(self, tasks: list[Task]) -> list[Task]:
        chosen = sorted(tasks, key=lambda task: self._looked_at.get(task.key, 0))[:_AT_ONCE]
        self._looked_at |= {task.key: time.monotonic() for task in chosen}
        return chosen

    def look_now(self, s: BoardState) -> None:
        self._look(s, s.obstructed, 0)

    def _look(self, s: BoardState, tasks: list[Task], pause: float) -> float:
        began = time.monotonic()
        with suppress(Stale, MusterError, OSError):  # the next look will do
            stuck = {s.board.folder_of(task): s.board.scope(task) for task in s.obstructed}
            for repository in filter(None, map(self.store.repository, stuck.values())):
                advance.recover(repository)
            if keys := obstacles.news(self.store, s, tasks):  # most looks need no lock
                with transaction(self.store, WORKER) as tx:
                    obstacles.recheck(tx, filter(None, map(tx.board.by_key.get, keys)))
                self.wake()
        now = time.monotonic()
        return now + max(pause, min(_LONGEST_REST, (now - began) / _SHARE_OF_A_CORE))
