"""Knowing when each open run has really ended, whichever worker started it."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection

import psutil

from muster.model.record import Run
from muster.runs import processes
from muster.runs.starting import why_no_result
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import is_locked
from muster.store.runs import Result, read_result, run_path
from muster.store.stopping import ask_to_stop, call_off, signal_runner
from muster.store.store import Store

_STOP_PATIENCE = 15  # a runner that takes longer than this to stop is stuck itself
_SHIELD_PATIENCE = 600


class Supervisor:
    """One thread a run waits on the runner's lock, so an end of any kind is known at once."""

    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store = store
        self.wake = wake
        self.ended: dict[str, Result | None] = {}  # None for a run that never started
        self._watched: set[str] = set()
        self._asked_to_stop: dict[str, float] = {}
        self._looked_for_strays = False

    def watch(self, run: Run, runner: subprocess.Popen[bytes] | Result | None = None) -> None:
        if run.id in self._watched:
            return
        self._watched.add(run.id)
        if isinstance(runner, Result):
            self.ended[run.id] = runner
            self.wake()
        else:
            threading.Thread(target=self._await, args=(run, runner), daemon=True).start()

    @property
    def busy(self) -> bool:
        return len(self._watched) > len(self.ended)

    def forget(self, run_id: str) -> None:
        self._watched.discard(run_id)
        self.ended.pop(run_id, None)
        self._asked_to_stop.pop(run_id, None)

    def end_strays(self, open_runs: Collection[str]) -> None:
        """A run whose record is gone must not go on beside the task's next run."""
        lost = self._watched.difference(open_runs)
        for run_id in lost:
            call_off(self.store, run_id)
        if lost or not self._looked_for_strays:
            self._looked_for_strays = True
            processes.end_all(lambda: processes.strays(self.store.root, open_runs))
        for run_id in lost & self.ended.keys():
            self.forget(run_id)

    def _await(self, run: Run, runner: subprocess.Popen[bytes] | None) -> None:
        result = self._result_of_runner(run.id, started=bool(runner))
        if run.machine:
            from muster.runs.machines.resuming import see_to_its_end

            result = see_to_its_end(self.store, run, result, self._result_of_runner)
        self.ended[run.id] = result
        self.wake()
        if runner:
            runner.wait()

    def _result_of_runner(self, run_id: str, started: bool = True) -> Result | None:
        """Once it has ended, and nothing that it started here is left."""
        folder = run_path(self.store, run_id)
        is_locked(os.path.join(folder, layout.LOCK), wait=True)
        deadline = time.monotonic() + _SHIELD_PATIENCE
        while self._is_shielded(run_id) and time.monotonic() < deadline:
            time.sleep(0.05)  # its runner was killed, but the checkout must not stay half updated
        result = read_result(self.store, run_id)
        if not (result and result.clean):
            self._end_what_is_left(run_id)
        inbox.remove_bell(folder)
        if result is None and not os.path.isdir(folder):
            result = Result(ended=time.time(), cause="its folder was deleted, as by `git clean -x`")
        elif result is None and (started or os.path.exists(os.path.join(folder, layout.CHILD))):
            live = self.store.live(run_id)
            result = Result(
                ended=time.time(),
                cause=why_no_result(folder),
                usage=live.usage,
                conversation=live.conversation,
                requests_made=live.requests_made,
            )
        return result

    def _end_what_is_left(self, run_id: str) -> None:
        """A copy of a board has the original's open runs too, and must leave them to it."""
        folder = run_path(self.store, run_id)
        lock = os.path.relpath(os.path.join(folder, layout.LOCK), self.store.root)

        def find() -> list[psutil.Process]:
            found = processes.of_run(folder)
            locks = (os.path.join(board, lock) for board in processes.boards_of(found))
            return [] if any(map(is_locked, locks)) else found

        processes.end_all(find)

    def _is_shielded(self, run_id: str) -> bool:
        return is_locked(run_path(self.store, run_id, layout.SHIELD))

    def end_if_homeless(self, run: Run) -> None:
        """With its folder deleted, a run can neither be stopped nor say how it ended."""
        folder = run_path(self.store, run.id)
        if run.id not in self.ended and not os.path.exists(os.path.join(folder, layout.LOCK)):
            self._end_what_is_left(run.id)

    def stop(self, run: Run) -> None:
        asked = self._asked_to_stop.get(run.id)
        if asked is None:
            if ask_to_stop(self.store, run):
                self._asked_to_stop[run.id] = time.monotonic()
        elif not self._is_away(run):  # only its runner can tell when that machine has let go of it
            patience = _SHIELD_PATIENCE if self._is_shielded(run.id) else _STOP_PATIENCE
            if time.monotonic() - asked > patience:
                signal_runner(self.store, run.id, signal.SIGKILL)

    def _is_away(self, run: Run) -> bool:
        trip = run.machine and inbox.read(run_path(self.store, run.id, layout.TRIP))
        return bool(trip and not trip["ending"])
