"""Commenting on lines of a hand-in. A comment waits for its writer's verdict, and goes with it."""

from muster.model.comment import Comment
from muster.operations.perform import VerbResult
from muster.operations.verdicts import Seen
from muster.store.transaction import Transaction


def comment(
    tx: Transaction,
    task_id: str,
    path: str,
    line: int,
    text: str,
    *,
    last_line: int | None = None,
    old_side: bool = False,
    code: str | None = None,
    seen: Seen = None,
) -> VerbResult:
    raise NotImplementedError


def amend_comment(tx: Transaction, task_id: str, comment: Comment, text: str) -> VerbResult:
    raise NotImplementedError
