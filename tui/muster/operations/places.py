"""Giving a task a place to be worked on, and finding that place again."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from muster.git.commands import git, run_git, succeeds
from muster.git.repository import (
    Checkout,
    changed_between,
    checkouts,
    contains,
    real_branch,
    renamed_to,
    resolve,
    shared_folder,
    target_tip,
    tip_of,
    tracking_ref,
)
from muster.git.snapshot import snapshot, with_paths_from
from muster.git.workspace import base_ref, first_release_target, reserve_branch, target_of
from muster.model.errors import MusterError
from muster.model.reasons import Reason
from muster.model.record import Obstacle, Record
from muster.model.seal import Place
from muster.model.settings import Scope, Settings
from muster.model.task import REVIEW, Task
from muster.model.text import shown_path
from muster.store import state_dir
from muster.store.discovery import git_folder
from muster.store.files import safe_name
from muster.store.store import Store
from muster.store.transaction import Transaction
from muster.store.workdirs import first_release_place


class NoPlace(MusterError):
    """No branch can be made for the task."""


def new_place(task: Task, now: float) -> Place:
    return Place(f"{safe_name(task.key)[:40]}-{os.urandom(3).hex()}", now)


@contextmanager
def for_work(tx: Transaction, task: Task, record: Record) -> Iterator[Record]:
    """The record with a place."""
    record, settings = found_again(tx, task, record), tx.board.scope(task)
    if record.branch or settings.workspace == "shared":
        yield record if record.branch else in_folder(tx, task, record)
        return
    with on_new_branch(tx, task, record, target_of(tx.store, settings)) as placed:
        yield placed


@contextmanager
def on_new_branch(
    tx: Transaction, task: Task, record: Record, target: str | None
) -> Iterator[Record]:
    """The branch is given up again if the record cannot be saved."""
    settings = tx.board.scope(task)
    repository = repository_for_worktrees(tx.store, settings)
    start = target_tip(repository, settings.remote, target)
    if start is None:
        obstacle = no_target(repository, target)
        raise NoPlace("no_target", f"{obstacle.text}; {obstacle.advice}")
    try:
        place, branch = new_place(task, tx.now), reserve_branch(repository, task, start)
    except MusterError as error:
        raise NoPlace(error.code, error.message) from None
    try:
        git(repository, "update-ref", base_ref(place.name), start)
        worktree = state_dir.task_worktree(tx.store.root, place.name)
        place = replace(place, branch=branch, worktree=worktree, target=target)
        yield replace(record, branch=branch, place=place, kept=with_kept(record))
    except BaseException:
        for ref in (f"refs/heads/{branch}", base_ref(place.name)):
            run_git(repository, "update-ref", "-d", ref, start)
        raise


def repository_for_worktrees(store: Store, settings: Settings) -> str:
    if repository := store.repository(settings):
        return repository
    cause = f"{store.workdir(settings)} is not a git repository, which `workspace: worktree` needs"
    raise NoPlace("no_repository", cause)


def in_folder(tx: Transaction, task: Task, record: Record) -> Record:
    """The task's diff starts from how the folder stands now, less what it has itself handed in."""
    settings, handed = tx.board.scope(task), record.hand_in
    if record.place and not (handed and handed.seal and handed.at > record.place.began):
        return record  # its last run left work that is in no seal
    place = replace(record.place, began=tx.now) if record.place else new_place(task, tx.now)
    if top := tx.store.repository(settings):
        with suppress(MusterError):  # the hand-in says what is wrong
            tree, _ = snapshot(top, tx.store.paths_in(top), settings.limits.file_size)
            if record.place and handed and handed.base and handed.content:
                own = changed_between(top, handed.base, handed.content)
                tree = with_paths_from(top, tree, handed.base, own)
            git(top, "update-ref", base_ref(place.name), tree)
    return replace(record, place=place)


def worktree_on_disk(place: Place | None) -> str | None:
    path = place.worktree if place else None
    return path if path and os.path.isdir(path) else None


def with_kept(record: Record) -> tuple[Place, ...]:
    """For when the task leaves its place: those where something of it remains."""
    kept = [one for one in record.kept if one.worktree is None or worktree_on_disk(one)]
    place = record.place or (Place("", 0, record.branch) if record.branch else None)
    if place and worktree_on_disk(place):
        kept.append(place)
    elif place and record.branch:
        kept.append(replace(place, worktree=None))
    return tuple(kept)


