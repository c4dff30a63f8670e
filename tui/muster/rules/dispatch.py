"""What the worker starts next."""

from collections.abc import Iterator
from typing import NamedTuple

from muster.model.reasons import Reason, Why
from muster.model.record import RunKind
from muster.model.settings import Agent
from muster.model.task import Task
from muster.rules import machines, readiness, remotes, review
from muster.rules.board_state import BoardState
from muster.rules.dependencies import reverted_dependency
from muster.rules.goals import why_goal_stops
from muster.rules.queues import Queues
from muster.rules.stages import Due, label, stage_of
from muster.rules.threads import thread_for

_LONGEST_REFUSAL = 3700  # a longer one means that the clock was set back


class Start(NamedTuple):
    kind: RunKind
    task: Task
    agent: Agent | None = None


def next_start(s: BoardState) -> Start | None:
    """Handed-in work gets a free slot first, so new work can never starve it."""
    if all(readiness.why_no_run(s, one) for one in (None, *s.board.settings.machines)):
        return None
    return next(_due_stages(s), None) or _best_work(s)


def _due_stages(s: BoardState) -> Iterator[Start]:
    for task, due in s.in_review:
        if due is None or why_stage_waits(s, task, due):
            continue
        if not due.stage.judges:
            yield Start(due.stage.kind, task)
        for agent in _reviewers(s, task, due):
            if not agent.pulls and not readiness.why_not_launch(s, task, agent):
                yield Start(due.stage.kind, task, agent)


def _reviewers(s: BoardState, task: Task, due: Due) -> list[Agent]:
    author = review.hand_in_of(task, s.board.record(task)).author
    return review.reviewers(s.board, due.seat, author) if due.seat else []


def why_stage_waits(s: BoardState, task: Task, due: Due) -> Why | None:
    record, stage = s.board.record(task), due.stage
    if task.shelved or readiness.is_faulty(s.board, task, record):
        return readiness.why_not_ready(s, task)
    if record.run:
        return Why(Reason.STOPPING, "its last run is stopping")
    if waiting := readiness.why_obstructed(s, task) or readiness.why_retry_waits(s, task):
        return waiting
    if paused := readiness.why_paused(s, task):
        return paused
    if stage.after_verdicts and (stopped := why_goal_stops(s.board, task)):
        return stopped
    if stage.needs_remote and (waiting := _why_not_land(s, task, due)):
        return waiting
    if stage.judges:
        obstacles = [readiness.why_not_launch(s, task, one) for one in _reviewers(s, task, due)]
        return obstacles[0] if obstacles and all(obstacles) else None
    board, folder = s.board, s.board.folder_of(task)
    under_way = [
        stage_of(run)
        for key, run in s.runs.items()
        if board.folder(board.records[key].project) == folder
        if stage.one_at_a_time or not board.records[key].branch
    ]
    if stage.moves_target and (first := s.checkout_busy(task)):
        return readiness.why_obstructed(s, first)
    if stage.one_at_a_time and stage in under_way:
        return Why(Reason.MERGING, f"another {label(stage.kind, board.scope(task))} is running")
    if (
        board.scope(task).workspace == "shared"
        and stage.needs_quiet_folder
        and any(one.needs_quiet_folder for one in under_way)
    ):
        return Why(Reason.WORKSPACE, "workdir in use")
    return readiness.why_no_run(s, machines.machine_for(board, task, stage, None))


def _why_not_land(s: BoardState, task: Task, due: Due) -> Why | None:
    board, record = s.board, s.board.record(task)
    handed = review.hand_in_of(task, record)
    if not record.merged_on_forge and (gone := reverted_dependency(board, task)):
        advice = f"it lands once {gone.id} is done again, or is no longer a dependency"
        return Why(Reason.DEPENDENCY, f"builds on {gone.id}, which was reverted", advice)
    nothing = handed.seal and handed.seal.empty and not record.own_pull
    if not nothing and (down := remotes.why_cut_off(board, task, record)):
        return down
    if due.stage.moves_target and (pull := remotes.awaited_pull(board, task, record)):
        return remotes.why_pull_waits(task, pull, asked=handed.merge_asked)
    if handed.refusal and 0 < handed.refusal.until - s.now <= _LONGEST_REFUSAL:
        return remotes.why_refused(task, handed)
    return None


def used_up(s: BoardState) -> list[Task]:
    """The tasks whose next step needs a launch or money that they have not got left."""
    board, limits = s.board, s.board.settings.limits
    suspects = [
        task
        for key, record in board.records.items()
        if record.launches >= limits.launches or not (limits.task_cost is None or record.finished)
        if not record.run and (task := board.by_key.get(key)) and why_used_up(s, task)
    ]
    found, dues = [], {task.path: due for task, due in s.in_review}
    for task in suspects:
        due = dues.get(task.path)
        why = why_stage_waits(s, task, due) if due else readiness.why_not_start(s, task)
        if why and why.code in (Reason.LAUNCHES, Reason.TASK_COST):
            found.append(task)
    return found


def why_used_up(s: BoardState, task: Task) -> Why | None:
    return readiness.why_cost_spent(s, task) or readiness.why_launches_spent(s, task)


def _best_work(s: BoardState) -> Start | None:
    queues = Queues(s)
    offers = [
        Start(RunKind.WORK, task, agent)
        for agent in s.board.agents.values()
        if not agent.pulls and not readiness.why_agent_waits(s, agent)
        if (task := queues.first_startable(agent))
    ]
    return min(offers, key=lambda offer: _rank(s, offer), default=None)


def _rank(s: BoardState, offer: Start) -> tuple[object, ...]:
    """Whoever has the task's conversation, or else a specialist, which leaves a generalist free."""
    task, agent = offer.task, offer.agent
    assert agent
    return task.order, not thread_for(s.board, s.board.record(task), agent), not agent.settings.tags


def awaits_retry(s: BoardState) -> bool:
    """Whether this worker will have something to start once a delay has passed."""
    moment = next_delay_end(s)
    while moment is not None:
        later = BoardState(s.board, moment)
        if next_start(later):
            return True
        moment = next_delay_end(later)
    return False


def next_delay_end(s: BoardState) -> float | None:
    """When the next retry delay or usage limit runs out."""
    ends = [record.retry_at for record in s.board.records.values() if record.retry_at]
    ends += [pause.until for pause in s.board.control.accounts.values() if pause.until]
    return min((end for end in ends if end > s.now), default=None)
