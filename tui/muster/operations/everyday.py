"""The verbs that agents use all day. They need no other task's file, and import little."""

from collections.abc import Sequence

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.record import Intent, IntentVerb, Lease, Record, RunKind
from muster.model.settings import OPERATOR
from muster.model.task import REVIEW, Task
from muster.operations import arguments
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.store.body import mentioned
from muster.store.transaction import Transaction


def heartbeat(tx: Transaction, task_id: str) -> VerbResult:
    task, claimant = claimed(tx, task_id, "renew")
    record = renewed(tx, task)
    # Another tool judges the claim by the time in the file, and so does a claim with no lease.
    in_file = tx.board.traits.claim_timeout or not tx.board.record(task).working
    task = tx.update(task, "", fields={"claimed_at": tx.now} if in_file else {}, record=record)
    return VerbResult(task, f"{claimant} still holds {task.id}")


def note(tx: Transaction, task_id: str, text: str, *, urgent: bool = False) -> VerbResult:
    task, text = tx.board.get(task_id), arguments.text(text, "the note's text", required=True)
    if urgent and OPERATOR not in mentioned(text):
        text = f"@{OPERATOR} {text}"
    if mentioned(text):
        tx.need_whole_board()  # queues list it
    record = None if task.broken else renewed(tx, task)
    run = tx.board.record(task).run
    if tx.board.is_rewound(task) and run and (run.agent or "").lower() == tx.actor.lower():
        record = tx.board.record(task)  # which keeps the note until the file is back
    task = tx.update(task, "note", text, note=text, record=record)
    told = "; the operator is told" if OPERATOR in mentioned(text) else ""
    return VerbResult(task, f"Noted on {task.id}{told}")


def submit_when_run_ends(
    tx: Transaction, task_id: str, note: str, artifacts: Sequence[str]
) -> VerbResult | None:
    """None unless a launched agent says so, which may yet change its work."""
    task, note = tx.board.get(task_id), arguments.text(note, "the note")
    record = tx.board.record(task)
    if not ((run := record.run) and run.kind == RunKind.WORK and permissions.is_agent(tx.actor)):
        return None
    if task.held or record.taken or (tx.state.status(task) == REVIEW and not record.working):
        return None
    claimed(tx, task_id, "submit")
    earlier = run.intent or Intent(IntentVerb.SUBMIT)
    named = tuple(dict.fromkeys((*earlier.artifacts, *artifacts)))
    intent = Intent(IntentVerb.SUBMIT, note or earlier.text, named)
    tx.update(task, "", record=replace(record, run=replace(run, intent=intent)))
    return VerbResult(task, deferral(task))


def deferral(task: Task) -> str:
    return f"{task.id} will be handed in when this run ends"


def renewed(tx: Transaction, task: Task) -> Record | None:
    """The record with the actor's lease renewed, if they hold one."""
    record = tx.board.record(task)
    if record.lease and record.lease.agent.lower() == tx.actor.lower():
        return replace(record, lease=Lease(record.lease.agent, tx.now))
    return None


def claimed(tx: Transaction, task_id: str, verb: str) -> tuple[Task, str]:
    """The task and its claimant, who must be the actor unless that is the operator."""
    task, s = tx.board.get(task_id), tx.state
    claimant = s.claimant(task)
    if claimant is None:
        step = "claim work with `muster next` first"
        if not permissions.is_agent(tx.actor):
            step = f"`muster move {task.id} STATUS` moves it"
        raise MusterError("not_claimed", f"nobody has claimed {task.id}; {step}")
    if permissions.is_agent(tx.actor) and claimant.lower() != tx.actor.lower():
        message = f"{task.id} is claimed by {claimant}, and only they may {verb} it"
        raise MusterError("not_claimant", f"{message}; take your own with `muster next`")
    return task, claimant
