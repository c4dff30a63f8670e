"""Backlog.md. It has no hold, claim or schedule, so those are kept in the Muster section."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from muster.model.board import Board, DialectTraits
from muster.model.errors import MusterError
from muster.model.spelling import parse_due
from muster.model.task import ARCHIVED, BACKLOG, CLOSED, DONE, TODO, Task, id_key
from muster.model.text import one_line
from muster.store.dialects.base import Changes
from muster.store.dialects.tool import (
    NO_TOOL_HAS,
    Tool,
    bad_config,
    keys_in_order,
    parse_config,
    read_config,
)

if TYPE_CHECKING:
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

DRAFT = "Draft"
_ROOT_CONFIG = "backlog.config.yml"
_USUAL = ("backlog", ".backlog")
_STALE_LOCK = 10
_LOCK_PATIENCE = 15


class _Config(Struct):
    project_name: str = ""
    statuses: list[str] = []
    default_status: str | None = None
    priorities: list[str] = []
    task_prefix: str = "task"
    zero_padded_ids: int = 0
    filesystem_only: bool = False
    backlog_directory: str | None = None


def _parse(path: str, text: str) -> _Config:
    """The tool reads line by line, so a line that Muster has no use for need not be YAML."""
    lines, wanted = [], False
    for line in text.splitlines():
        if re.match(r"\w", line):
            wanted = line.partition(":")[0] in _Config.__struct_fields__
        name = re.match(r"project_name:[ \t]*['\"]?(.*?)['\"]?[ \t]*$", line)
        lines.append(f"project_name: '{_quoted(name[1])}'" if name else line if wanted else "")
    return parse_config(path, "\n".join(lines).rstrip() or "{}", _Config)


def _minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(moment))


def _quoted(text: str) -> str:
    return text.replace("'", "''")


def _configured_folder(project: str) -> str | None:
    """Where a config file in the project's own folder puts the board."""
    path = os.path.join(project, _ROOT_CONFIG)
    text = read_config(path)
    if text is None:
        return None
    usual = (name for name in _USUAL if os.path.isdir(os.path.join(project, name)))
    name = _parse(path, text).backlog_directory or next(usual, _USUAL[0])
    return os.path.realpath(os.path.join(project, name))


def _locate(root: str) -> tuple[str, str] | None:
    """The project's folder and the config file, if `root` is a Backlog.md board."""
    project = root
    while project != (project := os.path.dirname(project)):
        if _configured_folder(project) == root:
            return project, os.path.join(project, _ROOT_CONFIG)
    for path in (os.path.join(root, name) for name in ("config.yml", "config.yaml")):
        if os.path.basename(root) in _USUAL and os.path.isfile(path):
            kanban = re.search(r"(?m)^next_id:", read_config(path) or "")
            return None if kanban else (os.path.dirname(root), path)
    return None


