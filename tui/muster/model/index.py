"""A board's tasks, arranged so that a change to a few costs no walk over them all."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from operator import attrgetter
from typing import Any, NamedTuple

from muster.model.task import ARCHIVED, CLOSED, DONE, Task

Swap = tuple[Task | None, Task | None]  # a task before and after; None where it is absent
Spelling = tuple[str | None, str | None]  # a status, and the word for it in a file
_spelling = attrgetter("status", "raw_status")
_FEW = 200  # past this many swaps, starting afresh is quicker
_TRAIL = 64


class Selection(NamedTuple):
    """Both functions may look at nothing but the task, since their answers are kept."""

    wanted: Callable[[Task], object]
    order: Callable[[Task], Any] = attrgetter("order")


CLAIMED = Selection(attrgetter("claimed_by"))
WAITING = Selection(attrgetter("blocked_by"))
PROPOSED = Selection(lambda task: task.proposed_in and task.status not in CLOSED)
DUE = Selection(
    lambda task: task.due and task.status not in CLOSED and not (task.shelved or task.proposed_in),
    attrgetter("due", "order"),
)


class TaskIndex:
    """Never changed, so boards and threads can share one. Nor may its lists be changed."""

    is_whole = True

    def __init__(self, tasks: Iterable[Task]) -> None:
        self.by_path = {task.path: task for task in tasks}
        self._selected: dict[Selection, list[Task]] = {}
        self._spellings: Counter[Spelling] | None = None
        self._trail: tuple[set[str], ...] = (set(),)  # the last swaps' paths, newest first
        self._find_keys()

    def _find_keys(self) -> None:
        self.by_key = {task.key: task for task in self.by_path.values()}
        self.clashes: dict[str, list[Task]] = {}  # ids that several files claim
        if len(self.by_key) == len(self.by_path):
            return
        groups: dict[str, list[Task]] = {}
        for task in self.by_path.values():
            if self.by_key[task.key] is not task or task.key in groups:
                groups.setdefault(task.key, []).append(task)
        for key, group in groups.items():
            # Tools reuse the id of a task that they have archived.
            group.sort(key=lambda task: (task.created or 0, task.path))
            live = [task for task in group if not _is_filed(task)] or group[-1:]
            self.by_key[key] = live[0]
            if len(live) > 1:
                self.clashes[key] = live

    def select(self, selection: Selection) -> list[Task]:
        if selection not in self._selected:
            found = filter(selection.wanted, self.by_path.values())
            self._selected[selection] = sorted(found, key=selection.order)
        return self._selected[selection]

    def spellings(self) -> Counter[Spelling]:
        """How many tasks use each word for each status."""
        if self._spellings is None:
            self._spellings = Counter(map(_spelling, self.by_path.values()))
        return self._spellings

    def after(self, swaps: Sequence[Swap]) -> "TaskIndex":
        if not swaps:
            return self
        index = copy(self)
        index.by_path, index.by_key = self.by_path.copy(), self.by_key.copy()
        for old, new in swaps:
            if old:
                index.by_path.pop(old.path, None)
                index.by_key.pop(old.key, None)
            if new:
                index.by_path[new.path] = index.by_key[new.key] = new
        if self.clashes or len(index.by_key) != len(index.by_path):
            index._find_keys()
        if index._spellings is not None:
            gone = Counter(_spelling(old) for old, _ in swaps if old)
            come = Counter(_spelling(new) for _, new in swaps if new)
            index._spellings = index._spellings + come - gone
        paths = {task.path for swap in swaps for task in swap if task}
        index._trail = (paths, *self._trail[:_TRAIL])
        kept = self._selected.copy() if len(swaps) <= _FEW else {}
        index._selected = {one: _swapped(one, tasks, swaps) for one, tasks in kept.items()}
        return index

    def changed_since(self, older: "TaskIndex") -> list[str]:
        """The paths whose file differs. Only an index that is no near forebear costs a walk."""
        paths = set[str]()
        for step in self._trail:
            if step is older._trail[0]:
                break
            paths |= step
        else:
            paths = self.by_path.keys() | older.by_path.keys()
        pairs = ((path, older.by_path.get(path), self.by_path.get(path)) for path in paths)
        return [p for p, old, new in pairs if (old and old.checksum) != (new and new.checksum)]


class WholeBoardNeeded(Exception):
    """Only one task was read, and nothing has been written: read them all, and start again."""


class PartialIndex(TaskIndex):
    """Refuses the questions whose answer would be wrong."""

    is_whole = False

    def select(self, selection: Selection) -> list[Task]:
        raise WholeBoardNeeded

    def spellings(self) -> Counter[Spelling]:
        raise WholeBoardNeeded


def _is_filed(task: Task) -> bool:
    return task.status == ARCHIVED or bool(task.shelved and task.status == DONE)


def _swapped(selection: Selection, before: list[Task], swaps: Sequence[Swap]) -> list[Task]:
    wanted, order = selection
    tasks = before.copy()
    for old, new in swaps:
        if old and wanted(old):
            del tasks[tasks.index(old, bisect_left(tasks, order(old), key=order))]
        if new and wanted(new):
            insort(tasks, new, key=order)
    return tasks
