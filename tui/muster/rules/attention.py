"""What needs a person. The header, `status` and alerts all use this list."""

from typing import NamedTuple

from muster.model.index import Selection
from muster.model.live import Request
from muster.model.reasons import NeedKind
from muster.model.record import HoldKind, Record, RunKind
from muster.model.task import CLOSED, Task
from muster.rules import asking, readiness, review
from muster.rules.board_state import BoardState

_HELD = Selection(lambda task: task.hold and task.status not in CLOSED)
_FAULTY = Selection(lambda task: task.problems and task.status not in CLOSED)


class Need(NamedTuple):
    key: str  # the same for as long as it is the same need, so that it alerts once
    kind: NeedKind
    text: str
    task: Task | None = None
    account: str | None = None
    request: Request | None = None  # of the task's open run


def needs(s: BoardState) -> list[Need]:
    board = s.board
    found = _requests(s) + [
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
    for task in s.open_among(_HELD):
        if need := _of_hold(task, board.record(task)):
            found.append(need)
    for task in s.awaiting_person:
        handed = review.hand_in_of(task, board.record(task))
        if not board.record(task).obstacle:
            key = f"review:{task.key}:{handed.revision}"
            found.append(Need(key, NeedKind.REVIEW, readiness.needs_review(handed), task))
    for task in s.obstructed:
        if not task.hold and (why := readiness.why_obstructed(s, task)):
            found.append(Need(f"{why.code}:{task.key}", NeedKind(why.code), str(why), task))
    for task in s.rewound:
        why = readiness.why_rewound(board, task)
        found.append(Need(f"rewound:{task.key}", NeedKind.REWOUND, str(why), task))
    for task in _suspects(s):
        older = any(map(board.is_rewound, board.clashes.get(task.key, ())))
        if not older and (problems := readiness.problems(s, task)):
            found.append(Need(f"broken:{task.path}", NeedKind.BROKEN, problems[0], task))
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


def _of_hold(task: Task, record: Record) -> Need | None:
    held, text = record.held, task.hold
    if not (held and text and held.reason == text) or held.kind == HoldKind.STOPPED:
        return None
    if held.kind == HoldKind.TAKEN:
        if record.run or not (record.runs and record.runs[-1].kind == RunKind.TAKE):
            return None
        text = "you took it over, and have neither handed it in nor given it back"
    elif held.kind == HoldKind.QUESTION:
        text = f"{held.by} asks: {text}"
    key = f"{held.kind}:{task.key}:{len(record.runs) + bool(record.run)}:{held.reason}"
    return Need(key, NeedKind(held.kind), text, task)


def _suspects(s: BoardState) -> list[Task]:
    """The open tasks that may have a problem, found without asking each."""
    clashing = [task for clash in s.board.clashes.values() for task in clash]
    found = [*s.open_among(_FAULTY), *s.graph.suspects, *clashing]
    unique = {task.path: task for task in found if s.status(task) not in CLOSED}
    return sorted(unique.values(), key=lambda task: task.order)


def limits_in_the_way(s: BoardState) -> list[readiness.Why]:
    """Every board-wide limit or pause that stops something from starting now."""
    found = [readiness.why_no_new_work(s), readiness.why_no_run(s), readiness.why_no_spending(s)]
    found += [readiness.why_agent_paused(s, agent) for agent in s.board.agents.values()]
    found += [readiness.why_too_large(s, agent) for agent in s.board.agents.values()]
    found += readiness.launch_waits(s)
    return list(dict.fromkeys(why for why in found if why))
