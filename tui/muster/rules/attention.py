"""What needs a person. The header, `status` and alerts all use this list."""

from typing import NamedTuple

from muster.model.index import Selection
from muster.model.reasons import NeedKind
from muster.model.record import HoldKind
from muster.model.task import CLOSED, Task
from muster.rules import readiness, review
from muster.rules.board_state import BoardState

_HELD = Selection(lambda task: task.hold and task.status not in CLOSED)
_FAULTY = Selection(lambda task: task.problems and task.status not in CLOSED)


class Need(NamedTuple):
    key: str  # the same for as long as it is the same need, so that it alerts once
    kind: NeedKind
    text: str
    task: Task | None = None
    account: str | None = None


def needs(s: BoardState) -> list[Need]:
    board = s.board
    found = [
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
        record = board.record(task) if task.hold else None
        if (
            record
            and (held := record.held)
            and held.reason == task.hold
            and held.kind != HoldKind.STOPPED
        ):
            text = (
                f"{held.by} asks: {held.reason}" if held.kind == HoldKind.QUESTION else held.reason
            )
            key = f"{held.kind}:{task.key}:{len(record.runs) + bool(record.run)}:{held.reason}"
            found.append(Need(key, NeedKind(held.kind), text, task))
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
    found += readiness.launch_waits(s)
    return list(dict.fromkeys(why for why in found if why))