class BacklogMd(Tool):
    keys = keys_in_order(
        id=(), title=(), status=(), assignees=(), created=("created_date",),
        updated=("updated_date",), due=("due_date",), tags=("labels",),
        depends_on=("dependencies",), parent=("parent_task_id",), priority=(),
    )  # fmt: skip
    in_section = (
        "hold", "claimed_by", "claimed_at", "scheduled_for", "cron", "cron_last_run", "started",
        "completed", *NO_TOOL_HAS,
    )  # fmt: skip
    list_indent = 2
    times_in_utc = True
    log_file = ".muster/activity.jsonl"

    @classmethod
    def recognises(cls, root: str) -> bool:
        return os.path.isdir(root) and _locate(root) is not None

    @classmethod
    def places(cls, project: str) -> list[str]:
        configured = _configured_folder(project)
        return [configured] if configured else [os.path.join(project, name) for name in _USUAL]

    def config_texts(self) -> list[str | None]:
        located = _locate(self.root)
        return [*located, read_config(located[1])] if located else [None] * 3

    def configure(self, *texts: str | None) -> None:
        self._project, path, text = (one or "" for one in texts)
        config = self._config = _parse(path, text)
        if not re.fullmatch("[A-Za-z]{1,32}", config.task_prefix):
            raise bad_config(path, "`task_prefix` must be letters only")
        self._config_path = path
        names = config.statuses or ["To Do", "In Progress", "Done"]
        self.traits = DialectTraits(
            title=one_line(config.project_name) or None,
            columns=self.set_statuses(names, config.default_status, {}),
            priorities=tuple(one_line(name).lower() for name in config.priorities)
            or ("high", "medium", "low"),
            foreign=True,
            marks_waiting=False,
            reuses_ids=True,
        )

    def project(self) -> str:
        return self._project

    def folders(self) -> list[str]:
        return ["tasks", "completed", "drafts", "archive/tasks", "archive/drafts"]

    def own_paths(self) -> list[str]:
        """Not `docs/` or `decisions/`: writing those is work."""
        config = os.path.relpath(self._config_path, self.root)
        return [*self.folders(), ".locks", "muster.yml", config]

    def is_task_file(self, name: str) -> bool:
        return name.startswith((f"{self._config.task_prefix.lower()}-", "draft-"))

    # Reading

    def status_of(self, raw: str) -> tuple[str, str | None] | None:
        return (DRAFT, BACKLOG) if raw.lower() == "draft" else super().status_of(raw)

    def stated_due(self, fields: Fields) -> str | None:
        """`due_date` has only minutes. Where it differs from the section, the tool changed it."""
        own, line = super().stated_due(fields), fields.section.get("due")
        kept = str(line.value) if line else None
        moment = parse_due(kept or "", utc=True)
        return kept if not own or (moment and _minute(moment) == own) else own

    def adjust(self, task: Task, fields: Fields) -> Task:
        task, folder = super().adjust(task, fields), os.path.dirname(task.path)
        if task.status not in CLOSED and folder != "completed":
            task = replace(task, completed=None)  # the tool has reopened it
        if folder.endswith("drafts") or task.column == DRAFT:
            task = replace(task, status=BACKLOG, raw_status=DRAFT, column=DRAFT, shelved="a draft")
        if folder.startswith("archive/"):
            finished = task.completed or task.updated or task.created or 0.0
            completed = finished if task.status == DONE else None
            return self._filed(replace(task, completed=completed), ARCHIVED)
        return (
            self._filed(task, DONE) if folder == "completed" and task.status not in CLOSED else task
        )

    def _filed(self, task: Task, status: str) -> Task:
        """Here the folder decides, whatever the file says."""
        column = self.key_for(status)
        return replace(task, status=status, raw_status=status, column=column, problems=())

    # Writing

    def for_new_file(self, changes: dict[str, Any]) -> dict[str, Any]:
        del changes["updated"]
        return {"assignees": (), "tags": (), "depends_on": ()} | changes

    def patch(self, text: str, changes: Changes, task: Task, board: Board) -> str:
        from muster.store.frontmatter.parse import Unreadable

        changes, target = dict(changes), changes.get("status")
        if text and target and (self.destination(task, changes).startswith("archive/")):
            # Left as it is, as the tool leaves it, unless it would then count as finished.
            changes["status"] = TODO if task.status == DONE else None
        elif target and task.shelved and self.meaning_of(target) != BACKLOG:
            raise Unreadable(1, f"it is a draft; `backlog draft promote {task.id}` makes it a task")
        if task.shelved or changes.get("status", "") is None:
            changes.pop("status", None)
        return super().patch(text, changes, task, board)

    def meaning_of(self, target: str) -> str | None:
        return BACKLOG if target == DRAFT else super().meaning_of(target)

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        from muster.store.frontmatter.patch import Quoted

        if name in ("created", "updated"):
            writer.set(name, Quoted(_minute(value)))
        elif name == "due":
            # Release 1.50.1 drops `due_date`, and later ones hide a task if it has no time.
            in_use = "duedate" in writer.fields.document.fields and value is not None
            writer.set(name, Quoted(_minute(value)) if in_use else None)
            writer.section["due"] = None if value is None else writer.due(value)
        elif name == "parent":
            parent = value and writer.board.find(value)  # the tool wants its prefix too
            writer.set(name, parent.id if parent else value)
        elif name == "assignees":
            writer.set(name, writer.names(value, "@"))
        elif name == "tags":
            writer.set(name, list(value))
        elif name == "depends_on":
            writer.set(name, writer.ids(value))
        else:
            super().spell(name, value, writer)

    def destination(self, task: Task, changes: Changes) -> str:
        if "status" not in changes:
            return task.path
        status = self.meaning_of(changes["status"])
        completed = changes.get("completed", task.completed)
        return self.home(replace(task, status=status, completed=completed))

    def home(self, task: Task) -> str:
        """Finished work is archived in `completed/`, where the tool still counts it as met."""
        folder = os.path.dirname(task.path)
        live = "drafts" if folder.endswith("drafts") else "tasks"
        if task.status == ARCHIVED and not self.word_for(ARCHIVED):
            finished = task.completed is not None and not folder.startswith("archive/")
            wanted = "completed" if finished else f"archive/{live}"
        elif task.status == ARCHIVED and live == "drafts":
            wanted = "archive/drafts"
        else:
            wanted = folder if task.status in CLOSED and folder == "completed" else live
        return task.path if wanted == folder else self.free_path(wanted, task)

    def take_id(self, board: Board) -> str:
        """Archived ids are left alone: a dependency may still name one."""
        prefix = self._config.task_prefix
        keys = [*board.by_key, *board.remembered(), *map(id_key, self._names_in_worktrees())]
        found = (re.match(rf"{prefix.lower()}-(\d+)", key) for key in keys)
        number = max((int(one[1]) for one in found if one), default=0) + 1
        return f"{prefix.upper()}-{number:0{max(0, min(self._config.zero_padded_ids, 12))}}"

    def _names_in_worktrees(self) -> Iterator[str]:
        listed = self._git("worktree", "list", "--porcelain") or ""
        inside = self._git("rev-parse", "--show-prefix") or ""
        for checkout in re.findall(r"(?m)^worktree (.*)", listed):
            for folder in ("tasks", "completed"):
                with suppress(OSError):
                    yield from os.listdir(os.path.join(checkout, inside, folder))

    def _git(self, *args: str) -> str | None:
        from muster.git.commands import git

        with suppress(MusterError):  # not a repository
            return None if self._config.filesystem_only else git(self.root, *args)
        return None

    def new_path(self, task: Task, board: Board) -> str:
        words = re.sub(r"[^\w\s/\\:|-]", "", task.title[:50])
        name = re.sub(r"[\s/\\:|-]+", "-", words).strip("-") or "untitled"
        return f"tasks/{task.id.lower()} - {name}.md"

    def new_body(self, title: str, body: str) -> str:
        from muster.store.body import inert

        begin, end = (f"<!-- SECTION:DESCRIPTION:{edge} -->" for edge in ("BEGIN", "END"))
        return f"\n## Description\n\n{begin}\n{inert(body)}\n{end}\n" if body else ""

    def lock(self, task: Task | None) -> AbstractContextManager[object]:
        if task:
            return _directory_lock(f"{self.root}/.locks/task-{task.id.lower()}")
        common = self._git("rev-parse", "--git-common-dir")
        folder = os.path.join(common, "backlog.md/locks") if common else ".locks"
        return _directory_lock(os.path.join(self.root, folder, "create"))


@contextmanager
def _directory_lock(path: str) -> Iterator[None]:
    """Its holder keeps the folder's time fresh, so an old one was left by a crash."""
    give_up = time.monotonic() + _LOCK_PATIENCE
    while True:
        with suppress(FileExistsError):
            os.makedirs(path)
            break
        with suppress(FileNotFoundError):
            if time.time() - os.stat(path).st_mtime > _STALE_LOCK:
                os.rmdir(path)
        if time.monotonic() > give_up:
            raise MusterError("busy", f"Backlog.md holds the lock {path}; try again")
        time.sleep(0.02)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.rmdir(path)
