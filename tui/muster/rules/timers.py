"""When the passing of time alone will next change what the worker should do."""

from muster.model.board import Board
from muster.model.index import DUE, Selection
from muster.model.record import Run
from muster.model.task import Kind, Task
from muster.rules import absence
from muster.rules.board_state import BoardState
from muster.rules.dispatch import next_delay_end
from muster.rules.launch_rate import launch_wait
from muster.rules.readiness import why_no_spending
from muster.rules.schedule import next_chain, repeats_at
from muster.rules.scopes import projects_spent
from muster.rules.spend import next_midnight

OWN_STOP_GRACE = 60  # an agent that blocks or releases its task may finish its sentence
_TIMED = Selection(lambda task: task.scheduled_for or task.cron or task.claimed_by)


def claim_renewal(board: Board, task: Task) -> float | None:
    """When to renew a claim of Muster's in the file, where the board's own tool would end it."""
    timeout = board.traits.claim_timeout
    if timeout and task.claimed_at and board.record(task).working:
        return task.claimed_at + max(timeout / 2, 1)
    return None


def stop_is_due(run: Run, now: float) -> bool:
    """No stop is put off for longer than the grace, unless the clock has been set back since."""
    return run.stop_at is not None and not now < run.stop_at <= now + OWN_STOP_GRACE


def _next_repeat(board: Board, task: Task, now: float) -> float | None:
    return (next_chain if task.kind == Kind.SCHEDULE else repeats_at)(board, task, now)


def next_deadline(s: BoardState) -> float | None:
    board, lease = s.board, s.board.settings.limits.lease
    moments = [next_delay_end(s)]
    for record in board.records.values():
        if held := record.lease or record.reserved:
            moments.append(held.renewed + lease + 0.01)
        if record.run and record.run.stop_at is not None:
            soon = s.now + 0.2
            moments.append(soon if stop_is_due(record.run, s.now) else record.run.stop_at)
        if record.in_review and record.hand_in and record.hand_in.refusal:
            moments.append(record.hand_in.refusal.until)
        if wait := launch_wait(record, board.settings.limits.launches_per_hour, s.now):
            moments.append(wait.until)
    for task in board.select(_TIMED):
        claimed = task.claimed_by and (task.claimed_at or task.modified)
        lapses = claimed and claimed + (board.traits.claim_timeout or lease) + 0.01
        moments += [task.scheduled_for, _next_repeat(board, task, s.now), lapses or None]
        moments.append(claim_renewal(board, task))
    moments += [task.due + 0.01 for task in board.select(DUE) if task.due]
    moments += absence.deadlines(s)
    if s.runs or why_no_spending(s) or projects_spent(s):
        moments.append(next_midnight(s.now))
    return min((moment for moment in moments if moment and moment > s.now), default=None)
