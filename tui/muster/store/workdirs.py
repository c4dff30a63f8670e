"""The folder that a task is worked on in, as far as that can be told without git."""

import os

from muster.model.record import Record
from muster.model.seal import Place
from muster.model.settings import Scope, Settings
from muster.model.task import Task
from muster.store import state_dir
from muster.store.files import safe_name
from muster.store.store import Store


def workdir_of(store: Store, settings: Scope, task: Task, record: Record) -> str:
    if not record.branch:
        return store.workdir(settings)
    place = record.place or first_release_place(store, task, record)
    return os.path.normpath(os.path.join(place.worktree or "", subfolder_of(store, settings)))


def subfolder_of(store: Store, settings: Settings) -> str:
    """The workdir, from the repository's top."""
    workdir = os.path.realpath(store.workdir(settings))
    return os.path.relpath(workdir, store.repository(settings) or workdir)


def first_release_place(store: Store, task: Task, record: Record) -> Place:
    name = safe_name(task.key)
    worktree = state_dir.task_worktree(store.root, name)
    return Place(name, task.started or 0, record.branch, worktree)
