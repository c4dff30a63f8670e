"""What follows for other tasks when one is approved, rejected, finished or cancelled.

Each step is derived from the board, so a pass makes up for any that a crash has left out.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.index import WAITING
from muster.model.record import Finish, Record
from muster.model.settings import WORKER
from muster.model.task import ARCHIVED, BACKLOG, BLOCKED, CLOSED, DONE, TODO, Kind, Task
from muster.rules import goals, parts, remotes, review
from muster.rules.dependencies import ancestors, is_done, is_met
from muster.store.transaction import Stale, Transaction


def follow_up(tx: Transaction, task: Task) -> None:
    _each(tx, _done_after_all, _spared_by(tx.board, task))
    _each(tx, settle_proposal, tx.board.proposals(task))
    _release_dependents(tx, task)
    _each(tx, finish_goal, [task, *ancestors(tx.board, task)])


def _each(
    tx: Transaction, step: Callable[[Transaction, Task], None], tasks: Iterable[Task]
) -> None:
    for key in [task.key for task in tasks]:
        task = tx.board.by_key[key]  # an earlier step may have changed it
        if key not in tx.board.clashes and not tx.board.is_rewound(task):
            with suppress(Stale, MusterError, OSError):
                step(tx, task)


def _spared_by(board: Board, task: Task) -> list[Task]:
    """The task that this one was to revert, once it has been cancelled and cannot land."""
    record = board.record(task)
    named = (one.reverts for one in (*record.earlier, record.hand_in) if one and one.reverts)
    landed = record.finished or (record.hand_in and record.hand_in.landed)
    cancelled = task.status == ARCHIVED and not (landed or remotes.has_open_pull(record))
    found = filter(None, map(board.find, named)) if cancelled else ()
    return [one for one in found if task in map(board.find, one.dependencies)]


def _done_after_all(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if (
        record.open
        or task.status in CLOSED
        or not (record.finishes and record.finishes[-1].reverted)
    ):
        return
    finish = replace(record.finishes[-1], reverted=False)
    record = replace(record, finishes=record.finishes[:-1], feedback=None, returned="")
    waits = (
        d for d in task.depends_on if not ((t := tx.board.find(d)) and _spared_by(tx.board, t))
    )
    fields = {"status": DONE, "hold": None, "completed": finish.at, "depends_on": tuple(waits)}
    detail = "its revert was cancelled"
    task = tx.update(task, "done", detail, fields=fields, record=finished(record, finish))
    follow_up(tx, task)


def _release_dependents(tx: Transaction, finished: Task) -> None:
    board = tx.board
    finished = board.by_key[finished.key]
    waiting = may_be_free(board) if finished.kind or is_done(board, finished) else ()
    _each(tx, unblock_if_due, (t for t in waiting if finished in map(board.find, t.blocked_by)))


def may_be_free(board: Board) -> list[Task]:
    """Of the waiting tasks, the few that are worth a closer look."""
    waiting = board.select(WAITING)
    named = {one for task in waiting for one in task.blocked_by}
    over = {one for one in named if (t := board.find(one)) and (t.status in CLOSED or t.kind)}
    return [task for task in waiting if not over.isdisjoint(task.blocked_by)]


def unblock_if_due(tx: Transaction, task: Task) -> None:
    """Met ids move from `blocked_by` to `depends_on`. A `blocked:` line is never touched."""
    board = tx.board
    met = tuple(
        one
        for one in task.blocked_by
        if (other := board.find(one))
        and other.key not in board.clashes
        and is_met(board, other, task)
    )
    if not met or task.status in CLOSED or task.status is None or board.is_rewound(task):
        return
    gone = set(met)
    left = tuple(one for one in task.blocked_by if one not in gone)
    fields: dict[str, Any] = {
        "blocked_by": left,
        "depends_on": tuple(dict.fromkeys(task.depends_on + met)),
    }
    if not left and task.status == BLOCKED:
        fields["status"] = TODO
    action = "edit" if left else "unblock"
    tx.update(task, action, f"{', '.join(met)} done", fields=fields, actor=WORKER)


def queued(board: Board, task: Task, dependencies: Iterable[Task]) -> dict[str, Any]:
    """The fields that put a task in todo or, where the board marks that, make it wait."""
    marks = board.traits.marks_waiting and not task.kind
    waits = {one.id: marks and not is_met(board, one, task) for one in dependencies}
    return {
        "status": BLOCKED if any(waits.values()) else TODO,
        "depends_on": tuple(one for one in waits if not waits[one]),
        "blocked_by": tuple(one for one in waits if waits[one]),
    }


def settle_proposal(tx: Transaction, task: Task) -> None:
    fate, planner = goals.fate_of(tx.board, task), task.proposed_in
    if fate == goals.Fate.WITHDRAWN:
        withdraw(tx, task)
    elif fate == goals.Fate.ACCEPTED:
        fields: dict[str, Any] = {"proposed_in": None}
        found = [one for one in map(tx.board.find, task.dependencies) if one]
        if task.status == BACKLOG:
            whole = len(found) == len(task.dependencies)
            fields |= queued(tx.board, task, found) if whole else {"status": TODO}
        tx.update(task, "accept", f"proposed in {planner}", fields=fields, actor=WORKER)


def withdraw(tx: Transaction, task: Task) -> None:
    detail = f"proposed in {task.proposed_in}"
    tx.update(task, "withdraw", detail, fields={"status": ARCHIVED}, actor=WORKER)


def note_parts(tx: Transaction) -> None:
    with suppress(OSError):  # the change is made, and the next pass makes up for this
        tx.set_control(replace(tx.board.control, parts=parts.to_note(tx.board)))


def finish_goal(tx: Transaction, goal: Task) -> None:
    if not goals.is_complete(tx.board, goal):
        return
    record, worked_on = tx.board.record(goal), goals.was_worked_on(tx.board, goal)
    record = finished(record, review.finish_of(record, record.hand_in, tx.now))
    fields = {"status": DONE, "kind": None if worked_on else Kind.GOAL}
    goal = tx.update(goal, "done", goal.title, fields=fields, record=record, actor=WORKER)
    _release_dependents(tx, goal)


def finished(record: Record, finish: Finish) -> Record:
    return replace(record, finished=finish.at, finishes=(*record.finishes, finish))
