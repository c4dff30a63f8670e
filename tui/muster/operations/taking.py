"""The holds at either end of `muster take`. `delivery/takeover.py` has what lies between."""

import os

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.record import Held, HoldKind, Record, RunKind
from muster.model.settings import OPERATOR
from muster.model.task import CLOSED, REVIEW, Task
from muster.operations import arguments, lifecycle, rewinds
from muster.operations.holds import free, hold, refuse_if_held_by_hand
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions
from muster.rules.board_state import BoardState
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of


def check(tx: Transaction, task: Task) -> None:
    """All that could refuse it, before any run is stopped."""
    permissions.require(tx.board, tx.actor, "take over a task")
    require_current_worker(tx, "take")
    store, record = tx.store, tx.board.record(task)
    rewinds.refuse_if_rewound(tx, task)
    refuse_if_held_by_hand(task, record)
    if refusal := why_not_take(tx.state, task):
        raise MusterError("wrong_step", refusal)
    if not store.uses_accepted_settings():
        advice = "read it, then `muster worker reload`"
        raise MusterError("not_accepted", f"muster.yml has changed since it was accepted; {advice}")
    if record.branch and not os.path.isdir(workdir_of(store, tx.board.scope(task), task, record)):
        raise MusterError("no_folder", f"{task.id} has no worktree until its next run makes one")


def take(tx: Transaction, task_id: str) -> VerbResult:
    """The first step of a take-over. The hold outlasts the operator's terminal."""
    task = tx.board.get(task_id)
    check(tx, task)
    return VerbResult(keep(tx, task, lifecycle.without_claim(tx, tx.board.record(task))), "")


def keep(tx: Transaction, task: Task, record: Record) -> Task:
    held = Held(HoldKind.TAKEN, OPERATOR, "taken over by the operator")
    return hold(tx, task, replace(record, held=held), "take", held.reason)


def why_not_take(s: BoardState, task: Task) -> str | None:
    record, shell = s.board.record(task), f"`muster shell {task.id}` opens its folder"
    if s.status(task) in CLOSED:
        return f"{task.id} is {task.status}"
    if s.status(task) == REVIEW:
        return f"{task.id} is handed in; reject it first, or {shell}"
    if record.lease:
        return f"{record.lease.agent} pulled {task.id}, so Muster cannot stop it; {shell}"
    if record.run and record.run.kind == RunKind.TAKE:
        return f"{task.id} is taken over in another terminal; `muster stop {task.id}` ends that"
    if not any(run and run.kind == RunKind.WORK for run in (*record.runs, record.run)):
        return f"no agent has been launched on {task.id}, so there is nothing to take over"
    return None


def give_back(tx: Transaction, task_id: str, message: str = "") -> VerbResult:
    """The end of a take-over, for the agent to go on from."""
    task, text = tx.board.get(task_id), arguments.text(message, "the message")
    record = tx.board.record(task)
    refuse_if_held_by_hand(task, record)
    if text:
        said = f"The operator says: {text}"
        record = replace(record, feedback="\n\n".join(filter(None, [record.feedback, said])))
    return free(tx, task, lifecycle.fresh_counts(record), "retry", text and f"Given back: {text}")
