"""A board at one moment, with all that takes a pass over every task worked out beforehand."""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import NamedTuple

from muster.model.board import Board
from muster.model.identity import is_same_task
from muster.model.index import CLAIMED
from muster.model.live import Request
from muster.model.reasons import NeedKind
from muster.model.record import Run, RunKind
from muster.model.settings import Agent, project_key
from muster.model.task import CLOSED, Task
from muster.operations.upstream import Distance
from muster.rules import asking, projects
from muster.rules.attention import Need, limits_in_the_way, needs
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.rules.queues import Queues
from muster.rules.spend import Spend
from muster.store.runs import all_runs


class Health(NamedTuple):
    """How the board's files stand, apart from what they say."""

    trouble: str = ""  # why the board on screen could not be brought up to date
    has_settings: bool = False
    accepted: bool = False
    polling: bool = False
    distances: tuple[Distance, ...] = ()  # of the target branches from their remotes


class Member(NamedTuple):
    """Someone with a pane."""

    agent: Agent
    task: Task | None  # what they are on now
    run: Run | None  # their open run, else their last
    foreign: bool  # another tool runs them
    elsewhere: Task | None = None  # what they are on, if the cockpit is narrowed to another project

    @property
    def open_run(self) -> Run | None:
        return self.run if self.run and self.run.ended is None else None


class Asked(NamedTuple):
    """A request that an open run waits on."""

    task: Task
    run: Run
    request: Request

    @property
    def seen(self) -> tuple[str, int]:
        return self.run.id, self.request.number


class Snapshot:
    """With a `project`, the lists and figures are its alone. `board` and `s` stay whole."""

    def __init__(self, board: Board, now: float, health: Health, project: str = "") -> None:
        self.board = board
        self.now = now
        self.health = health
        self.s = s = BoardState(board, now)
        self.projects = projects.names(board)
        self.project, key = project, project_key(project)
        self._is_shown = cache(lambda name: project_key(name) == key)
        self.among = list(filter(self.shows, board.tasks.values())) if project else None
        self.columns = columns(s)
        self.column_sizes = {column.key: len(tasks) for column, tasks in self.columns}
        self.needs = self.all_needs = sorted(needs(s), key=_urgency)
        self.elsewhere: list[Need] = []  # in other projects, and unable to wait
        self.spent = s.spent_today
        if project:
            self.columns = [(one, list(filter(self.shows, tasks))) for one, tasks in self.columns]
            self.needs = [need for need in self.all_needs if need.concerns(key)]
            self.elsewhere = [n for n in self.all_needs if is_pressing(n) and not n.concerns(key)]
            self.spent = s.spent_today_by_project.get(key, Spend())
        self.needed = {
            need.task.path: need
            for need in reversed(self.all_needs)
            if need.task and need.kind != NeedKind.OVERDUE  # which the due date itself shows
        }
        self.urgent = [need for need in self.needs if need.kind == NeedKind.URGENT]
        self.silent = {need.agent for need in self.all_needs if need.kind == NeedKind.SILENT}
        self.limits = limits_in_the_way(s)
        self.graph = s.graph
        self.queues = Queues(s, self.among)
        self.members = _members(s, self.shows if project else None)
        self.counts = {name: self.queues.counts(name) for name in self._owners()}

    def shows(self, task: Task) -> bool:
        return not self.project or self._is_shown(task.project)

    def shows_id(self, task_id: str | None) -> bool:
        if not self.project:
            return True
        task = self.board.find(task_id) if task_id else None
        return task is not None and self.shows(task)

    def _owners(self) -> set[str]:
        return {name for one in self.members for name in (one.agent.name, one.agent.pool)}

    def asked(self, task: Task | None) -> Asked | None:
        """The oldest, which is the one that keys settle."""
        run = self.board.record(task).run if task else None
        waiting = asking.requests(self.board, run)
        return Asked(task, run, waiting[0]) if task and run and waiting else None

    def held_question(self, task: Task) -> str | None:
        closed = self.s.status(task) in CLOSED
        return None if closed else asking.held_question(task, self.board.record(task))

    def listener(self, task: Task) -> str | None:
        """The agent that can be told something about the task."""
        record = self.board.record(task)
        return record.working or (
            record.run.agent if record.run and record.run.stop_at is None else None
        )

    def current(self, task: Task) -> Task | None:
        """The same task in this snapshot. Its path tells duplicates of one id apart."""
        found = self.board.tasks.get(task.path) or self.board.by_key.get(task.key)
        if found is None or found.broken or task.broken or is_same_task(task, found):
            return found
        return found if (found.path, found.created) == (task.path, task.created) else None


def is_pressing(need: Need) -> bool:
    return need.request is not None or need.kind == NeedKind.URGENT


def _urgency(need: Need) -> tuple[bool, float]:
    return need.request is None, (need.request.until if need.request else None) or inf


def _members(s: BoardState, shows: Callable[[Task], bool] | None) -> list[Member]:
    board = s.board
    everyone = {name.lower(): Agent(name, name) for name in board.traits.members} | s.team
    latest: dict[str, Run] = {}
    for key, record in board.records.items():
        if shows and not (key in board.by_key and shows(board.by_key[key])):
            continue
        for run in all_runs(record):
            name = (run.agent or "").lower()
            is_later = name not in latest or run.started >= latest[name].started
            if is_later and run.kind != RunKind.PULLED:
                latest[name] = run
    claimed = [*board.select(CLAIMED), *s.unsettled]
    on = {who.lower(): task for task in claimed if (who := s.claimant(task))}
    on |= {name: board.by_key[key] for name, key in s.busy.items() if key in board.by_key}
    away = {name: on.pop(name) for name in list(on) if shows and not shows(on[name])}
    return [
        Member(agent, on.get(name), latest.get(name), name not in s.team, away.get(name))
        for name, agent in everyone.items()
    ]
