"""Muster's own boards, and home-made ones: `active/` with `completed/`, or a `tasks/` tree."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from muster.model.board import Board
from muster.model.spelling import priority_named, squash, status_named
from muster.model.task import BACKLOG, CLOSED, DONE, IN_PROGRESS, Task
from muster.store.dialects.base import Dialect, slug
from muster.store.files import read_bytes

if TYPE_CHECKING:
    from muster.store.dialects.writing import Speller

_TOP_FOLDERS = ("active", "completed", "tasks")
_NOT_TASKS = r"(?i)_|(?:readme|index|template|agents|claude|changelog|board|stats)(?:\.\w+)?\.md$"
_MAX_DEPTH = 6
_SAMPLE = 20  # files read to learn how a board spells a key


class Plain(Dialect):
    @classmethod
    def recognises(cls, root: str) -> bool:
        """A `tasks/` of source code, as many projects have, is no board."""
        if any(os.path.exists(os.path.join(root, name)) for name in ("muster.yml", ".muster/lock")):
            return True
        board = cls(root, {})
        folders = board.folders()
        names = [name for f in folders for name in os.listdir(os.path.join(root, f))]
        files = [name for name in names if "." in name and not name.startswith(".")]
        markdown = [name for name in files if name.lower().endswith(".md")]
        return bool(folders) and (files == markdown or any(map(board.is_task_file, markdown)))

    @classmethod
    def places(cls, project: str) -> list[str]:
        return [os.path.join(project, name) for name in ("board", ".board")]

    def folders(self) -> list[str]:
        found = [name for name in _TOP_FOLDERS if os.path.isdir(os.path.join(self.root, name))]
        for folder in found:
            if folder.count("/") < _MAX_DEPTH:
                found += self._subfolders(folder)
        return found

    def _subfolders(self, folder: str) -> list[str]:
        try:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                names = [one.name for one in entries if one.is_dir(follow_symlinks=False)]
        except FileNotFoundError:
            return []
        skipped = (".", "_", "template", "node_modules")
        return [f"{folder}/{name}" for name in sorted(names) if not name.startswith(skipped)]

    def own_paths(self) -> list[str]:
        # The board's folder may be the project's own.
        return [*_TOP_FOLDERS, "queues", "muster.yml", "BOARD.md", "STATS.md", self.log_file]

    def is_task_file(self, name: str) -> bool:
        return not re.match(_NOT_TASKS, name)

    def default_status(self, path: str, has_id: bool) -> str | None:
        """Its folder's. `active/` holds work of every status, so it says nothing."""
        for folder in reversed(path.split("/")[:-1]):
            if folder != "active" and self.status_of(folder):
                return folder
            if squash(folder) in ("draft", "drafts", "deadletter"):
                return folder
        return BACKLOG if has_id or "active" in path.split("/") else None

    def spell(self, name: str, value: Any, speller: Speller) -> None:
        new_key = value and name in ("assignees", "depends_on", "tags")
        new_key = new_key and not speller.fields.present(name)
        super().spell(name, value, speller)
        if new_key and (usual := self._usual_key(name, speller.board)):
            speller.values[usual] = speller.values.pop(self.keys[name][0])

    def _usual_key(self, name: str, board: Board) -> str | None:
        from muster.store.dialects.reading import Fields
        from muster.store.header import Unreadable

        users = [task for task in board.tasks.values() if getattr(task, name)]
        spellings: Counter[str] = Counter()
        for task in users[:_SAMPLE]:
            try:
                text = read_bytes(os.path.join(self.root, task.path)).decode()
                spellings.update(field.key for field in Fields(self, task.path, text).present(name))
            except (OSError, UnicodeDecodeError, Unreadable):
                continue  # changed since the scan
        return _commonest(spellings)

    def spell_status(self, status: str, task: Task, board: Board) -> str:
        used = Counter(t.raw_status or "" for t in board.tasks.values() if t.status == status)
        if usual := _commonest(used):
            return usual
        if mapped := next(
            (raw for raw, to in board.settings.statuses.items() if to == status), None
        ):
            return mapped if not status_named(task.raw_status or "") else status
        words = {t.raw_status for t in board.tasks.values() if t.status and t.raw_status}
        if words and all(word[0].isupper() for word in words):
            return status.replace("-", " ").title().replace("Todo", "To Do")
        return status.replace("-", "_") if any("_" in word for word in words) else status

    def spell_priority(self, priority: str, task: Task, board: Board) -> str:
        """In the manner of the value that it replaces: P1, HIGH, High or high."""
        raw = self._raw_priority(task) or next(
            filter(None, map(self._raw_priority, list(board.tasks.values())[:3])), "high"
        )
        if re.fullmatch(r"[Pp]\d", raw):
            return next(f"{raw[0]}{n}" for n in range(4) if priority_named(f"p{n}") == priority)
        return (
            priority.upper() if raw.isupper() else priority.title() if raw.istitle() else priority
        )

    def _raw_priority(self, task: Task) -> str | None:
        try:
            head = read_bytes(os.path.join(self.root, task.path), 4096)
        except OSError:
            return None
        found = re.search(rb"(?im)^priority:[ \t'\"]*([a-z]+\d?)", head)
        return found[1].decode() if found else None

    def take_id(self, board: Board) -> str:
        """One past the highest, in the board's usual form. A deleted task's record keeps its id."""
        forms = [found for t in board.by_key.values() if (found := _numbered(t.id))]
        prefix = _commonest(Counter(prefix for prefix, _ in forms)) or ""
        numbers = [digits for other, digits in forms if other.lower() == prefix.lower()]
        spent = [found for key in board.records if (found := _numbered(key))]
        numbers += [digits for other, digits in spent if other == prefix.lower()]
        width = max((len(n) for n in numbers if n.startswith("0")), default=0)
        return f"{prefix}{max(map(int, numbers), default=0) + 1:0{width}}"

    def new_path(self, task: Task, board: Board) -> str:
        has_tasks = os.path.isdir(os.path.join(self.root, "tasks"))
        flat = has_tasks and not os.path.isdir(os.path.join(self.root, "active"))
        name = f"{task.id.zfill(3) if task.id.isdecimal() else task.id}-{slug(task.title)}.md"
        if not flat:
            return f"{'completed' if task.status in CLOSED else 'active'}/{name}"
        return f"{self._folder_for('tasks', task.status) or 'tasks'}/{name}"

    def home(self, task: Task) -> str:
        top, _, rest = task.path.partition("/")
        if task.status is None:
            return task.path
        if top != "tasks":
            return f"{'completed' if task.status in CLOSED else 'active'}/{rest}"
        folder, _, inner = rest.partition("/")
        if not inner or not self.status_of(folder):
            return task.path
        return f"{self._folder_for(top, task.status) or f'{top}/{folder}'}/{inner}"

    def stray(self, task: Task) -> bool:
        closed = task.status in CLOSED
        return task.status is not None and task.path.startswith(
            "active/" if closed else "completed/"
        )

    def _folder_for(self, top: str, status: str | None) -> str | None:
        """On a board with a folder for each status, the one that fits best."""
        by_status = {
            known[1]: folder
            for folder in self._subfolders(top)
            if (known := self.status_of(os.path.basename(folder)))
        }
        if status in CLOSED:
            return by_status.get(status) or by_status.get(DONE)
        others = (BACKLOG, "todo", IN_PROGRESS) if status in (BACKLOG, "todo") else (IN_PROGRESS,)
        return next((by_status[one] for one in (status, *others) if one in by_status), None)


def _numbered(task_id: str) -> tuple[str, str] | None:
    if task_id.isdecimal():
        return "", task_id
    found = re.fullmatch(r"([A-Za-z]+[-_]?)(\d{1,9})", task_id)
    return (found[1], found[2]) if found else None


def _commonest(counts: Counter[str]) -> str | None:
    """Ties go the same way every time, whatever order the files were listed in."""
    return min(counts, key=lambda one: (-counts[one], one), default=None)
