"""`retry --clean`: when it is allowed, and its two steps."""

from muster.model.errors import MusterError, NothingToDo
from muster.model.record import RunKind
from muster.model.task import Task
from muster.model.text import shown_path
from muster.operations import lifecycle, places, rewinds
from muster.operations.clean_start import start_clean
from muster.operations.holds import free, refuse_if_closed, refuse_if_held_by_hand, stop
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions, remotes, stages
from muster.rules.explain import explain
from muster.store.transaction import Transaction


def call_off(tx: Transaction, task_id: str) -> VerbResult:
    task = _startable_over(tx, task_id)
    return stop(tx, task.id) if tx.board.record(task).run else VerbResult(task, "")


def start_over(tx: Transaction, task_id: str) -> VerbResult:
    task = _startable_over(tx, task_id)
    if tx.board.record(task).run:
        raise MusterError("running", f"{task.id} has started again; `muster stop {task.id}` first")
    left = remotes.left_open(tx.board.record(task))
    place = tx.board.record(task).place
    ref = start_clean(tx, task)
    task = tx.board.get(task.id)
    kept = f"its old work is kept as {ref}" if ref else ""
    if not ref and tx.board.scope(task).workspace == "shared":
        kept = "the shared folder is left as it is"
    if worktree := places.worktree_on_disk(place):
        left += f"; its old worktree stays in {shown_path(worktree)}"
    freed = free(tx, task, lifecycle.fresh_counts(tx.board.record(task)), "retry")
    return freed._replace(message="; ".join(filter(None, [freed.message, kept])) + left)


def _startable_over(tx: Transaction, task_id: str) -> Task:
    permissions.require(tx.board, tx.actor, "retry")
    require_current_worker(tx, "retry --clean")
    task = tx.board.get(task_id)
    rewinds.refuse_if_rewound(tx, task)
    record = tx.board.record(task)
    refuse_if_held_by_hand(task, record)
    refuse_if_closed(tx, task)
    handed, run = record.hand_in, record.run
    if record.in_review and (
        (handed and handed.landed)
        or record.merged_on_forge
        or (run and stages.stage_of(run).after_verdicts)
    ):
        raise MusterError("wrong_step", f"{task.id} is approved, and has landed or is landing")
    if record.lease or (run and run.kind == RunKind.TAKE):
        who = record.lease.agent if record.lease else "the operator"
        raise MusterError(
            "running", f"{who} is working on {task.id}; `muster stop {task.id}` first"
        )
    if not (record.runs or run or record.place or handed):
        raise NothingToDo("nothing_to_do", f"{task.id} has not started: {explain(tx.state, task)}")
    return task
