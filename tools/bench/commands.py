"""Five commands, from exec to exit."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import boards
from bench.figures import Figure, Row, sampling, verify
from bench.lab import MUSTER, Lab

METHOD = """\
Commands are timed from start to exit, taking turns with Backlog.md's. `list` prints the
unfinished tasks in both. Backlog.md has no `next`; its nearest is `task list --ready --sort
priority --limit 1`, which finds a task but, unlike Muster's, does not claim it."""

_TARGETS = {1_000: 0.15, 10_000: 0.04}


class Commands:
    """Each method runs one command, checks what it did, and returns its time."""

    def __init__(self, lab: Lab, project: Path, tasks: list[boards.Task]) -> None:
        self.lab, self.project, self.tasks = lab, project, tasks
        self.unfinished = {task.id for task in tasks if task.status != "done"}
        self.subject = next(task for task in tasks[len(tasks) // 2 :] if task.status == "todo")
        self.serial = itertools.count(1)

    def check_list(self, out: str) -> None:
        listed = _ids(out)
        right = sorted(listed) == sorted(self.unfinished)
        verify(right, f"listed {len(listed)} tasks, not the {len(self.unfinished)} unfinished ones")

    def check_show(self, out: str) -> None:
        last_line = self.subject.body.splitlines()[-2]
        verify(self.subject.title in out and last_line in out, "the task was not shown")

    def check_edit(self, path: Path, tag: str) -> None:
        verify(tag in path.read_text(), "the edit is not in the task's file")

    def check_add(self, folder: str, title: str) -> None:
        made = [p for p in (self.project / folder).iterdir() if title in p.name]
        verify(len(made) == 1 and title in made[0].read_text(), "the new task has no file")

    def check_next(self, out: str) -> boards.Task:
        verify(_ids(out), "no task was offered")
        task = self.tasks[_ids(out)[0] - 1]
        ready = task.id in self.unfinished and self.unfinished.isdisjoint(task.depends_on)
        verify(ready and task.priority == "high", f"task {task.id} is not among the best")
        return task


class MusterCommands(Commands):
    def run(self, *arguments: object) -> tuple[str, float]:
        return self.lab.run([MUSTER, *arguments], self.project)

    def list(self) -> float:
        out, ms = self.run("list")
        self.check_list(out)
        return ms

    def show(self) -> float:
        out, ms = self.run("show", self.subject.id)
        self.check_show(out)
        return ms

    def edit(self) -> float:
        tag = f"edit{next(self.serial)}x"
        _, ms = self.run("edit", self.subject.id, "--tag", tag)
        self.check_edit(boards.muster_path(self.project, self.subject), tag)
        return ms

    def add(self) -> float:
        title = f"added{next(self.serial)}x"
        _, ms = self.run("add", title)
        self.check_add("board/active", title)
        return ms

    def next(self) -> float:
        agent = f"puller{next(self.serial)}x"
        out, ms = self.run("next", "--as", agent)
        path = boards.muster_path(self.project, task := self.check_next(out))
        verify(f"claimed_by: {agent}" in path.read_text(), "the claim is not in the task's file")
        self.run("release", task.id, "--as", agent)
        return ms


class BacklogCommands(Commands):
    def run(self, *arguments: object) -> tuple[str, float]:
        return self.lab.run([self.lab.backlog, "task", *arguments, "--plain"], self.project)

    def list(self) -> float:
        out, ms = self.run("list", "--exclude-status", "Done")
        self.check_list(out)
        return ms

    def show(self) -> float:
        out, ms = self.run("view", self.subject.id)
        self.check_show(out)
        return ms

    def edit(self) -> float:
        tag = f"edit{next(self.serial)}x"
        _, ms = self.run("edit", self.subject.id, "--label", tag)
        self.check_edit(boards.backlog_path(self.project, self.subject), tag)
        return ms

    def add(self) -> float:
        title = f"added{next(self.serial)}x"
        _, ms = self.run("create", title)
        self.check_add("backlog/tasks", title)
        return ms

    def next(self) -> float:
        best = ("--ready", "--exclude-status", "Done", "--sort", "priority", "--limit", 1)
        out, ms = self.run("list", *best)
        self.check_next(out)
        return ms


def _ids(out: str) -> list[int]:
    return [int(number) for number in re.findall(rf"{boards.TITLE_MARK}(\d+) ", out)]


def measure(lab: Lab) -> Iterator[Row]:
    for size in lab.sizes:
        tasks = boards.generate(size)
        ours = MusterCommands(lab, lab.muster_project("commands", tasks), tasks)
        theirs = BacklogCommands(lab, lab.backlog_project("commands", tasks), tasks)
        for verb in ("list", "show", "edit", "next", "add"):  # `add` changes what is listed
            yield _compare(
                lab, verb, size, ours.project, getattr(ours, verb), getattr(theirs, verb)
            )


def _compare(
    lab: Lab,
    verb: str,
    size: int,
    project: Path,
    ours: Callable[[], float],
    theirs: Callable[[], float],
) -> Row:
    warm, cold, peer = Figure("ms"), Figure("ms"), Figure("ms")
    with sampling(warm):
        lab.warm_cache(project)
    for turn in range(lab.repeats):
        with sampling(warm):
            warm.samples.append(ours())
        if turn < lab.slow_repeats(size):
            with sampling(peer):
                peer.samples.append(theirs())
            with sampling(cold):
                lab.drop_cache(project)
                cold.samples.append(ours())
    return Row(f"`{verb}`", size, warm, cold, "Backlog.md", peer, most_ratio=_TARGETS.get(size))
