"""The folder that a task is worked on in, as far as that can be told without git."""

import os

from muster.model.record import Record
from muster.model.seal import Place
from muster.model.settings import Scope
from muster.model.task import Task
from muster.store import state_dir
from muster.store.files import safe_name
from muster.store.store import Store


def workdir_of(store: Store, settings: Scope, task: Task, record: Record) -> str:
    if not record.branch:
        return store.workdir(settings)
    place = record.place or first_release_place(store, task, record)
    return os.path.normpath(os.path.join(place.worktree or "", checkout_of(store, settings)[1]))


def checkout_of(store: Store, settings: Scope) -> tuple[str, str]:
    """The operator's checkout, and the workdir within it."""
    workdir = os.path.realpath(store.workdir(settings))
    repository = store.repository(settings) or workdir
    return repository, os.path.relpath(workdir, repository)


def first_release_place(store: Store, task: Task, record: Record) -> Place:
    name = safe_name(task.key)
    worktree = os.path.join(state_dir.worktrees_folder(store.root), f"task-{name}")
    return Place(name, task.started or 0, record.branch, worktree)
