"""The one write path: locked, re-read, patched, atomic, logged."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from muster.model.board import Control
from muster.model.errors import MusterError
from muster.model.record import FileChange, Record
from muster.model.spelling import rfc3339
from muster.model.task import BACKLOG, CLOSED, DONE, IN_PROGRESS, Task, clean_id, id_key
from muster.model.text import one_line
from muster.rules.board_state import BoardState
from muster.rules.dependencies import chain, show_cycle
from muster.store import activity
from muster.store.body import append_note, format_note
from muster.store.cache import UNREADABLE
from muster.store.dialects.base import Changes
from muster.store.files import locked, read_if_there, staged, stamp_at
from muster.store.records import record_name, save_json
from muster.store.store import Store
from muster.store.task_files import parse_task


class Stale(Exception):
    """Something that ignores the lock changed a file. Nothing was written: start again."""


class Step(NamedTuple):
    """One task's change, kept so that it can be undone."""

    action: str
    before: Task | None
    after: Task
    record_before: Record
    record_after: Record
    noted: bool = False


@contextmanager
def transaction(store: Store, actor: str) -> Iterator["Transaction"]:
    with store.mutex:
        store.make_private_folder()
        store.restore_cache()  # which needs no lock, so that others wait less
        with locked(store.private("lock")):
            tx = Transaction(store, actor)
            tx.finish_owed_changes()
            yield tx


