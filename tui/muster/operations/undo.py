"""Taking back the operator's changes field by field, never what anyone else did meanwhile."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from muster.model.comment import Comment
from muster.model.errors import MusterError
from muster.model.record import Record, RunKind
from muster.model.task import ARCHIVED, Task
from muster.operations import lifecycle
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.store.transaction import Step, Transaction

# By Muster, whatever is done.
_KEPT_UP = ("version", "created", "identity", "project", "former", "obstacle")
_PLAIN = (
    "title", "priority", "assignees", "tags", "scheduled_for", "cron", "hold", "project", "parent",
    "due", "sort_before",
)  # fmt: skip
# These mean something only together: `status: blocked` without its `blocked_by` is a hold.
_STANDING = ("status", "column", "depends_on", "blocked_by")
_FLOW = (*_STANDING, "claimed_by", "claimed_at", "completed", "kind", "proposed_in")


def undo(tx: Transaction, steps: Sequence[Step]) -> VerbResult:
    """Reverse the steps of one earlier action, and say what had to stay."""
    permissions.require(tx.board, tx.actor, "undo")
    last = {step.after.key: step for step in steps}
    moved_on = {key: why for key, step in last.items() if (why := _moved_on(tx, step))}
    undone: list[str] = []
    kept: list[str] = []
    task = None
    for step in reversed(steps):
        # Neither an approval nor a plan can be taken back from under a task that it let start.
        finished = step.after.completed and not (step.before and step.before.completed)
        finished = finished or any(one.action in ("accept", "create") for one in steps)
        obstacle = moved_on.get(step.after.key) or (
            finished and next(iter(moved_on.values()), None)
        )
        if current := tx.board.by_key.get(step.after.key):
            task = _reverse(tx, step, current, obstacle or None, undone, kept)
    kept = list(dict.fromkeys(kept))
    if not undone:
        raise MusterError("cannot_undo", f"cannot undo: {'; '.join(kept) or 'nothing changed'}")
    return VerbResult(task, "; ".join([f"Undid {', '.join(dict.fromkeys(undone))}", *kept]))


def _moved_on(tx: Transaction, step: Step) -> str | None:
    task = tx.board.by_key.get(step.after.key)
    if task is None:
        return f"{step.after.id} is gone"
    record, then = tx.board.record(task), step.record_after
    earlier = {run.id for run in (*then.runs, then.run) if run}
    if run := next(
        (r for r in (record.run, *record.runs[::-1]) if r and r.id not in earlier), None
    ):
        what = f"{run.agent} was launched on" if run.agent else f"the {run.kind} has run for"
        others = {RunKind.TAKE: "you took over", RunKind.PULLED: f"{run.agent} has worked on"}
        what = others.get(run.kind, what)
        return f"{what} {task.id}"
    if record.lease and not then.lease:
        return f"{record.lease.agent} has claimed {task.id}"
    if (record.hand_in, record.verdicts) != (then.hand_in, then.verdicts):
        return f"{task.id} has been handed in or judged since"
    if any(getattr(task, name) != getattr(step.after, name) for name in _STANDING):
        return f"{task.id} has moved since"
    return None


def _reverse(
    tx: Transaction,
    step: Step,
    task: Task,
    obstacle: str | None,
    undone: list[str],
    kept: list[str],
) -> Task:
    before = step.before
    if before is None:
        if obstacle:
            kept.append(obstacle)
            return task
        undone.append(f"adding {task.id} (archived)")
        return tx.update(task, "undo", "create", fields={"status": ARCHIVED})
    fields: dict[str, Any] = {}
    for name in _PLAIN:
        if getattr(before, name) == getattr(step.after, name):
            continue
        if getattr(task, name) == getattr(step.after, name):
            fields[name] = getattr(before, name)
        else:
            label = "assignee" if name == "assignees" else name
            kept.append(f"the {label} of {task.id} has changed since")
    record = None
    flowed = any(getattr(before, name) != getattr(step.after, name) for name in _FLOW)
    if flowed or _bare(step.record_before) != _bare(step.record_after):
        if obstacle:
            kept.append(obstacle)
        elif step.record_before.run and step.record_before.working:
            kept.append(f"the run on {task.id} was stopped, so it starts anew")
            fields |= lifecycle.REQUEUED if task.status != before.status else {}
        else:
            now = tx.board.record(task)
            record = replace(
                step.record_before, run=now.run, runs=now.runs, thread=now.thread, change=None
            )
            record = replace(record, comments=_comments_without(step, now))
            fields |= {name: getattr(before, name) for name in _FLOW if name != "column"}
            fields["status"] = before.column
    if step.noted:
        kept.append(f"the note on {task.id} stays, as it may have been read")
    if not fields and record is None:
        return task
    undone.append(f"{step.action or 'a change'} on {task.id}")
    return tx.update(task, "undo", step.action, fields=fields, record=record)


def _comments_without(step: Step, now: Record) -> tuple[Comment, ...]:
    """The pending comments as they would be without that step, whatever was written since."""
    before, after = step.record_before.comments, step.record_after.comments
    kept = [one for one in now.comments if one in before or one not in after]
    back = [one for one in before if one not in after and one not in kept]
    return tuple(sorted([*back, *kept], key=lambda one: one.at))


def _bare(record: Record) -> Record:
    lease = record.lease and replace(record.lease, renewed=0)
    return replace(record, change=None, lease=lease, **dict.fromkeys(_KEPT_UP))
