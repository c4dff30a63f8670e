"""What a task has changed, whatever state it is in."""

from typing import NamedTuple

from muster.model.board import Board
from muster.model.diff import FileDiff, PlacedComment
from muster.model.record import HandIn
from muster.model.task import Task
from muster.store.store import Store


class Changes(NamedTuple):
    files: list[FileDiff]
    remarks: list[str]
    hand_in: HandIn | None
    live: bool
    since: int | None
    judged: int | None
    comments: list[PlacedComment]
    fingerprint: str


def changes_of(
    store: Store, board: Board, task: Task, actor: str, *, since_review: bool = False
) -> Changes:
    raise NotImplementedError


def deliverables(store: Store, board: Board, task: Task) -> list[tuple[str, str]]:
    raise NotImplementedError
