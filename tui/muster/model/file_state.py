"""Enough of a task's file to tell that it has changed, and to say how."""

from msgspec import Struct

from muster.model.spelling import local_due, local_minute
from muster.model.task import Task

_WORDS = (
    "id", "title", "priority", "claimed_by", "cron", "project", "parent", "kind", "proposed_in",
    "sort_before",
)  # fmt: skip
_LISTS = ("assignees", "tags", "depends_on", "blocked_by")
_TIMES = ("scheduled_for", "created", "started", "completed")


class FileState(Struct, frozen=True):
    checksum: int  # 0 for a file that cannot be read
    fields: dict[str, str]

    @property
    def broken(self) -> bool:
        return not self.checksum


def state_of(task: Task | None) -> FileState | None:
    if task is None:
        return None
    fields = {"status": task.raw_status, "blocked": task.hold}
    fields |= {name: getattr(task, name) for name in _WORDS}
    fields |= {name: ", ".join(getattr(task, name)) for name in _LISTS}
    fields |= {name: local_minute(at) for name in _TIMES if (at := getattr(task, name))}
    fields["due"] = local_due(task.due) if task.due else None
    checksum = 0 if task.broken else task.checksum
    return FileState(checksum, {name: str(value) for name, value in fields.items() if value})


def is_same(one: FileState | None, other: FileState | None) -> bool:
    """By its bytes, since a change of settings or of zone changes how they are read."""
    return (one and one.checksum) == (other and other.checksum)


def difference(before: FileState, after: FileState) -> str:
    if after.broken:
        return "the file can no longer be read"
    if before.broken:
        return "the file can be read again"
    changed = [
        f"{name} {after.fields.get(name, 'none')}"
        for name in after.fields | before.fields
        if before.fields.get(name) != after.fields.get(name)
    ]
    return "; ".join(changed) or "the text"
