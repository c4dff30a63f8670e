"""Whose fault a failed gate is: the work's, or the target's."""

from zlib import crc32

from muster.model.board import Board
from muster.model.gates import GateNotes, Trial
from muster.model.reasons import Reason
from muster.model.record import Obstacle, Record
from muster.model.settings import Agent, Scope, as_shell
from muster.model.task import Task
from muster.rules.machines import gate_machine


def key_of(board: Board, task: Task, author: Agent | None = None) -> str:
    """The same for tasks whose gate would do the same on the same target and machine."""
    scope, place = board.scope(task), board.record(task).place
    facts = [scope.workdir, as_shell(scope.setup), as_shell(scope.gate), place and place.target]
    key = f"{crc32(repr(facts).encode(errors='replace')):08x}"
    return f"{key}@{machine}" if (machine := gate_machine(board, task, author)) else key


def notes_of(board: Board, task: Task) -> GateNotes:
    return board.control.gates.get(key_of(board, task)) or GateNotes()


def has_passed(board: Board, task: Task) -> bool:
    """A gate that never has may be waiting for this very work, such as a project's first test."""
    if board.control.gates:
        anywhere = key_of(board, task).partition("@")[0]
        return any(key.partition("@")[0] == anywhere for key in board.control.gates)
    handed = (record.hand_in for record in board.records.values())  # as the first release left them
    return any(one and one.gate and one.gate.ok for one in handed)


def is_excused(record: Record) -> bool:
    handed = record.hand_in
    return bool(record.in_review and handed and handed.doubt and handed.doubt.excused)


def is_awaited(board: Board, key: str) -> bool:
    """Whether a task waits for it. If none does, nothing finds out that the target is mended."""
    doubts = (r.hand_in.doubt for r in board.records.values() if r.hand_in and is_excused(r))
    return any(doubt and doubt.gate == key for doubt in doubts)


def target_name(scope: Scope, record: Record) -> str:
    return (record.place and record.place.target) or scope.target_branch or "the target"


def red_text(target: str, trial: Trial) -> str:
    where = f" on {trial.machine}" if trial.machine else ""
    return f"{target} is red{where}: {trial.failure} at {trial.commit:.10}"


def red_obstacle(board: Board, task: Task, trial: Trial) -> Obstacle:
    target = target_name(board.scope(task), board.record(task))
    advice = (
        f"it goes on by itself once {target} is green; `muster gate {task.id}` tries again, and "
        f"`muster retry {task.id}` sends it back to its author"
    )
    return Obstacle(Reason.RED_TARGET, red_text(target, trial), advice)
