"""The operator moving a task: move and archive."""

from typing import Any

from msgspec.structs import replace

from muster.model.errors import Forceable
from muster.model.reasons import Reason
from muster.model.record import NO_RECORD, Record
from muster.model.task import ARCHIVED, BLOCKED, DONE, IN_PROGRESS, REVIEW, Task
from muster.model.text import some
from muster.operations import arguments, holds, lifecycle, rewinds
from muster.operations.perform import VerbResult
from muster.rules import permissions, review
from muster.rules.dependencies import is_done
from muster.rules.readiness import why_column_full, why_dependencies_wait
from muster.store.transaction import Transaction


def move(tx: Transaction, task_id: str, status: str, *, force: bool = False) -> VerbResult:
    permissions.require(tx.board, tx.actor, "move")
    task = tx.board.get(task_id)
    column, target = arguments.status(tx.board, status)
    if tx.board.is_rewound(task) and not force:
        _check(tx, task, column, target)  # or a refusal would leave the older copy in force
    rewinds.accept(tx, task)
    s = tx.state
    record, current = tx.board.record(task), s.status(task)
    if target == BLOCKED and (task.blocked_by or not tx.board.traits.marks_waiting):
        return holds.block(tx, task_id, "moved to blocked")  # the status alone would not hold it
    if current == target and column in (task.column, target):
        return VerbResult(task, f"{task.id} is already in {task.raw_status}")
    if not force:
        _check(tx, task, column, target)
    if current == target:  # two columns of one status
        task = tx.update(task, "move", f"{task.raw_status} -> {column}", fields={"status": column})
    elif target in (REVIEW, DONE) and not force and _is_a_hand_in(tx, task, target):
        task = lifecycle.hand_in(tx, task, record, s.claimant(task))
    else:
        task = _place(tx, task, column, target, force)
    unmerged = f"; branch {record.branch} is kept, unmerged" if record.branch else ""
    return VerbResult(
        task, lifecycle.standing(tx, task) + (unmerged if task.status in (DONE, ARCHIVED) else "")
    )


def archive(tx: Transaction, task_id: str) -> VerbResult:
    permissions.require(tx.board, tx.actor, "archive")
    task = tx.board.get(task_id)
    waiting = tx.state.graph.children.get(task.key, [])
    ids = some([tx.board.by_key[key].id for key in waiting])
    archived, message = move(tx, task_id, ARCHIVED)
    return VerbResult(archived, f"{message}; {ids} can no longer start" if ids else message)


def _check(tx: Transaction, task: Task, column: str, target: str | None) -> None:
    s, record = tx.state, tx.board.record(task)
    cause = None
    if target in (REVIEW, DONE) and record.run and record.working:
        cause = f"{record.working} is still working on it; wait, or `muster stop {task.id}`"
    elif target == DONE and s.status(task) == REVIEW:
        cause = f"it is in review, and `muster approve {task.id}` finishes it"
    elif target == DONE and _needs_approval(tx, task) and not is_done(tx.board, task):
        cause = f"done is reached by approval: move it to review, then `muster approve {task.id}`"
    elif target in (IN_PROGRESS, REVIEW, DONE) and task.held and task.status != DONE:
        cause = f"it is held ({task.held}); `muster unblock {task.id}` frees it"
    elif target == IN_PROGRESS and (waiting := why_dependencies_wait(s, task)):
        cause = f"it {waiting.text}" if waiting.code != Reason.CYCLE else waiting.text
    elif tx.board.traits.foreign and not record.working and (claimant := s.claimant(task)):
        cause = f"{claimant} has claimed it"
    elif full := why_column_full(s, task, column):
        cause = full.text
    if cause:
        raise Forceable(f"cannot move {task.id} to {column}: {cause}")


def _needs_approval(tx: Transaction, task: Task) -> bool:
    handed = review.hand_in_of(task, tx.board.record(task))
    return bool(review.seats(tx.board, replace(handed, adopted=False)))


def _is_a_hand_in(tx: Transaction, task: Task, target: str) -> bool:
    """Asking for review on a board that has none must not finish the task instead."""
    return not is_done(tx.board, task) and (target == DONE or _needs_approval(tx, task))


def _place(tx: Transaction, task: Task, column: str, target: str | None, forced: bool) -> Task:
    record: Record = lifecycle.without_claim(tx, tx.board.record(task))
    record = replace(record, obstacle=None)
    fields: dict[str, Any] = {"status": column, **lifecycle.UNCLAIMED}
    was_done = is_done(tx.board, task)
    if target == DONE:
        record = lifecycle.closed(tx, record)
        fields["hold"] = None
    elif target == ARCHIVED:
        record = replace(record, in_review=False, finished=record.finished if was_done else None)
        fields["completed"] = (task.completed or task.modified) if was_done else None
    elif target != BLOCKED:
        record = replace(
            lifecycle.fresh_counts(record) if was_done else record, in_review=False, finished=None
        )
    detail = f"{task.raw_status} -> {column}{' (forced)' if forced else ''}"
    stored = None if record == NO_RECORD else record
    task = tx.update(task, "move", detail, fields=fields, record=stored)
    if target == DONE:
        lifecycle.release_dependents(tx, task)
    return task
