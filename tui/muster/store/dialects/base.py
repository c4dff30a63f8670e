"""The one interface between Muster and a kind of board.

Changes are keyed by `Task` attribute, and a dialect spells them for its files. Reading and
writing are imported on first use, because a command on a warm cache never needs YAML.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from muster.model.board import Board, DialectTraits
from muster.model.spelling import squash, status_named
from muster.model.task import BACKLOG, Task

if TYPE_CHECKING:
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

Changes = Mapping[str, Any]
SETTLING = 0.25  # other tools truncate and then write, so a file this young may be half there
_SLUG_LIMIT = 50


class Dialect:
    # The frontmatter keys that each attribute is read from. New keys get the first spelling.
    keys: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "id": ("id",),
        "title": ("title",),
        "status": ("status",),
        "priority": ("priority",),
        "assignees": ("assignee", "assignees", "owner", "assigned_to"),
        "tags": ("tags", "labels"),
        "depends_on": ("depends_on", "depends", "dependencies"),
        "blocked_by": ("blocked_by",),
        "hold": ("blocked",),
        "hold_reason": ("block_reason", "blocked_reason"),
        "claimed_by": ("claimed_by",),
        "claimed_at": ("claimed_at",),
        "scheduled_for": ("scheduled_for",),
        "cron": ("cron_schedule",),
        "cron_last_run": ("cron_last_run",),
        "created": ("created", "created_at"),
        "updated": ("updated", "updated_at"),
        "started": ("started", "started_at"),
        "completed": ("completed", "completed_at"),
        "project": ("project",),
        "parent": ("parent", "parent_id", "parent_task_id"),
        "kind": ("muster_kind",),  # as boards have a `kind` of their own
        "proposed_in": ("proposed_in",),
        "due": ("due", "due_date"),
        "sort_before": ("sort_before",),
    }
    has_section = False  # whether a `## Muster` section in the body counts; see section.py
    in_section: ClassVar[tuple[str, ...]] = ()  # the attributes that are written there
    list_indent: int | None = None  # new lists are block lists, indented so; None is [a, b]
    times_in_utc = False  # what a time with no zone means
    log_file = "activity.jsonl"
    pages_folder = ""
    traits = DialectTraits()

    def __init__(self, root: str, statuses: Mapping[str, str]) -> None:
        self.root = root
        self.mapped = {squash(raw): status for raw, status in statuses.items()}

    @classmethod
    def recognises(cls, root: str) -> bool:
        raise NotImplementedError

    @classmethod
    def places(cls, project: str) -> list[str]:
        """Where such a board may lie in a project's folder."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """Asked before every load. When it changes, the dialect is made anew and all is re-read."""
        return ""

    def project(self) -> str:
        """Where agents work if the board is in no git repository."""
        return os.path.dirname(self.root)

    def folders(self) -> list[str]:
        """Every folder that holds task files now, relative to the board."""
        raise NotImplementedError

    def own_paths(self) -> list[str]:
        """The board's files and folders, for git to tell them from the project's."""
        return ["."]

    def is_task_file(self, name: str) -> bool:
        return True

    # Reading

    def read(self, path: str, text: str) -> Task:
        """Raises `Unreadable`."""
        from muster.store.dialects.reading import read_task

        return read_task(self, path, text)

    def status_of(self, raw: str) -> tuple[str, str | None] | None:
        """The column key and status that a word means, or None if the board does not know it."""
        status = self.mapped.get(squash(raw)) or status_named(raw)
        return (status, status) if status else None

    def meaning_of(self, target: str) -> str | None:
        """The status that a word, or the key of a column, stands for."""
        known = self.status_of(target)
        return known[1] if known else None

    def default_status(self, path: str, has_id: bool) -> str | None:
        """The status of a file that states none."""
        return BACKLOG

    def folder_status(self, path: str) -> str | None:
        """The status that a file has by lying where it does."""
        return None

    @cached_property
    def attributes(self) -> list[tuple[str, str]]:
        """Each key, folded, with the attribute that it stands for."""
        from muster.store.frontmatter.parse import fold

        return [(fold(key), name) for name, keys in self.keys.items() for key in keys]

    def is_own_key(self, key: str) -> bool:
        return squash(key) in self._own_keys

    @cached_property
    def _own_keys(self) -> frozenset[str]:
        return frozenset(squash(key) for keys in self.keys.values() for key in keys)

    def cron_of(self, typed: str) -> str:
        """A schedule in cron's usual form."""
        return typed

    def stated_due(self, fields: Fields) -> str | None:
        return fields.lenient("due")

    def adjust(self, task: Task, fields: Fields) -> Task:
        """A last look at the file, for what only this dialect knows."""
        return task

    def id_in_name(self, path: str) -> str | None:
        found = re.match(
            r"(?:(?:[A-Z]{1,12}[-_]?|[a-z]{1,12}[-_]|t)?\d{4}-\d\d-\d\d-\d+"
            r"|(?:[A-Z]{1,12}[-_]?|[a-z]{1,12}[-_]|t)\d+(?:\.\d+)*(?:-[A-Z]+-\d+)?"
            r"|(?!\d{4}-\d\d-\d\d)\d+(?:\.\d+)*)(?![^\W_]|\.\d)",
            os.path.basename(path),
        )
        return found[0] if found else None

    # Writing

    def patch(self, text: str, changes: Changes, task: Task, board: Board) -> str:
        """The file's text with these changes and no others. A new file's text is empty."""
        from muster.store.dialects.writing import FieldWriter

        writer = FieldWriter(self, text, task, board)
        if "depends_on" in changes:
            writer.refuse_to_drop_what_is_named(changes["depends_on"])
        for name, value in changes.items():
            self.spell(name, value, writer)
        if text and "title" in changes:
            return writer.retitled(writer.patched(), changes["title"])
        return writer.patched()

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        writer.spell(name, value)

    def spell_status(self, status: str, board: Board) -> str:
        """How this board writes a status, or the key of one of its columns."""
        return status

    def new_key(self, name: str, writer: FieldWriter) -> str:
        """The key for an attribute that the file does not have yet."""
        return self.keys[name][0]

    def next_updated(self, now: float, last: float | None) -> float:
        """Later than the last, which is how an older copy of the file is told from an edit."""
        return max(now, (last or 0) + 1)

    def take_id(self, board: Board) -> str:
        """A new id, as it is to be written. Called under `lock(None)`."""
        raise NotImplementedError

    def new_path(self, task: Task, board: Board) -> str:
        raise NotImplementedError

    def new_body(self, title: str, body: str) -> str:
        return f"# {title}\n" + (f"\n{body}\n" if body else "")

    def home(self, task: Task) -> str:
        """Where the file belongs, given its status."""
        return task.path

    def destination(self, task: Task, changes: Changes) -> str:
        """Where the file will be after these changes, if its folder is part of what it says."""
        return task.path

    def free_path(self, folder: str, task: Task) -> str:
        """The task's file name in another folder, numbered if it is taken."""
        stem, number = os.path.basename(task.path)[:-3], 1
        path = f"{folder}/{stem}.md"
        while os.path.lexists(os.path.join(self.root, path)):
            number += 1
            path = f"{folder}/{stem}-{number}.md"
        return path

    def stray(self, task: Task) -> bool:
        """Whether a hand edit has left the file somewhere that the worker should move it from."""
        return False

    def mode(self, task: Task, current: int) -> int:
        return current

    def lock(self, task: Task | None) -> AbstractContextManager[object]:
        """The other tool's lock for changing a task or, with None, for creating one."""
        return nullcontext()

    def log_entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        return entry


def slug(title: str) -> str:
    words = "".join(c if c.isalnum() else " " for c in title.lower()).split()
    joined = "-".join(words)
    if len(joined) > _SLUG_LIMIT:
        joined = joined[: _SLUG_LIMIT + 1].rpartition("-")[0] or joined[:_SLUG_LIMIT]
    return joined or "task"
