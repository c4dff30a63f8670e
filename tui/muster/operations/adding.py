"""Adding a task, and the limits on what an agent adds."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from muster.model.errors import MusterError, UsageError, naming, nearest
from muster.model.record import RunKind
from muster.model.settings import NAME_PATTERN
from muster.model.task import BACKLOG, BLOCKED, CLOSED, REVIEW, TODO, Kind, Task
from muster.model.text import count
from muster.operations import arguments, consequences
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions
from muster.rules.readiness import column_for, why_column_full
from muster.rules.schedule import next_occurrence
from muster.store.transaction import Transaction

_KEY_ORDER = (
    "title", "status", "priority", "project", "kind", "parent", "proposed_in", "assignees",
    "depends_on", "blocked_by", "hold",
)  # fmt: skip


class Placing(NamedTuple):
    """Where new tasks go."""

    parent: Task | None = None
    proposed_in: str | None = None
    project: str | None = None  # unless they name one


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
    project: str | None = None,
    parent: str | None = None,
    due: str | None = None,
    goal: bool = False,
) -> VerbResult:
    board = tx.board
    fields: dict[str, Any] = {"status": column(tx, status), "title": arguments.title(title)}
    fields["priority"] = arguments.priority(board, priority) if priority else None
    fields["assignees"] = arguments.words([assignee or ""], "@")
    dependencies = [dependency(tx, one) for one in arguments.ids(depends_on)]
    fields["tags"] = arguments.words(tags, "#")
    fields |= schedule(tx, at, cron)
    fields |= {} if project is None else {"project": arguments.project(board, project)}
    fields["due"] = arguments.due(due or "", tx.now)
    fields["kind"] = Kind.GOAL if goal else None
    refuse_repeating_goal(fields["kind"], fields.get("cron"))
    text, placing = arguments.text(body, "the body"), placing_for(tx, parent)
    check_allowance(tx, 1)
    task = create(tx, fields, dependencies, text, placing)
    count_added(tx, 1)
    remarks = [f"waits for {', '.join(task.blocked_by)}"] if task.blocked_by else []
    remarks += (
        [f"proposed: it starts once {task.proposed_in} is approved"] if task.proposed_in else []
    )
    said = "".join(f" ({one})" for one in (*remarks, *unknown_names(tx, [task])))
    return VerbResult(task, f"Added {task.id}: {task.title}{said}")


def column(tx: Transaction, status: str) -> str:
    key, meaning = arguments.status(tx.board, status)
    if permissions.is_agent(tx.actor) and meaning not in (BACKLOG, TODO):
        message = f"status: {tx.actor} is an agent and may add only todo or backlog tasks"
        raise MusterError("not_allowed", message)
    return key


def create(
    tx: Transaction, given: dict[str, Any], dependencies: list[Task], body: str, placing: Placing
) -> Task:
    """`given` has been checked, and is by `Task` attribute."""
    board, parent = tx.board, placing.parent
    key, meaning = arguments.status(board, given["status"])
    if placing.proposed_in and column_for(tx.state, BACKLOG):  # which no other tool takes from
        key, meaning = arguments.status(board, BACKLOG)
    if full := why_column_full(tx.state, Task("", "", "", "", "", ""), key):
        raise MusterError(full.code, f"{full}; finish something there, or add it to another status")
    fields = dict.fromkeys(_KEY_ORDER) | {"project": placing.project} | given | {"status": key}
    fields["priority"] = fields["priority"] or board.traits.usual_priority
    fields |= {"parent": parent and parent.id, "proposed_in": placing.proposed_in}
    if fields["kind"] or fields["proposed_in"] or board.scope_named(fields["project"]).project:
        require_current_worker(tx, "add")  # an older one would run it at once, in its own folder
    draft = Task("", "", "", "", "", "", parent=fields["parent"], kind=given.get("kind"))
    waiting = consequences.queued(board, draft, dependencies)
    fields["depends_on"] = tuple(one.id for one in dependencies)
    if waiting["blocked_by"] and meaning in (TODO, BLOCKED):
        fields |= waiting
        if meaning == BLOCKED:  # asked for, so it is a hold as well
            fields["hold"] = "added as blocked"
    return tx.create({name: value for name, value in fields.items() if value}, body)


def in_hand(tx: Transaction) -> list[Task]:
    """The tasks that the actor has a run or a lease on."""
    name, s = tx.actor.lower(), tx.state
    if not permissions.is_agent(tx.actor):
        return []
    leased = (
        t for t in s.unsettled if (own := s.board.record(t).lease) and own.agent.lower() == name
    )
    return [*filter(None, [s.board.by_key.get(s.busy.get(name, ""))]), *leased]


def placing_for(tx: Transaction, parent_id: str | None, *, is_plan: bool = False) -> Placing:
    """While an agent has a task, its plans and subtasks are proposals, as all a reviewer's are."""
    board, held = tx.board, in_hand(tx)
    parent = parent_named(tx, parent_id or "")
    working = [t for t in held if not (run := board.record(t).run) or run.kind == RunKind.WORK]
    if is_plan and held and not working:
        advice = "say what else is needed in your verdict"
        raise MusterError("wrong_step", f"a plan cannot be added during a review; {advice}")
    proposes = working and (is_plan or parent or board.agent(tx.actor).reviewer)
    planner = parent.proposed_in if parent and parent.status not in CLOSED else None
    if (
        parent
        and not planner
        and permissions.is_agent(tx.actor)
        and _is_being_worked_on(tx, parent)
    ):
        planner = parent.id
    if proposes and not planner:
        if working[1:]:
            ids = " or ".join(task.id for task in working)
            raise UsageError("usage", f"say which task this is a plan for: --parent {ids}")
        planner, parent = working[0].id, parent or working[0]
    judged = planner and board.find(planner)
    if judged and tx.state.status(judged) == REVIEW and permissions.is_agent(tx.actor):
        cause = f"{judged.id} is handed in, so its plan is fixed"
        advice = "add it without --parent, or say so with `muster note`"
        raise MusterError("wrong_step", f"parent: {cause}; {advice}")
    source = parent or (held[0] if len(held) == 1 else None)
    return Placing(parent, planner, source.project if source else None)


