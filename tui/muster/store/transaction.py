"""The one write path: locked, re-read, patched, atomic, logged."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from muster.model import identity
from muster.model.board import Control
from muster.model.errors import MusterError
from muster.model.index import WholeBoardNeeded
from muster.model.record import NO_RECORD, RECORD_VERSION, FileChange, Record, RunOutcome, Written
from muster.model.spelling import rfc3339
from muster.model.task import BACKLOG, CLOSED, DONE, IN_PROGRESS, Task, clean_id, id_key
from muster.model.text import one_line
from muster.rules.board_state import BoardState
from muster.rules.dependencies import chain, show_cycle
from muster.store import activity, additions, old_notes, own_writes
from muster.store.body import append_note, format_note
from muster.store.cache import UNREADABLE
from muster.store.dialects.base import Changes
from muster.store.files import locked, read_if_there, staged, stamp_at
from muster.store.records import CONTROL_FILE, record_name
from muster.store.store import Store
from muster.store.task_files import parse_task

_RESTORED = [n for n in Written.__struct_fields__ if n not in ("updated", "column", "status")]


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
        # The folder too, since `git clean -x` can delete the lock's file while it is held.
        with locked(store.root), locked(store.private("lock")):
            additions.take_back(store)
            tx = Transaction(store, actor)
            store.prepare_to_write()
            with own_writes.noting(store.private(own_writes.FILE), lambda: tx.board):
                tx.finish_owed_changes()
                yield tx


class Transaction:
    """The board under its lock. Each change is saved at once, and an error takes none back."""

    def __init__(self, store: Store, actor: str) -> None:
        self.store = store
        self.actor = actor
        self.steps: list[Step] = []
        self.wrote = False
        self._added: list[Task] | None = None  # by `all_or_nothing`
        self.before_entry: Callable[[Transaction, Task], None] | None = None  # of the log
        self.reload()
        self.found = self.board.index  # the tasks before it wrote any

    def reload(self) -> None:
        self.board = self.store.load(to_write=True, half_added=self._added is not None)
        self.now = time.time()
        self.state = BoardState(self.board, self.now)

    def need_whole_board(self) -> None:
        """Before a change that bears on other tasks or on the pages."""
        if not self.board.index.is_whole:
            raise WholeBoardNeeded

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
        finishes the job after a crash, or once a broken or rewound file is itself again.
        """
        actor, before = actor or self.actor, self.board.record(task)
        if record is not None and before.unreadable:
            raise MusterError("broken", before.unreadable)
        if (fields or note) and self.board.is_rewound(task):
            if record is None:
                from muster.rules.readiness import why_rewound

                raise MusterError("rewound", f"{task.id}: {why_rewound(self.board, task)}")
            task = identity.as_last_written(before, task)
        changes = self._with_times(task, fields or {})
        written = note and format_note(actor, note, self.now)
        after = task
        if record is not None and (changes or written):
            stamp = UNREADABLE if task.broken else task.stamp
            as_stored = {n: list(v) if isinstance(v, tuple) else v for n, v in changes.items()}
            change = FileChange(stamp, as_stored, written)
            if task.broken and (owed := before.change) and owed.stamp == UNREADABLE:
                notes = "\n".join(filter(None, [owed.note, written]))
                change = FileChange(stamp, owed.fields | as_stored, notes or None)
            record = replace(record, change=change)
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
        changes = {n: v for n, v in fields.items() if task.problems or task.differs(n, v)}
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
            text = self._patched(task, original.decode(), changes, note)
            # A run's end must be recorded even if its note has no room.
            text, moved = old_notes.make_room(task, text, keep_last=record is None)
            data, after = text.encode(), replace(self._parsed(task, text, changes), path=task.path)
            before, stored = self.board.record(task), self.board.records.get(task.key)
            with staged(target, data) as temporary:
                os.chmod(temporary, dialect.mode(after, stat.S_IMODE(os.stat(temporary).st_mode)))
                if moved:
                    old_notes.keep(self.store, task, moved)
                if record is not None:
                    change = record.change and replace(record.change, staged=temporary)
                    self._save_record(task, replace(record, change=change), after)
                if read_if_there(target) != original:
                    if record is not None:
                        self._store_record(task, stored or NO_RECORD)
                    raise Stale
                os.replace(temporary, target)
            if self.store.backup:
                self.store.backup.keep_text(task.key, data)
            if record is None and not before.unreadable:
                with suppress(OSError):  # the change is made, and the next pass makes up for this
                    self._save_record(task, before, after)
            after = replace(after, stamp=stamp_at(path) or UNREADABLE)
            self.board.put(after, replacing=task)
            self._changed()
            return self.relocate(after) if "status" in changes else after

    def _patched(self, task: Task, text: str, changes: Changes, note: str | None) -> str:
        from muster.store.frontmatter import parse

        dialect, known = self.store.dialect, self.board.record(task).identity
        last = max(task.updated or 0, (known and known.written.updated) or 0) if text else None
        updated = dialect.next_updated(self.now, last)
        try:
            text = dialect.patch(text, {**changes, "updated": updated}, task, self.board)
            if note:
                document = parse.read(text)
                text = append_note(text, document.body, note, document.newline)
        except parse.Unreadable as error:
            message = f"{task.path}:{error.line}: cannot be changed: {error.cause}"
            raise MusterError("unwritable", message) from None
        return text

    def _parsed(self, task: Task, text: str, changes: Changes) -> Task:
        """Nothing is saved that could not be read back."""
        dialect = self.store.dialect
        after = parse_task(dialect, dialect.destination(task, changes), text.encode(), task.stamp)
        if after.broken:
            raise MusterError("unwritable", f"nothing was saved: {after.problems[0]}")
        return after

    def replace_file(self, task: Task, original: bytes, data: bytes) -> Task:
        """Save a whole file that a person wrote. Only a file that was broken may stay so."""
        dialect, path = self.store.dialect, self.store.path(task.path)
        after = parse_task(dialect, task.path, data, task.stamp)
        if after.broken and not task.broken:
            raise MusterError("unwritable", f"not saved: {after.problems[0]}")
        target = os.path.realpath(path)
        with dialect.lock(task), staged(target, data) as temporary:
            if read_if_there(target) != original:
                raise Stale
            os.replace(temporary, target)
        self.reload()
        self._changed()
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

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """For creating several tasks."""
        added: list[Task] = []
        self._added, steps = added, len(self.steps)
        try:
            yield
            additions.keep(self.store)
        except BaseException:
            additions.take_back(self.store)
            del self.steps[steps:]
            for task in added:
                self.board.drop(task)
            self._changed()
            raise
        finally:
            self._added = None
        for task in added:
            self.log("create", task, task.title)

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
            text = self._patched(draft, "", changes, None) + dialect.new_body(title, body)
            data, task = text.encode(), self._parsed(draft, text, changes)
            if back := chain(self.board, task.dependencies, task):
                cycle = show_cycle(task, back)
                raise MusterError("cycle", f"new id {task.id} would close the cycle {cycle}")
            path = self.store.path(task.path)
            with staged(path, data) as temporary:
                os.chmod(temporary, dialect.mode(task, stat.S_IMODE(os.stat(temporary).st_mode)))
                if os.path.lexists(path):
                    raise MusterError("exists", f"{task.path} is in the way; rename it")
                if (old := self.board.records.get(task.key)) and not old.unreadable:
                    self._save_record(task, NO_RECORD, is_new=True)
                if self._added is not None:
                    additions.announce(self.store, task.path, data)
                os.replace(temporary, path)
        task = replace(task, stamp=stamp_at(path) or UNREADABLE)
        self.board.put(task)
        self._changed()
        record = self.board.record(task)
        self.steps.append(Step("create", None, task, record, record))
        if self._added is None:
            self.log("create", task, task.title)
        else:
            self._added.append(task)
        return task

    def _save_record(
        self, task: Task, record: Record, after: Task | None = None, *, is_new: bool = False
    ) -> None:
        """`after` is the file as it now stands, or is about to."""
        before = NO_RECORD if is_new else self.board.record(task)
        known, created = before.identity, before.created
        if after or not (known or task.broken or self.board.is_rewound(task)):
            now = after or task
            tied = (
                self.board.in_git and now is not task and (now.updated or 0) <= (task.updated or 0)
            )
            known = identity.identity_of(now, known, task.checksum if tied else None)
            created = now.created
        stored = self.board.records.get(task.key)
        others = [one for one in (stored, *stored.former) if one is not before] if stored else []
        former = tuple(map(self._retired, others))
        project = None if is_new else self.board.worked_in(task)
        record = replace(record, created=created, identity=known, former=former, project=project)
        self._store_record(task, record)

    def _retired(self, record: Record) -> Record:
        """Its task has given way to another. The worker ends a run that no record knows."""
        run = record.run and replace(record.run, ended=self.now, outcome=RunOutcome.STOPPED)
        runs = (*record.runs, run) if run else record.runs
        return replace(record, run=None, runs=runs, lease=None, change=None, former=())

    def _store_record(self, task: Task, record: Record) -> None:
        # A worker from before an upgrade would end the run of a record that it cannot read.
        worker = self.board.worker
        record = replace(
            record, version=min(worker.reads, RECORD_VERSION) if worker else RECORD_VERSION
        )
        self.store.save_private(f"tasks/{record_name(task.key)}", record)
        self.board.records[task.key] = record
        self._changed()

    def remember(self, task: Task) -> None:
        """Take the file as it stands for the task's newest state, whatever came before."""
        record = self.board.record(task)
        if self.board.is_rewound(task):
            record = replace(record, change=None)
        self._save_record(task, record, task)
        if self.store.backup and (data := read_if_there(self.store.path(task.path))):
            self.store.backup.keep_text(task.key, data)

    def restore(self, task: Task) -> Task:
        """Bring an older copy up to what Muster last knew, and to what has happened since."""
        record = self.board.record(task)
        last = identity.as_last_written(record, task)
        changes = {n: getattr(last, n) for n in _RESTORED if getattr(last, n) != getattr(task, n)}
        if last.column != task.column:
            changes["status"] = last.column
        owed = record.change if record.change and record.change.stamp == UNREADABLE else None
        change = FileChange(
            task.stamp, changes | (owed.fields if owed else {}), owed.note if owed else None
        )
        if not (change.fields or change.note or self.board.is_rewound(task)):
            return task  # a later `updated` would make git's copy of this very file an older one
        return self._rewrite(task, change.fields, change.note, replace(record, change=change))

    def finish_owed_changes(self) -> None:
        board = self.board
        for key, record in list(board.records.items()):
            if not (change := record.change) or not (task := board.by_key.get(key)):
                continue
            if change.stamp == task.stamp or change.stamp == UNREADABLE:
                if board.record(task) is record and not board.is_rewound(task):
                    with suppress(MusterError):  # still broken
                        renewed = replace(record, change=replace(change, stamp=task.stamp))
                        self._rewrite(task, change.fields, change.note, renewed)
            elif change.staged and board.is_rewound(task) and os.path.exists(change.staged):
                self.remember(task)  # a crash, and then a hand edit: the newer copy never was

    def set_aside(self, task: Task, cause: str) -> None:
        """For the rest of this transaction, so that one unwritable file holds up no other task."""
        self.board.put(replace(task, problems=(cause,)), replacing=task)
        self.state = BoardState(self.board, self.now)

    def set_control(self, control: Control) -> None:
        if control != self.board.control:
            self.store.save_private(CONTROL_FILE, control)
            self.board.control = control
            self._changed()

    def log(self, action: str, task: Task | None, detail: str, actor: str | None = None) -> None:
        if task and self.before_entry:
            self.before_entry(self, task)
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
