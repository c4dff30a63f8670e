"""Each agent's plate, in the order it will be served."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from heapq import merge
from itertools import filterfalse
from operator import attrgetter

from muster.model.index import Selection
from muster.model.settings import Agent
from muster.model.task import BACKLOG, BLOCKED, CLOSED, REVIEW, TODO, Task
from muster.rules import review
from muster.rules.board_state import BoardState
from muster.rules.readiness import suits, takes, why_not_ready, why_not_start
from muster.rules.scopes import why_no_work_in
from muster.rules.stages import Due

UNASSIGNED = ""


@cache
def _suiting(tags: tuple[str, ...]) -> Selection:
    """The same one each time, so that the index keeps its answer."""
    fits = cache(partial(suits, tags))
    return Selection(lambda task: task.status not in CLOSED and fits(task.tags))


class Queues:
    def __init__(self, s: BoardState, among: Sequence[Task] | None = None) -> None:
        self.s = s
        self._among = None if among is None else {task.path for task in among}

    @cached_property
    def in_review(self) -> list[tuple[Task, Due | None]]:
        return [
            one for one in self.s.in_review if self._among is None or one[0].path in self._among
        ]

    @cached_property
    def _owned(self) -> dict[str, list[Task]]:
        """Open tasks by lower-case owner, which may be a pool or nobody."""
        s, owned = self.s, {UNASSIGNED: list[Task]()}
        records, unassigned = s.board.records, owned[UNASSIGNED]
        for task in s.open_tasks:
            if task.kind or not (self._among is None or task.path in self._among):
                continue
            if not (task.assignees or task.claimed_by or task.key in records):
                unassigned.append(task)
                continue
            owner = s.owner(task)
            for name in task.assignees if owner and owner == task.assignee else [owner]:
                owned.setdefault((name or UNASSIGNED).lower(), []).append(task)
        return owned

    def own(self, agent: Agent) -> list[Task]:
        """The open tasks that are the agent's, or its pool's."""
        names = {agent.name.lower(), agent.pool.lower()}
        return list(merge(*(self._owned.get(n, ()) for n in names), key=attrgetter("order")))

    def _unassigned(self, agent: Agent) -> Iterable[Task]:
        s, among, tags = self.s, self._among, agent.settings.tags
        if not tags:
            return self._owned[UNASSIGNED]
        suited = (t for t in s.open_among(_suiting(tags)) if among is None or t.path in among)
        return (task for task in suited if not (task.kind or s.owner(task)))

    def ready(self, agent: Agent, but: Callable[[Task], object] | None = None) -> Iterator[Task]:
        """Rework first, then in the order that tasks are served."""
        s, own = self.s, self.own(agent)
        rework = [task for task in own if s.reserved_for(task)]
        fresh = [task for task in own if not s.reserved_for(task)]
        others = [] if agent.reviewer else self._unassigned(agent)
        for tasks in (rework, merge(fresh, others, key=attrgetter("order"))):
            looked_at = filterfalse(but, tasks) if but else tasks
            yield from (t for t in looked_at if not why_not_ready(s, t) and takes(s, agent, t))

    def first_startable(self, agent: Agent) -> Task | None:
        s, board = self.s, self.s.board
        if board.control.paused or all(
            why_no_work_in(s, scope.project, scope, agent) for scope in board.scopes.values()
        ):
            return None
        stopped = cache(lambda name: why_no_work_in(s, name, board.scope_named(name), agent))
        tasks = self.ready(agent, but=lambda t: t.key not in board.records and stopped(t.project))
        return next((task for task in tasks if not why_not_start(s, task, agent)), None)

    def to_review(self, agent: Agent) -> list[Task]:
        board = self.s.board
        return [
            task
            for task, due in self.in_review
            if due and due.seat and agent.answers_to(due.seat)
            if agent
            in review.reviewers(board, due.seat, review.hand_in_of(task, board.record(task)).author)
        ]

    def counts(self, name: str) -> Counter[str]:
        """Todo, in progress, blocked and review for an agent, a pool or UNASSIGNED."""
        counts: Counter[str] = Counter()
        for task in self._owned.get(name.lower(), ()):
            status = BLOCKED if task.hold or task.broken else self.s.status(task)
            counts[TODO if status == BACKLOG else str(status)] += 1
        if agent := self.s.board.agents.get(name.lower()):
            counts[REVIEW] += len(self.to_review(agent))
        return counts

    def owners(self) -> list[str]:
        """Every agent, then the pools and other names that own open tasks."""
        names = [agent.name for agent in self.s.team.values()]
        return names + sorted(self._owned.keys() - self.s.team.keys() - {UNASSIGNED})
