"""The verdict, from the files and the journal. Each check yields what it finds wrong."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from graphlib import TopologicalSorter

import psutil

from soak import journal, task_files
from soak.agent import output_of
from soak.journal import Event
from soak.site import Site
from soak.task_files import TaskFile

# No editor takes the board's lock, so a save in the microseconds between Muster's last look at a
# file and its rename is lost. Once in a soak is chance; twice is a window that is too wide.
_OVERWRITES_BY_CHANCE = 1


class Evidence:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.events = journal.read(str(site.folder))
        self.tasks: dict[str, TaskFile] = {}
        self.torn: dict[str, str] = {}
        for path in task_files.paths(site.board):
            try:
                task = task_files.read(path)
            except task_files.Torn as error:
                self.torn[task_files.id_of(path)] = str(error)
            except FileNotFoundError:
                continue
            else:
                if task.id in self.tasks:
                    self.torn[task.id] = f"task {task.id} has two files"
                self.tasks[task.id] = task

    def of(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    def could_finish(self) -> set[str]:
        permanent, able = {event.task for event in self.of("permanent")}, set[str]()
        graph = {task.id: task.dependencies for task in self.tasks.values()}
        for task in TopologicalSorter(graph).static_order():
            if task in graph and task not in permanent and graph[task] <= able:
                able.add(task)
        return able


def ran_twice(evidence: Evidence) -> Iterator[str]:
    """A launched run holds a lock. A pulled one lasts until the last use of its claim."""
    pulled: dict[str, int] = {}
    asked: dict[str, int] = {}
    lasted: dict[str, int] = {}
    starts: dict[str, list[tuple[int, Event]]] = defaultdict(list)
    for moment, event in enumerate(evidence.events):
        if event.kind == "start":
            starts[event.task].append((moment, event))
            if event.detail == "pull":
                pulled[event.run] = moment
        elif event.kind == "renewing":
            asked[event.run] = moment
        elif event.kind == "renewed":
            lasted[event.run] = asked[event.run]

    def counts(run: str) -> bool:
        """An agent may learn of its claim only after the operator has taken it away."""
        return run not in pulled or run in lasted

    for event in evidence.of("overlap"):
        if counts(event.run):
            yield f"task {event.task}: {event.run} began while another run was alive"
    for task, runs in starts.items():
        for began, first in runs:
            for moment, second in runs:
                if began < moment < lasted.get(first.run, 0) and counts(second.run):
                    yield f"task {task}: {second.run} began while {first.run} had the claim"


def ran_early(evidence: Evidence) -> Iterator[str]:
    approved: set[str] = set()
    relied_on: set[str] = set()
    for kind, task, run, detail in evidence.events:
        if kind == "approve":
            approved.add(task)
        elif kind == "reject":
            approved.discard(task)
        elif kind == "needs":
            relied_on.add(detail)
            if detail not in approved:
                yield f"task {task}: {run} began before anyone had approved {detail}"
        elif kind == "unmet":
            yield f"task {task}: {run} found {detail} unfinished, or its work missing"
        elif kind == "start" and detail == "work" and task in relied_on:
            yield f"task {task}: {run} began after a dependent had started"


def ran_while_held(evidence: Evidence) -> Iterator[str]:
    """Only what was under way when the hold was acknowledged may still come to life."""
    holds: dict[str, tuple[int, str]] = {}
    asked: dict[str, int] = {}
    for moment, (kind, task, run, _) in enumerate(evidence.events):
        if kind == "held":
            holds[task] = moment, run
        elif kind == "freeing":
            holds.pop(task, None)
        elif kind == "ask":
            asked[run] = moment
        elif kind == "start" and task in holds:
            since, under_way = holds[task]
            if run != under_way and asked.get(run, moment) > since:
                yield f"task {task}: {run} began while it was held"


def lost_changes(evidence: Evidence) -> Iterator[str]:
    priorities: dict[str, set[str]] = defaultdict(set)  # the acknowledged one, and later attempts
    held: set[str] = set()
    for kind, task, _, detail in evidence.events:
        file = evidence.tasks.get(task)
        if kind == "added" and not file and task not in evidence.torn:
            yield f"task {task} is gone"
        elif kind == "added" and file and file.dependencies != set(detail.split()):
            yield f"task {task} depends on {sorted(file.dependencies)}, not on {detail.split()}"
        elif kind == "noted" and file and file.text.count(detail) != 1:
            yield f"task {task} has the note {detail} {file.text.count(detail)} times"
        elif kind == "priority":
            priorities[task] = {detail}
        elif kind == "prioritising" and task in priorities:
            priorities[task].add(detail)
        elif kind == "held":
            held.add(task)
        elif kind == "freeing":
            held.discard(task)
        elif kind == "lifted":
            yield f"task {task}: its hold went by itself"
    for task, file in evidence.tasks.items():
        if task in priorities and file.priority not in priorities[task]:
            yield f"task {task} is {file.priority}, not {' or '.join(sorted(priorities[task]))}"
        if task in held and (not file.hold or file.status == "done"):
            yield f"task {task} is no longer held"
    for task, times in Counter(event.task for event in evidence.of("added")).items():
        if times > 1:
            yield f"the id {task} was given out {times} times"
    if len(overwritten := evidence.of("overwritten")) > _OVERWRITES_BY_CHANCE:
        yield f"saves by hand were written over: {[event.task for event in overwritten]}"


def lost_results(evidence: Evidence) -> Iterator[str]:
    """Finished work is done again only after a rejection, a red gate or a hold."""
    killed = {event.run for event in evidence.of("killed")} | _timed_out(evidence)
    results = Counter(event.task for event in evidence.of("finish") if event.run not in killed)
    reasons = Counter(event.task for event in evidence.of("reject", "red", "holding"))
    for task, times in results.items():
        if times > 1 + reasons[task]:
            yield f"task {task} was finished {times} times, and sent back {reasons[task]} times"


def _timed_out(evidence: Evidence) -> set[str]:
    """An agent that waits long for the board's lock is ended as silent, and may finish as it is."""
    found = set()
    for path in evidence.site.board.glob(".muster/tasks/*.json"):
        with suppress(ValueError):  # a torn record is for another check to report
            runs = json.loads(path.read_bytes()).get("runs", ())
            found |= {run["id"] for run in runs if run.get("cause", "").startswith("silent")}
    return found


