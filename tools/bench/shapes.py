"""What ten times the board costs each command, view and pass, whatever the board's shape."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import probe, report, shaped_boards, verbs
from bench.figures import Figure, Row, sampling, verify
from bench.lab import Lab
from bench.probe import Cost

METHOD = """\
Growth is measured on six boards, each at two sizes that take turns: a chain and two fans of 500 and
5,000 tasks; 50 and 500 hand-ins, a tenth of them on branches; 5 and 50 projects of 100 tasks; and
37 and 370 days of ten agents' work, with its records and log. Each gets every command that reads a
board, every view, opened and then refreshed after an edit, and a worker's first pass and a later
one. Python's start would hide growth, so each runs in a fork that has imported everything. Time is
the processor's, with git's; memory is how far the fork grows. A row is the worst on its board, and
all the others go to stderr."""

_MOST = 12
_TURNS = 3

Probe = Callable[[Path], dict[str, Cost]]
Figures = dict[str, Figure]  # by what was measured


def measure(lab: Lab) -> Iterator[Row]:
    for number, (name, shape) in enumerate(shaped_boards.SHAPES.items()):
        boards, outcome = [], Figure("ms")
        with sampling(outcome):
            verify(not verbs.unaccounted(), f"verbs.py does not cover {verbs.unaccounted()}")
            for size in (shape.size, 10 * shape.size):
                boards.append(_Board(lab, lab.empty(f"shape{number}-{size}") / "shop", name, size))
            for probes in zip(*(board.probes() for board in boards), strict=True):
                for board, one in zip(boards, probes, strict=True):
                    board.sample(one)
        if outcome.failure:
            yield Row(name, 0, outcome)
        else:
            small, large = boards
            yield _worst(f"{name}, time", large.tasks, small.times, large.times)
            yield _worst(f"{name}, memory", large.tasks, small.memory, large.memory)


class _Board:
    def __init__(self, lab: Lab, project: Path, shape: str, size: int) -> None:
        self._apart = partial(probe.apart, lab.environment)
        self._project, self._turns = project, min(lab.repeats, _TURNS)
        self.tasks = self._apart(shaped_boards.build, project, shape, size)
        self.times: Figures = defaultdict(lambda: Figure("ms"))
        self.memory: Figures = defaultdict(lambda: Figure("MB"))
        lab.warm_cache(project)

    def probes(self) -> Iterator[Probe]:
        for turn in range(self._turns):
            own = verbs.own_task(self.tasks, turn)
            yield from _commands(verbs.claiming(self.tasks, turn))
            yield partial(probe.work_on, task_id=own)
            yield from _commands(verbs.handing_in(self.tasks, turn) + verbs.looking(self.tasks))
            yield probe.passes
            yield partial(probe.views, in_review=own)
            yield from _commands(verbs.landing(self.tasks, turn))
        yield from _commands(verbs.finishing(self.tasks))

    def sample(self, one: Probe) -> None:
        for name, cost in self._apart(one, self._project).items():
            self.times[name].samples.append(cost.ms)
            self.memory[name].samples.append(cost.mb)


def _commands(steps: list[verbs.Step]) -> list[Probe]:
    return [partial(probe.command, step=step) for step in steps]


def _worst(title: str, tasks: int, small: Figures, large: Figures) -> Row:
    rows = [
        Row(f"{title}: {name}", tasks, large[name], None, "a tenth", small[name], _MOST)
        for name in large
    ]
    rows.sort(key=lambda row: row.ratio or 0)
    print(*map(report.line, rows), sep="\n", file=sys.stderr)
    return rows[-1]
