"""A real worker as a child of the benchmark."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bench.figures import verify
from bench.lab import MUSTER, Lab, wait_for, wait_until_calm

IDLE_TAG = "nothing"  # no generated task has it
IDLE_TEAM = {"agents": {"eng": {"command": ["true"], "count": 3, "tags": [IDLE_TAG]}}}


def log_path(project: Path) -> Path:
    return project / "worker.log"


@contextmanager
def running(lab: Lab, project: Path, settings: Mapping[str, object]) -> Iterator[psutil.Process]:
    """Yields once it is at rest. Runs outlive a worker by design, so they are ended with it."""
    (project / "board" / "muster.yml").write_text(json.dumps(settings))
    lab.warm_cache(project)
    with open(log_path(project), "w") as log:
        child = subprocess.Popen(
            [MUSTER, "worker", "run"],
            cwd=project,
            env=lab.environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must not end it before its runs are known
        )
    process = psutil.Process(child.pid)

    def started() -> bool:
        verify(child.poll() is None, f"the worker exited: {log_path(project).read_text()[-200:]}")
        return (project / "board" / "BOARD.md").exists()

    try:
        wait_for(started, "the worker never wrote its pages")
        wait_until_calm(process)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.suspend()  # so that it starts nothing more
            for one in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    one.kill()
        child.wait()
