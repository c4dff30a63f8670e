"""The dependencies between unfinished tasks, as a graph."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from muster.model.board import Board
from muster.model.task import Task
from muster.rules.dependencies import chain, fault_of, is_done, show_cycle


class Graph:
    """Nodes are task keys. Only tasks that wait, or are waited on, appear."""

    def __init__(self, board: Board, open_tasks: Iterable[Task]) -> None:
        self.board = board
        self.parents: dict[str, list[str]] = {}  # what each task waits on
        self.children: dict[str, list[str]] = {}
        self._doubtful: list[Task] = []
        for task in open_tasks:
            for wanted in task.dependencies:
                parent = board.find(wanted)
                if parent and not is_done(board, parent):
                    self.parents.setdefault(task.key, []).append(parent.key)
                    self.children.setdefault(parent.key, []).append(task.key)
                if fault_of(board, parent):
                    self._doubtful.append(task)

    @property
    def suspects(self) -> list[Task]:
        """Every task with a faulty dependency or in a cycle, and perhaps a few more."""
        return self._doubtful + [self.board.by_key[key] for key in self._tangled]

    @cached_property
    def _tangled(self) -> set[str]:
        """The keys in or behind a cycle. Only a task that both waits and is waited on counts."""
        inner = self.parents.keys() & self.children.keys()
        edges = {key: inner.intersection(self.parents[key]) for key in inner}
        return inner - {key for keys in _levels(edges) for key in keys}

    def upstream(self, task: Task) -> list[Task]:
        """Everything the task waits on, nearest first."""
        return self._reach(task, self.parents)

    def downstream(self, task: Task) -> list[Task]:
        """Everything the task holds up, nearest first."""
        return self._reach(task, self.children)

    def frees(self, task: Task) -> list[Task]:
        """The tasks that wait on this one alone."""
        waiting = self.children.get(task.key, ())
        return [self.board.by_key[key] for key in waiting if len(self.parents[key]) == 1]

    def _reach(self, task: Task, edges: dict[str, list[str]]) -> list[Task]:
        seen, order = {task.key}, [task.key]
        for key in order:
            for other in edges.get(key, ()):
                if other not in seen:
                    seen.add(other)
                    order.append(other)
        return [self.board.by_key[key] for key in order[1:]]

    @cached_property
    def depth(self) -> dict[str, int]:
        """How many steps precede each task, parents first. Tasks in or behind a cycle have none."""
        return {key: depth for depth, keys in enumerate(_levels(self.parents)) for key in keys}

    def cycle(self, task: Task) -> str | None:
        """The cycle that the task is part of, such as `3 -> 4 -> 3`."""
        if task.key not in self._tangled:
            return None
        back = chain(self.board, tuple(self.parents[task.key]), task)
        return show_cycle(task, back) if back else None

    @cached_property
    def longest_chain(self) -> list[Task]:
        if not self.depth:
            return []
        path = [max(self.depth, key=self.depth.__getitem__)]
        while parents := self.parents.get(path[-1]):
            path.append(max(parents, key=self.depth.__getitem__))
        return [self.board.by_key[key] for key in reversed(path)]

    @cached_property
    def bottleneck(self) -> Task | None:
        """The task that holds up the most. It is always one that waits on nothing."""
        roots = [self.board.by_key[key] for key in self.children if key not in self.parents]
        return min(roots, key=lambda task: (-len(self.downstream(task)), task.order), default=None)


def _levels(parents: Mapping[str, Iterable[str]]) -> Iterator[tuple[str, ...]]:
    """The keys with no parent, then those whose parents have all come, and so on."""
    sorter = TopologicalSorter(parents)
    with suppress(CycleError):  # the sorter still yields all that no cycle blocks
        sorter.prepare()
    while ready := sorter.get_ready():
        yield ready
        sorter.done(*ready)
