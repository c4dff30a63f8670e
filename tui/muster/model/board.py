"""A whole board at one moment."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from muster.model import identity
from muster.model.errors import MusterError
from muster.model.gates import GateNotes
from muster.model.index import PROPOSED, Selection, TaskIndex
from muster.model.live import NOTHING_YET, Live
from muster.model.record import NO_RECORD, Record, Run, RunOutcome
from muster.model.settings import Agent, Scope, Settings, project_key, scopes_of, team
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


class DialectTraits(Struct, frozen=True):
    """What a dialect tells the rules about its kind of board."""

    title: str | None = None
    columns: tuple[Column, ...] = tuple(map(standard_column, STATUSES))
    priorities: tuple[str, ...] = PRIORITIES  # highest first
    default_priority: str | None = None
    classes: dict[str, ServiceClass] = {}
    members: tuple[str, ...] = ()  # the other tool's agents, shown in panes
    people: tuple[str, ...] = ()  # the rest of its team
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
    kind: RunOutcome  # LIMIT, OUTAGE or LOGIN
    cause: str
    since: float
    until: float | None = None  # None waits for a person
    strikes: int = 1


class Outage(Struct, frozen=True):
    """A remote could not be fetched from, or a machine could not take a run."""

    cause: str
    since: float


class Part(Struct, frozen=True, array_like=True, gc=False):
    parent: str  # its key
    created: float | None  # the parent's, as an id may be used again
    of_goal: bool


class Control(Struct, frozen=True, omit_defaults=True):
    """Switches and notes for the whole board. Stored as `.muster/control.json`."""

    paused: bool = False
    paused_agents: tuple[str, ...] = ()
    paused_projects: tuple[str, ...] = ()  # by `project_key`
    accounts: dict[str, AccountPause] = {}
    delivered: dict[str, tuple[int, ...]] = {}  # checksums of the mentions each agent has seen
    parts: dict[str, Part] = {}  # by the key of an open child; see `rules/parts.py`
    gates: dict[str, GateNotes] = {}  # by `rules.gates.key_of`
    outages: dict[str, Outage] = {}  # by `rules.remotes.key_of`
    machines: dict[str, Outage] = {}  # by name


class WorkerState(Struct, frozen=True, omit_defaults=True):
    """What a live worker says of itself. Stored as `.muster/worker.json`."""

    pid: int = 0
    started: float = 0
    low_memory: bool = False
    too_large: dict[str, int] = {}  # the memory that each pool needs, where less is free
    disk_full: bool = False
    polling: bool = False
    problems: tuple[str, ...] = ()
    reads: int = 1  # the newest version of a record that it understands


_CHILDREN = Selection(attrgetter("parent"))


class Board:
    """Tasks, records and settings, as one load found them and a transaction has changed them."""

    def __init__(
        self,
        index: TaskIndex,
        records: dict[str, Record],
        settings: Settings,
        traits: DialectTraits,
        control: Control,
        worker: WorkerState | None = None,
        name: str = "",
        in_git: bool = False,
        live: dict[str, Live] | None = None,
        folders: dict[str, str] | None = None,
        seen: dict[str, float] | None = None,
    ) -> None:
        self._use(index)
        self.records = records  # by task key
        self.settings = settings
        self.traits = traits
        self.control = control
        self.in_git = in_git
        self._live = live or {}  # by run id
        self._folders = folders or {}  # by `project_key`
        self.seen = seen or {}  # when each pulling agent last ran a command, by lower-case name
        self.worker = worker  # None while no worker runs
        self.name = settings.name or traits.title or name

    def _use(self, index: TaskIndex) -> None:
        self.index = index
        self.tasks, self.by_key, self.clashes = index.by_path, index.by_key, index.clashes
        for derived in ("_by_number", "_children", "_proposals"):
            self.__dict__.pop(derived, None)

    def put(self, task: Task, replacing: Task | None = None) -> None:
        self._use(self.index.after([(self.tasks.get((replacing or task).path), task)]))

    def drop(self, task: Task) -> None:
        if there := self.tasks.get(task.path):
            self._use(self.index.after([(there, None)]))

    def select(self, selection: Selection) -> list[Task]:
        return self.index.select(selection)

    def same_as(self, other: "Board") -> bool:
        facts = attrgetter(
            "control", "worker", "settings", "traits", "records", "tasks", "_live", "seen"
        )
        return bool(facts(self) == facts(other))

    def live(self, run: Run | None) -> Live:
        return self._live.get(run.id, NOTHING_YET) if run else NOTHING_YET

    def record(self, task: Task) -> Record:
        """A task that takes an old id inherits nothing."""
        record = self.records.get(task.key)
        if record is None or task.broken or record.unreadable:
            return record or NO_RECORD
        for one in (record, *record.former):
            if identity.is_about(one, task, reuses_ids=self.traits.reuses_ids):
                return one
        return NO_RECORD

    def is_rewound(self, task: Task) -> bool:
        """Whether an older copy, as git puts back, stands in the place of the task's file."""
        if task.key not in self.records:
            return False
        record = self.record(task)
        if task.key in self.clashes and identity.is_a_stranger(record, task):
            return False
        return identity.is_older_copy(record, task, in_git=self.in_git)

    def remembered(self) -> list[str]:
        """Keys that a new task must not take, though their files may be gone."""
        parts = self.control.parts
        return [*self.records, *parts, *(part.parent for part in parts.values())]

    def all_records(self) -> Iterator[Record]:
        for record in self.records.values():
            yield record
            yield from record.former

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

    def get_shown(self, shown: Task) -> Task:
        """The task as it is now, and never another that has since taken its id."""
        found = self.by_key.get(shown.key)
        known = found and found.created == shown.created and self.record(found).identity
        retitled = known and shown.title in known.titles
        if found and (retitled or identity.is_same_task(shown, found)):
            return found
        moved = [task for task in self.tasks.values() if identity.is_same_task(shown, task)]
        if len(moved) == 1 and moved[0].key not in self.clashes:
            return moved[0]
        now = f"{shown.id} now names '{found.title}'" if found else f"{shown.id} is gone"
        raise MusterError("changed", f"{now}; nothing was done to '{shown.title}'")

    def children(self, task: Task) -> list[Task]:
        """Open or not, in the order they are served."""
        return self._children.get(task.key, [])

    def proposals(self, task: Task) -> list[Task]:
        """The tasks that start only once this one is approved."""
        return self._proposals.get(task.key, [])

    @cached_property
    def _children(self) -> dict[str, list[Task]]:
        return self._grouped(_CHILDREN, "parent")

    @cached_property
    def _proposals(self) -> dict[str, list[Task]]:
        return self._grouped(PROPOSED, "proposed_in")

    def _grouped(self, selection: Selection, field: str) -> dict[str, list[Task]]:
        groups: dict[str, list[Task]] = {}
        for task in self.select(selection):
            if (named := self.find(getattr(task, field))) and named.key != task.key:
                groups.setdefault(named.key, []).append(task)
        return groups

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        return scopes_of(self.settings)

    def scope_named(self, project: str | None) -> Scope:
        return self.scopes.get(project_key(project)) or self.scopes[""]

    def scope(self, task: Task) -> Scope:
        """The settings that hold for a task."""
        return self.scope_named(self.worked_in(task) if self.settings.projects else None)

    def worked_in(self, task: Task) -> str | None:
        """The listed project whose settings hold. No edit moves work that has begun elsewhere."""
        record = self.record(task)
        if record.place or record.branch or record.finished or task.broken or task.kind:
            return record.project
        return self.scope_named(task.project).project

    def has_lost_its_project(self, task: Task) -> bool:
        """Its work must not go on in the board's own folder, and past the board's own gate."""
        record = self.record(task)
        return bool(
            record.place and record.project and not self.scope_named(record.project).project
        )

    def folder(self, project: str | None) -> str:
        """The same for projects that work in one repository or, outside git, in one folder."""
        return self._folders.get(project_key(project)) or self._folders.get("", "")

    def folder_of(self, task: Task) -> str:
        return self.folder(self.scope(task).project)

    @cached_property
    def agents(self) -> dict[str, Agent]:
        """The agents of muster.yml, by lower-case name."""
        return {agent.name.lower(): agent for agent in team(self.settings)}

    def agent(self, name: str) -> Agent:
        return self.agents.get(name.lower()) or Agent(name, name)
