"""Sealing a hand-in, and telling later whether the work still matches it."""

import os

from msgspec.structs import replace

from muster.git.collect import Collected, collect
from muster.git.commands import answer, git, run_git
from muster.git.publishing import collect_for_pull
from muster.git.repository import changed_between, lies_in, resolve
from muster.git.snapshot import empty_tree, snapshot, with_paths_from
from muster.git.unfit import Unfit
from muster.git.workspace import base_ref, workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.record import HandIn, Record, RunKind
from muster.model.seal import LeftOut, Omission, Seal
from muster.model.settings import Scope
from muster.model.task import Task
from muster.model.text import shown_path
from muster.operations import places
from muster.rules import review, stages
from muster.rules.sharing import others_worked_since, projects_at_work
from muster.store import artifacts
from muster.store.artifacts import Copies
from muster.store.store import Store
from muster.store.transaction import Transaction

TICK = 0.02  # the file system's clock lags behind ours
_NAMED = 50  # of what is left out


def of_worktree(store: Store, tree: Worktree, handed: HandIn) -> HandIn:
    """Raises `Unfit`."""
    space = tree.space
    found = (collect_for_pull if space.pull_refs else collect)(tree, handed.artifacts)
    try:
        artifacts.check(space.workdir, handed.artifacts)
    except artifacts.BadArtifact as error:
        raise Unfit(error.message, "Name only files that are there, and hand in again.") from None
    seal = _keep(space.repository, space.name, handed, found)
    Copies(store, seal.name).make(space.workdir, handed.artifacts)
    return replace(handed, commit=found.content, base=found.base, seal=seal)


def of_folder(tx: Transaction, task: Task, record: Record, handed: HandIn) -> Record:
    """The record with that hand-in sealed. Raises `BadArtifact`."""
    store, board = tx.store, tx.board
    place = record.place or places.new_place(task, began(task, record) or tx.now)
    workdir, top = (
        os.path.realpath(store.workdir(board.scope(task))),
        store.repository(board.scope(task)),
    )
    seal, base, watched = Seal(f"{place.name}/{handed.revision}"), None, []
    try:
        if top and (found := folder_now(store, board, task, record)):
            seal, base = _keep(top, place.name, handed, found), found.base
            mixed = None in _neighbours(store, board, task, place.began).values() or any(
                one.seal and one.seal.mixed and not one.final for one in record.earlier
            )
            seal = replace(seal, tree=found.content, mixed=mixed)
            watched = [os.path.relpath(f"{top}/{path}", workdir) for path in found.changed]
    except MusterError as error:
        seal = replace(seal, trouble=error.message)
    Copies(store, seal.name).make(workdir, handed.artifacts, watched)
    return replace(record, place=place, hand_in=replace(handed, base=base, seal=seal))


def began(task: Task, record: Record) -> float | None:
    if record.place:
        return record.place.began
    return task.started or next((r.started for r in record.runs if r.kind == RunKind.WORK), None)


def folder_now(store: Store, board: Board, task: Task, record: Record) -> Collected | None:
    """All that has changed in a shared folder since the work began, if git can tell."""
    top, since = store.repository(board.scope(task)), began(task, record)
    if top is None or since is None:
        return None
    base = record.place and resolve(top, base_ref(record.place.name))
    if not base and board.scope(task).workspace == "worktree":
        return None  # the operator's checkout is not where this task was worked on
    base = (
        base or answer(top, "rev-list", "-1", f"--before=@{int(since)}", "HEAD") or empty_tree(top)
    )
    own = store.paths_in(top)
    tree, omitted = snapshot(top, own, board.settings.limits.file_size)
    left_out: dict[str, Omission] = {
        path: why
        for path, why in omitted.items()
        if why != Omission.BOARD and os.lstat(f"{top}/{path}").st_ctime >= since - TICK
    }
    changed, theirs = changed_between(top, base, tree, own), _neighbours(store, board, task, since)
    apart = [folder for folder in theirs.values() if folder]
    if foreign := {path for path in changed if lies_in(path, apart)}:
        tree = with_paths_from(top, tree, base, foreign)
    left_out = {path: why for path, why in left_out.items() if not lies_in(path, apart)}
    return Collected(tree, base, [path for path in changed if path not in foreign], left_out)


def _neighbours(
    store: Store, board: Board, task: Task, since: float
) -> dict[str | None, str | None]:
    """The projects at work in this repository, each with its folder unless this task works in that.

    What changed in such a folder is that project's, and may be another client's secret.
    """
    top = store.repository(board.scope(task))

    def folder(scope: Scope) -> str:
        return os.path.relpath(os.path.realpath(store.workdir(scope)), top)

    own = folder(board.scope(task))
    found = {name: folder(board.scope_named(name)) for name in projects_at_work(board, task, since)}
    return {name: None if at == "." or lies_in(own, [at]) else at for name, at in found.items()}


