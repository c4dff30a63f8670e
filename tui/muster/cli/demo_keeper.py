"""The process that sets the demo up, and clears it away when its standard input closes.

That happens however `muster demo` ends, even by SIGKILL or the loss of its terminal.
It answers with one line of JSON: the board's folder, or an error.
"""

import json
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from glob import glob

import psutil

from muster.cli.demo_copy import copy_sample
from muster.cli.demo_environment import isolated
from muster.model.errors import MusterError, describe
from muster.runs import processes
from muster.store import run_layout as layout
from muster.store.files import is_locked
from muster.store.store import Store
from muster.worker import daemon, trust


def keep(folder: str | None) -> None:
    with ExitStack() as afterwards:
        if folder is None:
            temporary = afterwards.enter_context(tempfile.TemporaryDirectory(prefix="muster-demo-"))
            folder = os.path.join(os.path.realpath(temporary), "frostline")
        afterwards.enter_context(isolated(folder))
        store = copy_sample(folder)
        afterwards.callback(_end_runs, store)
        afterwards.callback(daemon.stop, store)
        trust.accept(store)
        daemon.start(store)
        _answer(board=store.root)
        os.read(0, 1)


def _end_runs(store: Store) -> None:
    """Runs outlive their worker by design, and the demo's must not."""
    runs = [store.private("runs", name) for name in glob("*", root_dir=store.private("runs"))]
    live = [run for run in runs if is_locked(os.path.join(run, layout.LOCK))]

    commands = [["muster.runs.runner", run] for run in live]

    def find() -> list[psutil.Process]:
        runners = [
            process
            for process in psutil.process_iter(["cmdline"])
            if (process.info["cmdline"] or [])[-2:] in commands
        ]
        return runners + [process for run in live for process in processes.of_run(run)]

    processes.end_all(find)


def _answer(**fields: str) -> None:
    with suppress(BrokenPipeError):
        os.write(1, json.dumps(fields).encode() + b"\n")


def main() -> None:
    # A logout may signal every process at once, and the command's end is what counts.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    try:
        keep(sys.argv[1] if sys.argv[1:] else None)
    except (OSError, MusterError) as error:
        _answer(code=getattr(error, "code", "io_error"), error=describe(error))


if __name__ == "__main__":
    main()
