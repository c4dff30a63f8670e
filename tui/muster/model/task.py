"""A task as its file states it."""

import re
from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    BACKLOG = "backlog"
    TODO = "todo"
    IN_PROGRESS = "in-progress"
    REVIEW = "review"
    BLOCKED = "blocked"
    DONE = "done"
    ARCHIVED = "archived"


class Kind(StrEnum):
    """Tasks that no agent is given."""

    GOAL = "goal"  # done when its children are
    SCHEDULE = "schedule"  # puts a fresh copy of a plan on the board at each occurrence


BACKLOG, TODO, IN_PROGRESS, REVIEW, BLOCKED, DONE, ARCHIVED = STATUSES = tuple(Status)
CLOSED = (DONE, ARCHIVED)
DRAFTS = ("draft", "drafts")  # as a status or a folder
NO_REASON = "no reason given"  # for a hold
PRIORITIES = ("critical", "high", "medium", "low")

# Inode, size, mtime and ctime: whatever touches a file changes this.
Stamp = tuple[int, int, int, int]


class Mention(Struct, frozen=True, array_like=True, gc=False):
    """A note that names someone with @."""

    names: tuple[str, ...]
    text: str


class Task(Struct, frozen=True, array_like=True, gc=False):
    id: str
    key: str  # the id as it is compared; see id_key
    path: str  # relative to the board
    title: str
    order: str  # sorts as the task is served: priority, then `sort_before`, then id
    column: str  # the key of its status's column
    status: Status | None = None  # None when unknown, or when the file is broken
    raw_status: str | None = None
    priority: str = "medium"
    assignees: tuple[str, ...] = ()
    claimed_by: str | None = None
    tags: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    blocked_by: tuple[str, ...] = ()
    may_depend_on: tuple[str, ...] = ()  # what `needs` or the like lists, if it may be a task
    hold: str | None = None  # the `blocked:` line
    handed_off: bool = False  # the board's own tool put it in review with that hold
    claimed_at: float | None = None
    scheduled_for: float | None = None
    cron: str | None = None
    cron_last_run: float | None = None
    created: float | None = None
    updated: float | None = None
    started: float | None = None
    completed: float | None = None
    project: str | None = None
    parent: str | None = None
    kind: Kind | None = None
    proposed_in: str | None = None  # the task whose approval lets this one start
    due: float | None = None  # a date alone stands for its last second
    sort_before: str | None = None  # see `order_of`
    urgent: tuple[str, ...] = ()  # notes for the operator, who has written none since
    service_class: str | None = None  # may carry a WIP limit of its own
    shelved: str | None = None  # why it is never dispatched, such as "a draft"
    mentions: tuple[Mention, ...] = ()
    problems: tuple[str, ...] = ()  # each names file, line and cause
    warnings: tuple[str, ...] = ()  # like problems, but it can run
    unread: tuple[str, ...] = ()  # attributes that hold a default in place of what the file says
    odd_header: bool = False  # JSON, TOML, or fields with no fences
    broken: bool = False  # nothing but its id, parent and project could be read
    stamp: Stamp = (0, 0, 0, 0)
    checksum: int = 0  # of the file

    def differs(self, name: str, value: object) -> bool:
        """Whether writing the value would change what the file says."""
        return name in self.unread or getattr(self, name) != value

    @property
    def assignee(self) -> str | None:
        return self.assignees[0] if self.assignees else None

    @property
    def dependencies(self) -> tuple[str, ...]:
        named = self.depends_on + self.blocked_by
        if not (self.blocked_by and named[1:]):
            return named
        return tuple({id_key(one): one for one in named}.values())

    @property
    def held(self) -> str | None:
        """Why somebody holds this task. Nothing automatic lifts a hold."""
        if self.hold is None and self.status == BLOCKED and not self.blocked_by:
            return NO_REASON
        return self.hold

    @property
    def is_draft(self) -> bool:
        return bool(self.shelved) or (self.status is None and self.column.lower() in DRAFTS)

    @property
    def modified(self) -> float:
        return self.stamp[2] / 1e9


def clean_id(typed: str) -> str:
    """An id as it is shown: no leading #, and a plain number unpadded."""
    text = typed.strip().lstrip("#")
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def id_key(typed: str) -> str:
    """An id as it is compared: case and zero padding do not count."""
    if typed.isdecimal() and typed[0] != "0":  # as nearly all are, and each dependency asks
        return typed
    text = clean_id(typed)
    return text if text.isdecimal() else re.sub(r"(?<!\d)0+(?=\d)", "", text.lower())


def id_order(key: str) -> str:
    """Sorts 2 before 10, and TASK-2.9 before TASK-2.10."""
    if key.isdecimal():
        return key.zfill(10)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), key)


def position_of(key: str, sort_before: str | None) -> tuple[str, str]:
    """The id that a task sorts just before, and the digits of a fraction among those that do.

    `7` is `7/5`, and `7/25` comes before it. A task that has not been moved is its own id with no
    digits, so that moving one task changes one file.
    """
    found = sort_before and re.fullmatch(r"#?([\w.-]+)(?:/([0-9]{0,200}[1-9])0*)?", sort_before)
    return (id_key(found[1]), found[2] or "5") if found else (key, "")


def order_of(rank: int, key: str, sort_before: str | None) -> str:
    """A space sorts before `!`, and both before all that an id may hold."""
    anchor, digits = position_of(key, sort_before)
    return f"{rank:02}{id_order(anchor)}" + (f" {digits} {id_order(key)}" if digits else "!")
