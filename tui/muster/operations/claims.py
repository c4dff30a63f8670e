"""An agent's own task: next, release, submit."""

from collections.abc import Sequence

from msgspec.structs import replace

from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, NothingToDo, UsageError
from muster.model.reasons import Why
from muster.model.record import Lease, Record, RunKind
from muster.model.settings import Agent
from muster.model.task import CLOSED, IN_PROGRESS, REVIEW, Task
from muster.operations import (
    arguments,
    everyday,
    holds,
    lifecycle,
    mentions,
    obstacles,
    places,
    seals,
    verdicts,
)
from muster.operations.perform import VerbResult
from muster.operations.reconcile import reconcile
from muster.operations.rewinds import refuse_if_rewound
from muster.rules import permissions, remotes, review, scopes, stages
from muster.rules.board_state import BoardState
from muster.rules.explain import explain
from muster.rules.queues import Queues
from muster.rules.readiness import why_no_spending, why_not_start
from muster.store.transaction import Transaction


def claim_next(tx: Transaction) -> VerbResult:
    """Claim the actor's best task. A reviewer is shown the next one to judge, with no claim."""
    if not permissions.is_agent(tx.actor):
        raise UsageError("no_agent", "`next` claims a task for an agent: say who with --as NAME")
    agent = tx.board.agent(tx.actor)
    reconcile(tx)
    obstacles.recheck(tx, tx.state.obstructed)
    if spent := why_no_spending(tx.state):
        raise NothingToDo("nothing_to_do", f"nothing for {agent.name}: {spent}")
    queues = Queues(tx.state)
    if to_review := [t for t in queues.to_review(agent) if not _project_waits(tx.state, t)]:
        task = to_review[0]
        verdicts.note_shown(tx, task.id, review.hand_in_of(task, tx.board.record(task)).revision)
        return VerbResult(task, f"{task.id} waits for your review")
    if not agent.pulls:
        message = f"the worker hands {agent.name} its tasks; only an agent with no command pulls"
        raise MusterError("not_allowed", message)
    if (first := queues.first_startable(agent)) is None:
        waiting = next(queues.ready(agent), None)
        obstacle = waiting and why_not_start(tx.state, waiting, agent)
        raise NothingToDo(
            "nothing_to_do", f"nothing for {agent.name}: {obstacle or 'no task is ready'}"
        )
    record = replace(tx.board.record(first), lease=Lease(agent.name, tx.now))
    try:
        task = claim(tx, first, agent, record)
    except places.NoPlace as error:
        raise MusterError("cannot_prepare", f"cannot start {first.id}: {error.message}") from None
    return VerbResult(task, f"{agent.name} claimed {task.id}")


def _project_waits(s: BoardState, task: Task) -> Why | None:
    return scopes.why_project_paused(s, task.project) or scopes.why_project_spent(s, task.project)


def claim(tx: Transaction, task: Task, agent: Agent, record: Record) -> Task:
    fields = {"status": IN_PROGRESS, "claimed_by": agent.name, "claimed_at": tx.now}
    record = replace(record, in_review=False, retry_at=None, finished=None, mentions=(), added=0)
    with places.for_work(tx, task, record) as placed:
        return tx.update(task, "claim", task.title, fields=fields, record=placed, actor=agent.name)


def shift_leases(tx: Transaction, before: float, seconds: float) -> None:
    """Time in which no agent could have renewed its lease does not count against it."""
    for task in tx.state.unsettled:
        record = tx.board.record(task)
        if (lease := record.lease) and lease.renewed <= before:
            moved = Lease(lease.agent, min(lease.renewed + seconds, tx.now))
            tx.update(task, "", record=replace(record, lease=moved))


def release(tx: Transaction, task_id: str, *, failed: bool = False) -> VerbResult:
    task, claimant = everyday.claimed(tx, task_id, "release")
    before = tx.board.record(task)
    record = replace(lifecycle.without_claim(tx, before), reserved=None)
    record = mentions.take_back(tx, record, claimant) if failed else record
    fields = lifecycle.requeue_fields(task)
    if before.run and permissions.is_agent(tx.actor):  # or it would be launched for ever
        cause = f"released by {claimant}"
        task = lifecycle.spend_attempt(tx, task, record, "release", cause, fields=fields)
    else:
        task = tx.update(task, "release", claimant, fields=fields, record=record)
    return VerbResult(task, f"Released {task.id}")


