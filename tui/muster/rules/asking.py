"""What agents are waiting to hear from the operator."""

from muster.model.board import Board
from muster.model.live import Request
from muster.model.record import HoldKind, Record, Run
from muster.model.task import Task
from muster.model.text import exact

_WORDING = {"command": "asks to run", "tool": "asks to use", "question": "asks"}


def requests(board: Board, run: Run | None) -> tuple[Request, ...]:
    """Oldest first. A run that is being stopped waits for nothing."""
    return board.live(run).requests if run and run.stop_at is None else ()


def heading(run: Run, request: Request) -> str:
    warning = f", {request.warning}" if request.warning else ""
    return f"{run.agent} {_WORDING[request.kind]}{warning}"


def wording(run: Run, request: Request) -> str:
    """For one line. In a command a line break means something, so it stays in sight."""
    text = request.text if request.is_question else exact(request.text[:2000]).replace("\n", "\\n")
    choices = f" ({' / '.join(request.choices)})" if request.choices else ""
    return f"{heading(run, request)}: {text}{choices}"


def advice(task: Task, request: Request) -> str:
    if request.is_question:
        return f"`muster answer {task.id} TEXT`"
    return f"`muster allow {task.id}` or `muster deny {task.id} REASON`"


def is_handed_off(task: Task, record: Record) -> bool:
    """An agent has asked through the board's own tool. There is no work to review."""
    musters = record.held and record.held.reason == task.hold
    return task.handed_off and not (record.in_review or musters)


def held_question(task: Task, record: Record) -> str | None:
    """Also a `blocked:` line that was written by hand, as agents with no `muster` do."""
    held = record.held if record.held and record.held.reason == task.hold else None
    if held is None:
        return task.hold
    return (held.whole or held.reason) if held.kind == HoldKind.QUESTION else None
