"""The turns in a task's life that several verbs and the worker share."""

from typing import Any

from msgspec.structs import replace

from muster.git.unfit import Conflict, Unfit, how_to_resolve
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.comment import as_markdown
from muster.model.errors import MusterError
from muster.model.record import HandIn, Held, HoldKind, Lease, Record, RunKind
from muster.model.settings import OPERATOR, WORKER
from muster.model.task import BLOCKED, DONE, IN_PROGRESS, REVIEW, TODO, Kind, Task
from muster.model.text import count, one_line, some, some_paths
from muster.operations import consequences, places, seals
from muster.rules import gates, goals, review, stages
from muster.rules.dependencies import is_done
from muster.rules.explain import explain
from muster.rules.timers import OWN_STOP_GRACE
from muster.store.runs import read_facts
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of

UNCLAIMED: dict[str, Any] = {"claimed_by": None, "claimed_at": None}
REQUEUED = {"status": TODO, **UNCLAIMED}
NOTE_LIMIT = 2000
_LONGEST_DELAY = 3600
_RETURNED_WIDTH = 120
_LANDED = "; its work had landed as {:.10}, and stays there"


def without_claim(tx: Transaction, record: Record) -> Record:
    """The record with its lease ended and its run, if any, marked for the worker to stop."""
    run = record.run
    if run and run.stop_at is None:
        own = (run.agent or "").lower() == tx.actor.lower()
        run = replace(run, stop_at=tx.now + (OWN_STOP_GRACE if own else 0))
    return replace(record, lease=None, run=run)


def fresh_counts(record: Record) -> Record:
    counts = {"attempts": 0, "rounds": 0, "launches": 0, "counted_from": len(record.runs)}
    return replace(record, **counts, retry_at=None, held=None)


def without_hold(record: Record) -> Record:
    """Lifting the hold of a task that gave up is a `retry`."""
    gave_up = record.held and record.held.kind == HoldKind.GAVE_UP
    return fresh_counts(record) if gave_up else replace(record, held=None)


def hand_in(
    tx: Transaction,
    task: Task,
    record: Record,
    author: str | None,
    note: str = "",
    artifacts: tuple[str, ...] = (),
    actor: str | None = None,
    refused: tuple[str, ...] = (),
) -> Task:
    """End the claim, record the author, and go as far towards done as no worker is needed for."""
    before = record.hand_in
    if before and not before.final:
        # An ignored file that was handed in once would otherwise go with the worktree.
        workdir = workdir_of(tx.store, tx.board.scope(task), task, record)
        artifacts = tuple(dict.fromkeys(artifacts + seals.present(workdir, before.artifacts)))
    handed = HandIn(
        revision=review.next_revision(record),
        at=tx.now,
        author=author,
        note=note or (before.note if before and record.in_review else ""),
        artifacts=artifacts,
        adopted=bool(record.in_review and before and before.adopted),
        wrote_done=task.status == DONE,
        returned=record.returned,
        refused=refused,
        by_operator=actor == OPERATOR,
    )
    record = replace(
        places.found_again(tx, task, record),
        lease=None,
        in_review=True,
        hand_in=handed,
        earlier=review.with_earlier(record),
        obstacle=None,
        mentions=(),
        retry_at=None,
        reserved=None,
        feedback=None,
        returned="",
    )
    record = _sealed(tx, task, record, handed)
    said = " ".join(filter(None, ["(no change)" if _is_empty(record) else "", note]))
    written = note and f"Handed in: {said}"
    if handed.by_operator:
        why = note or handed.returned.rpartition("\n")[2]
        written = f"Handed in as revision {handed.revision}: {why}"
    written = "\n\n".join(filter(None, [written, review.went_without(handed)]))
    return advance(tx, task, record, "submit", said, written, actor or author)


def _is_empty(record: Record) -> bool:
    return bool(record.hand_in and record.hand_in.is_empty)


