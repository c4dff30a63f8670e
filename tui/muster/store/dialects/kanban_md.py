"""kanban-md: `config.yml` beside a flat `tasks/`. It skips any file with a wrong type."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from muster.model.board import Board, DialectTraits, ServiceClass
from muster.model.errors import MusterError
from muster.model.spelling import is_end_of_day, local_day, parse_duration
from muster.model.task import ARCHIVED, CLOSED, PRIORITIES, REVIEW, Task, clean_id
from muster.model.text import one_line
from muster.store.dialects.base import Changes, slug
from muster.store.dialects.tool import (
    NO_TOOL_HAS,
    Tool,
    bad_config,
    keys_in_order,
    parse_config,
    read_config,
)
from muster.store.files import locked, read_bytes, write_atomic

if TYPE_CHECKING:
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

# The claim on a task that nobody works on, in a status that requires one. No agent has this name.
KEEPER = "muster:board"
_AT_ONCE = 1  # seconds between two times that one command wrote
_NEXT_ID = r"(?m)^(next_id:[ \t]*)['\"]?(\d{1,18})['\"]?"


class _Status(Struct):
    name: str
    require_claim: bool = False


class _Class(Struct):
    name: str
    wip_limit: int = 0
    bypass_column_wip: bool = False


class Config(Struct):
    statuses: list[str | _Status]
    board: dict[str, Any] = {}
    tasks_dir: str = "tasks"
    priorities: list[str] = []
    defaults: dict[str, str] = {}
    wip_limits: dict[str, int] = {}
    claim_timeout: str = "0"
    classes: list[_Class] = []


class KanbanMd(Tool):
    keys = keys_in_order(
        id=(), title=(), status=(), priority=(), created=(), updated=(), started=(), completed=(),
        assignees=(), tags=(), due=(), parent=(), depends_on=(), hold=(), claimed_by=(),
        claimed_at=(), service_class=("class",),
    )  # fmt: skip
    in_section: ClassVar[tuple[str, ...]] = ("scheduled_for", "cron", "cron_last_run", *NO_TOOL_HAS)
    unlisted_statuses: ClassVar[tuple[str, ...]] = (ARCHIVED,)
    list_indent = 4
    has_own_verbs = True  # what `handoff` and `delete` leave in a file can mean nothing else

    @classmethod
    def recognises(cls, root: str) -> bool:
        path = os.path.join(root, "config.yml")
        if os.path.basename(root) == "kanban":
            return os.path.isfile(path)
        try:
            return bool(re.search(_NEXT_ID, read_config(path) or ""))
        except MusterError:
            return False  # some other program's

    @classmethod
    def places(cls, project: str) -> list[str]:
        return [os.path.join(project, "kanban")]

    @property
    def config_path(self) -> str:
        return os.path.join(self.root, "config.yml")

    def config_texts(self) -> list[str | None]:
        """Without `next_id`, or every new task would have all the others read again."""
        text = read_config(self.config_path)
        return [text and re.sub(_NEXT_ID, r"\g<1>1", text)]

    def configure(self, *texts: str | None) -> None:
        self.adopt(parse_config(self.config_path, texts[0] or "{}", Config))

    def adopt(self, config: Config) -> None:
        statuses = [_Status(one) if isinstance(one, str) else one for one in config.statuses]
        timeout = parse_duration(config.claim_timeout)
        if not statuses:
            raise bad_config(self.config_path, "`statuses` is empty")
        if timeout is None:
            raise bad_config(self.config_path, "`claim_timeout` is not a duration such as 1h")
        self._tasks = os.path.normpath(config.tasks_dir)
        self._need_claims = {one.name for one in statuses if one.require_claim}
        self._default_class = config.defaults.get("class")
        names = [one.name for one in statuses]
        self.traits = DialectTraits(
            title=one_line(str(config.board.get("name", ""))) or None,
            columns=self.set_statuses(names, config.defaults.get("status"), config.wip_limits),
            priorities=tuple(map(one_line, reversed(config.priorities))) or PRIORITIES,
            default_priority=config.defaults.get("priority"),
            classes={
                one.name: ServiceClass(one.wip_limit or None, one.bypass_column_wip)
                for one in config.classes
            },
            foreign=True,
            claim_timeout=timeout or None,
            marks_waiting=False,
        )

    def folders(self) -> list[str]:
        return [self._tasks]

    def own_paths(self) -> list[str]:
        return [*self.folders(), "config.yml", "muster.yml", ".lock", self.log_file]

    # Reading

    def stated_due(self, fields: Fields) -> str | None:
        """The section has the time of day, which lapses when the tool changes the date."""
        day, line = super().stated_due(fields), fields.section.get("due")
        return str(line.value) if day and line and str(line.value).startswith(day) else day

    def adjust(self, task: Task, fields: Fields) -> Task:
        service_class = fields.text("service_class")
        return replace(
            super().adjust(task, fields),
            order=self._class_order(service_class, task.due) + task.order,
            service_class=service_class,
            claimed_by=None if task.claimed_by == KEEPER else task.claimed_by,
            handed_off=self.has_own_verbs and _is_handed_off(task, fields),
            completed=None if self.has_own_verbs and _is_deleted(task) else task.completed,
        )

    def _class_order(self, name: str | None, due: float | None) -> str:
        """Class comes before priority, and within fixed-date so does the due date."""
        classes = list(self.traits.classes)
        known = next((one for one in (name, "standard") if one in classes), None)
        due = (due or 9e9) if name == "fixed-date" else 0
        return f"{classes.index(known) if known else len(classes):02}{due:011.0f}"

    # Writing

    def for_new_file(self, changes: dict[str, Any]) -> dict[str, Any]:
        return changes | {"service_class": self._default_class}

    def patch(self, text: str, changes: Changes, task: Task, board: Board) -> str:
        from muster.store.dialects.fields import Fields

        changes = dict(changes)
        if "status" in changes:
            if self.meaning_of(changes["status"]) in CLOSED and changes.get("completed"):
                changes.setdefault("started", task.started or changes["completed"])
            if not self.word_for(changes["status"]) and changes["status"] == "blocked":
                changes.setdefault("hold", task.hold or "blocked")
        moved = "status" in changes or "claimed_by" in changes
        if moved and not changes.get("claimed_by", task.claimed_by):
            word = self.spell_status(changes.get("status", task.column), board)
            if word in self._need_claims:
                changes |= {"claimed_by": KEEPER, "claimed_at": None}
            elif Fields(self, task.path, text).present("claimed_by"):
                changes["claimed_by"] = None
        if self.has_own_verbs:
            changes |= self._unlike_a_deletion(changes, task)
        if "started" in changes and changes["started"] == task.started:
            del changes["started"]
        return super().patch(text, changes, task, board)

    def _unlike_a_deletion(self, changes: Changes, task: Task) -> Changes:
        """So that `_is_deleted` is as right after this change as before it."""
        status = self.meaning_of(changes["status"]) if "status" in changes else task.status
        times = {n: changes[n] for n in ("started", "completed", "updated") if n in changes}
        after = replace(task, status=status, **{n: t and int(t) for n, t in times.items()})
        if task.status == ARCHIVED and not after.completed:
            return {"completed": None}
        if after.completed and _is_deleted(after):
            return {"started": after.completed - _AT_ONCE - 1}
        return {}

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        from muster.store.dialects.writing import as_id
        from muster.store.frontmatter.parse import Unreadable
        from muster.store.frontmatter.patch import Bare

        if name == "hold":
            writer.set("hold", Bare("true") if value else None)
            writer.set("hold_reason", value)
            if self.has_own_verbs:
                _mark_own_hold(value, writer)
        elif name == "assignees":
            writer.set(name, ", ".join(value) or None)
        elif name == "depends_on":  # it would read 010 as 8
            writer.set(name, [as_id(clean_id(one)) for one in value] or None)
        elif name == "parent":
            if value and not clean_id(value).isdecimal():
                raise Unreadable(1, f"kanban-md takes only a number as a parent, not {value}")
            writer.set(name, as_id(clean_id(value)) if value else None)
        elif name == "due":  # it skips a file whose `due` has a time
            timed = value is not None and not is_end_of_day(value)
            exact = datetime.fromtimestamp(int(value)).astimezone() if timed else None
            writer.set(name, None if value is None else local_day(value))
            writer.section["due"] = exact.isoformat() if exact else None
        else:
            super().spell(name, value, writer)

    def take_id(self, board: Board) -> str:
        names = (self.id_in_name(task.path) or "" for task in board.tasks.values())
        keys = (*board.by_key, *board.remembered(), *names)
        taken = [int(one) for one in keys if one.isdecimal()]
        number = max(taken, default=0) + 1
        if not os.path.isfile(self.config_path):
            return str(number)
        path = os.path.realpath(self.config_path)
        text = read_bytes(path).decode()
        if stated := re.search(_NEXT_ID, text):
            number = max(number, int(stated[2]))
            write_atomic(path, re.sub(_NEXT_ID, rf"\g<1>{number + 1}", text).encode())
        return str(number)

    def new_path(self, task: Task, board: Board) -> str:
        words = re.sub("[^a-z0-9]", " ", task.title.lower())
        return f"{self._tasks}/{task.id.zfill(3)}-{slug(words)}.md"

    def new_body(self, title: str, body: str) -> str:
        from muster.store.body import inert

        return f"\n{inert(body)}\n" if body else ""

    def mode(self, task: Task, current: int) -> int:
        """The tool keeps a claimed file read-only, and any other one private."""
        return 0o444 if task.claimed_by else current if current & 0o200 else 0o600

    @contextmanager
    def lock(self, task: Task | None) -> Iterator[None]:
        if task:
            yield
            return
        path = os.path.join(self.root, ".lock")
        os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
        with locked(path):
            yield

    def log_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        task_id = entry["task_id"]
        return entry | {"task_id": int(task_id)} if task_id and task_id.isdecimal() else entry


def _is_deleted(task: Task) -> bool:
    """`delete` archives a task and, in the same instant, calls it started and completed."""
    if task.status != ARCHIVED or task.completed is None:
        return False
    worked_on = task.started is not None and task.started < task.completed - _AT_ONCE
    return not worked_on and (task.updated or 0) <= task.completed + _AT_ONCE


def _is_handed_off(task: Task, fields: Fields) -> bool:
    own = fields.section.get("heldinreview")
    return bool(task.status == REVIEW and task.hold and not (own and own.value == task.hold))


def _mark_own_hold(reason: str | None, writer: FieldWriter) -> None:
    """Where no record says that there is work to review, Muster's hold would pass for a handoff."""
    task, record = writer.task, writer.board.record(writer.task)
    unrecorded = task.status == REVIEW and not (record.in_review or record.working)
    writer.section["held_in_review"] = reason if unrecorded and not task.handed_off else None
