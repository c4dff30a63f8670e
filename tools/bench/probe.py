"""What one command, view or pass costs, in a process of its own that has imported everything."""

import gc
import io
import multiprocessing
import os
import pkgutil
import resource
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

import muster
from bench import shaped_boards, touring
from bench.figures import verify
from bench.verbs import Step
from muster.cli import main
from muster.cli.session import Session
from muster.store.store import Store
from muster.worker.loop import Worker

T = TypeVar("T")
_PACKAGES = ("cli", "cockpit", "git", "operations", "rules", "store")


class Cost(NamedTuple):
    ms: float  # of the processor, with that of git and any other child
    mb: float  # how far the process has grown at most, since it was forked


class Meter:
    def __init__(self) -> None:
        self.costs: dict[str, Cost] = {}
        self._resident = psutil.Process().memory_info().rss / 2**20

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        gc.collect()  # so that no step pays for the garbage of an earlier one
        before = _processor_ms()
        yield
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        self.costs[name] = Cost(_processor_ms() - before, peak - self._resident)


def _processor_ms() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (time.process_time() + children.ru_utime + children.ru_stime) * 1000


def command(project: Path, step: Step) -> dict[str, Cost]:
    meter, errors = Meter(), io.StringIO()
    os.chdir(project)
    with (
        open(os.devnull, "w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(errors),
        meter(f"`{step.name}`"),
    ):
        status = main.run(step.words, Session())
    verify(status == step.status, f"{step.name} exited {status}: {errors.getvalue()[-200:]}")
    return meter.costs


def work_on(project: Path, task_id: int) -> dict[str, Cost]:
    """The agent's own part, which is not measured."""
    store = Store(str(project / "board"))
    shaped_boards.write_work(store, store.load(), str(task_id), "own.txt")
    return {}


def passes(project: Path) -> dict[str, Cost]:
    """Each with the pages that follow it. The second finds the board loaded, but for one edit."""
    meter, store = Meter(), Store(str(project / "board"))
    with meter("the first pass"):
        Worker(store, until_idle=True).run()
    title = touring.retitle(store, store.load(set()).get("1"))
    with meter("a later pass"):
        Worker(store, until_idle=True).run()
    verify(store.load(set()).get("1").title == title, "the worker missed an edit")
    return meter.costs


def views(project: Path, in_review: int) -> dict[str, Cost]:
    meter = Meter()
    touring.tour(Store(str(project / "board")), str(in_review), meter)
    return meter.costs


def apart(environment: Mapping[str, str], work: Callable[..., T], *arguments: object) -> T:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_modules()])
    with ProcessPoolExecutor(1, context, _enter, (environment,)) as pool:
        return pool.submit(work, *arguments).result()


def _modules() -> list[str]:
    found = pkgutil.walk_packages(muster.__path__, "muster.")
    return [one.name for one in found if one.name.split(".")[1] in _PACKAGES]


def _enter(environment: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    gc.freeze()  # as `muster` does with what it has imported
