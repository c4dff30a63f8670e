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
            others: Iterable[Task | None] = map(board.find, awaited(board, task))
            if task.kind == Kind.GOAL:
                others = [*others, *open_children(board, task)]
            waits: dict[str, None] = {}  # each once, however it is spelled
            for other in others:
                if other and not is_met(board, other, task):
                    waits[other.key] = None
                if fault_of(board, other):
                    self._doubtful.append(task)
            for key in waits:
                self.parents.setdefault(task.key, []).append(key)
                self.children.setdefault(key, []).append(task.key)

    @property
    def suspects(self) -> list[Task]:
        """Every task with a faulty dependency or in a cycle."""
        return self._doubtful + self._tasks(self._tangled)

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
        return self._tasks(_reach([task.key], self.parents)[1:])

    def downstream(self, task: Task) -> list[Task]:
        """Everything the task holds up, nearest first."""
        return self._tasks(_reach([task.key], self.children)[1:])

    def frees(self, task: Task) -> list[Task]:
        """The tasks that wait on this one alone."""
        waiting = self.children.get(task.key, ())
        return self._tasks(key for key in waiting if len(self.parents[key]) == 1)

    def _tasks(self, keys: Iterable[str]) -> list[Task]:
        return [self.board.by_key[key] for key in keys]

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
            return show_cycle(task, self._tasks(back))
        parent = self.board.by_key[next(iter(tangle[task.key]))]
        return f"{task.id} -> {parent.id} -> ... -> {task.id} (among {len(tangle)} tasks)"

    @cached_property
    def longest_chain(self) -> list[Task]:
        if not self.depth:
            return []
        path = [max(self.depth, key=self.depth.__getitem__)]
        while parents := self.parents.get(path[-1]):
            path.append(max(parents, key=self.depth.__getitem__))
        return self._tasks(reversed(path))

    @cached_property
    def bottleneck(self) -> Task | None:
        """The task that holds up the most. It is always one that waits on nothing."""
        roots = self._tasks(key for key in self.children if key not in self.parents)
        held_up = self.held_up_by(roots)
        return min(roots, key=lambda task: (-held_up[task.key], task.order), default=None)

    def held_up_by(self, tasks: Iterable[Task]) -> dict[str, int]:
        """How many tasks are downstream of each, by key. A walk from each would be quadratic.

        So this is one pass up from the leaves. Tasks that can be reached in several ways get a bit
        each, so as to count once; for the others a sum will do.
        """
        keys = _reach([task.key for task in tasks], self.children)
        edges = {key: self.children.get(key, ()) for key in keys}
        askers = Counter(child for children in edges.values() for child in children)
        below: dict[str, tuple[int, int]] = {}  # bits and sum, until a task's parents have asked
        counts, used = dict[str, int](), 0
        for group in _components(edges):
            bits, others = 0, len(group)
            for child in (child for key in group for child in edges[key]):
                askers[child] -= 1
                more_bits, more = (below.get if askers[child] else below.pop)(child, (0, 0))
                bits, others = bits | more_bits, others + more
            counts |= dict.fromkeys(group, bits.bit_count() + others - 1)
            if sum(askers[key] for key in group) > 1:
                bits, used, others = bits | ((1 << others) - 1) << used, used + others, 0
            below |= {key: (bits, others) for key in group if askers[key]}
        return counts


def _reach(starts: list[str], edges: Mapping[str, Iterable[str]]) -> list[str]:
    """These keys and all that they lead to, nearest first."""
    seen, order = set(starts), starts.copy()
    for key in order:
        for other in edges.get(key, ()):
            if other not in seen:
                seen.add(other)
                order.append(other)
    return order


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
