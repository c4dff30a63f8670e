"""What the worker starts next."""

from collections.abc import Iterator
from typing import NamedTuple

from muster.model.record import GATE, MERGE, ON_APPROVED, REVIEW_RUN, WORK
from muster.model.settings import Agent
from muster.model.task import Task
from muster.rules import readiness, review
from muster.rules.board_state import BoardState
from muster.rules.queues import Queues
from muster.rules.readiness import Why


class Start(NamedTuple):
    kind: str
    task: Task
    agent: Agent | None = None


def next_start(s: BoardState) -> Start | None:
    """Handed-in work gets a free slot first, so new work can never starve it."""
    if readiness.why_no_run(s):
        return None
    return next(_due_stages(s), None) or _best_work(s)


def _due_stages(s: BoardState) -> Iterator[Start]:
    for task, stage in s.in_review:
        if stage.kind not in (GATE, REVIEW_RUN, MERGE, ON_APPROVED) or why_stage_waits(
            s, task, stage
        ):
            continue
        if stage.kind != REVIEW_RUN:
            yield Start(stage.kind, task)
        for agent in _reviewers(s, task, stage):
            if not agent.pulls and not readiness.why_agent_waits(s, agent):
                yield Start(REVIEW_RUN, task, agent)


def _reviewers(s: BoardState, task: Task, stage: review.Stage) -> list[Agent]:
    author = review.hand_in_of(task, s.board.record(task)).author
    return review.reviewers(s.board, stage.seat, author) if stage.seat else []


def why_stage_waits(s: BoardState, task: Task, stage: review.Stage) -> Why | None:
    record = s.board.record(task)
    if task.problems or task.shelved or record.unreadable or task.key in s.board.clashes:
        return readiness.why_not_ready(s, task)
    if record.run:
        return Why("stopping", "its last run is stopping")
    if retry := readiness.why_retry_waits(s, task):
        return retry
    if stage.kind == REVIEW_RUN:
        obstacles = [readiness.why_agent_waits(s, one) for one in _reviewers(s, task, stage)]
        return obstacles[0] if obstacles and all(obstacles) else None
    under_way = {run.kind for run in s.runs.values()}
    if stage.kind == MERGE and review.hand_in_of(task, record).overlap:
        return Why("overlap", "your uncommitted edits overlap")
    if stage.kind == MERGE and MERGE in under_way:
        return Why("merging", "another merge is running")
    if stage.kind == GATE and s.board.settings.workspace == "shared" and under_way & {WORK, GATE}:
        return Why("workspace", "workdir in use")
    return readiness.why_no_run(s)


def _best_work(s: BoardState) -> Start | None:
    if readiness.why_no_new_work(s):
        return None
    queues = Queues(s)
    offers = [
        Start(WORK, task, agent)
        for agent in s.board.agents.values()
        if not agent.pulls and not readiness.why_agent_waits(s, agent)
        if (task := queues.first_startable(agent))
    ]
    # A specialist gets a task that a generalist could also take, leaving the generalist free.
    return min(
        offers,
        key=lambda offer: (offer.task.order, not (offer.agent and offer.agent.settings.tags)),
        default=None,
    )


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
