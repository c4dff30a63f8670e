"""What needs a person. The header, `status` and alerts all use this list."""

import re
from itertools import takewhile
from typing import NamedTuple
from zlib import crc32

from muster.model.index import CLAIMED, DUE, Selection
from muster.model.live import Request
from muster.model.reasons import NeedKind, Reason, Why
from muster.model.record import HoldKind, Record, RunKind
from muster.model.settings import project_key
from muster.model.spelling import local_due, local_minute
from muster.model.task import CLOSED, Task
from muster.rules import (
    absence,
    asking,
    gates,
    machines,
    readiness,
    remotes,
    review,
    scopes,
    stages,
)
from muster.rules.board_state import BoardState
from muster.rules.dependencies import reverted_dependency
from muster.rules.goals import why_stranded
from muster.rules.problems import problems

_HELD = Selection(lambda task: task.hold and task.status not in CLOSED)
_FAULTY = Selection(lambda t: (t.problems or t.may_depend_on) and t.status not in CLOSED)
_PARTS = Selection(lambda t: (t.kind or t.parent or t.proposed_in) and t.status not in CLOSED)
_URGENT = Selection(lambda task: task.urgent)
_HISTORY = 7 * 86400


class Need(NamedTuple):
    key: str  # the same for as long as it is the same need, so that it alerts once
    kind: NeedKind
    text: str
    task: Task | None = None
    account: str | None = None
    request: Request | None = None  # of the task's open run
    project: str | None = None  # of a need that has no task
    agent: str | None = None  # the one that is silent

    def concerns(self, key: str) -> bool:
        """By `project_key`. What stops the whole board concerns every project."""
        named = self.task.project if self.task else self.project
        return not (self.task or named) or project_key(named) == key


def needs(s: BoardState) -> list[Need]:
    board = s.board
    found = _requests(s) + _urgent(s)
    found += [
        Need(
            f"login:{name}:{pause.since}",
            NeedKind.LOGIN,
            f"{name} login failed: {pause.cause}",
            account=name,
        )
        for name, pause in board.control.accounts.items()
        if pause.until is None
    ]
    if budget := readiness.why_no_spending(s):
        found.append(Need(f"budget:{budget.code}", NeedKind.BUDGET, str(budget)))
    for name, spent in scopes.projects_spent(s).items():
        found.append(Need(f"budget:{spent.code}:{name}", NeedKind.BUDGET, str(spent), project=name))
    for task in s.open_among(_HELD):
        if need := _of_hold(task, board.record(task)):
            found.append(need)
    for task in s.awaiting_person:
        handed = review.hand_in_of(task, board.record(task))
        if not board.record(task).obstacle:
            key = f"review:{task.key}:{handed.revision}"
            found.append(Need(key, NeedKind.REVIEW, readiness.needs_review(board, task), task))
    if full := scopes.why_queue_full(s):
        text = f"the review queue is full, so work that will need you waits; {full.advice}"
        found.append(Need("queue_full", NeedKind.QUEUE_FULL, text))
    for task in overdue(s):
        text = f"overdue since {local_due(task.due or 0)}"
        found.append(Need(f"overdue:{task.key}:{task.due}", NeedKind.OVERDUE, text, task))
    for agent, task, since in absence.silent(s):
        last = f"has been silent since {local_minute(since)}" if since else "has not been seen"
        text = f"{agent.name} {last}, and this waits for it"
        key = f"silent:{agent.name}:{since}"
        found.append(Need(key, NeedKind.SILENT, text, task, agent=agent.name))
    for task in s.obstructed:
        why = readiness.why_obstructed(s, task)
        if why and not task.hold and why.code != Reason.RED_TARGET:
            found.append(Need(f"{why.code}:{task.key}", NeedKind(why.code), str(why), task))
    found += _of_landing(s)
    found += _of_machines(s)
    for task in s.rewound:
        why = readiness.why_rewound(board, task)
        found.append(Need(f"rewound:{task.key}", NeedKind.REWOUND, str(why), task))
    for task in _suspects(s):
        older = any(map(board.is_rewound, board.clashes.get(task.key, ())))
        if not older and (faults := problems(s, task)):
            found.append(Need(f"broken:{task.path}", NeedKind.BROKEN, faults[0], task))
    if board.worker:
        found += [Need(f"worker:{text}", NeedKind.WORKER, text) for text in board.worker.problems]
    return found


def _requests(s: BoardState) -> list[Need]:
    """These come first, as their time is running out."""
    return [
        Need(
            f"asks:{run.id}:{request.number}",
            NeedKind.QUESTION if request.is_question else NeedKind.PERMISSION,
            asking.wording(run, request),
            s.board.by_key.get(key),
            request=request,
        )
        for key, run in s.runs.items()
        for request in asking.requests(s.board, run)
    ]


def _of_machines(s: BoardState) -> list[Need]:
    """One for each, however many tasks wait for it."""
    board, found = s.board, []
    for name in machines.in_use(board.settings):
        account = next((one.account for one in board.agents.values() if one.machine == name), None)
        there = (run for run in s.runs.values() if run.machine == name)
        if down := machines.why_down(board, name):
            key = f"machine:{name}:{board.control.machines[name].since}"
            found.append(Need(key, NeedKind.MACHINE, str(down), account=account))
        elif stuck := next((run for run in there if machines.suits_no_node(board, run)), None):
            text = f"{name} has no node for a run: {board.live(stuck).unplaced}"
            found.append(Need(f"unplaced:{name}", NeedKind.MACHINE, text, account=account))
    return found


