"""Telling whether a run has left any work to hand in."""

import os
from collections.abc import Collection

from muster.git.collect import preview
from muster.git.omissions import is_routine
from muster.git.replay import Replayed, replay
from muster.git.repository import changed_between, ignored, lies_in, uncommitted
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import HandIn, Record
from muster.model.seal import Omission
from muster.model.task import Task
from muster.operations import places, seals
from muster.store.artifacts import Copies
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of

_NOT_WORK = (Omission.SETUP, Omission.GATE, Omission.REVIEW, Omission.CACHE, Omission.BOARD)


def changed_nothing(tx: Transaction, task: Task) -> bool:
    """The task's place holds nothing beyond its base or its last seal. False if in doubt."""
    try:
        record = places.found_again(tx, task, tx.board.record(task))
        handed = record.hand_in
        last = handed if handed and handed.seal and not handed.final else None
        workdir = os.path.realpath(workdir_of(tx.store, tx.board.scope(task), task, record))
        if not record.branch:
            return not _folder_has_work(tx, task, record, last, workdir)
        if last and last.seal and Copies(tx.store, last.seal.name).changed(workdir, last.artifacts):
            return False
        tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
        return tree.exists and not _worktree_has_work(tree, last)
    except (MusterError, OSError, ValueError):
        return False


def _worktree_has_work(tree: Worktree, last: HandIn | None) -> bool:
    now = preview(tree)
    before = Replayed(now.base, [])
    if last and last.base and last.content:  # the target may have been brought in since
        before = replay(tree.repository, last.base, last.content, now.base)
    changed = changed_between(tree.path, before.tree, now.content, tree.space.board_paths)
    if {*changed, *before.conflicts} - _unresolved(tree):
        return True
    unseen = (f"{tree.path}/{path}" for path, why in now.left_out.items() if why not in _NOT_WORK)
    return any(_touched(path, last.at if last else 0) for path in unseen)


def _unresolved(tree: Worktree) -> set[str]:
    """The conflicts that are as git left them."""
    marked = tree.notes.conflicts
    unmerged = {one.path for one in uncommitted(tree.path) if one.is_unmerged} - marked.keys()
    return unmerged | {path for path, one in marked.items() if one.fits(f"{tree.path}/{path}")}


def _folder_has_work(
    tx: Transaction, task: Task, record: Record, last: HandIn | None, workdir: str
) -> bool:
    if record.place is None:
        return True
    store, since = tx.store, record.place.began - seals.TICK
    own = (*store.dialect.own_paths(), ".muster")
    board = {os.path.realpath(store.path(name)) for name in own}
    top = store.repository(tx.board.scope(task))
    now = seals.folder_now(store, tx.board, task, record)
    if not (top and now):
        return _touched(workdir, since, board)
    changed = set(now.changed)
    if last and last.base and last.content:  # what others have changed since is in the base
        changed.update(changed_between(top, last.base, last.content, store.paths_in(top)))
        changed.intersection_update(changed_between(top, last.content, now.content))
    unseen = [path for path, why in now.left_out.items() if why not in _NOT_WORK]
    unseen += [path for path in ignored(top) if not is_routine(top, path)]
    return bool(changed) or any(_touched(f"{top}/{path}", since, board) for path in unseen)


def _touched(path: str, since: float, board: Collection[str] = ()) -> bool:
    """A folder's own time shows a deletion, unless Muster writes in that folder too."""
    if lies_in(path, board):
        return False
    holds_board = any(os.path.dirname(one) == path for one in board)
    if os.lstat(path).st_ctime >= since and not holds_board:
        return True
    names = os.listdir(path) if os.path.isdir(path) and not os.path.islink(path) else []
    return any(
        _touched(f"{path}/{name}", since, board) for name in names if not is_routine(path, name)
    )
