"""Reading a task's work for the desk, with what the reader has already done to it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from muster.cockpit.live.memory import Memory, name_of
from muster.cockpit.sheet.sheet import Reading, Sheet
from muster.model.board import Board
from muster.model.diff import FileDiff
from muster.model.settings import OPERATOR
from muster.model.task import Task
from muster.operations.changes import changes_of
from muster.store.body import done_when
from muster.store.store import Store


class Work(NamedTuple):
    name: str  # of its task
    sheet: Sheet
    done_when: list[str]


class Reviewer:
    """Folds last as long as a revision, and a viewed mark as long as its file's content."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._readings: dict[tuple[str, int], Reading] = {}
        self._viewed = Memory(store.root, "viewed", most=5000)

    def reading(self, board: Board, task: Task) -> Reading:
        handed = board.record(task).hand_in
        name, revision = name_of(task), handed.revision if handed else 0
        own_fix = handed and handed.by_operator and self._readings.get((name, revision - 1))
        return self._readings.setdefault((name, revision), own_fix or Reading())

    def read(self, board: Board, task: Task, split: Callable[[], bool]) -> Work:
        """Runs git: keep it off the UI loop. The pane may get its width meanwhile."""
        store, name, reading = self._store, name_of(task), self.reading(board, task)
        changes = changes_of(store, board, task, OPERATOR, since_review=not reading.whole)
        sheet = Sheet(changes, reading, partial(self._is_viewed, name), split())
        return Work(name, sheet, [] if task.broken else done_when(store.body(task)))

    def _is_viewed(self, name: str, file: FileDiff) -> bool:
        return self._viewed.get(f"{name} {file.path}") == file.digest != ""

    def mark_viewed(self, work: Work, file: FileDiff, viewed: bool) -> None:
        self._viewed.set(f"{work.name} {file.path}", file.digest if viewed else "")
        self._viewed.save()