def submit(
    tx: Transaction, task_id: str, note: str = "", artifacts: Sequence[str] = ()
) -> VerbResult:
    """At once. `artifacts` are paths relative to the workdir, or absolute."""
    tx.need_whole_board()
    task, note = tx.board.get(task_id), arguments.text(note, "the note")
    record, named = tx.board.record(task), tuple(dict.fromkeys(artifacts))
    if not record.run:
        refuse_if_rewound(tx, task)
    if tx.state.status(task) == REVIEW and not record.working:
        return _submit_again(tx, task, note, named)
    if record.taken and record.run:
        advice = "leave the program that `muster take` opened, and it asks"
        raise MusterError("held", f"the operator has taken over {task.id}; to hand it in, {advice}")
    left = not (record.run or tx.state.claimant(task) or task.status in CLOSED)
    if left and (record.branch or record.taken) and not permissions.is_agent(tx.actor):
        return _submit_what_was_left(tx, task, note, named)
    task, claimant = everyday.claimed(tx, task_id, "submit")
    if task.held:
        raise MusterError("held", f"{task.id} is {explain(tx.state, task)}")
    if record.run and record.run.kind == RunKind.WORK:
        advice = f"it is handed in when the run ends, or `muster stop {task.id}`"
        raise MusterError("running", f"{claimant} is still working on {task.id}; {advice}")
    task = lifecycle.hand_in(tx, task, record, claimant, note, named)
    return VerbResult(task, f"Handed in. {lifecycle.standing(tx, task)}")


def _submit_again(tx: Transaction, task: Task, note: str, named: tuple[str, ...]) -> VerbResult:
    """Work that has changed since its seal becomes the next revision, with no approvals."""
    record = tx.board.record(task)
    handed, run = review.hand_in_of(task, record), record.run
    may = not permissions.is_agent(tx.actor) or tx.actor.lower() == (handed.author or "").lower()
    busy = run and not stages.stage_of(run).judges
    if not may or busy or handed.landed or not _has_news(tx, task, record, named):
        message = f"{task.id} is already handed in: {explain(tx.state, task)}"
        if record.branch and handed.seal and handed.seal.left_out and not busy:
            message += ". To hand in a file that was left out, commit it in the worktree first"
        raise MusterError("wrong_step", message)
    returned = "The operator's own fix"
    if (pull := stages.awaited_pull(tx.board, task)) and pull.head != pull.pushed:
        returned = remotes.OTHERS_PUSHED
    elif permissions.is_agent(tx.actor):
        returned = f"{tx.actor} changed revision {handed.revision} after handing it in"
    record = replace(lifecycle.without_claim(tx, record), returned=returned)
    return hand_in_revision(tx, task, record, handed.author, note, named)


def _submit_what_was_left(
    tx: Transaction, task: Task, note: str, named: tuple[str, ...]
) -> VerbResult:
    """The operator has finished work that was rejected, stopped, given up or taken over."""
    record = tx.board.record(task)
    holds.refuse_if_held_by_hand(task, record)
    _claim_outputs(tx, task, record)
    author = record.last_worker or (record.hand_in.author if record.hand_in else None)
    if record.hand_in:  # a first revision has not come back
        returned = "\n".join(filter(None, [record.returned, "The operator finished it"]))
        record = replace(record, returned=returned)
    return hand_in_revision(tx, task, record, author, note, named)


def hand_in_revision(
    tx: Transaction,
    task: Task,
    record: Record,
    author: str | None,
    note: str,
    named: tuple[str, ...],
) -> VerbResult:
    revision, record = review.next_revision(record), review.with_shown(record, tx.actor, None)
    task = lifecycle.hand_in(tx, task, record, author, note, named, tx.actor)
    if not permissions.is_agent(tx.actor) and holds.is_musters_hold(task, record):
        task = holds.retry(tx, task.id).task or task
    return VerbResult(task, f"Handed in as revision {revision}. {lifecycle.standing(tx, task)}")


def _has_news(tx: Transaction, task: Task, record: Record, named: tuple[str, ...]) -> bool:
    handed = record.hand_in
    if not (record.in_review and handed and (handed.seal or handed.commit)):
        return False
    _claim_outputs(tx, task, record)
    more, pull = set(named) - set(handed.artifacts), stages.awaited_pull(tx.board, task)
    others = pull and pull.head != pull.pushed
    return bool(more or others or seals.mismatch(tx.store, tx.board, task, record))


def _claim_outputs(tx: Transaction, task: Task, record: Record) -> None:
    if record.branch and record.hand_in and record.hand_in.commit:
        tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
        tree.claim_outputs(record.hand_in.commit)
