"""Where a person goes to look at a task's work, or to change it."""

import os

from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.record import Record
from muster.model.task import CLOSED, Task
from muster.model.text import one_line, shown_path
from muster.rules import machines, stages
from muster.store.store import Store
from muster.store.workdirs import workdir_of


def folder_of(store: Store, board: Board, task: Task) -> tuple[str, str]:
    """The folder, and one line to print on entering it."""
    record, settings = board.record(task), board.scope(task)
    folder, what = store.workdir(settings), "the project's workdir"
    own = [workdir_of(store, settings, task, record)] if record.branch else []
    own += [workspace_for(store, settings, task, record).worktree] if record.branch else []
    kept = [one.worktree for one in reversed(record.kept) if one.worktree and not record.place]
    if found := next(filter(os.path.isdir, own), None):
        folder, what, warning = found, "its worktree", _warning(board, task, record)
        warning += _lack_of_setup(store, board, task)
    elif not record.branch and (found := next(filter(os.path.isdir, kept), None)):
        folder, what, warning = found, "its kept worktree", "Edits here will not be merged."
    elif record.branch or (record.hand_in and record.hand_in.commit):
        warning = "Its worktree is gone, so edits here are no part of the task."
    elif settings.workspace == "worktree" and not record.place:
        warning = "It has no worktree, so edits here are no part of the task."
    else:
        warning = _warning(board, task, record)
    if not os.path.isdir(folder):
        raise MusterError("no_folder", f"{shown_path(folder)} is not a folder; see `workdir`")
    return folder, one_line(f"Task {task.id}: {what}, {shown_path(folder)}. {warning}")


def _lack_of_setup(store: Store, board: Board, task: Task) -> str:
    """A sentence, if the task was only ever worked on elsewhere."""
    record, scope = board.record(task), board.scope(task)
    if not (record.branch and scope.setup and machines.has_run_elsewhere(record)):
        return ""
    tree = Worktree(workspace_for(store, scope, task, record))
    said = " `setup` has not run here. If you run it, what it makes counts as your edit."
    return said if tree.needs_setup else ""


def _warning(board: Board, task: Task, record: Record) -> str:
    if record.working and record.run and record.run.machine:
        lags = "This is a copy that lags behind; where you both edit a file, yours is set aside."
        return f"{record.working} is working on {record.run.machine}. {lags}"
    if record.working:
        return f"{record.working} is working here now, and your edits would mix with theirs."
    if run := record.run:
        what = (
            f"{run.kind} by {run.agent}" if run.agent else stages.label(run.kind, board.scope(task))
        )
        return f"The {what} is running; edits will need `muster submit {task.id}` afterwards."
    if task.status not in CLOSED and (record.in_review or record.branch):
        return f"Edits will need `muster submit {task.id}`."
    if not record.branch:
        others = (one for one in board.records.values() if one.working and not one.branch)
        here = (one for one in others if board.folder(one.project) == board.folder_of(task))
        if busy := next(here, None):
            return f"{busy.working} is working here now, on another task."
    return ""
