"""Work that is kept because it never landed, and that no open task is going to take up."""

import os
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from muster.git.commands import answer
from muster.model.record import NO_RECORD
from muster.model.seal import Place
from muster.model.settings import Settings
from muster.model.task import CLOSED, Task
from muster.rules.board_state import BoardState
from muster.store import state_dir
from muster.store.store import Store
from muster.store.workdirs import first_release_place


class Leftover(NamedTuple):
    task: str | None
    branch: str | None
    path: str | None
    why: str

    def __str__(self) -> str:
        where = " and ".join(filter(None, [self.path, self.branch and f"branch {self.branch}"]))
        kept = f"{self.path}{state_dir.KEPT}"
        aside = f"; see {kept}" if os.path.isdir(kept) else ""
        return f"{where}: {self.why}{aside}"


def leftovers(store: Store, s: BoardState) -> list[Leftover]:
    found: dict[str | None, list[Leftover]] = {}  # by project
    known: set[str | None] = set()
    for key, stored in s.board.records.items():
        task = s.board.by_key.get(key)
        for record in (stored, *stored.former):
            if not (record.branch or record.kept or record.place):
                continue
            current = task is not None and s.board.record(task) is record
            who = f"task {task.id}" if task and current else f"an earlier task {key}"
            places = [
                (one, f"{who} has left this, and not all of it landed") for one in record.kept
            ]
            place = record.place or _old_place(store, key, record.branch)
            known |= {one.worktree for one in (place, *record.kept)}
            if record.branch and not (task and current and s.status(task) not in CLOSED):
                fate = "was cancelled unmerged" if current else "is unmerged, and its file is gone"
                places.append((place, f"{who} {fate}"))
            left = (Leftover(key, one.branch, one.worktree, why) for one, why in places)
            found.setdefault(record.project, []).extend(left)
    there = (_still_there(store, s.board.scope_named(name), left) for name, left in found.items())
    return [*chain.from_iterable(there), *_unknown(store, known)]


def _old_place(store: Store, key: str, branch: str | None) -> Place:
    return first_release_place(
        store, Task(key, key, "", "", "", ""), replace(NO_RECORD, branch=branch)
    )


def _still_there(store: Store, settings: Settings, found: list[Leftover]) -> list[Leftover]:
    top = store.repository(settings) if found else None
    listed = top and answer(top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
    branches = set((listed or "").split("\n"))
    checked = (
        one._replace(
            branch=one.branch if one.branch in branches else None,
            path=one.path if os.path.isdir(one.path or "") else None,
        )
        for one in found
    )
    return [one for one in checked if one.branch or one.path]


def _unknown(store: Store, known: set[str | None]) -> list[Leftover]:
    folder = state_dir.worktrees_folder(store.root)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    paths = (f"{folder}/{name}" for name in names if name.startswith("task-"))
    return [
        Leftover(None, None, path, "no task's record names it")
        for path in paths
        if os.path.isdir(path) and path.removesuffix(state_dir.KEPT) not in known
    ]
