"""Ending a run on its node when home says so, or has not been heard for a lease."""

import signal
import subprocess
import threading
from collections.abc import Callable

import psutil

from muster.model.text import span
from muster.runs import processes, wire
from muster.runs.node.visit import STOP, Visit, clock

STOPPED = "stopped"
_STOP_PATIENCE = 15


class Warden:
    """On a thread, so that no slow git command can stretch the lease."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.cause = ""  # why the run is to end; once set, it stays
        self._kill_at = float("inf")
        self._runner: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._over = threading.Event()

    def watch(self, lease: float) -> None:
        threading.Thread(target=self._watch, args=(lease,), daemon=True).start()

    def end(self, cause: str, by: float | None = None) -> None:
        self.cause = self.cause or cause
        self._kill_at = min(self._kill_at, by or clock() + _STOP_PATIENCE)

    def start(self, spawn: Callable[[], subprocess.Popen[bytes]]) -> subprocess.Popen[bytes] | None:
        with self._starting:
            if not self.cause and clock() < self.visit.leased_until():
                self._runner = spawn()
            return self._runner

    def finish(self, *, clean: bool) -> None:
        """Returns once no process of the run is left."""
        if not clean:
            processes.end_all(self._processes)
        self._over.set()

    def _processes(self) -> list[psutil.Process]:
        return processes.descendants() + processes.of_run(self.visit.run)

    def _watch(self, lease: float) -> None:
        asked, until = False, 0.0
        while not self._over.wait(0.05):
            until = max(until, self.visit.leased_until())
            if clock() > until:
                self.end(f"home was not heard for {span(lease)}", until + wire.grace(lease))
            elif self.visit.has(STOP):
                self.end(STOPPED)
            with self._starting:
                runner = self._runner if self.cause else None
            if runner and not asked:
                runner.send_signal(signal.SIGTERM)
                asked = True
            overdue = self._processes() if runner and clock() > self._kill_at else []
            if not self._over.is_set():
                processes.signal_together(overdue, signal.SIGKILL)
