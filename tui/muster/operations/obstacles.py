"""Looking at git and the files for what a task's next step has to wait on.

The rules do no I/O, so what is found is kept in the record, and looked for again now and then.
"""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from muster.git import checkout, locks
from muster.git.landing import was_dropped
from muster.git.repository import (
    changed_between,
    contains,
    current_branch,
    lies_in,
    resolve,
    target_tip,
    tip_of,
)
from muster.model.errors import MusterError
from muster.model.reasons import Reason
from muster.model.record import Obstacle, Record
from muster.model.task import CLOSED, REVIEW, Task
from muster.model.text import shown_path, some_paths
from muster.operations import places, seals
from muster.rules import gates, review, stages
from muster.rules.board_state import BoardState
from muster.rules.dependencies import awaited
from muster.store.artifacts import Copies
from muster.store.store import Store
from muster.store.transaction import Transaction


def find(store: Store, s: BoardState, task: Task, record: Record) -> Obstacle | None:
    board, settings = s.board, s.board.scope(task)
    if obstacle := unreachable(store, s, task, record) or changed(store, s, task, record):
        return obstacle
    due = stages.due(board, task, record) if s.status(task) == REVIEW else None
    if s.status(task) == REVIEW:
        needs_target = bool(record.branch and due and not due.stage.judges)
    else:
        needs_target = bool(record.branch) or settings.workspace == "worktree"
    if not (needs_target and (repository := store.repository(settings))):
        return None
    target = places.target_for(store, settings, record)
    if not (target and (tip := target_tip(repository, settings.remote, target))):
        return places.no_target(repository, target)
    worktree = record.branch and record.place and record.place.worktree
    if worktree and locks.is_in_use(worktree, "index.lock"):
        advice = f"finish the git command in {shown_path(worktree)}"
        return Obstacle(Reason.OVERLAP, "waits for your git in its worktree", advice)
    handed = review.hand_in_of(task, record)
    if handed.doubt and record.obstacle and record.obstacle.code == Reason.RED_TARGET:
        trial = gates.notes_of(board, task).trial_of(tip, handed.doubt.node)
        return record.obstacle if tip == handed.doubt.commit and trial and trial.failure else None
    if settings.remote:  # landing there needs nothing of the operator's checkout
        depends = not record.branch or (
            due and due.stage.needs_remote and not record.merged_on_forge
        )
        return _without_dependency(s, task, repository, target, tip) if depends else None
    if not (due and due.stage.moves_target and handed.base and handed.commit):
        return None
    if (first := s.checkout_busy(task)) and first.key != task.key:
        return None
    touched = changed_between(repository, handed.base, handed.commit, store.paths_in(repository))
    earlier = record.obstacle.paths if record.obstacle else ()  # a merge may follow a rename
    return checkout.in_the_way(repository, target, [*touched, *earlier]) if touched else None


def _without_dependency(
    s: BoardState, task: Task, top: str, target: str, tip: str
) -> Obstacle | None:
    """One that landed before `remote` was set, or that a forced push has taken off it."""
    remote = s.board.scope(task).remote
    for other in filter(None, map(s.board.find, awaited(s.board, task))):
        handed = s.board.record(other).hand_in
        landed = handed and handed.final and (handed.landed or handed.commit)
        if not (handed and landed) or handed.is_empty or contains(top, tip, landed):
            continue
        at_home = contains(top, f"refs/heads/{target}", landed)
        if at_home or (handed.base and was_dropped(top, handed.base, handed.commit or "", tip)):
            drop = f"`muster edit {task.id} --remove-dependency {other.id}` goes without"
            text = f"needs {other.id}, which {remote}/{target} lacks"
            return Obstacle(Reason.NO_TARGET, text, f"push it there, or {drop}")
    return None


