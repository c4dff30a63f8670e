"""What an open cockpit and a running worker cost while nothing happens."""

import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import psutil

from bench import boards, screens, terminal, worker
from bench.figures import Figure, Row, sampling
from bench.lab import MUSTER, Lab, cpu_seconds, wait_for, wait_until_calm
from bench.terminal import Terminal

METHOD = """\
Idle figures are the share of one core over a single watch, with every board open at once.
Afterwards each screen must still answer a key, and the worker must still run a task."""

_AGE_OR_SPACE = re.compile(r"<?\b\d+[mhd]\b|\s")
_ONE_REDRAW = 1.0  # seconds


class Watch:
    """One board's cockpit, worker and Backlog.md."""

    project: Path
    ours: Terminal
    theirs: Terminal
    processes: list[psutil.Process]

    def __init__(self, size: int) -> None:
        self.size = size
        self.cockpit, self.worker, self.backlog = (Figure("%") for _ in range(3))
        self.redraws, self.noise = Figure("times", [0]), Figure("bytes", [0])
        self.figures = (self.cockpit, self.worker, self.backlog, self.redraws, self.noise)

    def open(self, lab: Lab, stack: ExitStack) -> None:
        tasks = boards.generate(self.size)
        self.project = lab.muster_project("idle", tasks)
        process = stack.enter_context(worker.running(lab, self.project, worker.IDLE_TEAM))
        self.ours, _ = stack.enter_context(
            screens.showing(lab, screens.cockpit(self.project, tasks))
        )
        board = screens.backlog_board(lab, lab.backlog_project("idle", tasks), tasks)
        self.theirs, _ = stack.enter_context(screens.showing(lab, board))
        self.processes = [self.ours.process, process, self.theirs.process]
        wait_until_calm(self.ours.process)
        wait_until_calm(self.theirs.process)

    def begin(self) -> None:
        self.ours.drain()
        self._logged = worker.log_path(self.project).stat().st_size
        self._used = [cpu_seconds(process) for process in self.processes]
        self._began = time.monotonic()

    def listen(self) -> None:
        self.theirs.drain()
        if first := self.ours.read(0):
            chunks = [first, *iter(lambda: self.ours.read(_ONE_REDRAW), None)]
            before = terminal.text(self.ours.screen)
            after, _ = self.ours.replay(chunks, terminal.text)
            self.redraws.samples[0] += 1
            if before == after or _AGE_OR_SPACE.sub("", before) != _AGE_OR_SPACE.sub("", after):
                self.noise.samples[0] += sum(len(chunk.data) for chunk in chunks)

    def end(self) -> None:
        seconds = time.monotonic() - self._began
        shares = (self.cockpit, self.worker, self.backlog)
        for share, process, used in zip(shares, self.processes, self._used, strict=True):
            share.samples.append((cpu_seconds(process) - used) / seconds * 100)
        self.noise.samples[0] += worker.log_path(self.project).stat().st_size - self._logged

    def prove_awake(self, lab: Lab) -> None:
        screens.move_cursor(self.ours, b"j")
        screens.move_cursor(self.theirs, b"j")

        def muster(*arguments: str) -> dict[str, str]:
            return dict(json.loads(lab.run([MUSTER, "--json", *arguments], self.project).out))

        added = muster("add", "Wake up", "--tag", worker.IDLE_TAG)["id"]
        wait_for(lambda: muster("show", added)["status"] == "review", "the worker ran nothing")


def measure(lab: Lab) -> Iterator[Row]:
    watches = [Watch(size) for size in lab.sizes]
    with sampling(*(f for watch in watches for f in watch.figures)), ExitStack() as stack:
        for watch in watches:
            watch.open(lab, stack)
        for watch in watches:
            watch.begin()
        end = time.monotonic() + lab.idle_seconds
        while time.monotonic() < end:
            time.sleep(0.2)
            for watch in watches:
                watch.listen()
        for watch in watches:
            watch.end()
        for watch in watches:
            watch.prove_awake(lab)

    span, minutes = f"in {lab.idle_seconds} s", math.ceil(lab.idle_seconds / 60)
    for watch in watches:
        size = watch.size
        yield Row("idle cockpit", size, watch.cockpit, None, "Backlog.md", watch.backlog, most=0.5)
        yield Row("idle worker", size, watch.worker, most=0.5)
        yield Row(f"idle redraws {span}", size, watch.redraws, most=minutes)
        yield Row(f"idle output but ages {span}", size, watch.noise, most=0)
