"""The steps between a hand-in and done: gate, each reviewer, merge, on_approved."""

from typing import NamedTuple

from muster.model.board import Board
from muster.model.record import GATE, MERGE, ON_APPROVED, REVIEW_RUN, HandIn, Record
from muster.model.settings import HUMAN, Agent
from muster.model.task import DONE, Task


class Stage(NamedTuple):
    kind: str  # a kind of run, or `done` when nothing is left
    seat: str | None = None  # whose review is due


def hand_in_of(task: Task, record: Record) -> HandIn:
    """The open hand-in. A task that was moved to review by hand gets one that nobody approved."""
    if record.in_review and record.hand_in:
        return record.hand_in
    return HandIn(
        revision=next_revision(record),
        at=task.updated or task.modified,
        author=record.working or task.claimed_by or task.assignee,
        adopted=record.working is None,
    )


def next_revision(record: Record) -> int:
    return record.hand_in.revision + 1 if record.hand_in else 1


def reviewers(board: Board, seat: str, author: str | None) -> list[Agent]:
    """Who may fill a seat: never the author."""
    return [
        agent
        for agent in board.agents.values()
        if agent.answers_to(seat) and agent.name.lower() != (author or "").lower()
    ]


def seats(board: Board, hand_in: HandIn) -> list[str]:
    """Whose approval this work needs, in order. A seat nobody can fill falls to the operator."""
    own = board.agent(hand_in.author).settings.review if hand_in.author else None
    wanted = board.settings.review if own is None else own
    if not wanted and hand_in.adopted:
        return [HUMAN]
    filled = (seat if reviewers(board, seat, hand_in.author) else HUMAN for seat in wanted)
    return list(dict.fromkeys(filled))


def open_seats(board: Board, record: Record, hand_in: HandIn) -> list[str]:
    approved = {v.seat for v in record.verdicts if v.approved and v.revision == hand_in.revision}
    return [seat for seat in seats(board, hand_in) if seat not in approved]


def stage(board: Board, task: Task, record: Record) -> Stage:
    """The step that is due. It is derived, never stored, so no crash can skip one."""
    hand_in, settings = hand_in_of(task, record), board.settings
    uncommitted = record.branch and hand_in.commit is None
    if uncommitted or (settings.gate and not (hand_in.gate and hand_in.gate.ok)):
        return Stage(GATE)
    if due := open_seats(board, record, hand_in):
        return Stage(REVIEW_RUN, due[0])
    if record.branch:
        return Stage(MERGE)
    if settings.on_approved and not hand_in.shipped:
        return Stage(ON_APPROVED)
    return Stage(DONE)
