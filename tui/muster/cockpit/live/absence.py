"""What happened since the operator last looked."""

import os
from contextlib import suppress
from typing import NamedTuple

from muster.model.board import Board
from muster.model.record import HoldKind, RunOutcome
from muster.model.settings import project_key
from muster.model.task import CLOSED, Task
from muster.rules import spend
from muster.rules.dependencies import is_done
from muster.rules.projects import grouped
from muster.store.files import read_bytes, write_atomic
from muster.store.state_dir import board_home


class Absence(NamedTuple):
    since: float
    finished: list[Task]
    failed: list[Task]
    spent: spend.Spend
    by_project: dict[str, "Absence"]  # by `project_key`

    def within(self, project: str) -> "Absence | None":
        return self.by_project.get(project_key(project)) if project else self


def absence(board: Board, since: float) -> Absence | None:
    """None if there is nothing to tell."""
    finished = [
        task
        for task in board.tasks.values()
        if (board.record(task).finished or task.completed or 0) > since and is_done(board, task)
    ]
    failed = [
        task
        for key in board.records
        if (task := board.by_key.get(key)) and _stands_failed(board, task, since)
    ]
    spent = spend.total(spend.runs_since(board, since))
    if not (finished or failed or spent.runs):
        return None
    runs = spend.by_project(board, since, open_too=False)
    done, stuck = grouped(finished), grouped(failed)
    shares = {
        key: Absence(
            since, done.get(key, []), stuck.get(key, []), spend.total(runs.get(key, ())), {}
        )
        for key in {*runs, *done, *stuck} - {""}
    }
    return Absence(since, finished, failed, spent, shares)


def _stands_failed(board: Board, task: Task, since: float) -> bool:
    """A failure that the task has since got past is no news."""
    record = board.record(task)
    if not record.runs or record.run or task.status in CLOSED:
        return False
    last, gave_up = record.runs[-1], record.held and record.held.kind == HoldKind.GAVE_UP
    return (last.ended or 0) > since and bool(last.outcome == RunOutcome.FAILED or gave_up)


def _path(root: str) -> str:
    return os.path.join(board_home(root), "last-looked")


def last_looked(root: str) -> float | None:
    try:
        return float(read_bytes(_path(root)))
    except (OSError, ValueError):
        return None


def remember_looking(root: str, moment: float) -> None:
    with suppress(OSError):  # the next summary only reaches further back
        if moment > (last_looked(root) or 0):
            os.makedirs(board_home(root), mode=0o700, exist_ok=True)
            write_atomic(_path(root), str(moment).encode(), durable=False)
