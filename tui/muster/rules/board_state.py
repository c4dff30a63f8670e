"""A board at a given time, with the facts that several rules need worked out once."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from muster.model.board import Board
from muster.model.index import Selection
from muster.model.reasons import Reason
from muster.model.record import Run
from muster.model.settings import Agent
from muster.model.task import CLOSED, DONE, IN_PROGRESS, REVIEW, Task
from muster.rules import spend, stages
from muster.rules.graph import Graph

_OPEN = Selection(lambda task: task.status not in CLOSED)
_DEPENDENT = Selection(
    lambda t: (t.depends_on or t.blocked_by or t.kind or t.parent) and t.status not in CLOSED
)
_IN_REVIEW = Selection(lambda task: task.status == REVIEW)


class BoardState:
    """Make a new one after any change to the board."""

    def __init__(self, board: Board, now: float) -> None:
        self.board = board
        self.now = now

    def status(self, task: Task) -> str | None:
        """The status that counts: a `done` that skips a step is only a hand-in."""
        if task.status == DONE and (record := self.board.record(task)).open:
            return IN_PROGRESS if record.run and record.working else REVIEW
        return task.status

    def claimant(self, task: Task) -> str | None:
        """Who holds the task now. Another tool's claim lapses by that tool's rule."""
        working = self.board.record(task).working
        if working and self._is_taken_from(task, working):
            working = None
        if working or not task.claimed_by or task.status in CLOSED:
            return working
        timeout = self.board.traits.claim_timeout
        lapsed = timeout and task.claimed_at and self.now - task.claimed_at > timeout
        return None if lapsed else task.claimed_by

    def _is_taken_from(self, task: Task, agent: str) -> bool:
        """Muster wrote its own claim in the file, so another name there is the newer one."""
        board, record = self.board, self.board.record(task)
        other = task.claimed_by and task.claimed_by.lower() != agent.lower()
        return bool(other and board.traits.foreign and record.lease and not board.is_rewound(task))

    def reserved_for(self, task: Task) -> str | None:
        """The author that rework waits for. An unlisted name exists for the length of a lease."""
        reserved = self.board.record(task).reserved
        if reserved is None:
            return None
        author = self.board.agent(reserved.agent)
        if (author.reviewer or task.assignees) and not any(map(author.answers_to, task.assignees)):
            return None
        if author.machine in self.board.control.machines:  # it is out of reach
            return None
        recent = self.now - reserved.renewed < self.board.settings.limits.lease
        return author.name if recent or author.name.lower() in self.team else None

    def owner(self, task: Task) -> str | None:
        """Whose task this is: its claimant, its author, or the one it is kept for."""
        if not task.claimed_by and task.key not in self.board.records:
            return task.assignee
        record = self.board.record(task)
        handed_in = record.hand_in and (record.in_review or task.status in CLOSED)
        author = record.hand_in.author if record.hand_in and handed_in else None
        return self.claimant(task) or author or self.reserved_for(task) or task.assignee

    @cached_property
    def open_tasks(self) -> list[Task]:
        """Unfinished tasks in the order they are served."""
        return self.open_among(_OPEN)

    def open_among(self, selection: Selection) -> list[Task]:
        """The selected tasks whose status is open, and any whose `done` does not count."""
        found = self.board.select(selection)
        return sorted(found + self.reopened, key=attrgetter("order")) if self.reopened else found

    @cached_property
    def reopened(self) -> list[Task]:
        return [t for t in self.unsettled if t.status == DONE and self.status(t) != DONE]

    @cached_property
    def unsettled(self) -> list[Task]:
        """Tasks whose record shows a claim, a run, a review or a branch."""
        by_key = self.board.by_key
        return [
            by_key[key]
            for key, r in self.board.records.items()
            if (r.lease or r.run or r.in_review or r.branch or r.unreadable) and key in by_key
        ]

    @cached_property
    def rewound(self) -> list[Task]:
        board = self.board
        tasks = [
            task
            for key, record in board.records.items()
            if (task := board.by_key.get(key))
            if not (record.identity and record.identity.checksum == task.checksum)
        ]
        tasks += [task for clash in board.clashes.values() for task in clash[1:]]
        return sorted(filter(board.is_rewound, tasks), key=attrgetter("order"))

    @cached_property
    def obstructed(self) -> list[Task]:
        keys = (key for key, record in self.board.records.items() if record.obstacle)
        tasks = (t for t in map(self.board.by_key.get, keys) if t and not self.board.is_rewound(t))
        return [t for t in tasks if self.board.record(t).obstacle and self.status(t) not in CLOSED]

    def checkout_busy(self, task: Task) -> Task | None:
        """The task whose merge found the operator's git at work. Others there wait behind it."""
        return self._busy_checkouts.get(self.board.folder_of(task))

    @cached_property
    def _busy_checkouts(self) -> dict[str, Task]:
        found = ((task, self.board.record(task).obstacle) for task in reversed(self.obstructed))
        busy = (task for task, one in found if one and one.code == Reason.CHECKOUT_BUSY)
        return {self.board.folder_of(task): task for task in busy}

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.board, self.open_among(_DEPENDENT))

    def graph_of(self, tasks: Iterable[Task]) -> Graph:
        """These tasks, and what they wait on directly."""
        return Graph(self.board, (task for task in tasks if self.status(task) not in CLOSED))

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Open runs by task key, including those whose task file has gone."""
        return {key: record.run for key, record in self.board.records.items() if record.run}

    @cached_property
    def runs_on(self) -> Counter[str | None]:
        """How many are open on each machine. None is home."""
        return Counter(run.machine for run in self.runs.values())

    @cached_property
    def busy(self) -> dict[str, str]:
        """The key of the task that each launched agent is on, by lower-case name."""
        return {run.agent.lower(): key for key, run in self.runs.items() if run.agent}

    @cached_property
    def team(self) -> dict[str, Agent]:
        """Everyone who exists: the agents of muster.yml, and any name that holds a lease."""
        everyone = dict(self.board.agents)
        for task in self.unsettled:
            if lease := self.board.record(task).lease:
                everyone.setdefault(lease.agent.lower(), Agent(lease.agent, lease.agent))
        return everyone

    @cached_property
    def in_review(self) -> list[tuple[Task, stages.Due | None]]:
        """Handed-in tasks that nobody holds, each with the step that is due."""
        board = self.board
        return [
            (task, stages.due(board, task, board.record(task)))
            for task in self.open_among(_IN_REVIEW)
            if self.status(task) == REVIEW and not task.hold and not board.is_rewound(task)
            if not (task.kind or task.proposed_in) or board.record(task).in_review
            if not board.has_lost_its_project(task)
        ]

    @cached_property
    def awaiting_person(self) -> list[Task]:
        return [task for task, due in self.in_review if due and due.needs_person]

    @cached_property
    def using_folders(self) -> dict[str, list[Task]]:
        """For each shared folder, the tasks whose work, gate or review another would disturb."""
        board = self.board
        using = [t for t in self.unsettled if board.record(t).lease or board.record(t).run]
        using += [task for task, due in self.in_review if due and due.stage.needs_quiet_folder]
        found: dict[str, list[Task]] = {}
        for task in using:
            if board.scope(task).workspace == "shared":
                found.setdefault(board.folder_of(task), []).append(task)
        return found

    @cached_property
    def has_wip_limits(self) -> bool:
        traits = self.board.traits
        limits = [one.wip_limit for one in traits.columns]
        return any(limits + [one.wip_limit for one in traits.classes.values()])

    @cached_property
    def column_sizes(self) -> Counter[str]:
        return Counter(task.column for task in self.board.tasks.values() if not task.kind)

    @cached_property
    def class_sizes(self) -> Counter[str | None]:
        under_way = (IN_PROGRESS, REVIEW)
        return Counter(task.service_class for task in self.open_tasks if task.status in under_way)

    @cached_property
    def spent_today(self) -> spend.Spend:
        midnight = spend.midnight(self.now)
        under_way = spend.under_way(self.board, self.runs.values())
        return spend.total([*self.ended_today, *(spend.since(run, midnight) for run in under_way)])

    @cached_property
    def ended_today(self) -> list[Run]:
        midnight = spend.midnight(self.now)
        return [spend.since(run, midnight) for run in spend.runs_since(self.board, midnight)]

    @cached_property
    def spent_today_by_project(self) -> dict[str, spend.Spend]:
        """By `project_key`."""
        midnight = spend.midnight(self.now)
        runs = spend.by_project(self.board, midnight)
        return {key: spend.total(spend.since(run, midnight) for run in runs[key]) for key in runs}

    @cached_property
    def taken(self) -> dict[str, Task]:
        """By folder, a task that the operator has taken over, whether or not they are at it."""
        board = self.board
        keys = (key for key, record in board.records.items() if record.taken)
        tasks = (task for task in map(board.by_key.get, keys) if task and task.status not in CLOSED)
        return {board.folder_of(t): t for t in tasks if board.scope(t).workspace == "shared"}
