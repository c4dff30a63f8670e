"""Where a benchmark runs: its folders, its environment and the programs under test."""

import os
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from bench import boards
from bench.figures import Unverified, verify

CHECKOUT = Path(__file__).resolve().parents[2]
MUSTER = Path(sys.executable).with_name("muster")
PYTHON = "`python -c pass`"
PATIENCE = 120  # seconds, for anything at all

Command = Sequence[object]


class Ran(NamedTuple):
    out: str
    ms: float


@dataclass
class Lab:
    scratch: Path
    boards_folder: Path
    backlog: Path | None  # some groups need no peer
    sizes: list[int]
    repeats: int
    idle_seconds: int
    variables: dict[str, str] = field(default_factory=dict)  # more, for one group

    @property
    def environment(self) -> dict[str, str]:
        """Nothing of the caller's reaches a program but the PATH."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "XDG_STATE_HOME": str(self.scratch / "state"),
            "XDG_CONFIG_HOME": str(self.scratch / "config"),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
        } | self.variables

    def slow_repeats(self, size: int) -> int:
        """For Backlog.md and for cold starts, which take seconds each on a large board."""
        return self.repeats if size < 5000 else min(self.repeats, 3)

    def muster_project(self, name: str, tasks: list[boards.Task]) -> Path:
        project = self.empty(f"{name}-{len(tasks)}-muster")
        boards.write_muster(project, tasks)
        return project

    def backlog_project(self, name: str, tasks: list[boards.Task]) -> Path:
        project = self.empty(f"{name}-{len(tasks)}-backlog")
        boards.write_backlog(project, tasks)
        return project

    def empty(self, name: str) -> Path:
        shutil.rmtree(self.boards_folder / name, ignore_errors=True)
        return self.boards_folder / name

    def run(self, command: Command, folder: Path, status: int = 0) -> Ran:
        words = [str(word) for word in command]
        name = " ".join([Path(words[0]).name, *words[1:]])
        # A file, so that a long list never waits for its reader.
        with open(self.scratch / "output", "w+") as output:
            started = time.perf_counter()
            with subprocess.Popen(
                words,
                cwd=folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
            ) as process:
                # Waiting with a timeout polls, which would round the time up.
                assert process.stderr
                if not select.select([process.stderr], [], [], PATIENCE)[0]:
                    process.kill()
                errors = process.stderr.read()
            ms = (time.perf_counter() - started) * 1000
            code = process.returncode
            verify(code == status, f"{name} exited {code}: {errors[-200:]}")
            output.seek(0)
            return Ran(output.read(), ms)

    def bare_python(self) -> float:
        return self.run([sys.executable, "-c", "pass"], self.scratch).ms

    def warm_cache(self, project: Path) -> None:
        self.run([MUSTER, "list"], project)

    def drop_cache(self, project: Path) -> None:
        caches = list(project.glob("board/.muster/*cache"))
        verify(caches, "Muster had no cache to remove")
        for cache in caches:
            cache.unlink()


def find_backlog() -> Path | None:
    """The native binary. npm's `backlog` is a Node script around it, which would add its start."""
    return next(CHECKOUT.glob(".tools/backlog/node_modules/backlog.md-*/backlog"), None)


def wait_for(condition: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Unverified(otherwise)
        time.sleep(0.1)


def resident_mb(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def wait_until_calm(process: psutil.Process) -> None:
    """Until it has finished starting, and works for one clock tick at most in 0.3 s."""

    def calm() -> bool:
        before = cpu_seconds(process)
        time.sleep(0.3)
        return cpu_seconds(process) - before < 0.015

    wait_for(calm, "the program never came to rest")
