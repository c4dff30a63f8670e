"""Telling a task from another with its id, and its file from an older copy of that file."""

from typing import Any

from msgspec.structs import asdict, replace

from muster.model.record import Identity, Record, Written
from muster.model.task import CLOSED, DONE, Task

_TITLES, _CHECKSUMS = 4, 20


def file_name(task: Task) -> str:
    return task.path.rpartition("/")[2]


def written(task: Task) -> Written:
    return Written(*(getattr(task, name) for name in Written.__struct_fields__))


def is_about(record: Record, task: Task, *, reuses_ids: bool) -> bool:
    known = record.identity
    if known is None:  # the first release noted `created`, and only where a tool reuses ids
        return not reuses_ids or record.created == task.created or bool(record.run)
    if known.checksum == task.checksum:
        return True
    last = known.written.updated
    if record.created != task.created:
        # Unless it was corrected by hand, or names no zone and the machine's has changed.
        return last is not None and task.updated == last and task.title in known.titles
    if task.title in known.titles or task.updated is not None or last is None:
        return True
    # A new title in a file that Muster has never written. `created` may be to the minute.
    return task.created is not None and file_name(task) == known.file_name


def is_same_task(shown: Task, task: Task) -> bool:
    """Whether this is the task that someone was looking at, whatever ids the two have."""
    if shown.created != task.created:
        return False
    if shown.key != task.key:  # it may have been given a new id
        return shown.title == task.title and (task.created is not None or shown.path == task.path)
    return shown.title == task.title or bool(task.created and file_name(shown) == file_name(task))


def is_a_stranger(record: Record, task: Task) -> bool:
    """Tasks that a script or a plan made have the same `created`, but not a title or a name."""
    known = record.identity
    return bool(known and task.title not in known.titles and file_name(task) != known.file_name)


def is_older_copy(record: Record, task: Task, *, in_git: bool) -> bool:
    """A hand edit keeps the `updated` that Muster last wrote; an older copy has an earlier one."""
    known = record.identity
    if known is None:
        return _predates_finish(record, task)
    if known.checksum == task.checksum:
        return False
    last = known.written
    if task.checksum in known.replaced:
        older = True
    elif task.updated is None:
        older = in_git and last.updated is not None
    else:
        older = task.updated < (last.updated or 0)
    if not older or task.broken or (record.change and record.change.stamp == task.stamp):
        return False
    return not (task.status == last.status and task.status in CLOSED and not task.cron)


def _predates_finish(record: Record, task: Task) -> bool:
    """All that a record of the first release can tell. A whole minute may be a rounded time."""
    if not (record.finished and task.updated and task.updated % 60) or task.status in CLOSED:
        return False
    owed = record.change and record.change.stamp == task.stamp
    return task.updated < int(record.finished) and not owed


def identity_of(task: Task, known: Identity | None, replaced: int | None = None) -> Identity:
    """`known`, brought up to this state of the file."""
    titles, checksums = (known.titles, known.replaced) if known else ((), ())
    if task.title not in titles:
        titles = (*titles[:1], *titles[1:][2 - _TITLES :], task.title)
    checksums += () if replaced is None else (replaced,)
    checksums = tuple(one for one in checksums[-_CHECKSUMS:] if one != task.checksum)
    return Identity(titles, file_name(task), task.checksum, written(task), checksums)


def as_last_written(record: Record, task: Task) -> Task:
    """A stand-in for an older copy. As it is `broken`, a change to it waits for the real file."""
    fields: dict[str, Any] = {"status": DONE, "column": DONE, "completed": record.finished}
    if record.identity:
        fields = asdict(record.identity.written)
    return replace(task, **fields, broken=True)
