"""The commands that agents run all day, against the start of Python itself."""

import itertools
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import boards, worker
from bench.figures import Figure, Row, sampling, verify
from bench.lab import MUSTER, PYTHON, Lab, wait_for, wait_until_calm

METHOD = """\
Each everyday command takes turns with `python -c pass`, three times as often as other samples are
taken. A run's `submit` is that of an agent which a worker has launched; a pulling agent's hands the
work in at once, which changes the task's status and the pages."""

_TARGETS = {1_000: 5, 10_000: 8}
_LIBRARIES = "import click, msgspec"
_SCAN = """import os
for folder in ("board/active", "board/completed"):
    opened = os.open(folder, os.O_RDONLY)
    for name in os.listdir(opened):
        os.stat(name, dir_fd=opened)"""
_RUNNING = "running"


class Agent:
    """Each method runs one command on the task that it holds, checks it, and returns its time."""

    def __init__(self, lab: Lab, project: Path, name: str, task: boards.Task) -> None:
        self.lab, self.project, self.name, self.task = lab, project, name, task
        self.serial = itertools.count(1)

    def run(self, verb: str, *arguments: object) -> tuple[str, float]:
        return self.lab.run([MUSTER, verb, *arguments, "--as", self.name], self.project)

    def record(self) -> str:
        return (self.project / f"board/.muster/tasks/{self.task.id}.json").read_text()

    def show(self) -> float:
        out, ms = self.lab.run([MUSTER, "show", self.task.id], self.project)
        verify(self.task.body.splitlines()[-2] in out, "the task was not shown")
        return ms

    def note(self) -> float:
        text = f"note{next(self.serial)}x"
        _, ms = self.run("note", self.task.id, text)
        verify(text in boards.muster_path(self.project, self.task).read_text(), "no note")
        return ms

    def heartbeat(self) -> float:
        before = self.record()
        _, ms = self.run("heartbeat", self.task.id)
        verify(self.record() != before, "the lease was not renewed")
        return ms

    def submit(self) -> float:
        text = f"handed{next(self.serial)}x"
        _, ms = self.run("submit", self.task.id, "--note", text)
        verify(text in self.record(), "the hand-in was not recorded")
        return ms

    def pull(self, tasks: list[boards.Task]) -> None:
        self.task = tasks[int(json.loads(self.run("next", "--json")[0])["id"]) - 1]


def measure(lab: Lab) -> Iterator[Row]:
    for code in (_LIBRARIES, f"{_LIBRARIES}, yaml"):
        command = [sys.executable, "-c", f"import gc; gc.disable(); {code}; gc.freeze()"]
        yield _beside_python(lab, f"`{code}`", 0, lambda c=command: lab.run(c, lab.scratch).ms)
    for size in lab.sizes:
        if size in _TARGETS:
            yield from _on_a_board(lab, size)


def _on_a_board(lab: Lab, size: int) -> Iterator[Row]:
    tasks = boards.generate(size - 1)
    tasks.append(boards.Task(size, "Sleep", "todo", "low", _RUNNING, (), tasks[0].body))
    project, target = lab.muster_project("everyday", tasks), _TARGETS[size]
    settings = {
        "agents": {"aria": {}, "rex": {"command": "touch began; sleep 900", "tags": [_RUNNING]}},
        "limits": {"awaiting_review": "off", "free_memory": "off"},
    }
    (project / "board/muster.yml").write_text(json.dumps(settings))
    aria, rex = Agent(lab, project, "aria", tasks[0]), Agent(lab, project, "rex", tasks[-1])
    aria.pull(tasks)
    lab.warm_cache(project)
    for verb in (aria.show, aria.note, aria.heartbeat):
        yield _beside_python(lab, f"`{verb.__name__}`", size, verb, target)

    def submit_and_pull() -> float:
        ms = aria.submit()
        aria.pull(tasks)
        return ms

    def cold_list() -> float:
        lab.drop_cache(project)
        out, ms = lab.run([MUSTER, "list"], project)
        verify(out.count("\n") > size / 2, "the open tasks were not listed")
        return ms

    yield _beside_python(lab, "a pulling agent's `submit`", size, submit_and_pull, target)
    aria.run("release", aria.task.id)
    if size == max(_TARGETS):
        scan = [sys.executable, "-c", _SCAN]
        yield _beside_python(lab, "a stat of each file", size, lambda: lab.run(scan, project).ms)
        yield _beside_python(lab, "`list` with no cache", size, cold_list, 100, lab.repeats)
    with worker.running(lab, project, settings) as process:
        wait_for((project / "began").exists, "the agent never started")

        def submit_in_a_run() -> float:
            wait_until_calm(process)
            return rex.submit()

        yield _beside_python(lab, "a run's `submit`", size, submit_in_a_run, target)


def _beside_python(
    lab: Lab,
    name: str,
    size: int,
    sample: Callable[[], float],
    target: float | None = None,
    turns: int | None = None,
) -> Row:
    ours, python = Figure("ms"), Figure("ms")
    with sampling(ours, python):
        for _ in range(turns or 3 * lab.repeats):
            ours.samples.append(sample())
            python.samples.append(lab.bare_python())
    return Row(name, size, ours, None, PYTHON, python, target)
