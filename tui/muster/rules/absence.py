"""Pulling agents that have work waiting, and do not come for it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from muster.model.settings import Agent
from muster.model.task import Task
from muster.rules import review, scopes
from muster.rules.board_state import BoardState
from muster.rules.queues import Queues
from muster.rules.readiness import takes, why_agent_waits, why_not_start, why_paused

_LOOKED_AT = 50  # of an agent's ready tasks, as there may be thousands


class Silence(NamedTuple):
    agent: Agent
    task: Task  # the first that waits for it
    since: float | None  # None if it has never been seen


def silent(s: BoardState) -> list[Silence]:
    return [one for one, moment in _candidates(s) if moment <= s.now]


def deadlines(s: BoardState) -> list[float]:
    """When an agent that stays away will come to count as silent."""
    limit = s.board.settings.limits.patience or 0
    return [seen + limit for seen in s.board.seen.values()] + [at for _, at in _candidates(s)]


def _candidates(s: BoardState) -> Iterator[tuple[Silence, float]]:
    """With the moment from which each counts. One that was never seen gets as long as its task."""
    board, limit, queues = s.board, s.board.settings.limits.patience, Queues(s)
    if limit is None or not any(agent.pulls for agent in board.agents.values()):
        return
    at_work = {(board.record(task).working or "").lower() for task in s.unsettled}
    away = [
        agent
        for name, agent in board.agents.items()
        if agent.pulls and name not in at_work and board.seen.get(name, 0) + limit <= s.now
    ]
    for agent in away:
        if not why_agent_waits(s, agent) and (task := _waiting_for(s, queues, agent, away)):
            since = board.seen.get(agent.name.lower())
            yield Silence(agent, task, since), (since or task.updated or task.modified) + limit


def _waiting_for(s: BoardState, queues: Queues, agent: Agent, away: list[Agent]) -> Task | None:
    """A task that nobody who is about would take."""
    about = [other for other in s.board.agents.values() if other not in away]
    for task, due in s.in_review:
        if due and due.seat and agent.answers_to(due.seat):
            author = review.hand_in_of(task, s.board.record(task)).author
            judges = review.reviewers(s.board, due.seat, author)
            stopped = why_paused(s, task) or scopes.why_project_spent(s, task.project)
            if agent in judges and not stopped and not any(one in about for one in judges):
                return task
    for task in (*queues.own(agent)[:_LOOKED_AT], *islice(queues.ready(agent), _LOOKED_AT)):
        if not (why_not_start(s, task, agent) or any(takes(s, one, task) for one in about)):
            return task
    return None
