"""Muster's own boards, and home-made ones: `active/` with `completed/`, or a `tasks/` tree."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from muster.model.board import Board
from muster.model.spelling import local_day, squash
from muster.model.task import ARCHIVED, BACKLOG, CLOSED, DONE, DRAFTS, IN_PROGRESS, TODO, Task
from muster.store.dialects.base import Changes, Dialect, slug

if TYPE_CHECKING:
    from muster.store.dialects.conventions import Conventions
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

TOP_FOLDERS = ("active", "completed", "tasks")
_NOT_TASKS = (
    r"(?i)_|(?:readme|index|(?:task[-_])?template|agents|claude|changelog|board|stats)"
    r"(?:\.\w+)?\.md$"
)
_MAX_DEPTH = 6


class Plain(Dialect):
    @classmethod
    def recognises(cls, root: str) -> bool:
        """A `tasks/` of source code, as many projects have, is no board."""
        if os.path.isfile(os.path.join(root, "muster.yml")):
            return True
        board = cls(root, {})
        folders, other_files = board.folders(), False
        if folders and os.path.exists(os.path.join(root, ".muster")):
            return True
        for folder in folders:
            for name in os.listdir(os.path.join(root, folder)):
                markdown = name.lower().endswith(".md")
                if markdown and board.is_task_file(name):
                    return True
                other_files |= not markdown and "." in name[1:]
        return bool(folders) and not other_files

    @classmethod
    def places(cls, project: str) -> list[str]:
        return [os.path.join(project, name) for name in ("board", ".board")]

    def folders(self) -> list[str]:
        found = [name for name in TOP_FOLDERS if os.path.isdir(os.path.join(self.root, name))]
        for folder in found:
            if folder.count("/") < _MAX_DEPTH:
                found += self._subfolders(folder)
        return found

    def _subfolders(self, folder: str) -> list[str]:
        path = os.path.join(self.root, folder)
        try:
            if os.stat(path).st_nlink == 2:  # each subfolder would add a link
                return []
            with os.scandir(path) as entries:
                names = [one.name for one in entries if one.is_dir(follow_symlinks=False)]
        except OSError:
            return []  # listing its files says why
        skipped = (".", "_", "template", "node_modules")
        return [f"{folder}/{name}" for name in sorted(names) if not name.startswith(skipped)]

    def own_paths(self) -> list[str]:
        # The board's folder may be the project's own.
        return [*TOP_FOLDERS, "queues", "muster.yml", "BOARD.md", "STATS.md", self.log_file]

    def is_task_file(self, name: str) -> bool:
        return not re.match(_NOT_TASKS, name)

    # Reading

    def default_status(self, path: str, has_id: bool) -> str | None:
        usual = BACKLOG if has_id or path.startswith("active/") else None
        return self.folder_status(path) or usual

    def folder_status(self, path: str) -> str | None:
        """The board's own `active/` holds every status, so it says nothing."""
        for folder in reversed(path.removeprefix("active/").split("/")[:-1]):
            if self.status_of(folder) or squash(folder) in (*DRAFTS, "deadletter"):
                return folder
        return None

    def adjust(self, task: Task, fields: Fields) -> Task:
        if task.status in CLOSED and re.search("(?i)/archived?/", task.path):
            return replace(task, shelved="in the archive")  # where a reused id is no clash
        return task

    # Writing

    def _conventions(self, board: Board) -> Conventions:
        from muster.store.dialects.conventions import Conventions

        return Conventions(self, board)

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        if name == "updated":
            stated = writer.fields.text(name) or ""
            if not stated:
                # A hold is one line, so that deleting that line restores the file. In git,
                # that would look the same as a stash.
                if writer.board.in_git or any(
                    not key.lower().startswith("block") for key in writer.values
                ):
                    writer.spell(name, value)
            elif re.fullmatch(r"\d{4}-\d\d-\d\d", stated):
                writer.set_bare(name, local_day(value))
            elif re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+ ?(?:Z|[+-][\d:]+)?", stated):
                writer.spell(name, value)
        elif name == "priority":
            writer.set(name, self._conventions(writer.board).priority(value, writer.fields))
        else:
            writer.spell(name, value)

    def new_key(self, name: str, writer: FieldWriter) -> str:
        return self._conventions(writer.board).key(name, writer.fields)

    def spell_status(self, status: str, board: Board) -> str:
        return self._conventions(board).status(status)

    def take_id(self, board: Board) -> str:
        return self._conventions(board).next_id()

    def new_path(self, task: Task, board: Board) -> str:
        has_tasks = os.path.isdir(os.path.join(self.root, "tasks"))
        flat = has_tasks and not os.path.isdir(os.path.join(self.root, "active"))
        name = f"{self._conventions(board).number_in_name(task.id)}-{slug(task.title)}.md"
        if not flat:
            return f"{'completed' if task.status in CLOSED else 'active'}/{name}"
        return f"{self._folder_for(task.status) or 'tasks'}/{name}"

    def destination(self, task: Task, changes: Changes) -> str:
        """A finished folder overrules a `lane`, so a reopened task is read as it will lie."""
        if "status" not in changes or task.status not in CLOSED:
            return task.path
        return self.home(replace(task, status=self.meaning_of(changes["status"])))

    def home(self, task: Task) -> str:
        top, _, rest = task.path.partition("/")
        if task.status is None:
            return task.path
        if top != "tasks":
            if task.status not in CLOSED and not os.path.isdir(os.path.join(self.root, "active")):
                top = "tasks" if os.path.isdir(os.path.join(self.root, "tasks")) else "active"
                return f"{top}/{rest}"
            return f"{'completed' if task.status in CLOSED else 'active'}/{rest}"
        folder, _, inner = rest.partition("/")
        if not inner or not self.status_of(folder) or self.meaning_of(folder) == task.status:
            return task.path
        return f"{self._folder_for(task.status) or f'tasks/{folder}'}/{inner}"

    def stray(self, task: Task) -> bool:
        closed = task.status in CLOSED
        return task.status is not None and task.path.startswith(
            "active/" if closed else "completed/"
        )

    def _folder_for(self, status: str | None) -> str | None:
        """On a board with a folder for each status, the one that fits best."""
        folders = self._subfolders("tasks")
        by_status = {self.meaning_of(os.path.basename(folder)): folder for folder in folders}
        if status in CLOSED:
            others: tuple[str, ...] = (DONE,) if status == ARCHIVED else ()
        else:
            others = (BACKLOG, TODO) if status in (BACKLOG, TODO) else ()
            others += (IN_PROGRESS, TODO, BACKLOG)
        return next((by_status[one] for one in (status, *others) if one and one in by_status), None)
