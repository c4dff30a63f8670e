"""The operator moving a task: move and archive."""

from typing import Any

from msgspec.structs import replace

from muster.model.errors import Forceable
from muster.model.reasons import Reason
from muster.model.record import NO_RECORD, Finish, Record
from muster.model.seal import Place
from muster.model.settings import OPERATOR
from muster.model.task import ARCHIVED, BLOCKED, CLOSED, DONE, IN_PROGRESS, REVIEW, TODO, Kind, Task
from muster.model.text import shown_path, some
from muster.operations import arguments, consequences, holds, lifecycle, places, rewinds
from muster.operations.perform import VerbResult
from muster.rules import goals, permissions, remotes, review
from muster.rules.dependencies import is_done
from muster.rules.explain import explain
from muster.rules.readiness import why_column_full, why_dependencies_wait
from muster.store.transaction import Transaction


def move(tx: Transaction, task_id: str, status: str, *, force: bool = False) -> VerbResult:
    permissions.require(tx.board, tx.actor, "move")
    task = tx.board.get(task_id)
    column, target = arguments.status(tx.board, status)
    if target == ARCHIVED:
        return _put_away(tx, task, column, force)
    return _move(tx, task, column, target, force)


def archive(tx: Transaction, task_id: str) -> VerbResult:
    permissions.require(tx.board, tx.actor, "archive")
    return move(tx, task_id, ARCHIVED)


def _move(tx: Transaction, task: Task, column: str, target: str | None, force: bool) -> VerbResult:
    if tx.board.is_rewound(task) and not force:
        _check(tx, task, column, target)  # or a refusal would leave the older copy in force
    rewinds.accept(tx, task)
    s = tx.state
    record, current = tx.board.record(task), s.status(task)
    if target == BLOCKED and (task.blocked_by or not tx.board.traits.marks_waiting):
        return holds.block(tx, task.id, "moved to blocked")  # the status alone would not hold it
    if current == target and column in (task.column, target) and not (force and _is_proposed(task)):
        return VerbResult(task, f"{task.id} is already in {task.raw_status}")
    if not force:
        _check(tx, task, column, target)
    if current == target and not _is_proposed(task):  # two columns of one status
        task = tx.update(task, "move", f"{task.raw_status} -> {column}", fields={"status": column})
    elif target in (REVIEW, DONE) and not force and _is_a_hand_in(tx, task, target):
        task = lifecycle.hand_in(tx, task, record, s.claimant(task))
    else:
        task = _place(tx, task, column, target, force)
    withdrawn = [step.after.id for step in tx.steps if step.action == "withdraw"]
    dropped = f"; what it proposed is withdrawn ({some(withdrawn)})" if withdrawn else ""
    left = lifecycle.too_late(tx, task)
    if task.status in CLOSED:
        unmerged = f"; branch {record.branch} is kept, unmerged{_and_worktree(record.place)}"
        left = left or (unmerged if record.branch else "")
        left += remotes.left_open(record)
        left += "".join(f"; {one} is done again" for one in _spared(tx))
    elif current in CLOSED and (branch := _left_behind(tx, task, record)):
        left += f"; it begins anew, and branch {branch} is kept{_and_worktree(record.kept[-1])}"
    return VerbResult(task, lifecycle.standing(tx, task) + left + dropped)


def _and_worktree(place: Place | None) -> str:
    """The branch alone has only what was committed or handed in."""
    path = places.worktree_on_disk(place)
    return f", with its files in {shown_path(path)}" if path else ""


def _left_behind(tx: Transaction, task: Task, record: Record) -> str | None:
    """A task that is forced to done gives up its branch."""
    if record.branch or not record.kept or (record.hand_in and record.hand_in.landed):
        return None
    from muster.git.repository import tip_of

    top, branch = tx.store.repository(tx.board.scope(task)), record.kept[-1].branch
    return branch if top and branch and tip_of(top, branch) else None


def _put_away(tx: Transaction, task: Task, column: str, force: bool) -> VerbResult:
    """A goal's open tasks are cancelled with it. A proposal is dropped from its plan."""
    whole = not is_done(tx.board, task) and (task.kind == Kind.GOAL or task.proposed_in)
    below = goals.descendants(tx.board, task) if whole else []
    parts = [one for one in below if tx.state.status(one) not in CLOSED]
    gone = {one.key for one in (task, *parts)}
    archived, message = _move(tx, task, column, ARCHIVED, force)
    for part in parts:
        if tx.board.by_key[part.key].status != ARCHIVED:
            _cancel(tx, part.key, force)
    waiting = [
        one
        for one in tx.state.open_tasks
        if not is_done(tx.board, task)
        if any((other := tx.board.find(d)) and other.key in gone for d in one.dependencies)
    ]
    for one in waiting:
        if task.proposed_in and one.proposed_in:
            _bridge(tx, one, gone)
    if parts:
        message += f"; cancelled with it: {some([one.id for one in parts])}"
    handed = tx.board.record(task).hand_in
    if handed and handed.reverts and remotes.has_open_pull(tx.board.record(task)):
        message += f"; {handed.reverts} is done again then"
    elif stuck := [one.id for one in waiting if not (task.proposed_in and one.proposed_in)]:
        message += f"; {some(stuck)} can no longer start"
    return VerbResult(archived, message)


