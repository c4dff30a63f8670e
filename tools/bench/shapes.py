"""What ten times the tasks cost, on boards whose dependencies have awkward shapes."""

import resource
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.figures import Figure, Row, sampling
from bench.lab import MUSTER, Lab

METHOD = """\
Each shape is a board of 500 and of 5,000 tasks. A figure is the processor time of the whole
command, with a warm cache. The worker is one `worker run --until-idle` with an agent that suits no
task, so it makes a pass and writes the pages."""

SMALL, LARGE = 500, 5000

# What task `n` of `size` depends on.
SHAPES: dict[str, Callable[[int, int], list[int]]] = {
    "chain": lambda n, size: [n - 1] if n > 1 else [],
    "cycle ahead of a chain": lambda n, size: [n - 1 or 3],
    "one cycle": lambda n, size: [n - 1 or size],
    "cycles through a hub": lambda n, size: [1] if n > 1 else list(range(2, size + 1)),
    "roots into a chain": lambda n, size: (
        [] if n <= size // 2 else list(range(1, n)) if n == size // 2 + 1 else [n - 1]
    ),
    "fan-out": lambda n, size: [1] if n > 1 else [],
    "fan-in": lambda n, size: list(range(1, size)) if n == size else [],
    "fan-in, then out": lambda n, size: (
        [] if n < size // 2 else list(range(1, n)) if n == size // 2 else [size // 2]
    ),
    "diamonds": lambda n, size: [up for up in (n // 2 * 2 - 2, n // 2 * 2 - 1) if up > 0],
    "a fifth in review": lambda n, size: [n - size // 5] if n > size // 5 else [],
}
SETTINGS = """\
agents:
  rex: {command: 'true', tags: [none-has-this]}
  aria: {}
limits: {awaiting_review: off}
"""


def write(board: Path, shape: str, size: int) -> None:
    (board / "active").mkdir(parents=True, exist_ok=True)
    (board / "muster.yml").write_text(SETTINGS)
    for n in range(1, size + 1):
        status = "review" if "review" in shape and n <= size // 5 else "todo"
        header = f"id: {n}\ntitle: Job {n}\nstatus: {status}\ndepends_on: {SHAPES[shape](n, size)}"
        (board / "active" / f"{n:03}-job-{n}.md").write_text(f"---\n{header}\n---\n")


def commands(size: int, turn: int = 0) -> dict[str, list[object]]:
    """In an order in which each succeeds: `add` makes the tasks that `edit` and `next` use."""
    added = size + 2 * turn + 1
    return {
        "list": ["list"],
        "list --json": ["list", "--json"],
        "show, first": ["show", 1],
        "show, last": ["show", size],
        "why": ["why", size],
        "status": ["status"],
        "doctor": ["doctor"],
        "graph": ["graph"],
        "graph --json": ["graph", "--json"],
        "graph --mermaid": ["graph", "--mermaid"],
        "stats": ["stats"],
        "add": ["add", "Free"],
        "add --depends-on": ["add", "Waits", "--depends-on", size],
        "edit": ["edit", added + 1, "--depends-on", size - 1],
        "next": ["next", "--as", "aria"],
        "worker": ["worker", "run", "--until-idle"],
    }


def measure(lab: Lab) -> Iterator[Row]:
    for number, shape in enumerate(SHAPES):
        small, large = (_figures(lab, f"shape{number}", shape, size) for size in (SMALL, LARGE))
        for name, figure in large.items():
            peer = f"itself at {SMALL}"
            yield Row(f"`{name}`, {shape}", LARGE, figure, None, peer, small[name], most_ratio=10)


def _figures(lab: Lab, name: str, shape: str, size: int) -> dict[str, Figure]:
    project = lab.empty(f"{name}-{size}-muster")
    write(project / "board", shape, size)
    lab.warm_cache(project)
    figures = {name: Figure("ms") for name in commands(size)}
    for turn in range(lab.slow_repeats(LARGE)):
        for name, words in commands(size, turn).items():
            with sampling(figures[name]):
                before = _children_ms()
                finds_cycle = name == "doctor" and "cycle" in shape
                lab.run([MUSTER, *words], project, status=int(finds_cycle))
                figures[name].samples.append(_children_ms() - before)
    return figures


def _children_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000
