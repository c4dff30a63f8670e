"""Who judges a hand-in, and who still has to."""

import re
from collections.abc import Iterable
from itertools import takewhile

from msgspec.structs import replace

from muster.model.board import Board
from muster.model.comment import Comment
from muster.model.record import Finish, HandIn, Record, Verdict
from muster.model.settings import HUMAN, OPERATOR, Agent, Scope
from muster.model.task import Task
from muster.model.text import one_line

_NOTE_KEPT, _EARLIER_NOTE = 300, 4000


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
        return (
            *record.earlier,
            replace(last, note=last.note[:_EARLIER_NOTE], gate=None, returned=""),
        )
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


def wanted_seats(scope: Scope, author: Agent | None) -> tuple[str, ...]:
    """An agent's own `review` replaces the board's, but a project's holds for everyone."""
    own = author.settings.review if author else None
    if own is None:
        return scope.review
    return (*own, *scope.review) if scope.own_review else own


def filled(board: Board, wanted: Iterable[str], author: str | None) -> list[str]:
    """A seat nobody can fill falls to the operator."""
    return list(dict.fromkeys(seat if reviewers(board, seat, author) else HUMAN for seat in wanted))


def seats(board: Board, task: Task, hand_in: HandIn) -> list[str]:
    """Whose approval this work needs, in order. Only a person lets proposed tasks start."""
    if hand_in.reverts:
        return []
    author = board.agent(hand_in.author) if hand_in.author else None
    wanted = wanted_seats(board.scope(task), author)
    if board.proposals(task) or (hand_in.adopted and not wanted):
        wanted += (HUMAN,)
    return filled(board, wanted, hand_in.author)


def open_seats(board: Board, task: Task, record: Record, hand_in: HandIn) -> list[str]:
    approved = {v.seat for v in record.verdicts if v.approved and v.revision == hand_in.revision}
    return [seat for seat in seats(board, task, hand_in) if seat not in approved]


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


def finish_of(record: Record, handed: HandIn | None, at: float) -> Finish:
    if handed is None:
        return Finish(at)
    judges = (one.by for one in record.verdicts if one.approved and one.revision == handed.revision)
    said = "\n\n".join(filter(None, dict.fromkeys([first_note(record), handed.note])))
    sentences = re.sub(r"(?<=\w)\n\n", ". ", said)  # or paragraphs would run together
    note, by = one_line(sentences, _NOTE_KEPT), tuple(dict.fromkeys(judges))
    mixed = bool(handed.seal and handed.seal.mixed)
    urgent = f"@{OPERATOR}" in said.lower() or bool(handed.reverts)
    work = (handed.artifacts, handed.base, handed.content)
    return Finish(at, handed.author, note, *work, by, mixed, urgent)


def first_note(record: Record) -> str:
    """After rework it still says what the work is, where the last note says only what changed."""
    since_it_was_done = takewhile(lambda one: not one.final, reversed(record.earlier))
    return ["", *(one.note for one in since_it_was_done if one.note)][-1]


def went_without(hand_in: HandIn) -> str:
    """Whoever judges it should know what its author had to guess or skip."""
    listed = "; ".join(f"`{one}`" for one in hand_in.refused)
    return listed and f"Its author asked for this, and went without: {listed}"
