"""An agent's own task: next, heartbeat, release, submit."""

from collections.abc import Sequence

from msgspec.structs import replace

from muster.model.errors import MusterError, NothingToDo, UsageError
from muster.model.record import Intent, IntentVerb, Lease, Record, RunKind
from muster.model.settings import Agent
from muster.model.task import IN_PROGRESS, REVIEW, Mention, Task
from muster.model.text import one_line
from muster.operations import arguments, lifecycle
from muster.operations.perform import VerbResult
from muster.operations.reconcile import reconcile
from muster.rules import permissions
from muster.rules.explain import explain
from muster.rules.mentions import checksum, mentions_for
from muster.rules.queues import Queues
from muster.rules.readiness import why_not_start
from muster.store.files import safe_name
from muster.store.transaction import Transaction


def claim_next(tx: Transaction) -> VerbResult:
    """Claim the actor's best task. A reviewer is shown the next one to judge, with no claim."""
    if not permissions.is_agent(tx.actor):
        raise UsageError("no_agent", "`next` claims a task for an agent: say who with --as NAME")
    agent = tx.board.agent(tx.actor)
    reconcile(tx)
    queues = Queues(tx.state)
    if to_review := queues.to_review(agent):
        return VerbResult(to_review[0], f"{to_review[0].id} waits for your review")
    if not agent.pulls:
        message = f"the worker hands {agent.name} its tasks; only an agent with no command pulls"
        raise MusterError("not_allowed", message)
    task = queues.first_startable(agent)
    if task is None:
        waiting = next(queues.ready(agent), None)
        obstacle = waiting and why_not_start(tx.state, waiting, agent)
        raise NothingToDo(
            "nothing_to_do", f"nothing for {agent.name}: {obstacle or 'no task is ready'}"
        )
    record = replace(tx.board.record(task), lease=Lease(agent.name, tx.now))
    task = claim(tx, task, agent, record)
    return VerbResult(task, f"{agent.name} claimed {task.id}")


def claim(tx: Transaction, task: Task, agent: Agent, record: Record) -> Task:
    if tx.board.settings.workspace == "worktree":
        record = replace(record, branch=record.branch or f"muster/{safe_name(task.key)}")
    fields = {"status": IN_PROGRESS, "claimed_by": agent.name, "claimed_at": tx.now}
    record = replace(record, retry_at=None, finished=None)
    return tx.update(task, "claim", task.title, fields=fields, record=record, actor=agent.name)


def unseen_mentions(tx: Transaction, agent: Agent) -> list[tuple[Task, Mention]]:
    """The notes for an agent that no prompt has carried yet, marked now as delivered."""
    mentions = mentions_for(tx.state, agent)
    unseen = [(task, mention) for task, mention, seen in mentions if not seen]
    if unseen:
        control = tx.board.control
        sums = tuple(checksum(task, mention) for task, mention, _ in mentions)
        tx.set_control(replace(control, delivered=control.delivered | {agent.name.lower(): sums}))
    return unseen


def renewed(tx: Transaction, task: Task) -> Record | None:
    """The record with the actor's lease renewed, if they hold one."""
    record = tx.board.record(task)
    if record.lease and record.lease.agent.lower() == tx.actor.lower():
        return replace(record, lease=Lease(record.lease.agent, tx.now))
    return None


def heartbeat(tx: Transaction, task_id: str) -> VerbResult:
    task, claimant = _own(tx, task_id, "renew")
    record = renewed(tx, task)
    # Another tool judges the claim by the time in the file, and so does a claim with no lease.
    in_file = tx.board.traits.claim_timeout or not tx.board.record(task).working
    task = tx.update(task, "", fields={"claimed_at": tx.now} if in_file else {}, record=record)
    return VerbResult(task, f"{claimant} still holds {task.id}")


def release(tx: Transaction, task_id: str) -> VerbResult:
    task, claimant = _own(tx, task_id, "release")
    before = tx.board.record(task)
    record = replace(lifecycle.without_claim(tx, before), reserved=None)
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
    """`artifacts` are paths relative to the workdir, or absolute."""
    task, claimant = _own(tx, task_id, "submit")
    record, note = tx.board.record(task), arguments.text(note)
    if task.held:
        raise MusterError("held", f"{task.id} is {explain(tx.state, task)}")
    named = tuple(dict.fromkeys(map(one_line, artifacts)))
    if (run := record.run) and run.kind == RunKind.WORK:
        if not permissions.is_agent(tx.actor):
            advice = f"it is handed in when the run ends, or `muster stop {task.id}`"
            raise MusterError("running", f"{claimant} is still working on {task.id}; {advice}")
        intent = Intent(IntentVerb.SUBMIT, note, named)
        tx.update(task, "", record=replace(record, run=replace(run, intent=intent)))
        return VerbResult(task, f"{task.id} will be handed in when this run ends")
    task = lifecycle.hand_in(tx, task, record, claimant, note, named)
    return VerbResult(task, f"Handed in. {lifecycle.standing(tx, task)}")


def _own(tx: Transaction, task_id: str, verb: str) -> tuple[Task, str]:
    """The task and its claimant, who must be the actor unless that is the operator."""
    task, s = tx.board.get(task_id), tx.state
    claimant = s.claimant(task)
    if verb == "submit" and s.status(task) == REVIEW and not tx.board.record(task).working:
        raise MusterError("wrong_step", f"{task.id} is already handed in: {explain(s, task)}")
    if claimant is None:
        step = "claim work with `muster next` first"
        if not permissions.is_agent(tx.actor):
            step = f"`muster move {task.id} STATUS` moves it"
        raise MusterError("not_claimed", f"nobody has claimed {task.id}; {step}")
    if permissions.is_agent(tx.actor) and claimant.lower() != tx.actor.lower():
        message = f"{task.id} is claimed by {claimant}, and only they may {verb} it"
        raise MusterError("not_claimant", f"{message}; take your own with `muster next`")
    return task, claimant
