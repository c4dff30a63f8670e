"""A run on another machine does not end with its runner at home, so another takes it up."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.record import Run, RunOutcome
from muster.operations.environment import runner_environment
from muster.runs import wire
from muster.runs.starting import start_runner
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.runs import Result, read_result, run_path
from muster.store.store import Store

_MOST_QUICK_DEATHS, _QUICK = 10, 10.0


def see_to_its_end(
    store: Store, run: Run, result: Result | None, await_runner: Callable[[str], Result | None]
) -> Result | None:
    """`result` is what its runner has left. Returns once the node can no longer be running it."""
    folder, deaths = run_path(store, run.id), 0
    while read_result(store, run.id) is None:
        trip, spec = (inbox.read(os.path.join(folder, one)) for one in (layout.TRIP, layout.SPEC))
        there = os.listdir(folder) if os.path.isdir(folder) else None
        # `git clean` may have emptied the folder, but failed to remove it.
        intact = there is not None and (spec or not (result or layout.OUTPUT in there))
        if intact and layout.TRIP not in (there or ()):
            return result  # nothing was asked of the machine
        if trip and trip["folder"] != folder and os.path.isdir(trip["folder"]):
            return _lost(result, "it belongs to the board that this is a copy of")
        moved = trip and trip["folder"] != folder and "the board was moved while it ran"
        if moved or not (trip and spec) or deaths > _MOST_QUICK_DEATHS:
            time.sleep(wire.fence(run.lease or 0))
            return _lost(result, moved or (result.cause if result else "its runner was killed"))
        began = time.monotonic()
        with suppress(OSError, MusterError):
            env = runner_environment(store, spec["withheld"], spec["variables"])
            runner = start_runner(folder, env)
            result = await_runner(run.id)
            runner.wait()
        deaths = deaths + 1 if time.monotonic() - began < _QUICK else 0
        if read_result(store, run.id) is None:
            time.sleep(0.05 * deaths**2)
    return read_result(store, run.id)


def _lost(result: Result | None, cause: str) -> Result:
    return replace(result or Result(), ended=time.time(), fault=RunOutcome.LOST, cause=cause)