def _sealed(tx: Transaction, task: Task, record: Record, handed: HandIn) -> Record:
    """The worker leaves a branch to the gate's run, which also sends an agent's unfit work back."""
    if not record.branch:
        return seals.of_folder(tx, task, record, handed)
    tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
    if tx.actor != WORKER and tree.exists:
        try:
            return replace(record, hand_in=seals.of_worktree(tx.store, tree, handed))
        except (MusterError, OSError) as error:
            if handed.by_operator and isinstance(error, Unfit):
                raise MusterError(error.code, f"{error.message}. {error.advice}") from None
    return record


def advance(
    tx: Transaction,
    task: Task,
    record: Record,
    action: str,
    detail: str = "",
    note: str | None = None,
    actor: str | None = None,
) -> Task:
    """Save a step of the review, and finish the task if it was the last."""
    last = not (stages.due(tx.board, task, record) or task.held or record.run or record.obstacle)
    last = last and not tx.board.has_lost_its_project(task)  # whose stages are not known
    stopped = task.status == BLOCKED and (task.held or tx.board.record(task).in_review)
    stays = task.status == REVIEW or (stopped and not last)
    fields: dict[str, Any] = {} if stays else {"status": REVIEW}
    if last:
        note = "\n\n".join(filter(None, [note, _unsent(record)])) or None
        record = replace(closed(record), comments=())
        fields = {"status": IN_PROGRESS, "kind": Kind.GOAL}
        if not goals.waits_for_children(tx.board, task):
            fields = {"status": DONE}
            record = consequences.finished(record, review.finish_of(record, record.hand_in, tx.now))
    task = tx.update(
        task, action, detail, fields=fields | UNCLAIMED, record=record, note=note, actor=actor
    )
    if last:
        if task.status == DONE:
            tx.log("done", task, task.title + (" (no change)" if _is_empty(record) else ""), actor)
        consequences.follow_up(tx, task)
    return tx.board.by_key.get(task.key, task) if last else task


def _unsent(record: Record) -> str:
    """The task is done without their writers' verdicts, so its file keeps them."""
    revision = record.hand_in.revision if record.hand_in else None
    return "\n\n".join(
        f"Comments that {by} had not yet sent:\n\n"
        + as_markdown(review.pending_comments(record, by), revision)
        for by in dict.fromkeys(one.by.lower() for one in record.comments)
    )


def closed(record: Record) -> Record:
    """The task's own work is over, though it may yet wait for its children."""
    return replace(
        record,
        in_review=False,
        hand_in=record.hand_in and replace(record.hand_in, final=True),
        shown=(),
        branch=None,
        place=None,
        kept=places.with_kept(record),
        obstacle=None,
        finished=None,
        reserved=None,
        feedback=None,
        returned="",
        thread=None,
        retry_at=None,
    )


def send_back(tx: Transaction, task: Task, record: Record, feedback: str, returned: str) -> Record:
    """The record for rework: approvals lapse with the revision, and the author gets it first.

    `feedback` is for the author, and `returned` for whoever judges the next revision.
    """
    handed = review.hand_in_of(task, record)
    return replace(
        without_claim(tx, record),
        in_review=False,
        hand_in=handed,
        reserved=Lease(handed.author, tx.now) if handed.author else None,
        feedback=feedback,
        returned=_bounded(returned),
        obstacle=None,
        retry_at=None,
    )


def _bounded(returned: str) -> str:
    """A first line that is cut short is followed by all of it."""
    first = returned.partition("\n")[0]
    short = one_line(first, _RETURNED_WIDTH)
    text = returned if len(first) <= _RETURNED_WIDTH else f"{short}\n{returned}"
    return text if len(text) <= NOTE_LIMIT else f"{text[:NOTE_LIMIT]}…"


