"""Where a person goes to look at a task's work, or to change it."""

from muster.model.board import Board
from muster.model.task import Task
from muster.store.store import Store


def folder_of(store: Store, board: Board, task: Task) -> tuple[str, str]:
    raise NotImplementedError


def shell_environment(store: Store, task: Task) -> dict[str, str]:
    raise NotImplementedError
