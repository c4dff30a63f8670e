"""Adding tasks and changing what they say: add, edit, note."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.spelling import local_minute
from muster.model.task import BACKLOG, BLOCKED, TODO, Task, id_key
from muster.operations import arguments
from muster.operations.claims import renewed
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.rules.dependencies import chain, is_done, show_cycle
from muster.rules.readiness import why_column_full
from muster.rules.schedule import next_occurrence
from muster.store.transaction import Transaction


def add(
    tx: Transaction,
    title: str,
    *,
    priority: str | None = None,
    assignee: str | None = None,
    depends_on: Sequence[str] = (),
    tags: Sequence[str] = (),
    status: str = TODO,
    body: str = "",
    at: str | None = None,
    cron: str | None = None,
) -> VerbResult:
    board = tx.board
    column, meaning = arguments.status(board, status)
    if permissions.is_agent(tx.actor) and meaning not in (BACKLOG, TODO):
        message = f"{tx.actor} is an agent and may add only todo or backlog tasks"
        raise MusterError("not_allowed", message)
    fields: dict[str, Any] = {"title": arguments.title(title), "status": column}
    if full := why_column_full(tx.state, Task("", "", "", "", "", ""), column):
        raise MusterError(full.code, f"{full}; finish something there, or add it to another status")
    usual = board.traits.usual_priority
    fields["priority"] = arguments.priority(board, priority) if priority else usual
    fields["assignees"] = arguments.words([assignee or ""], "@")
    parents = [_dependency(tx, one) for one in arguments.ids(depends_on)]
    waits = meaning in (TODO, BLOCKED) and board.traits.marks_waiting
    open_ids = tuple(one.id for one in parents if waits and not is_done(board, one))
    fields["depends_on"] = tuple(one.id for one in parents if one.id not in open_ids)
    if open_ids:
        fields |= {"status": BLOCKED, "blocked_by": open_ids}
        if meaning == BLOCKED:  # asked for, so it is a hold as well
            fields["hold"] = "added as blocked"
    fields["tags"] = arguments.words(tags, "#")
    fields |= _schedule(tx, at, cron)
    task = tx.create({name: value for name, value in fields.items() if value}, arguments.text(body))
    waiting = f" (waits for {', '.join(open_ids)})" if open_ids else ""
    return VerbResult(task, f"Added {task.id}: {task.title}{waiting}{_unknown_assignee(tx, task)}")


def edit(
    tx: Transaction,
    task_id: str,
    *,
    title: str | None = None,
    priority: str | None = None,
    assignee: str | None = None,
    depends_on: Sequence[str] | None = None,
    add_dependencies: Sequence[str] = (),
    remove_dependencies: Sequence[str] = (),
    tags: Sequence[str] | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    at: str | None = None,
    cron: str | None = None,
) -> VerbResult:
    """None leaves a field alone, and an empty value clears it."""
    board, task = tx.board, tx.board.get(task_id)
    fields: dict[str, Any] = _schedule(tx, at, cron)
    if title is not None:
        fields["title"] = arguments.title(title)
    if priority is not None:
        fields["priority"] = arguments.priority(board, priority)
    if assignee is not None:
        fields["assignees"] = arguments.words([assignee], "@")
    if tags is not None or add_tags or remove_tags:
        dropped = {tag.lower() for tag in arguments.words(remove_tags, "#")}
        kept = arguments.words([*(task.tags if tags is None else tags), *add_tags], "#")
        fields["tags"] = tuple(tag for tag in kept if tag.lower() not in dropped)
    if depends_on is not None or add_dependencies or remove_dependencies:
        listed = task.dependencies if depends_on is None else arguments.ids(depends_on)
        dropped = {_key(tx, one) for one in arguments.ids(remove_dependencies)}
        wanted = [*listed, *arguments.ids(add_dependencies)]
        fields |= _dependencies(tx, task, [one for one in wanted if _key(tx, one) not in dropped])
    for name in fields:
        verb = {"priority": "prioritise", "assignees": "assign"}.get(name, "edit")
        permissions.require(board, tx.actor, verb)

    changed = {name: value for name, value in fields.items() if getattr(task, name) != value}
    if priority is not None and task.problems:  # a misspelt priority reads as medium
        changed["priority"] = fields["priority"]
    if not changed:
        return VerbResult(task, f"{task.id} is unchanged")
    record = board.record(task)
    unreserved = (
        replace(record, reserved=None) if "assignees" in changed and record.reserved else None
    )
    detail = "; ".join(f"{_label(name)} {_shown(value)}" for name, value in changed.items())
    task = tx.update(task, "edit", detail, fields=changed, record=unreserved)
    return VerbResult(task, f"{task.id}: {detail}{_unknown_assignee(tx, task) if assignee else ''}")


def shift_priority(tx: Transaction, task_id: str, steps: int) -> VerbResult:
    """Up for positive steps, from whatever the priority is now."""
    task, names = tx.board.get(task_id), tx.board.traits.priorities
    now = names.index(task.priority) if task.priority in names else len(names)
    wanted = names[max(0, min(len(names) - 1, now - steps))]
    if wanted == task.priority and not task.problems:
        raise MusterError("at_limit", f"{task.id} is already {task.priority}")
    return edit(tx, task_id, priority=wanted)


def note(tx: Transaction, task_id: str, text: str) -> VerbResult:
    task, text = tx.board.get(task_id), arguments.text(text, "a note's text")
    record = None if task.broken else renewed(tx, task)
    run = tx.board.record(task).run
    if tx.board.is_rewound(task) and run and (run.agent or "").lower() == tx.actor.lower():
        record = tx.board.record(task)  # which keeps the note until the file is back
    task = tx.update(task, "note", text, note=text, record=record)
    return VerbResult(task, f"Noted on {task.id}")


def _key(tx: Transaction, typed: str) -> str:
    found = tx.board.find(typed)
    return found.key if found else id_key(typed)


def _dependency(tx: Transaction, typed: str) -> Task:
    found = tx.board.find(typed)
    if found is None:
        message = f"cannot depend on {typed}: there is no such task; see `muster list --all`"
        raise MusterError("unknown_dependency", message)
    return found


def _dependencies(tx: Transaction, task: Task, wanted: list[str]) -> dict[str, Any]:
    board = tx.board
    keys = {_key(tx, one): one for one in wanted}
    before = {_key(tx, one) for one in task.dependencies}
    added = [_dependency(tx, one) for key, one in keys.items() if key not in before]
    if back := chain(board, tuple(one.key for one in added), task):
        raise MusterError("cycle", f"that would make a dependency cycle: {show_cycle(task, back)}")
    # A bare `status: blocked` is a hold, and must not turn into a wait that ends by itself.
    waiting = task.status == BLOCKED and bool(task.blocked_by)
    waits = board.traits.marks_waiting and (
        waiting or (task.status == TODO and not task.claimed_by)
    )
    blocked_by = [one for one in task.blocked_by if _key(tx, one) in keys]
    depends_on = [one for one in task.depends_on if _key(tx, one) in keys]
    for one in added:
        (blocked_by if waits and not is_done(board, one) else depends_on).append(one.id)
    fields: dict[str, Any] = {"depends_on": tuple(depends_on), "blocked_by": tuple(blocked_by)}
    if waits and (added or waiting):
        fields["status"] = BLOCKED if blocked_by else TODO
    return fields


def _schedule(tx: Transaction, at: str | None, cron: str | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if at is not None:
        fields["scheduled_for"] = arguments.moment(at, tx.now)
    if cron is not None:
        schedule = fields["cron"] = arguments.cron(cron, tx.now)
        if schedule and at is None:
            utc = tx.board.traits.cron_in_utc
            fields["scheduled_for"] = next_occurrence(schedule, tx.now, utc=utc)
    return fields


def _unknown_assignee(tx: Transaction, task: Task) -> str:
    team = tx.state.team.values()
    unknown = [name for name in task.assignees if not any(a.answers_to(name) for a in team)]
    return f" (muster.yml has no agent {unknown[0]})" if unknown and tx.board.agents else ""


def _label(name: str) -> str:
    return {"assignees": "assignee"}.get(name, name)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return local_minute(value)
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"
