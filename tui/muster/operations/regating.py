"""`muster gate`: the gate once more, on the same hand-in and with no agent."""

from msgspec.structs import replace

from muster.git import catch_up
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, NothingToDo
from muster.model.record import Record
from muster.model.task import REVIEW, Task
from muster.model.text import some_paths
from muster.operations import gating, holds, lifecycle, rewinds, seals
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import gates, permissions, remotes, review
from muster.rules.explain import explain
from muster.store.transaction import Transaction


def gate_again(tx: Transaction, task_id: str) -> VerbResult:
    permissions.require(tx.board, tx.actor, "gate")
    require_current_worker(tx, "gate")
    task = tx.board.get(task_id)
    record = _in_review(tx, task)
    handed = review.hand_in_of(task, record)
    if notes := tx.board.control.gates.get(key := gates.key_of(tx.board, task)):
        gating.save_notes(tx, key, replace(notes, trials=()))  # the cause may lie outside git
    handed = replace(handed, gate=None, doubt=None, gate_on_target=bool(handed.commit))
    record = replace(record, hand_in=handed, obstacle=None, retry_at=None, held=None)
    fields = {"status": REVIEW, "hold": None, **lifecycle.UNCLAIMED}
    task = tx.update(task, "gate", "asked for again", fields=fields, record=record)
    return VerbResult(task, lifecycle.standing(tx, task))


def _in_review(tx: Transaction, task: Task) -> Record:
    """Work that its gate or its pull request sent back is in review again, if it is untouched."""
    s, record = tx.state, tx.board.record(task)
    handed = record.hand_in
    rewinds.refuse_if_rewound(tx, task)
    if not (tx.board.scope(task).gate or (remotes.is_published(record) and not record.in_review)):
        message = f"no gate is set for {task.id}; see `gate` in muster.yml"
        raise NothingToDo("nothing_to_do", message)
    holds.refuse_if_held_by_hand(task, record)
    holds.refuse_if_closed(tx, task)
    if record.run or record.lease:
        advice = f"wait, or `muster stop {task.id}`"
        raise MusterError("running", f"{task.id} is busy: {explain(s, task).text}; {advice}")
    if record.in_review and handed and (handed.landed or record.merged_on_forge):
        raise MusterError("wrong_step", f"{task.id} has already landed")
    if s.status(task) == REVIEW or record.in_review:
        record = seals.in_review(tx, task, record)
    elif handed and handed.gate and not handed.gate.ok and not handed.final:
        # Should it fail again, that is the same failure, and counts once.
        record = replace(record, in_review=True, attempts=max(0, record.attempts - 1))
        record = replace(record, reserved=None, feedback=None, returned="")
    elif remotes.is_published(record):  # what was said there needs no work after all
        record = replace(record, in_review=True, reserved=None, feedback=None, returned="")
        record = replace(record, rounds=max(0, record.rounds - 1))
    else:
        raise MusterError("wrong_step", f"{task.id} has nothing handed in: {explain(s, task).text}")
    handed = record.hand_in
    if record.branch and handed and handed.commit and handed.base:
        tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
        catch_up.take_back(tree, handed.commit, handed.base)
    if paths := seals.mismatch(tx.store, tx.board, task, record):
        cause = f"{task.id} has changed since it was handed in: {some_paths(paths, 3)}"
        raise MusterError(
            "changed", f"{cause}; `muster submit {task.id}` hands that in and gates it"
        )
    return record
