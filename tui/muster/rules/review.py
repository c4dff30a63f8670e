"""Who judges a hand-in, and who still has to."""

from msgspec.structs import replace

from muster.model.board import Board
from muster.model.comment import Comment
from muster.model.record import HandIn, Record, Verdict
from muster.model.settings import HUMAN, OPERATOR, Agent
from muster.model.task import Task


def hand_in_of(task: Task, record: Record) -> HandIn:
    """The open hand-in. A task that was moved to review by hand gets one that nobody approved."""
    if record.in_review and record.hand_in:
        return record.hand_in
    return HandIn(
        revision=next_revision(record),
        at=task.updated or task.modified,
        author=record.working or task.claimed_by or task.assignee,
        adopted=record.working is None,
        returned=record.returned,
    )


def next_revision(record: Record) -> int:
    return record.hand_in.revision + 1 if record.hand_in else 1


def with_earlier(record: Record) -> tuple[HandIn, ...]:
    """The sealed revisions, for when the last gives way to another."""
    last = record.hand_in
    if last and last.seal and not any(one.seal == last.seal for one in record.earlier):
        return (*record.earlier, replace(last, note="", gate=None, returned=""))
    return record.earlier


def sealed_revisions(record: Record, revision: int) -> dict[int, HandIn]:
    """That one and those before it, as far as they are kept."""
    kept = filter(None, (*record.earlier, record.hand_in))
    return {one.revision: one for one in kept if one.seal and one.revision <= revision}


def verdicts_up_to(task: Task, record: Record, revision: int) -> list[Verdict]:
    """Those on the way to that revision, and not from a time that the task was finished before."""
    kept = filter(None, (*record.earlier, record.hand_in))
    finished = [one.revision for one in kept if one.final and one.revision < revision]
    if task.cron and record.finished and not record.earlier:  # which no longer says when that was
        finished.append(revision - 1)
    return [one for one in record.verdicts if max(finished, default=0) < one.revision <= revision]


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


def with_shown(record: Record, actor: str, revision: int | None) -> Record:
    others = [one for one in record.shown if one[0] != actor.lower()]
    return replace(record, shown=(*others, (actor.lower(), revision)) if revision else (*others,))


def last_seen(record: Record, actor: str) -> int | None:
    """An agent's own verdict frees it, as it may learn of the next revision from `show`."""
    shown = dict(record.shown).get(actor.lower(), 0)
    judged = any(v.by.lower() == actor.lower() and v.revision >= shown for v in record.verdicts)
    return shown if shown and (actor == OPERATOR or not judged) else None


def pending_comments(record: Record, actor: str) -> list[Comment]:
    """Those that will go with the actor's next verdict."""
    return [one for one in record.comments if one.by.lower() == actor.lower()]


def went_without(hand_in: HandIn) -> str:
    """Whoever judges it should know what its author had to guess or skip."""
    listed = "; ".join(f"`{one}`" for one in hand_in.refused)
    return listed and f"Its author asked for this, and went without: {listed}"
