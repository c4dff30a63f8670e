"""Changing a task's fields."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from muster.model.errors import MusterError
from muster.model.settings import project_key
from muster.model.spelling import local_due
from muster.model.task import BLOCKED, CLOSED, DONE, TODO, Kind, Task, id_key
from muster.model.text import some
from muster.operations import adding, arguments, ordering
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.rules.dependencies import chain, is_met, is_under, show_cycle
from muster.rules.goals import descendants
from muster.store.transaction import Transaction

_VERBS = {"priority": "prioritise", "before": "prioritise", "assignee": "assign"}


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
    project: str | None = None,
    parent: str | None = None,
    due: str | None = None,
    goal: bool | None = None,
    before: str | None = None,
) -> VerbResult:
    """None leaves a field alone, and an empty value clears it."""
    board, task = tx.board, tx.board.get(task_id)
    fields: dict[str, Any] = adding.schedule(tx, at, cron, task.kind)
    if task.cron and task.status == DONE and fields.get("scheduled_for"):
        fields |= _next_repeat(task, fields["scheduled_for"], tx.now)
    if title is not None:
        fields["title"] = arguments.title(title)
    if priority is not None:
        fields["priority"] = arguments.priority(board, priority)
    if assignee is not None:
        fields["assignees"] = arguments.words([assignee], "@")
    if project is not None:
        fields["project"] = arguments.project(board, project)
    if due is not None:
        fields["due"] = arguments.due(due, tx.now)
    if goal is not None:
        fields["kind"] = _kind(tx, task, goal)
    if goal or cron:
        adding.refuse_repeating_goal(fields.get("kind", task.kind), fields.get("cron", task.cron))
    if parent is not None:
        fields["parent"] = _parent(tx, task, parent)
    if before is not None:
        fields["sort_before"] = ordering.position_before(tx, task, before, fields.get("priority"))
    elif task.sort_before and fields.get("priority", task.priority) != task.priority:
        fields["sort_before"] = None
    if tags is not None or add_tags or remove_tags:
        dropped = {tag.lower() for tag in arguments.words(remove_tags, "#")}
        kept = arguments.words([*(task.tags if tags is None else tags), *add_tags], "#")
        fields["tags"] = tuple(tag for tag in kept if tag.lower() not in dropped)
    if depends_on is not None or add_dependencies or remove_dependencies:
        listed = task.dependencies if depends_on is None else arguments.ids(depends_on)
        dropped = {_key(tx, one) for one in arguments.ids(remove_dependencies)}
        wanted = [*listed, *arguments.ids(add_dependencies)]
        placed = replace(task, parent=fields.get("parent", task.parent))
        fields |= _dependencies(tx, placed, [one for one in wanted if _key(tx, one) not in dropped])
    planner = board.find(task.proposed_in) if task.proposed_in else None
    if planner not in adding.in_hand(tx):  # a proposal is its author's
        _require_leave(
            tx,
            title=title,
            priority=priority,
            assignee=assignee,
            depends_on=fields.get("depends_on"),
            tags=fields.get("tags"),
            at=at,
            cron=cron,
            project=project,
            parent=parent,
            due=due,
            goal=goal,
            before=before,
        )

    changed = {name: value for name, value in fields.items() if task.differs(name, value)}
    absent = _not_depended_on(tx, task, remove_dependencies)
    if not changed:
        return VerbResult(task, f"{task.id} is unchanged{absent}")
    record = board.record(task)
    unreserved = (
        replace(record, reserved=None) if "assignees" in changed and record.reserved else None
    )
    shown = {n: before if n == "sort_before" else value for n, value in changed.items()}
    shown.pop("cron_last_run", None)
    detail = "; ".join(f"{_label(name)} {_shown(value)}" for name, value in shown.items())
    parts = descendants(board, task) if "project" in changed and task.kind == Kind.GOAL else []
    parts = [one for one in parts if project_key(one.project) == project_key(task.project)]
    task = tx.update(task, "edit", detail, fields=changed, record=unreserved)
    for part in parts:
        tx.update(part, "edit", f"project {_shown(task.project)}", fields={"project": task.project})
    remarks = adding.unknown_names(tx, [task]) if assignee or project else []
    remarks += [f"also {some([one.id for one in parts])}"] if parts else []
    for moved in (tx.board.by_key[one.key] for one in (task, *parts) if project is not None):
        remarks += [] if moved.status in CLOSED or moved.kind else _stays_behind(tx, moved)
    return VerbResult(
        task, f"{task.id}: {detail}{absent}" + "".join(f" ({one})" for one in remarks)
    )


def _require_leave(tx: Transaction, **given: object) -> None:
    refused = [
        name
        for name, value in given.items()
        if value is not None and not permissions.may(tx.board, tx.actor, _VERBS.get(name, "edit"))
    ]
    if refused:
        raise permissions.refusal(tx.actor, f"edit a task's {', '.join(refused)}")


def _next_repeat(task: Task, at: float, now: float) -> dict[str, Any]:
    """Later than the repeat that is over, whose start is kept since due dates count from it."""
    ended = task.completed or now
    began = task.scheduled_for if task.scheduled_for and task.scheduled_for <= ended else None
    last_run = task.cron_last_run or began or task.created
    return {"scheduled_for": max(at, ended + 1), "cron_last_run": last_run}


def _stays_behind(tx: Transaction, task: Task) -> list[str]:
    began = tx.board.worked_in(task)
    if project_key(began) == project_key(tx.board.scope_named(task.project).project):
        return []
    way = f"`muster retry {task.id} --clean` starts it over with the new ones"
    return [f"the work on {task.id} goes on with the settings of {began or 'the board'}; {way}"]


def _kind(tx: Transaction, task: Task, goal: bool) -> Kind | None:
    if task.kind == Kind.SCHEDULE or tx.board.record(task).open:
        what = "is a schedule" if task.kind == Kind.SCHEDULE else "has work under way"
        raise MusterError("wrong_step", f"{task.id} {what}, so it cannot be a goal")
    return Kind.GOAL if goal else None


def _parent(tx: Transaction, task: Task, typed: str) -> str | None:
    board, parent = tx.board, adding.parent_named(tx, typed)
    if parent is None:
        return None
    if parent.key == task.key or is_under(board, parent, task):
        cause = f"{task.id} cannot be part of {parent.id}, which is part of it"
        raise MusterError("cycle", f"parent: {cause}")
    placed = replace(task, parent=parent.id)
    if back := chain(
        board, (*task.dependencies, *(one.id for one in board.children(task))), placed
    ):
        cause = f"that would make a dependency cycle: {show_cycle(task, back)}"
        raise MusterError("cycle", f"parent: {cause}")
    return parent.id


def shift_priority(tx: Transaction, task_id: str, steps: int) -> VerbResult:
    """Up for positive steps, from whatever the priority is now."""
    task, names = tx.board.get(task_id), tx.board.traits.priorities
    now = names.index(task.priority) if task.priority in names else len(names)
    wanted = names[max(0, min(len(names) - 1, now - steps))]
    if wanted == task.priority and not task.problems:
        raise MusterError("at_limit", f"{task.id} is already {task.priority}")
    return edit(tx, task_id, priority=wanted)


def _key(tx: Transaction, typed: str) -> str:
    found = tx.board.find(typed)
    return found.key if found else id_key(typed)


def _not_depended_on(tx: Transaction, task: Task, typed: Sequence[str]) -> str:
    """No error, so that a script can remove a dependency twice."""
    keys = {_key(tx, one) for one in task.dependencies}
    absent = [one for one in arguments.ids(typed) if _key(tx, one) not in keys]
    return f" (it did not depend on {some(absent)})" if absent else ""


def _dependencies(tx: Transaction, task: Task, wanted: list[str]) -> dict[str, Any]:
    board = tx.board
    keys = {_key(tx, one): one for one in wanted}
    before = {_key(tx, one) for one in task.dependencies}
    added = [adding.dependency(tx, one) for key, one in keys.items() if key not in before]
    if back := chain(board, tuple(one.key for one in added), task):
        raise MusterError("cycle", f"that would make a dependency cycle: {show_cycle(task, back)}")
    # A bare `status: blocked` is a hold, and must not turn into a wait that ends by itself.
    waiting = task.status == BLOCKED and bool(task.blocked_by)
    waits = (
        board.traits.marks_waiting
        and not task.kind
        and (waiting or (task.status == TODO and not task.claimed_by))
    )
    blocked_by = [one for one in task.blocked_by if _key(tx, one) in keys]
    depends_on = [one for one in task.depends_on if _key(tx, one) in keys]
    for one in added:
        (blocked_by if waits and not is_met(board, one, task) else depends_on).append(one.id)
    fields: dict[str, Any] = {"depends_on": tuple(depends_on), "blocked_by": tuple(blocked_by)}
    if waits and (added or waiting):
        fields["status"] = BLOCKED if blocked_by else TODO
    return fields


def _label(name: str) -> str:
    return {"assignees": "assignee", "sort_before": "before"}.get(name, name)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return local_due(value)
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"