class Transaction:
    def __init__(self, store: Store, actor: str) -> None:
        self.store = store
        self.actor = actor
        self.steps: list[Step] = []
        self.wrote = False
        self.reload()

    def reload(self) -> None:
        self.board = self.store.load()
        self.now = time.time()
        self.state = BoardState(self.board, self.now)

    def _changed(self) -> None:
        self.wrote = True
        self.state = BoardState(self.board, self.now)

    def update(
        self,
        task: Task,
        action: str,
        detail: str = "",
        *,
        fields: Changes | None = None,
        record: Record | None = None,
        note: str | None = None,
        actor: str | None = None,
    ) -> Task:
        """Change a task's file and record as one. An empty `action` logs nothing.

        The record is written first and carries the file's edit, so that the next transaction
        finishes the job after a crash, or once a broken file can be read again.
        """
        actor, before = actor or self.actor, self.board.record(task)
        if record is not None and before.unreadable:
            raise MusterError("broken", before.unreadable)
        changes = self._with_times(task, fields or {})
        written = note and format_note(actor, note, self.now)
        after = task
        if record is not None and (changes or written):
            stamp = UNREADABLE if task.broken else task.stamp
            as_stored = {n: list(v) if isinstance(v, tuple) else v for n, v in changes.items()}
            record = replace(record, change=FileChange(stamp, as_stored, written))
        if (changes or written) and not (task.broken and record):
            after = self._rewrite(task, changes, written, record)
        elif record is not None and record != before:
            self._save_record(task, record)
        elif record is not None or fields:
            return task
        self.steps.append(Step(action, task, after, before, self.board.record(after), bool(note)))
        if action:
            self.log(action, after, detail, actor)
        return after

    def _with_times(self, task: Task, fields: Changes) -> dict[str, Any]:
        """The fields that differ, with the timestamps that follow from them."""
        # What a faulty file says of a field may not be what was read, so those are all written.
        changes = {n: v for n, v in fields.items() if task.problems or getattr(task, n) != v}
        if changes.get("status") == task.column and not task.problems:
            del changes["status"]
        status = changes.get("status")
        if status is not None:
            status = self.store.dialect.meaning_of(status)
            if status == IN_PROGRESS and not task.started:
                changes.setdefault("started", self.now)
            if status == DONE:
                changes.setdefault("completed", self.now)
            elif status not in CLOSED and task.completed:
                changes.setdefault("completed", None)
        return changes

    def _rewrite(
        self, task: Task, changes: Changes, note: str | None, record: Record | None
    ) -> Task:
        if task.broken or task.key in self.board.clashes:
            cause = task.problems[0] if task.broken else f"several files have the id {task.id}"
            raise MusterError("broken", f"{cause}; put that right first (`muster doctor`)")
        dialect, path = self.store.dialect, self.store.path(task.path)
        target = os.path.realpath(path)  # a link stays a link
        with dialect.lock(task):
            original = read_if_there(target)
            if original is None or parse_task(dialect, task.path, original, task.stamp) != task:
                raise Stale
            data, after = self._edited(task, original.decode(), changes, note)
            after = replace(after, path=task.path)
            before = self.board.record(task)
            with staged(target, data) as temporary:
                os.chmod(temporary, dialect.mode(after, stat.S_IMODE(os.stat(temporary).st_mode)))
                if record is not None:
                    self._save_record(task, record)
                if read_if_there(target) != original:
                    if record is not None:
                        self._save_record(task, before)
                    raise Stale
                os.replace(temporary, target)
            after = replace(after, stamp=stamp_at(path) or UNREADABLE)
            self.board.put(after, replacing=task)
            self._changed()
            return self.relocate(after) if "status" in changes else after

    def _edited(
        self, task: Task, text: str, changes: Changes, note: str | None, body: str = ""
    ) -> tuple[bytes, Task]:
        """The new bytes, parsed before they are saved."""
        from muster.store.frontmatter import parse

        dialect = self.store.dialect
        try:
            text = dialect.patch(text, {**changes, "updated": self.now}, task, self.board) + body
            if note:
                document = parse.read(text)
                text = append_note(text, document.body, note, document.newline)
        except parse.Unreadable as error:
            message = f"{task.path}:{error.line}: cannot be changed: {error.cause}"
            raise MusterError("unwritable", message) from None
        data = text.encode()
        after = parse_task(dialect, dialect.destination(task, changes), data, task.stamp)
        if after is None or after.broken:
            cause = after.problems[0] if after else f"{task.path} would no longer be a task"
            raise MusterError("unwritable", f"nothing was saved: {cause}")
        return data, after

    def replace_file(self, task: Task, original: bytes, data: bytes) -> Task:
        """Save a whole file that a person wrote. Only a file that was broken may stay so."""
        dialect, path = self.store.dialect, self.store.path(task.path)
        after = parse_task(dialect, task.path, data, task.stamp)
        if after is None or (after.broken and not task.broken):
            cause = after.problems[0] if after else f"{task.path} would no longer be a task"
            raise MusterError("unwritable", f"not saved: {cause}")
        target = os.path.realpath(path)
        with dialect.lock(task), staged(target, data) as temporary:
            if read_if_there(target) != original:
                raise Stale
            os.replace(temporary, target)
        self.reload()
        self._changed()
        self.log("edit", after, "in an editor")
        return after

    def relocate(self, task: Task) -> Task:
        """Move the file to the folder that its status calls for, never over another file."""
        home = self.store.dialect.home(task)
        source, target = self.store.path(task.path), self.store.path(home)
        if home == task.path or os.path.lexists(target):
            return task
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            os.rename(source, target)
        except FileNotFoundError:
            raise Stale from None
        moved = replace(task, path=home, stamp=stamp_at(target) or UNREADABLE)
        self.board.put(moved, replacing=task)
        self._changed()
        return moved

    def create(self, fields: Changes, body: str) -> Task:
        dialect = self.store.dialect
        with dialect.lock(None):
            if self.board.traits.foreign:
                self.reload()  # the other tool may have added a task before this lock was taken
            written_id, title = dialect.take_id(self.board), fields["title"]
            task_id = clean_id(written_id)
            draft = Task(task_id, id_key(task_id), "", title, "", BACKLOG, status=fields["status"])
            draft = replace(draft, path=dialect.new_path(replace(draft, id=written_id), self.board))
            changes = {"id": written_id, **fields, "created": self.now}
            if fields["status"] == DONE:
                changes["completed"] = self.now
            data, task = self._edited(draft, "", changes, None, dialect.new_body(title, body))
            if back := chain(self.board, task.dependencies, task):
                cycle = show_cycle(task, back)
                raise MusterError("cycle", f"new id {task.id} would close the cycle {cycle}")
            path = self.store.path(task.path)
            with staged(path, data) as temporary:
                os.chmod(temporary, dialect.mode(task, stat.S_IMODE(os.stat(temporary).st_mode)))
                if os.path.lexists(path):
                    raise MusterError("exists", f"{task.path} is in the way; rename it")
                os.replace(temporary, path)
        task = replace(task, stamp=stamp_at(path) or UNREADABLE)
        self.board.put(task)
        self._changed()
        record = self.board.record(task)
        self.steps.append(Step("create", None, task, record, record))
        self.log("create", task, task.title)
        return task

    def _save_record(self, task: Task, record: Record) -> None:
        if self.board.traits.reuses_ids and not task.broken:
            record = replace(record, created=task.created)
        save_json(self.store.private("tasks", record_name(task.key)), record)
        self.board.records[task.key] = record
        self._changed()

    def finish_owed_changes(self) -> None:
        by_key = self.board.by_key
        owed = [
            (task, record, change)
            for key, record in self.board.records.items()
            if (change := record.change) and (task := by_key.get(key))
            if change.stamp == task.stamp or change.stamp == UNREADABLE
        ]
        for task, record, change in owed:
            with suppress(MusterError):  # still broken
                renewed = replace(record, change=replace(change, stamp=task.stamp))
                self._rewrite(task, change.fields, change.note, renewed)

    def set_aside(self, task: Task, cause: str) -> None:
        """For the rest of this transaction, so that one unwritable file holds up no other task."""
        self.board.put(replace(task, problems=(cause,)), replacing=task)
        self.state = BoardState(self.board, self.now)

    def set_control(self, control: Control) -> None:
        if control != self.board.control:
            save_json(self.store.private("control.json"), control)
            self.board.control = control
            self._changed()

    def log(self, action: str, task: Task | None, detail: str, actor: str | None = None) -> None:
        entry = {
            "timestamp": rfc3339(self.now),
            "action": action,
            "task_id": task and task.id,
            "detail": one_line(detail, 500),
            "actor": actor or self.actor,
        }
        # The change is made; a full disk must not make it look as if it had failed.
        with suppress(OSError):
            activity.append(self.store.log_path, self.store.dialect.log_entry(entry))