def unreachable(store: Store, s: BoardState, task: Task, record: Record) -> Obstacle | None:
    """The repository was moved away, or a new clone stands in its place."""
    handed = record.hand_in
    if not (record.branch and handed and handed.commit and not handed.final):
        return None
    top = store.repository(s.board.scope(task))
    if top and (tip_of(top, record.branch) or resolve(top, f"{handed.commit}^{{commit}}")):
        return None
    if top and (damaged := places.damage(top)):
        return damaged
    text = f"its work is no longer in {shown_path(top or store.workdir(s.board.scope(task)))}"
    anew = f", or `muster retry {task.id} --clean`" if top else ""
    return Obstacle(Reason.NO_TARGET, text, f"put back the repository that had it{anew}")


def changed(store: Store, s: BoardState, task: Task, record: Record) -> Obstacle | None:
    paths = [] if record.merged_on_forge else seals.mismatch(store, s.board, task, record)
    if not (paths and (handed := record.hand_in)):
        return None
    hints = []
    if record.branch and record.place:
        worktree = record.place.worktree or ""
        there = f"git -C {shlex.quote(worktree)}"
        if os.path.isdir(worktree) and current_branch(worktree) != record.branch:
            hints.append(f"its worktree is off its branch: `{there} checkout {record.branch}`")
        else:
            hints.append(f"`{there} status` shows it")
    if handed.seal and any(lies_in(path, handed.artifacts) for path in paths):
        hints.append(f"the artifacts as they were are in {Copies(store, handed.seal.name).folder}")
    if not record.branch and (others := _also_handed_in_by(s, task, paths)):
        hints.append(f"task {some_paths(others)} handed in the same file")
    return of_change(task.id, paths, f" ({'; '.join(hints)})" if hints else "")


def _also_handed_in_by(s: BoardState, task: Task, paths: list[str]) -> list[str]:
    mine = s.board.record(task).hand_in
    return [
        key
        for key, record in s.board.records.items()
        if mine and key != task.key and (theirs := record.hand_in) and theirs.at > mine.at
        if s.board.folder(record.project) == s.board.folder_of(task)
        if any(lies_in(path, theirs.artifacts) for path in paths)
    ]


def of_change(task_id: str, paths: list[str], hint: str) -> Obstacle:
    advice = f"undo the change, or make it the next revision with `muster submit {task_id}`{hint}"
    return Obstacle(
        Reason.CHANGED, f"changed since it was handed in: {some_paths(paths, 3)}", advice
    )


def news(store: Store, s: BoardState, tasks: Iterable[Task]) -> dict[str, Obstacle | None]:
    """By task key, where it differs from the record."""
    found = {}
    for task in tasks:
        record = s.board.record(task)
        watched = record.obstacle or record.in_review
        if watched and not (record.run or task.broken or s.board.is_rewound(task)):
            with suppress(MusterError, OSError):  # the step itself says what is wrong
                obstacle = None if s.status(task) in CLOSED else find(store, s, task, record)
                if obstacle != record.obstacle:
                    found[task.key] = obstacle
    return found


def recheck(tx: Transaction, tasks: Iterable[Task]) -> None:
    for key, obstacle in news(tx.store, tx.state, list(tasks)).items():
        task = tx.board.by_key[key]
        note(tx, task, tx.board.record(task), obstacle)


def note(tx: Transaction, task: Task, record: Record, obstacle: Obstacle | None) -> None:
    before = tx.board.record(task).obstacle
    is_new = obstacle and not (before and before.code == obstacle.code)
    detail = f"{obstacle.text}; {obstacle.advice}" if obstacle else ""
    tx.update(task, "wait" if is_new else "", detail, record=replace(record, obstacle=obstacle))


def as_they_are(store: Store, s: BoardState, tasks: Iterable[Task]) -> BoardState:
    """For a command that only reads: the board with these tasks looked at now. Nothing is saved."""
    for key, obstacle in news(store, s, tasks).items():
        if s.board.records.get(key) is (record := s.board.record(s.board.by_key[key])):
            s.board.records[key] = replace(record, obstacle=obstacle)
    return BoardState(s.board, s.now)
