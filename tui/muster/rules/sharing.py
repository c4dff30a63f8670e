"""What can be known of who changed a shared folder."""

from muster.model.board import Board
from muster.model.record import Record, RunKind
from muster.model.task import Task


def others_worked_since(board: Board, task: Task, moment: float) -> bool:
    return bool(projects_at_work(board, task, moment))


def projects_at_work(board: Board, task: Task, moment: float) -> set[str | None]:
    """Of the other tasks that have been worked on in this one's folder since then."""
    folder = board.folder_of(task)
    return {
        record.project
        for key, record in board.records.items()
        if key != task.key and not record.branch and _was_worked_on(record, moment)
        if board.folder(record.project) == folder
    }


def _was_worked_on(record: Record, moment: float) -> bool:
    if record.working or (record.hand_in and record.hand_in.at > moment):
        return True
    for run in reversed(record.runs):
        if (run.ended or 0) <= moment:
            break
        if run.kind == RunKind.WORK:
            return True
    return False