def rework(
    tx: Transaction,
    task: Task,
    record: Record,
    action: str,
    cause: str,
    *,
    feedback: str,
    returned: str,
) -> None:
    """Back to the author at once, for an attempt."""
    record, fields = send_back(tx, task, record, feedback, returned), requeue_fields(task)
    note = feedback if len(feedback) <= NOTE_LIMIT else f"{cause}\n…{feedback[-NOTE_LIMIT:]}"
    if record.hand_in and record.hand_in.reverts:  # nobody has asked for an agent
        give_up(tx, task, record, cause, fields=fields, note=note)
    else:
        spend_attempt(tx, task, record, action, cause, fields=fields, note=note, delay=False)


def rework_conflict(tx: Transaction, task: Task, record: Record, paths: tuple[str, ...]) -> None:
    target = gates.target_name(tx.board.scope(task), record)
    cause, feedback = Conflict(target, paths).message, how_to_resolve(paths)
    returned = f"It conflicted with the target in {some_paths(paths, 3)}"
    rework(tx, task, record, "conflict", cause, feedback=feedback, returned=returned)


def spend_attempt(
    tx: Transaction,
    task: Task,
    record: Record,
    action: str,
    cause: str,
    *,
    fields: dict[str, Any],
    note: str | None = None,
    delay: bool = True,
) -> Task:
    """Count a failure. The task is tried again later or, at the limit, held with the cause."""
    settings, attempts = tx.board.scope(task), record.attempts + 1
    record = replace(record, attempts=attempts)
    if attempts >= settings.limits.attempts:
        tx.log(action, task, cause)
        reason = f"gave up after {count(attempts, 'attempt')}: {cause}"
        return give_up(tx, task, record, reason, fields=fields, note=note)
    if delay:
        longest = max(_LONGEST_DELAY, settings.retry_delay)
        wait = min(settings.retry_delay * 2 ** min(attempts - 1, 30), longest)
        record = replace(record, retry_at=tx.now + wait)
    return tx.update(task, action, cause, fields=fields, record=record, note=note)


def give_up(
    tx: Transaction,
    task: Task,
    record: Record,
    reason: str,
    *,
    fields: dict[str, Any],
    note: str | None = None,
    actor: str | None = None,
) -> Task:
    """Hold the task. Somebody's earlier hold keeps its own words."""
    reason = one_line(reason, 300)
    if task.held is None:
        fields = {**fields, "hold": reason}
        record = replace(record, held=Held(HoldKind.GAVE_UP, WORKER, reason))
    record = replace(record, retry_at=None)
    return tx.update(task, "hold", reason, fields=fields, record=record, note=note, actor=actor)


def requeue_fields(task: Task) -> dict[str, Any]:
    """Back to todo, unless somebody has meanwhile put the task somewhere else."""
    return REQUEUED if task.status in (IN_PROGRESS, REVIEW, DONE, None) else UNCLAIMED


def too_late(tx: Transaction, task: Task) -> str:
    """For a verb that calls work off, if that work has landed or may have."""
    record = tx.board.record(task)
    if record.run and record.run.kind == RunKind.MERGE and record.run.stop_at is not None:
        facts = read_facts(tx.store, record.run.id)
        if facts.merged and facts.commit:
            return _LANDED.format(facts.commit)
        says = "the log says so" + ("" if tx.board.worker else " once a worker runs")
        return f"; its merge is stopped unless it has landed, in which case {says}"
    handed = record.hand_in
    if handed and handed.landed and not handed.final and task.status != DONE:
        return _LANDED.format(handed.landed)
    return ""


def standing(tx: Transaction, task: Task) -> str:
    """Where a verb has left the task, and what it has freed."""
    if task.status == DONE and is_done(tx.board, task):
        unblocked = (step.after for step in tx.steps if step.action == "unblock")
        freed = [one.id for one in unblocked if one.key != task.key]
        return f"{task.id} is done" + (f", which unblocks {some(freed)}" if freed else "")
    accepted = [step.after.id for step in tx.steps if step.action == "accept"]
    return f"{task.id}: {explain(tx.state, task)}" + (
        f"; {some(accepted)} may start" if accepted else ""
    )
