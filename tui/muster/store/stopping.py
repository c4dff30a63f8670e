"""Telling a runner to stop, which then ends its own processes."""

import os
import signal
from contextlib import suppress

from muster.model.record import Run
from muster.store import run_layout as layout
from muster.store.files import read_if_there
from muster.store.runs import is_alive, run_path
from muster.store.store import Store


def ask_to_stop(store: Store, run: Run) -> bool:
    """False if it has no runner now. One that starts later finds the file."""
    call_off(store, run.id)
    return signal_runner(store, run.id, signal.SIGTERM)


def call_off(store: Store, run_id: str) -> None:
    with suppress(OSError), open(run_path(store, run_id, layout.STOP), "a"):
        pass


def signal_runner(store: Store, run_id: str, number: signal.Signals) -> bool:
    """Its pid is ours to signal while it holds the lock."""
    pid = read_if_there(run_path(store, run_id, layout.RUNNER))
    if not (pid and pid.isdigit() and is_alive(store, run_id)):
        return False
    with suppress(ProcessLookupError):
        os.kill(int(pid), number)
    return True