def _cancel(tx: Transaction, key: str, force: bool) -> None:
    """As `_move`, whose message would look through all the earlier steps for each part."""
    task, (column, target) = tx.board.by_key[key], arguments.status(tx.board, ARCHIVED)
    if not force:
        _check(tx, task, column, target)
    rewinds.accept(tx, task)
    _place(tx, task, column, target, force)


def _spared(tx: Transaction) -> list[str]:
    """The tasks whose revert this has cancelled."""
    finishes = ((step, step.record_before.finishes) for step in tx.steps if step.action == "done")
    return [
        step.after.id
        for step, ones in finishes
        if ones and ones[-1].reverted and not step.after.kind
    ]


def _bridge(tx: Transaction, task: Task, dropped: set[str]) -> None:
    """It now waits for whatever the dropped proposals waited for."""
    wanted = list(task.dependencies)
    kept: dict[str, None] = {}
    for one in wanted:
        other = tx.board.find(one)
        if other and other.key in dropped:
            wanted += [further for further in other.dependencies if further not in wanted]
        else:
            kept[one] = None
    fields: dict[str, Any] = {"depends_on": tuple(kept), "blocked_by": ()}
    fields |= {"status": TODO} if task.blocked_by else {}
    tx.update(task, "edit", f"depends_on {', '.join(kept) or 'none'}", fields=fields)


def _is_proposed(task: Task) -> bool:
    return bool(task.proposed_in) and task.status not in CLOSED


def _check(tx: Transaction, task: Task, column: str, target: str | None) -> None:
    s, record = tx.state, tx.board.record(task)
    cause = None
    if _is_proposed(task) and target != ARCHIVED:
        cause = f"it is only proposed, and `muster approve {task.proposed_in}` lets it start"
    elif task.kind and target in (REVIEW, DONE) and not (record.open or is_done(tx.board, task)):
        cause = f"it is a {task.kind} ({explain(s, task).text}), with no work to hand in"
    elif target in (REVIEW, DONE) and record.run and record.working:
        cause = f"{record.working} is still working on it; wait, or `muster stop {task.id}`"
    elif target == DONE and s.status(task) == REVIEW:
        cause = f"it is in review, and `muster approve {task.id}` finishes it"
    elif target == DONE and _needs_approval(tx, task) and not is_done(tx.board, task):
        cause = f"done is reached by approval: move it to review, then `muster approve {task.id}`"
    elif target in (IN_PROGRESS, REVIEW, DONE) and task.held and task.status != DONE:
        cause = f"it is held ({task.held}); `muster unblock {task.id}` frees it"
    elif target == IN_PROGRESS and (waiting := why_dependencies_wait(s, task)):
        cause = f"it {waiting.text}" if waiting.code != Reason.CYCLE else waiting.text
    elif tx.board.traits.foreign and (claimant := s.claimant(task)) not in (None, record.working):
        cause = f"{claimant} has claimed it"
    elif full := why_column_full(s, task, column):
        cause = full.text
    if cause:
        raise Forceable(f"cannot move {task.id} to {column}: {cause}")


def _needs_approval(tx: Transaction, task: Task) -> bool:
    handed = review.hand_in_of(task, tx.board.record(task))
    return bool(review.seats(tx.board, task, replace(handed, adopted=False)))


def _is_a_hand_in(tx: Transaction, task: Task, target: str) -> bool:
    """Asking for review on a board that has none must not finish the task instead."""
    return not is_done(tx.board, task) and (target == DONE or _needs_approval(tx, task))


def _place(tx: Transaction, task: Task, column: str, target: str | None, forced: bool) -> Task:
    record: Record = lifecycle.without_claim(tx, tx.board.record(task))
    record = replace(record, obstacle=None)
    fields: dict[str, Any] = {"status": column, **lifecycle.UNCLAIMED}
    was_done = is_done(tx.board, task)
    if target == DONE:
        by_hand = Finish(tx.now, tx.state.owner(task), approved_by=(OPERATOR,))
        record = lifecycle.closed(record)
        record = (
            replace(record, finished=tx.now) if was_done else consequences.finished(record, by_hand)
        )
        fields["hold"] = None
        for proposal in tx.board.proposals(task):  # which nobody has approved
            consequences.withdraw(tx, proposal)
    elif target == ARCHIVED:
        record = replace(record, in_review=False, finished=record.finished if was_done else None)
        fields["completed"] = (task.completed or task.modified) if was_done else None
    elif target != BLOCKED:
        record = replace(
            lifecycle.fresh_counts(record) if was_done else record, in_review=False, finished=None
        )
    if task.proposed_in and target != ARCHIVED:
        fields["proposed_in"] = None
    detail = f"{task.raw_status} -> {column}{' (forced)' if forced else ''}"
    stored = None if record == NO_RECORD else record
    task = tx.update(task, "move", detail, fields=fields, record=stored)
    if target in CLOSED:
        consequences.follow_up(tx, task)
    return task
