"""Finding one task's file without looking at the others, by the ids that the last scan saw."""

import os

from msgspec import Struct

from muster.model.task import Stamp, Task
from muster.store.files import stamp_at
from muster.store.task_files import may_be_task

FILE = "ids.cache"
_FEW = 20  # past this many new files, a scan is due, which notes them for next time


class SavedIds(Struct, array_like=True):
    reading: str  # all else that the tasks' reading depended on
    keys: dict[str, str]  # by path; empty for a file that is no task
    claimed: dict[str, tuple[Stamp | None, Task | None]]  # which spares their agents the parser


def to_save(
    reading: str, entries: dict[str, tuple[Stamp | None, Task | None]], earlier: SavedIds | None
) -> SavedIds | None:
    """With `earlier`, the entries are those of only some files. None if they add nothing."""
    keys = {path: task.key if task else "" for path, (_, task) in entries.items()}
    claimed = {path: one for path, one in entries.items() if one[1] and one[1].claimed_by}
    if earlier is None:
        return SavedIds(reading, keys, claimed)
    if not claimed and keys.items() <= earlier.keys.items():
        return None
    return SavedIds(reading, earlier.keys | keys, earlier.claimed | claimed)


def files_of(
    key: str, saved: SavedIds, root: str, folders: list[str]
) -> list[tuple[str, Stamp]] | None:
    """Those that had the id, and new ones, which may have it. None if only a scan can tell."""
    try:
        listed = [f"{one}/{name}" for one in folders for name in os.listdir(f"{root}/{one}")]
    except OSError:
        return None
    key_at = saved.keys.get
    paths = [path for path in listed if key_at(path, key) == key and may_be_task(path)]
    found = [(path, stamp) for path in paths[:_FEW] if (stamp := stamp_at(f"{root}/{path}"))]
    return found if len(found) == len(paths) else None
