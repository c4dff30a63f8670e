"""The dependencies between unfinished tasks, as a graph."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice

from muster.model.board import Board
from muster.model.task import Kind, Task
from muster.rules.dependencies import awaited, fault_of, is_met, open_children, show_cycle

_SEARCH = 40  # edges followed to spell a cycle out, since each of its tasks asks


class Graph:
    """Nodes are task keys. Only tasks that wait, or are waited on, appear.

    Here a parent is what a task waits on: a dependency or, for a goal, one of its own tasks.
    """

    def __init__(self, board: Board, open_tasks: Iterable[Task]) -> None:
        self.board = board
        self.parents: dict[str, list[str]] = {}  # what each task waits on
        self.children: dict[str, list[str]] = {}
        self._doubtful: list[Task] = []
        for task in open_tasks:
            parts = open_children(board, task) if task.kind == Kind.GOAL else ()
            for parent in _unique([*map(board.find, awaited(board, task)), *parts]):
                if parent and not is_met(board, parent, task):
                    self.parents.setdefault(task.key, []).append(parent.key)
                    self.children.setdefault(parent.key, []).append(task.key)
                if fault_of(board, parent):
                    self._doubtful.append(task)

    @property
    def suspects(self) -> list[Task]:
        """Every task with a faulty dependency or in a cycle."""
        return self._doubtful + [self.board.by_key[key] for key in self._tangled]

    @cached_property
    def _tangled(self) -> dict[str, "_Tangle"]:
        """The tasks in a cycle. Only one that both waits and is waited on can be."""
        inner = {key: parents for key, parents in self.parents.items() if key in self.children}
        found: dict[str, _Tangle] = {}
        for keys in _components(inner):
            if len(keys) > 1 or keys[0] in inner[keys[0]]:
                members = set(keys)
                tangle = {k: dict.fromkeys(up for up in inner[k] if up in members) for k in keys}
                found |= dict.fromkeys(keys, tangle)
        return found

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
        """The cycle that the task is part of, such as `3 -> 4 -> 3`. A long one is cut short."""
        tangle = self._tangled.get(task.key)
        if tangle is None:
            return None
        if back := _short_way_back(tangle, task.key):
            return show_cycle(task, [self.board.by_key[key] for key in back])
        parent = self.board.by_key[next(iter(tangle[task.key]))]
        return f"{task.id} -> {parent.id} -> ... -> {task.id} (among {len(tangle)} tasks)"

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
        held_up = self._held_up_by_roots()
        return min(roots, key=lambda task: (-held_up[task.key], task.order), default=None)

    def _held_up_by_roots(self) -> dict[str, int]:
        """One pass up from the leaves, with a bit a task. A walk from each root is quadratic."""
        below: dict[str, int] = {}  # a task and all that it holds up, until its parents have asked
        askers = Counter({key: len(parents) for key, parents in self.parents.items()})
        counts, used = {}, 0
        for keys in _components(dict.fromkeys(self.parents, ()) | self.children):
            bits = ((1 << len(keys)) - 1) << used
            used += len(keys)
            for child in (child for key in keys for child in self.children.get(key, ())):
                bits |= below.get(child, 0)
                askers[child] -= 1
                if not askers[child]:
                    below.pop(child, None)
            if keys[0] in self.parents:
                below |= dict.fromkeys(keys, bits)
            else:
                counts[keys[0]] = bits.bit_count() - 1
        return counts


def _unique(tasks: list[Task | None]) -> Iterable[Task | None]:
    return {task and task.key: task for task in tasks}.values() if tasks[1:] else tasks


# Tasks that all wait on one another, each with those of them that it names, as an ordered set.
_Tangle = dict[str, dict[str, None]]


def _short_way_back(tangle: _Tangle, start: str) -> list[str] | None:
    """The shortest way from a task's parent back to the task, if a short search finds one."""
    came_from, budget = {start: start}, _SEARCH
    frontier = [start]
    for key in frontier:
        if start in tangle[key]:
            way = [start]
            while key != start:
                way.append(key)
                key = came_from[key]
            return way[::-1]
        for parent in islice(tangle[key], budget):
            budget -= 1
            if parent not in came_from:
                came_from[parent] = key
                frontier.append(parent)
    return None


def _components(edges: Mapping[str, Iterable[str]]) -> Iterator[list[str]]:
    """Groups of keys that all reach one another, each after those that it reaches.

    Tarjan's algorithm, without recursion. An edge to something that is not a key is ignored.
    """
    low: dict[str, int] = {}  # the lowest place on the stack that each key is known to reach
    stack: list[str] = []
    finished = len(edges)  # higher than any place
    for root in edges:
        if root in low:
            continue
        low[root] = 0
        stack.append(root)
        path = [(root, 0, iter(edges[root]))]
        while path:
            key, place, onward = path[-1]
            for other in onward:
                if other in low:
                    low[key] = min(low[key], low[other])
                elif other in edges:
                    low[other] = len(stack)
                    path.append((other, len(stack), iter(edges[other])))
                    stack.append(other)
                    break
            else:
                path.pop()
                if low[key] == place:
                    group = stack[place:]
                    del stack[place:]
                    low |= dict.fromkeys(group, finished)
                    yield group
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[key])


def _levels(parents: Mapping[str, Iterable[str]]) -> Iterator[tuple[str, ...]]:
    """The keys with no parent, then those whose parents have all come, and so on."""
    sorter = TopologicalSorter(parents)
    with suppress(CycleError):  # the sorter still yields all that no cycle blocks
        sorter.prepare()
    while ready := sorter.get_ready():
        yield ready
        sorter.done(*ready)