def _keep(top: str, place_name: str, handed: HandIn, found: Collected) -> Seal:
    name = f"{place_name}/{handed.revision}"
    git(top, "update-ref", f"refs/muster/{name}", found.content)
    return naming(Seal(name, empty=not found.changed), found.left_out)


def naming(seal: Seal, left_out: dict[str, Omission]) -> Seal:
    """Secrets first. Nobody needs telling of a cache."""
    left_out = {shown_path(path): why for path, why in left_out.items()}
    ranked = sorted(left_out.items(), key=lambda one: (list(Omission).index(one[1]), one[0]))
    named = [LeftOut(path, why) for path, why in ranked if why != Omission.CACHE]
    return replace(seal, left_out=tuple(named[:_NAMED]), more_left_out=len(named[_NAMED:]))


def in_review(tx: Transaction, task: Task, record: Record) -> Record:
    """With a hand-in and any branch, also if the file alone said that it is in review."""
    earlier = record.earlier if record.in_review else review.with_earlier(record)
    record = places.found_again(tx, task, record)
    return replace(record, in_review=True, hand_in=review.hand_in_of(task, record), earlier=earlier)


def caught_up(tx: Transaction, task: Task, record: Record) -> Record:
    """Work that was moved to review by hand, or handed in under the first release, is sealed now.

    A branch with nothing committed is left to the gate's run.
    """
    record = in_review(tx, task, record)
    handed = review.hand_in_of(task, record)
    if handed.seal or (record.branch and not handed.commit):
        return record
    if not handed.commit:
        there = present(tx.store.workdir(tx.board.scope(task)), handed.artifacts)
        return of_folder(tx, task, record, replace(handed, artifacts=there))
    top = tx.store.repository(tx.board.scope(task))
    if not (record.branch and top and handed.base and resolve(top, f"{handed.commit}^{{commit}}")):
        return record
    space = workspace_for(tx.store, tx.board.scope(task), task, record)
    changed = changed_between(top, handed.base, handed.commit, space.board_paths)
    seal = _keep(top, space.name, handed, Collected(handed.commit, handed.base, changed, {}))
    there = present(space.workdir, handed.artifacts)
    Copies(tx.store, seal.name).make(space.workdir, there)
    return replace(record, hand_in=replace(handed, seal=seal, artifacts=there))


def present(workdir: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in paths if os.path.exists(os.path.join(workdir, path)))


def mismatch(store: Store, board: Board, task: Task, record: Record) -> list[str]:
    """The files that are no longer as they were sealed."""
    handed, settings = record.hand_in, board.scope(task)
    if not (record.in_review and handed) or (handed.commit and not record.branch):
        return []
    copies = Copies(store, handed.seal.name) if handed.seal else None
    if record.branch:
        if not (handed.commit and store.repository(settings)):
            return []
        tree = Worktree(workspace_for(store, settings, task, record))
        named = (
            copies.changed(tree.space.workdir, handed.artifacts) if copies and tree.exists else []
        )
        return sorted({*tree.differs_from(handed.commit), *named})
    if not (copies and handed.seal) or handed.shipped:
        return []
    changed = copies.changed(os.path.realpath(store.workdir(settings)), handed.artifacts)
    # Another task's edits show in its own hand-in. They stop this one only where it is known whose
    # file that is, and a person or `on_approved` is about to act on the folder as it stands.
    due = stages.due(board, task, record)
    unattended = due is None or (due.stage.judges and not due.needs_person)
    if (
        changed
        and (handed.seal.mixed or unattended)
        and others_worked_since(board, task, handed.at)
    ):
        return [path for path in changed if lies_in(path, handed.artifacts)]
    return changed


def drop_earlier(store: Store, board: Board, record: Record) -> None:
    """Once a task is done, only its last seal is kept.

    What it was finished on before, as a repeating task is, keeps its artifacts and its commit.
    """
    top = store.repository(board.scope_named(record.project))
    last = record.hand_in and record.hand_in.seal
    for handed in record.earlier:
        if handed.seal is None:
            continue
        if not (handed.final and handed.artifacts):
            Copies(store, handed.seal.name).drop()
        place_name = handed.seal.name.partition("/")[0]
        refs = [] if handed.final and handed.commit else [f"refs/muster/{handed.seal.name}"]
        refs += [] if last and last.name.startswith(f"{place_name}/") else [base_ref(place_name)]
        for ref in refs:
            if top:
                run_git(top, "update-ref", "-d", ref)