def target_for(store: Store, settings: Scope, record: Record) -> str | None:
    """The task's own, under any new name. Only `target_branch` replaces one that was deleted."""
    repository = store.repository(settings)
    own = record.place.target if record.place and record.branch else None
    if repository and record.branch and not own:
        own = first_release_target(repository, record.branch)
    if not (repository and own):
        return target_of(store, settings)
    gone = settings.remote and not resolve(repository, tracking_ref(settings.remote, own))
    if gone and settings.target_branch:
        return real_branch(repository, settings.target_branch)
    if target_tip(repository, settings.remote, own):
        return real_branch(repository, own)
    return renamed_to(repository, own) or real_branch(repository, settings.target_branch or own)


def damage(repository: str) -> Obstacle | None:
    """To git, a repository with a damaged HEAD has no branches or commits at all."""
    if succeeds(repository, "rev-parse", "--git-dir"):
        return None
    text = f"git cannot read the repository in {shown_path(repository)}"
    return Obstacle(Reason.NO_TARGET, text, "look at its .git/HEAD")


def no_target(repository: str, target: str | None) -> Obstacle:
    if damaged := damage(repository):
        return damaged
    text = f"branch '{target}' has no commit" if target else "no branch is checked out"
    advice = "make that branch, or set `target_branch`; then `muster worker reload`"
    return Obstacle(Reason.NO_TARGET, text, advice)


def found_again(tx: Transaction, task: Task, record: Record) -> Record:
    """The record with its place as git has it now, whatever was moved, copied, deleted or lost."""
    store, settings = tx.store, tx.board.scope(task)
    if not (record.branch or (settings.workspace == "worktree" and _may_be_lost(task, record))):
        return record
    repository = store.repository(settings)
    if repository is None or tx.board.has_lost_its_project(task):
        return record
    place = record.place
    if not record.branch:
        place = _orphan(tx, repository, task)
    elif place is None:
        place = first_release_place(store, task, record)
        listed = (one.path for one in checkouts(repository) if one.branch == record.branch)
        place = replace(
            place, worktree=next(filter(state_dir.board_owning, listed), place.worktree)
        )
        made = tip_of(repository, record.branch) or worktree_on_disk(place)
        if not (made or (record.hand_in and record.hand_in.commit)):
            return replace(record, branch=None)  # it was named, but could not be made
    if place is None:
        return record
    own = git_folder(place.worktree or "")
    linked = os.path.isfile(f"{place.worktree}/.git")
    project_was_copied = own and linked and not own.startswith(f"{shared_folder(repository)}/")
    if project_was_copied:
        fresh = state_dir.task_worktree(store.root, new_place(task, 0).name)
        place = replace(place, worktree=fresh)
    place = replace(place, target=target_for(store, settings, record))
    return replace(record, branch=place.branch, place=place)


def _may_be_lost(task: Task, record: Record) -> bool:
    """The file shows work, of which the record knows nothing."""
    worked_on = task.started or task.claimed_by or task.status == REVIEW
    sealed = record.hand_in and (record.hand_in.seal or record.hand_in.commit)
    known = record.place or record.kept or sealed or record.finished or record.runs
    return bool(worked_on and not known)


def _orphan(tx: Transaction, repository: str, task: Task) -> Place | None:
    """The task's worktree or unmerged branch, if no record has it."""
    stored = tx.board.records.get(task.key)
    if stored and (stored.former or stored is not tx.board.record(task)):
        return None
    key = safe_name(task.key)
    ours = re.compile(re.escape(state_dir.task_worktree(tx.store.root, key)) + "(-[0-9a-f]{6})?")
    everyone = checkouts(repository)
    found = [one for one in everyone if one.branch and ours.fullmatch(one.path)]
    place, branch = new_place(task, task.started or tx.now), f"muster/{key}"
    tip = tip_of(repository, branch)
    scope = tx.board.scope(task)
    target = target_tip(repository, scope.remote, target_of(tx.store, scope))
    unmerged = tip and not (target and contains(repository, target, tip))
    if unmerged and not (found or any(one.branch == branch for one in everyone)):
        found = [Checkout(state_dir.task_worktree(tx.store.root, place.name), branch)]
    if not found:
        return None
    path, named = max(found, key=lambda one: os.path.isdir(one.path) and os.path.getmtime(one.path))
    return replace(place, branch=named, worktree=path)
