"""The operator's own fix to one file of a hand-in, which becomes the next revision."""

import os
from contextlib import suppress

from msgspec.structs import replace

from muster.git import blobs
from muster.git.commands import run_git
from muster.git.diffs import LARGE
from muster.git.repository import changed_between, lies_in
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError, NothingToDo
from muster.model.record import Record
from muster.model.task import Task
from muster.model.text import some_paths
from muster.operations import claims, lifecycle, seals
from muster.operations.evidence import fingerprint
from muster.operations.perform import VerbResult
from muster.operations.rewinds import refuse_if_rewound
from muster.operations.shown_work import is_in_review, work_of
from muster.rules import permissions, review, stages
from muster.store.files import read_bytes, write_atomic
from muster.store.store import Store
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of


def read_for_fix(store: Store, board: Board, task: Task, path: str) -> bytes:
    """It refuses all that `hand_in_fix` would, so that nobody edits in vain."""
    return _read(_file(store, board, task, path), path)


def hand_in_fix(
    tx: Transaction, task_id: str, path: str, base: bytes, text: bytes, *, seen: str
) -> VerbResult:
    """`base` is what `read_for_fix` gave, and `seen` the fingerprint of what was shown."""
    permissions.require(tx.board, tx.actor, "fix")
    task = tx.board.get(task_id)
    refuse_if_rewound(tx, task)
    if not is_in_review(tx.board, task) or seen != fingerprint(tx.store, tx.board, task):
        raise MusterError("changed", f"{task.id} has changed since it was shown; look again")
    file = _file(tx.store, tx.board, task, path)
    if _read(file, path) != base:
        raise MusterError("changed", f"{path} has changed since you opened it; look again")
    if text == base:
        raise NothingToDo("nothing_to_do", f"{path} is as it was, so there is no new revision")
    record = seals.caught_up(tx, task, tx.board.record(task))
    handed = review.hand_in_of(task, record)
    if record.branch:  # or the fix could pass for what a killed gate has left
        Worktree(workspace_for(tx.store, tx.board.scope(task), task, record)).note_outputs()
    record = replace(
        lifecycle.without_claim(tx, record), returned=f"The operator's own fix to {path}"
    )
    write_atomic(file, text)
    try:
        return claims.hand_in_revision(tx, task, record, handed.author, "", ())
    except BaseException:
        if review.hand_in_of(task, tx.board.record(task)).revision == handed.revision:
            _take_back(tx, task, record, file, base)
        raise


def _take_back(tx: Transaction, task: Task, record: Record, file: str, base: bytes) -> None:
    with suppress(MusterError, OSError):
        write_atomic(file, base)
        if record.branch and record.hand_in and record.hand_in.commit:
            worktree = workspace_for(tx.store, tx.board.scope(task), task, record).worktree
            run_git(worktree, "reset", "--quiet", "--mixed", record.hand_in.commit)


def _file(store: Store, board: Board, task: Task, path: str) -> str:
    """Where it lies, if it can be fixed now."""
    record, top = board.record(task), store.repository(board.scope(task))
    _refuse_if_busy(board, task, record)
    work, workdir = work_of(store, board, task), workdir_of(store, board.scope(task), task, record)
    folder = top or workdir
    if record.branch:
        folder = workspace_for(store, board.scope(task), task, record).worktree
    if not os.path.isdir(folder):
        raise MusterError("wrong_step", f"the folder of {task.id} is gone: {folder}")
    folder, workdir = os.path.realpath(folder), os.path.realpath(workdir)
    entry = blobs.entries(top, work.content, [path]).get(path) if top and work.content else None
    if entry:
        file = os.path.join(folder, entry.path)
    elif path in work.artifacts:
        file = os.path.normpath(os.path.join(workdir, work.artifacts[path].name))
    else:
        raise MusterError("bad_path", f"{path} is deleted, or is no file of this hand-in")
    if not file.startswith(f"{folder}/"):
        raise MusterError("bad_path", f"{path} lies outside the folder of {task.id}")
    if os.path.realpath(file) != file:
        raise MusterError("bad_path", f"{path} is a link, or lies behind one")
    if entry and entry.mode == blobs.SUBMODULE:
        raise MusterError("bad_path", f"{path} is a submodule")
    if top and lies_in(path, store.paths_in(top)) and path not in work.artifacts:
        raise MusterError("bad_path", f"{path} is the board's own, and no part of a hand-in")
    if others := _unsealed(store, board, task, record):
        advice = f"undo that, or hand it all in with `muster submit {task.id}`"
        cause = f"changed since it was handed in: {some_paths(others, 3)}"
        raise MusterError("changed", f"the folder of {task.id} has {cause}; {advice}")
    return file


def _refuse_if_busy(board: Board, task: Task, record: Record) -> None:
    handed = review.hand_in_of(task, record)
    if record.working or not is_in_review(board, task):
        advice = f"`muster shell {task.id}` opens its folder"
        raise MusterError("wrong_step", f"{task.id} is not in review; {advice}")
    if record.run and not stages.stage_of(record.run).judges:
        what = stages.label(record.run.kind, board.scope(task))
        raise MusterError("running", f"the {what} of {task.id} is running; wait for it")
    if handed.landed or handed.shipped or (handed.commit and not record.branch):
        raise MusterError("wrong_step", f"{task.id} has already landed; fix it in a new task")
    if record.branch and not handed.commit:
        raise MusterError("wrong_step", f"{task.id} has not been sealed yet; the worker does that")


def _unsealed(store: Store, board: Board, task: Task, record: Record) -> list[str]:
    """What else the next revision would take in. In a shared folder that is anybody's change."""
    found, top = seals.mismatch(store, board, task, record), store.repository(board.scope(task))
    sealed = record.hand_in.content if record.in_review and record.hand_in else None
    if found or record.branch or not (top and sealed):
        return found
    now = seals.folder_now(store, board, task, record)
    return changed_between(top, sealed, now.content, store.paths_in(top)) if now else []


def _read(file: str, path: str) -> bytes:
    try:
        data = read_bytes(file, LARGE + 1)
    except OSError as error:
        raise MusterError("bad_path", f"{path} cannot be read: {error.strerror}") from None
    if b"\0" in data or len(data) > LARGE:
        raise MusterError("bad_path", f"{path} is {'binary' if 0 in data else 'over 2 MiB'}")
    return data
