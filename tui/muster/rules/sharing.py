"""What can be known of who changed a shared folder."""

from muster.model.board import Board
from muster.model.record import RunKind
from muster.model.task import Task


def others_worked_since(board: Board, task: Task, moment: float) -> bool:
    for key, record in board.records.items():
        if key == task.key or record.branch:
            continue
        if record.working or (record.hand_in and record.hand_in.at > moment):
            return True
        for run in reversed(record.runs):
            if (run.ended or 0) <= moment:
                break
            if run.kind == RunKind.WORK:
                return True
    return False
