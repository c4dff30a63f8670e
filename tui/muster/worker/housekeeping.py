"""What the worker does between passes, so that none of it delays a hand-off."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from muster.git.history import History
from muster.model.errors import MusterError, describe
from muster.model.settings import WORKER
from muster.operations import seals
from muster.rules.board_state import BoardState
from muster.rules.stages import stage_of
from muster.store.files import remove_abandoned
from muster.store.pages import write_pages
from muster.store.runs import is_alive, run_path
from muster.store.store import Store
from muster.store.transaction import Stale, Transaction, transaction
from muster.worker.alerts import Alerts
from muster.worker.hand_edits import HandEdits

_GATHER = 0.25  # changes within this time share one rewrite of the pages
_LOOK_AGAIN = 3.0
_CACHE_INTERVAL = 10.0
_SWEEP_INTERVAL = 600.0


class Housekeeping:
    def __init__(self, store: Store, wake: Callable[[], None], hand_edits: HandEdits) -> None:
        self.store = store
        self.wake = wake
        self.alerts = Alerts(store, wake)
        self.history = History(store, hand_edits.look)
        self._state: BoardState | None = None
        self._due: float | None = None
        self._problem: str | None = None
        self._cache_saved = time.time()
        self._swept = 0.0

    @property
    def problems(self) -> list[str]:
        return [problem for problem in (self._problem, *self.alerts.problems) if problem]

    def notice(self, s: BoardState) -> None:
        """The board may have changed."""
        self._state = s
        self._due = min(self._due or float("inf"), s.now + _GATHER + self.store.size / 3_000)

    def do_what_is_due(self) -> float | None:
        """Returns when to ask again."""
        if self._state and self._due and time.time() >= self._due:
            self._due = self._do_all(BoardState(self._state.board, time.time()))
        return self._due

    def finish(self, *, idle: bool) -> None:
        """A worker that ends because it is `idle` is in no hurry, and none may follow it."""
        if self._state and (self._due or self._state.board.settings.git_history):
            self._do_all(BoardState(self._state.board, time.time()), last=True)
        self.alerts.finish(try_again=idle)

    def _do_all(self, s: BoardState, *, last: bool = False) -> float | None:
        alert_at, problem, again = self.alerts.check(s), None, False
        try:
            if s.board.settings.git_history and self.store.generated.tracked():
                self._commit(s, last)  # which takes the pages out of git, so that they are written
            with transaction(self.store, WORKER) as tx:  # so that no newer page is written over
                write_pages(self.store, tx.state)
                _drop_earlier_seals(tx)
            s = tx.state
            _prune_runs(self.store, s)
            again = self._commit(s, last)
        except Stale:
            again = True
        except (OSError, MusterError) as error:
            problem, again = describe(error), True
        if problem != self._problem:
            self._problem = problem
            self.wake()
        if time.time() - self._cache_saved > _CACHE_INTERVAL:
            self.store.save_cache()
            self._cache_saved = time.time()
        if time.time() - self._swept > _SWEEP_INTERVAL:
            self._sweep()
        return time.time() + _LOOK_AGAIN if again else alert_at

    def _sweep(self) -> None:
        self._swept = time.time()
        for folder in (".", "queues", ".muster", ".muster/tasks", *self.store.folders):
            remove_abandoned(self.store.path(folder), self._swept - _SWEEP_INTERVAL)

    def _commit(self, s: BoardState, last: bool) -> bool:
        """True if it is still to do. A commit would move the target from under a merge."""
        if not s.board.settings.git_history:
            return False
        if any(stage_of(run).moves_target for run in s.runs.values()):
            return not last
        try:
            return not self.history.commit()
        except MusterError as error:
            raise MusterError(error.code, f"git_history: {error.message}") from None


def _drop_earlier_seals(tx: Transaction) -> None:
    for key, record in list(tx.board.records.items()):
        task = tx.board.by_key.get(key) if record.earlier and record.finished else None
        if task and tx.board.record(task) is record and record.hand_in and record.hand_in.seal:
            seals.drop_earlier(tx.store, tx.board, record)
            tx.update(task, "", record=replace(record, earlier=()))


def _prune_runs(store: Store, s: BoardState) -> None:
    """Remove the oldest runs' folders. Their records stay."""
    with suppress(FileNotFoundError):
        ended = sorted(set(os.listdir(store.private("runs"))) - {run.id for run in s.runs.values()})
        for run_id in ended[: -s.board.settings.limits.kept_runs]:
            if not is_alive(store, run_id):
                shutil.rmtree(run_path(store, run_id), ignore_errors=True)
