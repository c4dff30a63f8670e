"""From one agent's exit to its dependent's start, alone and in a crowd."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from bench import boards, worker
from bench.figures import Figure, Row, sampling, verify
from bench.lab import MUSTER, PYTHON, Lab, resident_mb, wait_for, wait_until_calm

METHOD = """\
Hand-off is the time from one shell agent's last line to the next one's first, by their own clocks,
over a chain of 30 tasks that take 0.1 s each, with no review. With 50 agents, the other 49 are
running tasks of their own, asleep; memory is read when the chain has ended."""

_CHAIN = 30
_SLEEPERS = 49
_BASE_SIZE = 1_000
_LINK = """\
started=$(date +%s.%N); sleep 0.1
echo "$MUSTER_TASK $started $(date +%s.%N)" >> chain.trace"""
_SLEEPER = "echo $$ >> sleepers.trace; exec sleep 900"


class Chain(NamedTuple):
    handoff: Figure
    worker_memory: Figure
    runner_memory: Figure


def measure(lab: Lab) -> Iterator[Row]:
    alone = {}
    for size in sorted({*lab.sizes, _BASE_SIZE}):
        alone[size], python = _run_chain(lab, size, 0).handoff, _bare_python(lab)
        target = 8 if size == _BASE_SIZE else None
        yield Row("hand-off", size, alone[size], None, PYTHON, python, target)

    size = max(lab.sizes)
    crowd, base = _run_chain(lab, size, _SLEEPERS), alone[_BASE_SIZE]
    yield Row("hand-off, 50 agents", size, crowd.handoff, None, "one agent at 1,000", base, 1.5)
    yield Row("worker memory, 50 agents", size, crowd.worker_memory, most=60)
    yield Row("runner memory, 50 agents", size, crowd.runner_memory, most=15, of_worst=True)


def _bare_python(lab: Lab) -> Figure:
    figure = Figure("ms")
    with sampling(figure):
        for _ in range(_CHAIN):
            figure.samples.append(lab.bare_python())
    return figure


def _run_chain(lab: Lab, size: int, sleepers: int) -> Chain:
    tasks = boards.generate(size - _CHAIN - sleepers)
    for _ in range(sleepers):
        tasks.append(_task(tasks, "sleep", "todo", ()))
    tasks.append(_task(tasks, "chain", "blocked", ()))  # held until everything else is in place
    for _ in range(_CHAIN - 1):
        tasks.append(_task(tasks, "chain", "todo", (tasks[-1].id,)))
    links = [task.id for task in tasks[-_CHAIN:]]
    project = lab.muster_project("crowd" if sleepers else "handoff", tasks)

    agents: dict[str, object] = {"link": {"command": _LINK, "tags": ["chain"]}}
    if sleepers:
        agents["sleeper"] = {"command": _SLEEPER, "tags": ["sleep"], "count": sleepers}
    limits = {"running": sleepers + 1, "free_memory": "off"}
    settings = {"workdir": "..", "agents": agents, "review": "none", "limits": limits}

    chain = Chain(Figure("ms"), Figure("MB"), Figure("MB"))
    with sampling(*chain), worker.running(lab, project, settings) as process:
        wait_for(lambda: len(_trace(project, "sleepers")) >= sleepers, "not every agent started")
        wait_until_calm(process)
        lab.run([MUSTER, "unblock", links[0]], project)
        wait_for(lambda: len(_trace(project, "chain")) >= _CHAIN, "the chain did not finish")
        wait_until_calm(process)
        chain.handoff.samples.extend(_gaps(project, links))
        done = json.loads(lab.run([MUSTER, "list", "--status", "done", "--json"], project).out)
        verify({int(task["id"]) for task in done} >= set(links), "the chain is not marked done")
        chain.worker_memory.samples.append(resident_mb(process))
        chain.runner_memory.samples.extend(map(resident_mb, _runners(project, process, sleepers)))
    return chain


def _task(before: list[boards.Task], tag: str, status: str, needs: tuple[int, ...]) -> boards.Task:
    number = len(before) + 1
    title = f"{boards.TITLE_MARK}{number} {tag}"
    return boards.Task(number, title, status, "medium", tag, needs, before[0].body)


def _trace(project: Path, name: str) -> list[list[str]]:
    path = project / f"{name}.trace"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def _gaps(project: Path, links: list[int]) -> list[float]:
    runs = _trace(project, "chain")
    verify([int(run[0]) for run in runs] == links, "the chain did not run once each, in order")
    gaps = [(float(after[1]) - float(run[2])) * 1000 for run, after in itertools.pairwise(runs)]
    verify(min(gaps) > 0, "a task started before its dependency ended")
    return gaps


def _runners(project: Path, process: psutil.Process, sleepers: int) -> list[psutil.Process]:
    """The parents of the agents that have slept since before the chain began."""
    pids = [int(pid) for (pid,) in _trace(project, "sleepers")]
    asleep = [one for one in process.children(recursive=True) if one.pid in pids]
    verify(len(pids) == len(asleep) == sleepers, f"{len(asleep)} of {sleepers} agents still ran")
    return [psutil.Process(agent.ppid()) for agent in asleep]
