"""The operator's own fix to one file of a hand-in, which becomes the next revision."""

from muster.model.board import Board
from muster.model.task import Task
from muster.operations.perform import VerbResult
from muster.store.store import Store
from muster.store.transaction import Transaction


def read_for_fix(store: Store, board: Board, task: Task, path: str) -> bytes:
    raise NotImplementedError


def hand_in_fix(
    tx: Transaction, task_id: str, path: str, base: bytes, text: bytes, *, seen: str
) -> VerbResult:
    raise NotImplementedError