def _of_landing(s: BoardState) -> list[Need]:
    """A red target, or a remote out of reach, is one need however many tasks wait for it."""
    board, found = s.board, dict[str, Need]()
    for task, due in s.in_review:
        record, scope = board.record(task), board.scope(task)
        if gates.is_excused(record) and (notes := gates.notes_of(board, task)).red:
            key = f"red:{gates.key_of(board, task)}:{notes.red_since}"
            text = gates.red_text(gates.target_name(scope, record), notes.red)
            found.setdefault(key, Need(key, NeedKind.RED_TARGET, text, task))
        elif not (due and due.stage.needs_remote and record.hand_in) or reverted_dependency(
            board, task
        ):
            continue
        elif down := remotes.why_cut_off(board, task, record):
            key = f"outage:{remotes.key_of(board, scope)}"
            found.setdefault(key, Need(key, NeedKind.REMOTE, str(down), task))
        elif refused := remotes.why_refused(task, record.hand_in):
            key = f"refused:{task.key}"
            found[key] = Need(key, NeedKind.REMOTE, str(refused), task)
        elif (pull := stages.awaited_pull(board, task)) and remotes.is_up_to_the_operator(pull):
            key = f"pull:{task.key}:{pull.head}:{bool(pull.refused)}"
            found[key] = Need(
                key, NeedKind.PULL_REQUEST, str(remotes.why_pull_waits(task, pull)), task
            )
    return list(found.values())


def _urgent(s: BoardState) -> list[Need]:
    """On a finished task too, until that is history."""
    return [
        Need(f"urgent:{task.key}:{crc32(note.encode())}", NeedKind.URGENT, _undated(note), task)
        for task in s.board.select(_URGENT)
        if task.status not in CLOSED or s.now - (task.updated or task.modified) < _HISTORY
        for note in task.urgent
    ]


def _undated(note: str) -> str:
    return re.sub(r"^[\d-]{10} [\d:]{5} (\S+:) (?:@operator\b[,:]? ?)?", r"\1 ", note)


def overdue(s: BoardState) -> list[Task]:
    return list(takewhile(lambda task: (task.due or 0) < s.now, s.board.select(DUE)))


def _of_hold(task: Task, record: Record) -> Need | None:
    held, text = record.held, task.hold
    if asking.is_handed_off(task, record):
        asker = record.working or task.claimed_by or "an agent"
        return Need(f"question:{task.key}:{text}", NeedKind.QUESTION, f"{asker} asks: {text}", task)
    if not (held and text and held.reason == text) or held.kind == HoldKind.STOPPED:
        return None
    if held.kind == HoldKind.TAKEN:
        if record.run or not (record.runs and record.runs[-1].kind == RunKind.TAKE):
            return None
        text = "you took it over, and have neither handed it in nor given it back"
    elif held.kind == HoldKind.QUESTION:
        text = f"{held.by} asks: {text}"
    turn = held.asked or len(record.runs) + bool(record.run)
    key = f"{held.kind}:{task.key}:{turn}:{held.reason}"
    return Need(key, NeedKind(held.kind), text, task)


def _suspects(s: BoardState) -> list[Task]:
    """The open tasks that may have a problem, found without asking each."""
    clashing = [task for clash in s.board.clashes.values() for task in clash]
    found = [*s.open_among(_FAULTY), *s.graph.suspects, *clashing]
    found += filter(s.board.has_lost_its_project, _placed(s))
    found += (task for task in s.board.select(_PARTS) if why_stranded(s.board, task))
    found += s.board.select(CLAIMED) if s.board.traits.members else ()
    unique = {task.path: task for task in found if s.status(task) not in CLOSED}
    return sorted(unique.values(), key=lambda task: task.order)


def _placed(s: BoardState) -> list[Task]:
    keys = (key for key, record in s.board.records.items() if record.place and record.project)
    return [task for task in map(s.board.by_key.get, keys) if task]


def limits_in_the_way(s: BoardState, project: str | None = None) -> list[Why]:
    """Every limit or pause that stops something from starting now: anywhere, or in a project."""
    found = [readiness.PAUSED if s.board.control.paused else None, scopes.why_queue_full(s)]
    among = s.board.scopes.values() if project is None else [s.board.scope_named(project)]
    paused = [key for key in s.board.control.paused_projects if project in (None, key)]
    found += [scopes.why_folder_busy(s, scope) for scope in among]
    found += [remotes.why_out_of_reach(s.board, scope) for scope in among]
    found += [readiness.why_no_run(s, one) for one in (None, *machines.in_use(s.board.settings))]
    found.append(readiness.why_no_spending(s))
    found += [scopes.why_project_paused(s, name) for name in paused]
    found += [scopes.why_project_spent(s, scope.project) for scope in among]
    found += [readiness.why_agent_paused(s, agent) for agent in s.board.agents.values()]
    found += [readiness.why_too_large(s, agent) for agent in s.board.agents.values()]
    found += readiness.launch_waits(s)
    return list(dict.fromkeys(why for why in found if why))