def _is_being_worked_on(tx: Transaction, task: Task) -> bool:
    """Also between two claims, as an agent may not know that its own has ended."""
    begun = task.started or tx.state.claimant(task) or tx.state.status(task) == REVIEW
    return bool(begun and not task.kind and tx.state.status(task) not in CLOSED)


@naming("parent")
def parent_named(tx: Transaction, typed: str) -> Task | None:
    if not arguments.ids([typed]):
        return None
    parent = tx.board.get(typed)
    if parent.kind == Kind.SCHEDULE:
        raise MusterError("wrong_step", f"{parent.id} is a schedule; name one of its chains")
    return parent


def check_allowance(tx: Transaction, number: int) -> None:
    cap = tx.board.settings.limits.added_tasks
    added = sum(tx.board.record(task).added for task in in_hand(tx))
    if cap and in_hand(tx) and added + number > cap:
        cause = f"one run may add {count(cap, 'task')} (limits.added_tasks)"
        advice = "say in your hand-in what else is needed"
        raise MusterError("too_many", f"{cause}, and this would make {added + number}; {advice}")


def count_added(tx: Transaction, number: int) -> None:
    for task in in_hand(tx)[:1]:
        record = tx.board.record(task)
        tx.update(task, "", record=replace(record, added=record.added + number))


def refuse_repeating_goal(kind: Kind | None, cron: str | None) -> None:
    if kind == Kind.GOAL and cron:
        advice = "`muster add --from PLAN --cron SCHEDULE` makes a fresh chain each time"
        raise UsageError("usage", f"cron: a goal cannot repeat; {advice}")


def dependency(tx: Transaction, typed: str) -> Task:
    found = tx.board.find(typed)
    if found is None:
        message = f"cannot depend on {typed}: there is no such task; see `muster list --all`"
        raise MusterError("unknown_dependency", message)
    if found.kind == Kind.SCHEDULE:
        message = f"cannot depend on {found.id}: a schedule is never done; name one of its chains"
        raise MusterError("wrong_step", message)
    return found


def schedule(
    tx: Transaction, at: str | None, cron: str | None, kind: Kind | None = None
) -> dict[str, Any]:
    """A schedule's next time is derived, so that it follows a hand edit of its cron line."""
    fields: dict[str, Any] = {}
    if at is not None:
        fields["scheduled_for"] = arguments.moment(at, tx.now)
    if cron is not None:
        schedule = fields["cron"] = arguments.cron(cron, tx.now)
        if schedule and at is None and kind == Kind.SCHEDULE:
            fields |= {"scheduled_for": None, "cron_last_run": tx.now}
        elif schedule and at is None:
            utc = tx.board.traits.cron_in_utc
            fields["scheduled_for"] = next_occurrence(schedule, tx.now, utc=utc)
    return fields


def unknown_names(tx: Transaction, tasks: Sequence[Task]) -> list[str]:
    """Slips that are no error, as a pulling agent and a project need no entry."""
    board, team = tx.board, tx.state.team.values()
    found = []
    for name in dict.fromkeys(name for task in tasks for name in task.assignees):
        if not re.fullmatch(NAME_PATTERN, name):
            found.append(f"no agent can have the name '{name}'")
        elif board.agents and not any(agent.answers_to(name) for agent in team):
            meant = nearest(name, [one for agent in team for one in (agent.pool, agent.name)])
            hint = f"; did you mean '{meant}'?" if meant else ""
            found.append(f"muster.yml has no agent {name}{hint}")
    for name in dict.fromkeys(task.project for task in tasks if task.project):
        meant = nearest(name, board.settings.projects)
        if meant and not board.scope_named(name).project:
            found.append(f"muster.yml has no project {name}; did you mean '{meant}'?")
    return found