def torn_files(evidence: Evidence) -> Iterator[str]:
    yield from evidence.torn.values()
    yield from (f"a reader saw {event.detail}" for event in evidence.of("torn"))
    board = evidence.site.board
    for path in [*board.glob(".muster/**/*.json"), *board.glob("activity.jsonl")]:
        data = path.read_bytes()
        try:
            for document in data.splitlines() if path.suffix == ".jsonl" else [data]:
                json.loads(document)
        except ValueError as error:
            yield f"{path.relative_to(board)}: {error}"


def processes_left(evidence: Evidence) -> Iterator[str]:
    for process in evidence.site.processes():
        with suppress(psutil.Error):
            yield f"pid {process.pid}: {' '.join(process.cmdline())}"


def unfinished(evidence: Evidence) -> Iterator[str]:
    able = evidence.could_finish()
    offered = {event.task for event in evidence.of("offer")}
    verdicts = {event.task: event.kind for event in evidence.of("approve", "reject")}
    for task in evidence.tasks.values():
        if task.id in able and (task.status, task.path.parent.name) != ("done", "completed"):
            yield f"task {task.id} is {task.status} in {task.path.parent.name}/"
        elif task.claimed_by or evidence.site.open_run(task.id):
            yield f"task {task.id} is still claimed"
        elif task.status == "done":
            if task.id not in offered or verdicts.get(task.id) != "approve":
                yield f"task {task.id} is done, but not by work and approval"
            elif not (evidence.site.project / output_of(task.id)).exists():
                yield f"task {task.id} is done, but its work is not in the project"


def errors(evidence: Evidence) -> Iterator[str]:
    yield from (event.detail for event in evidence.of("error"))
    with suppress(FileNotFoundError):
        if "Traceback" in (evidence.site.folder / "worker.log").read_text():
            yield "worker.log has a traceback"


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "no task ran twice at once": ran_twice,
    "none ran early": ran_early,
    "none ran while held": ran_while_held,
    "no acknowledged change was lost": lost_changes,
    "no result was lost": lost_results,
    "no file is torn": torn_files,
    "no process is left": processes_left,
    "everything that could finish did": unfinished,
    "nothing failed by itself": errors,
}


def judge(evidence: Evidence) -> dict[str, list[str]]:
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
