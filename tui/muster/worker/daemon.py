"""Starting, stopping and signalling a board's worker."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from itertools import pairwise

from muster.model.errors import MusterError
from muster.operations.environment import MUSTER
from muster.store.files import is_locked
from muster.store.store import Store
from muster.worker import unit

READY_VARIABLE = "MUSTER_READY_FD"


def _command(store: Store) -> list[str]:
    return [*MUSTER, "worker", "run", "--accepted", "--board", store.root]


def start(store: Store) -> bool:
    """Start a worker on the accepted settings. False if one is running already."""
    if signal_worker(store, signal.SIGUSR1):
        return False
    if not ((name := unit.enabled_for(store)) and unit.start(name)):
        return _start_detached(store)
    deadline = time.monotonic() + 60
    while not ((state := store.worker_state()) and state.pid and _is_the_worker(store, state.pid)):
        if time.monotonic() > deadline:
            advice = f"see `journalctl --user -u {name}`"
            raise MusterError("worker_failed", f"{name} did not start the worker; {advice}")
        time.sleep(0.05)
    return True


def _start_detached(store: Store) -> bool:
    store.make_private_folder()
    reading, writing = os.pipe()
    log_path = store.private("worker.log")
    with open(log_path, "ab") as log, open(reading, "rb", buffering=0) as ready:
        try:
            # The shell exits at once, so the worker is nobody's child to wait for.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *_command(store)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=os.environ | {READY_VARIABLE: str(writing), "MUSTER_AGENT": ""},
                pass_fds=[writing],
                start_new_session=True,
            )
        finally:
            os.close(writing)
        started = bool(select.select([ready], [], [], 60)[0] and ready.read(1))
    if not started and store.worker_state() is None:
        from muster.store.activity import lines_from_the_end

        last = next(filter(None, lines_from_the_end(log_path)), b"").decode(errors="replace")
        raise MusterError("worker_failed", f"the worker did not start: {last} (see {log_path})")
    return started


def signal_worker(store: Store, number: signal.Signals) -> bool:
    """False if no worker runs. SIGUSR1 makes it take up newly accepted settings."""
    deadline = time.monotonic() + 5
    while state := store.worker_state():
        if state.pid and _is_the_worker(store, state.pid):
            with suppress(ProcessLookupError):
                os.kill(state.pid, number)
            return True
        if time.monotonic() > deadline:
            raise MusterError("worker_failed", "a worker holds this board but cannot be reached")
        time.sleep(0.02)  # it has the lock, and is about to say who it is
    return False


def _is_the_worker(store: Store, pid: int) -> bool:
    """The state file may still be the last worker's, whose pid is now somebody else's.

    A worker of any release keeps the lock's file open, whatever happens to the clock.
    """
    import psutil

    with suppress(psutil.Error, OSError):
        process, lock = psutil.Process(pid), store.private("worker.lock")
        try:
            paths = [file.path for file in process.open_files()]
        except psutil.AccessDenied:  # it was started under another group, say
            return ("worker", "run") in pairwise(process.cmdline())
        return any(path.endswith("/worker.lock") and os.path.samefile(path, lock) for path in paths)
    return False


def stop(store: Store) -> bool:
    """Stop the worker and wait for it. Runs go on, and the next worker takes them up."""
    if not signal_worker(store, signal.SIGTERM):
        return False
    deadline = time.monotonic() + 30
    while is_locked(store.private("worker.lock")):
        if time.monotonic() > deadline:
            raise MusterError("worker_failed", "the worker has not stopped after 30 s")
        time.sleep(0.02)
    return True


def systemd_unit(store: Store) -> str:
    return unit.text(_command(store))
