"""A whole board at one moment."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from muster.model.errors import MusterError
from muster.model.record import NO_RECORD, Record
from muster.model.settings import Agent, Settings, team
from muster.model.task import PRIORITIES, STATUSES, Task, clean_id, id_key


class Column(Struct, frozen=True):
    key: str
    title: str
    status: str | None
    wip_limit: int | None = None


def standard_column(status: str) -> Column:
    return Column(status, status.replace("-", " ").capitalize(), status)


class ServiceClass(Struct, frozen=True):
    wip_limit: int | None = None
    bypasses_columns: bool = False


class Customs(Struct, frozen=True):
    """What a dialect tells the rules about its kind of board."""

    title: str | None = None
    columns: tuple[Column, ...] = tuple(map(standard_column, STATUSES))
    priorities: tuple[str, ...] = PRIORITIES  # highest first
    default_priority: str | None = None
    classes: dict[str, ServiceClass] = {}
    members: tuple[str, ...] = ()  # the other tool's agents, shown in panes
    foreign: bool = False  # claims that Muster did not make follow the other tool's rules
    claim_timeout: float | None = None  # when such a claim lapses
    marks_waiting: bool = True  # a task with open dependencies is written as blocked
    reuses_ids: bool = False
    cron_in_utc: bool = False

    @property
    def usual_priority(self) -> str:
        """The priority of a task that names none."""
        stated = (name for name in (self.default_priority, "medium") if name in self.priorities)
        return next(stated, None) or self.priorities[len(self.priorities) // 2]


class AccountPause(Struct, frozen=True):
    kind: str  # limit or login
    cause: str
    since: float
    until: float | None = None  # None waits for a person
    strikes: int = 1


class Control(Struct, frozen=True, omit_defaults=True):
    """Switches for the whole board. Stored as `.muster/control.json`."""

    paused: bool = False
    paused_agents: tuple[str, ...] = ()
    accounts: dict[str, AccountPause] = {}
    delivered: dict[str, tuple[int, ...]] = {}  # checksums of the mentions each agent has seen


class WorkerState(Struct, frozen=True, omit_defaults=True):
    """What a live worker says of itself. Stored as `.muster/worker.json`."""

    pid: int = 0
    started: float = 0
    low_memory: bool = False
    polling: bool = False
    problems: tuple[str, ...] = ()


class Board:
    def __init__(
        self,
        tasks: Iterable[Task],
        records: dict[str, Record],
        settings: Settings,
        customs: Customs,
        control: Control,
        worker: WorkerState | None = None,
        name: str = "",
    ) -> None:
        self.tasks = {task.path: task for task in tasks}
        self.records = records  # by task key
        self.settings = settings
        self.customs = customs
        self.control = control
        self.worker = worker  # None while no worker runs
        self.name = settings.name or customs.title or name
        self.by_key = {task.key: task for task in self.tasks.values()}
        self.clashes: dict[str, list[Task]] = {}  # ids that several files claim
        if len(self.by_key) < len(self.tasks):
            self._find_clashes()

    def _find_clashes(self) -> None:
        groups: dict[str, list[Task]] = {}
        for task in self.tasks.values():
            groups.setdefault(task.key, []).append(task)
        for key, group in groups.items():
            # Tools reuse the id of a task that they have archived.
            filed = [
                t for t in group if t.status == "archived" or (t.shelved and t.status == "done")
            ]
            live = [task for task in group if task not in filed] or group[:1]
            self.by_key[key] = live[0]
            if len(live) > 1:
                self.clashes[key] = live

    def put(self, task: Task, replacing: Task | None = None) -> None:
        if replacing:
            del self.tasks[replacing.path]
        self.tasks[task.path] = task
        self.by_key[task.key] = task
        self.__dict__.pop("_by_number", None)

    def record(self, task: Task) -> Record:
        record = self.records.get(task.key, NO_RECORD)
        if self.customs.reuses_ids and record.created != task.created and not record.run:
            return NO_RECORD
        return record

    def find(self, typed: str) -> Task | None:
        """The task that an id names. A bare number stands for `TASK-12` if only one fits."""
        found = self.by_key.get(typed)
        if found:
            return found
        key = id_key(typed)
        return self.by_key.get(key) or self._by_number.get(key)

    @cached_property
    def _by_number(self) -> dict[str, Task | None]:
        numbered: dict[str, Task | None] = {}
        for key, task in self.by_key.items():
            number = key.lstrip("abcdefghijklmnopqrstuvwxyz-_")
            if number != key and not task.shelved:
                numbered[number] = None if number in numbered else task
        return numbered

    def get(self, typed: str) -> Task:
        task = self.find(typed)
        if task is None:
            message = f"there is no task {clean_id(typed)}; see `muster list --all`"
            raise MusterError("not_found", message)
        return task

    @cached_property
    def agents(self) -> dict[str, Agent]:
        """The agents of muster.yml, by lower-case name."""
        return {agent.name.lower(): agent for agent in team(self.settings)}

    def agent(self, name: str) -> Agent:
        return self.agents.get(name.lower()) or Agent(name, name)
