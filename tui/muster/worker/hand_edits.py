"""Logging the changes to task files that did not come through Muster."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from itertools import islice, takewhile
from time import monotonic, time
from typing import NamedTuple

from muster.model.file_state import FileState, difference, is_same, state_of
from muster.model.index import TaskIndex
from muster.model.task import BLOCKED, Task, id_key
from muster.store import activity, own_writes
from muster.store.store import Store
from muster.store.transaction import Transaction

_QUIET = 1.0  # a file is left to settle for so long
_QUIET_IF_AMISS = 3.0  # a broken or missing one is more likely being saved
_LONGEST = 30.0
_MANY = 20  # more files at once than this, as a checkout changes, get one entry
_LOG_REACH = 500


class _Change(NamedTuple):
    path: str
    before: FileState | None
    after: FileState | None
    first_seen: float
    settles: float
    doubt: str  # who else may have made it

    @property
    def id(self) -> str:
        state = self.before if self.after is None or self.after.broken else self.after
        return (state or self.after or FileState(0, {})).fields.get("id", "")


class HandEdits:
    """A change is what lies between one state of a file and the next that Muster found there."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._file = store.private(own_writes.FILE)
        self._index: TaskIndex | None = None
        self._pending: dict[str, _Change] = {}  # by path

    def due(self) -> float | None:
        """When a change will have settled."""
        moments = [min(c.settles, c.first_seen + _LONGEST) for c in self._pending.values()]
        if not moments:
            return None
        if len(moments) > _MANY:
            oldest = min(change.first_seen for change in self._pending.values())
            moments = [min(max(moments), oldest + _LONGEST)]
        return time() + min(moments) - monotonic()

    def look(self, tx: Transaction) -> Collection[str]:
        """Once, at the start of a transaction. Returns the files that have yet to settle."""
        before, self._index, writes = self._index, tx.found, None
        with suppress(OSError):
            writes = own_writes.take(self._file)
        if before and writes is not None:  # or it cannot be told whose the changes are
            self._compare(tx, before, writes)
        if (due := self.due()) and due <= time():
            now, many = monotonic(), len(self._pending) > _MANY
            ripe = [
                change
                for change in self._pending.values()
                if many or min(change.settles, change.first_seen + _LONGEST) <= now
            ]
            self._log(tx, ripe)
        tx.before_entry = self._log_first  # a closure over tx would keep old boards alive
        return self._pending.keys()

    def flush(self, tx: Transaction) -> None:
        self.look(tx)
        self._log(tx, list(self._pending.values()))

    def _compare(self, tx: Transaction, index: TaskIndex, writes: list[own_writes.Write]) -> None:
        paths = {*tx.found.changed_since(index), *(write.path for write in writes)}
        known = {path: state_of(index.by_path.get(path)) for path in paths}
        for path, before, after in writes:
            self._notice(tx, path, known[path], before)
            known[path] = after
        for path in sorted(paths):
            self._notice(tx, path, known[path], state_of(tx.found.by_path.get(path)))

    def _notice(
        self, tx: Transaction, path: str, before: FileState | None, after: FileState | None
    ) -> None:
        if is_same(before, after):
            return
        now, earlier = monotonic(), self._pending.get(path)
        if earlier and not is_same(earlier.after, before):  # Muster wrote between the two
            self._log(tx, [earlier])
            earlier = None
        settles = now + (_QUIET if after and not after.broken else _QUIET_IF_AMISS)
        change = earlier or _Change(path, before, after, now, settles, _doubt(tx, path))
        self._pending[path] = change._replace(after=after, settles=settles)
        if is_same(change.before, after):
            del self._pending[path]

    def _log_first(self, tx: Transaction, task: Task) -> None:
        """So that a change comes before what the worker makes of it."""
        if len(self._pending) <= _MANY:
            self._log(tx, [one for one in self._pending.values() if id_key(one.id) == task.key])

    def _log(self, tx: Transaction, ripe: list[_Change]) -> None:
        ids = {id_key(change.id) for change in ripe}
        by_task = defaultdict[str, list[_Change]](list)  # a file that was moved is two changes
        for change in [one for one in self._pending.values() if id_key(one.id) in ids]:
            by_task[id_key(change.id)].append(self._pending.pop(change.path))
        foreign = tx.board.traits.foreign
        if foreign and ripe:
            since = time() - (monotonic() - min(change.first_seen for change in ripe))
            for key in self._logged_by_the_tool(since - _QUIET_IF_AMISS):
                by_task.pop(key, None)
        actor = activity.OUTSIDE if foreign else activity.HAND
        how = activity.HOW[actor]
        found = [(one, *_wording(one, old)) for g in by_task.values() for one, old in _paired(g)]
        if len(found) > _MANY:
            counts = Counter(action for _, action, _ in found)
            verbs = {"edit": "changed", "create": "added", "delete": "deleted"}
            what = ", ".join(f"{counts[one]} {verb}" for one, verb in verbs.items() if counts[one])
            tx.log("edit", None, f"{how}, or by git: {len(found)} task files, {what}", actor)
            return
        for change, action, what in found:
            task = Task(change.id, id_key(change.id), change.path, "", "", BLOCKED)
            tx.log(action, task, f"{how}{change.doubt}: {what}", actor)

    def _logged_by_the_tool(self, since: float) -> set[str]:
        recent = islice(activity.newest_first(self.store.log_path), _LOG_REACH)
        entries = takewhile(lambda entry: entry.at >= since, recent)
        return {id_key(entry.task) for entry in entries if entry.task and not entry.by_muster}


def _paired(changes: list[_Change]) -> list[tuple[_Change, str]]:
    """One task's changes, each with the path that the file had before."""
    gone = [change for change in changes if change.after is None]
    come = [change for change in changes if change.before is None]
    if len(gone) == len(come) == 1 and len(changes) == 2:
        return [(come[0]._replace(before=gone[0].before), gone[0].path)]
    return [(change, change.path) for change in changes]


def _wording(change: _Change, old_path: str) -> tuple[str, str]:
    """An action and its detail."""
    path, before, after, *_ = change
    if before is None or after is None:
        title = (before or after or FileState(0, {})).fields.get("title", os.path.basename(path))
        return "delete" if before else "create", title
    parts = [] if is_same(before, after) else [difference(before, after)]
    return "edit", "; ".join(parts if old_path == path else [*parts, f"moved to {path}"])


def _doubt(tx: Transaction, path: str) -> str:
    task = tx.board.tasks.get(path)
    if task and tx.board.is_rewound(task):
        return ", or by git, as it is an older copy"
    run = task and tx.board.record(task).run
    return f", or by {run.agent} during its run" if run and run.agent else ""
