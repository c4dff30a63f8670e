"""Judging handed-in work: approve and reject."""

from collections.abc import Sequence

from msgspec.structs import replace

from muster.model.comment import Comment, as_markdown
from muster.model.errors import MusterError
from muster.model.reasons import Reason
from muster.model.record import Intent, IntentVerb, Record, Verdict
from muster.model.settings import HUMAN
from muster.model.spelling import local_due, local_minute
from muster.model.task import ARCHIVED, REVIEW, Task
from muster.model.text import count, one_line, some
from muster.operations import arguments, consequences, lifecycle, obstacles, pulls, seals
from muster.operations.perform import VerbResult
from muster.operations.rewinds import refuse_if_rewound
from muster.rules import goals, permissions, review, stages
from muster.rules.explain import explain
from muster.store.transaction import Transaction

_BODY_QUOTED = 1000
Seen = str | int | None  # the fingerprint of the evidence that was shown, or a revision's number


def note_shown(tx: Transaction, task_id: str, revision: int) -> VerbResult:
    """So that the actor's verdict cannot go to a later revision, which they have not seen."""
    task = tx.board.get(task_id)
    record = review.with_shown(tx.board.record(task), tx.actor, revision)
    return VerbResult(tx.update(task, "", record=record), "")


def approve(
    tx: Transaction, task_id: str, note: str = "", *, seen: Seen = None, force: bool = False
) -> VerbResult:
    task, record = judgeable(tx, task_id, "approve", seen)
    note = arguments.text(note, "the note")
    if away := obstacles.unreachable(tx.store, tx.state, task, record):
        raise MusterError("changed", f"{task.id} cannot be approved: {away.text}; {away.advice}")
    record = seals.caught_up(tx, task, record)
    _refuse_if_proposals_are_faulty(tx, task)
    if record.branch and not tx.board.record(task).branch:  # its record had been lost
        tx.update(task, "", record=record)
    due = stages.due(tx.board, task, record)
    if not (record.run and not stages.stage_of(record.run).judges):
        record = _unchanged(tx, task, record)
    if task.held or (due and due.stage.before_verdicts):
        message = f"{task.id} cannot be approved yet: {explain(tx.state, task)}"
        raise MusterError("wrong_step", message)
    if pull := stages.awaited_pull(tx.board, task):
        return pulls.ask_for_merge(tx, task, record, pull, force=force)
    seat = _seat(tx, task, record)
    if said := _defer(tx, task, record, Intent(IntentVerb.APPROVE, note)):
        return said
    if record.run and record.run.agent and tx.board.agent(record.run.agent).answers_to(seat):
        record = lifecycle.without_claim(tx, record)  # that review is no longer needed
    task = apply_approval(tx, task, record, tx.actor, seat, note)
    return VerbResult(task, f"Approved. {lifecycle.standing(tx, task)}")


def _refuse_if_proposals_are_faulty(tx: Transaction, task: Task) -> None:
    """One that cannot be read would miss the verdict."""
    for child in goals.descendants(tx.board, task):
        if child.broken and tx.board.proposals(task):
            raise MusterError("broken", f"{child.problems[0]}; put that right first")


def _unchanged(tx: Transaction, task: Task, record: Record) -> Record:
    if obstacle := obstacles.changed(tx.store, tx.state, task, record):
        obstacles.note(tx, task, record, obstacle)
        raise MusterError("changed", f"{task.id} has {obstacle.text}; {obstacle.advice}")
    was_changed = record.obstacle and record.obstacle.code == Reason.CHANGED
    return replace(record, obstacle=None) if was_changed else record


def reject(tx: Transaction, task_id: str, reason: str, *, seen: Seen = None) -> VerbResult:
    task, record = judgeable(tx, task_id, "reject", seen)
    needed = "a reason, which tells the author what to change,"
    reason = arguments.text(reason, needed, required=not review.pending_comments(record, tx.actor))
    if record.run and stages.stage_of(record.run).after_verdicts:
        advice = f"wait for it, or `muster stop {task.id}`"
        raise MusterError(
            "running", f"{task.id} is approved and its {record.run.kind} is running; {advice}"
        )
    if said := _defer(tx, task, record, Intent(IntentVerb.REJECT, reason)):
        return said
    task = apply_rejection(tx, task, record, tx.actor, reason)
    where = f"{task.id} goes back to {tx.state.reserved_for(task) or 'the queue'}"
    if withdrawn := [step.after.id for step in tx.steps if step.action == "withdraw"]:
        where += f", and what it proposed is withdrawn ({some(withdrawn)})"
    where = lifecycle.standing(tx, task) if task.held else where
    return VerbResult(task, f"Rejected. {where}{lifecycle.too_late(tx, task)}")


def apply_approval(
    tx: Transaction, task: Task, record: Record, by: str, seat: str, note: str
) -> Task:
    handed = review.hand_in_of(task, record)
    record, comments = _with_verdict(
        tx, task, record, Verdict(by, seat, True, handed.revision, tx.now, note)
    )
    record = replace(record, in_review=True, hand_in=handed, retry_at=None)
    said = note or (comments and count(len(comments), "comment")) or ""
    written = said and _joined(f"Approved: {_abridged(task, said)}", comments, handed.revision)
    return lifecycle.advance(tx, task, record, "approve", said, written, by)


def apply_rejection(tx: Transaction, task: Task, record: Record, by: str, reason: str) -> Task:
    revision = review.hand_in_of(task, record).revision
    earlier = record.verdicts
    seat = tx.board.agent(by).pool.lower() if permissions.is_agent(by) else HUMAN
    record, comments = _with_verdict(
        tx, task, record, Verdict(by, seat, False, revision, tx.now, reason)
    )
    said = reason or _in_short(comments)
    told = reason or ("Deal with each of these comments." if comments else said)
    feedback = _joined(f"{by} rejected the last hand-in:\n\n{told}", comments, revision)
    feedback += _of_proposals(tx, task, earlier)
    returned = f"{by} rejected revision {revision}: {said.strip()}"
    record = lifecycle.send_back(tx, task, record, feedback, returned)
    record = replace(record, rounds=record.rounds + 1)
    fields = lifecycle.requeue_fields(task)
    note = f"Rejected: {_abridged(task, reason) or count(len(comments), 'comment')}"
    note = _joined(note, comments, revision)
    if record.rounds < tx.board.settings.limits.review_rounds:
        task = tx.update(task, "reject", said, fields=fields, record=record, note=note, actor=by)
    else:
        tx.log("reject", task, said, by)
        cause = f"gave up after {count(record.rounds, 'review round')}: {said}"
        task = lifecycle.give_up(tx, task, record, cause, fields=fields, note=note, actor=by)
    consequences.follow_up(tx, task)
    return task


def _of_proposals(tx: Transaction, task: Task, earlier: Sequence[Verdict]) -> str:
    """As they stand, so that the next plan keeps what the operator has changed or dropped."""
    said, judged = "", {key for verdict in earlier for key in verdict.proposed}
    if proposed := tx.board.proposals(task):
        said += "\n\nThese proposals are withdrawn. Add again what still holds, with any edits:\n"
    for one in proposed:
        facts = [
            one.assignee,
            one.priority,
            one.project != task.project and f"project {one.project or 'none'}",
            one.dependencies and f"after {', '.join(one.dependencies)}",
            one.scheduled_for and f"at {local_minute(one.scheduled_for)}",
            one.cron and f"cron {one.cron}",
            one.due and f"due {local_due(one.due)}",
            one.tags and f"tags {' '.join(one.tags)}",
        ]
        text = one_line(tx.store.body(one).strip().removeprefix(f"# {one.title}"), _BODY_QUOTED)
        listed = ", ".join(fact for fact in facts if fact and isinstance(fact, str))
        said += f"\n- {one.id} {one.title} ({listed})" + (f": {text}" if text else "")
    dropped = [
        f"\n- {one.id} {one.title}"
        for one in goals.descendants(tx.board, task)
        if one.proposed_in and one.status == ARCHIVED and one.key not in judged
    ]
    return said + (
        "\n\nThese were dropped, so leave them out:\n" + "".join(dropped) if dropped else ""
    )


def _with_verdict(
    tx: Transaction, task: Task, record: Record, verdict: Verdict
) -> tuple[Record, list[Comment]]:
    """Its giver's pending comments go with it, and it holds for the tasks that are proposed now."""
    verdict = replace(verdict, proposed=tuple(one.key for one in tx.board.proposals(task)))
    comments = review.pending_comments(record, verdict.by)
    verdicts = (*record.verdicts, replace(verdict, comments=tuple(comments)))
    others = tuple(one for one in record.comments if one not in comments)
    return replace(record, verdicts=verdicts, comments=others), comments


def _joined(text: str, comments: list[Comment], revision: int) -> str:
    return f"{text}\n\n{as_markdown(comments, revision)}" if comments else text


def _in_short(comments: list[Comment]) -> str:
    """In place of a reason."""
    first = "".join(f"{one.location}: {one_line(one.text, 100)}" for one in comments[:1])
    more = f" (and {count(len(comments) - 1, 'more comment')})" if comments[1:] else ""
    return first + more or "its comments were withdrawn"


def _abridged(task: Task, text: str) -> str:
    """The file's notes go into every later prompt, and the verdict has all of it."""
    if len(text) <= 2 * lifecycle.NOTE_LIMIT:
        return text
    return f"{text[: lifecycle.NOTE_LIMIT]}…\n`muster show {task.id} --json` has the rest."


def judgeable(tx: Transaction, task_id: str, verb: str, seen: Seen) -> tuple[Task, Record]:
    task, s = tx.board.get(task_id), tx.state
    record = tx.board.record(task)
    author = review.hand_in_of(task, record).author
    if permissions.is_agent(tx.actor) and (author or "").lower() == tx.actor.lower():
        advice = f"hand it in with `muster submit {task.id}`, and someone else judges it"
        what = "comment on" if verb == "comment" else verb
        raise MusterError("own_work", f"nobody may {what} their own work; {advice}")
    permissions.require(tx.board, tx.actor, verb)
    refuse_if_rewound(tx, task)
    if tx.board.has_lost_its_project(task):
        raise MusterError("broken", str(explain(s, task)))
    if s.status(task) != REVIEW:
        advice = "work is judged after `muster submit`"
        message = f"{task.id} is not in review ({explain(s, task).text}); {advice}"
        raise MusterError("changed" if seen else "wrong_step", message)
    _refuse_if_unseen(tx, task, record, seen)
    if record.working:  # the file was marked by hand, and the claim still stands
        if record.run:
            raise MusterError("running", f"{record.working} is still working on {task.id}; wait")
        record = replace(
            record, lease=None, in_review=True, hand_in=review.hand_in_of(task, record)
        )
    return task, record


def _refuse_if_unseen(tx: Transaction, task: Task, record: Record, seen: Seen) -> None:
    if isinstance(seen, str):
        from muster.operations.evidence import fingerprint

        if seen != fingerprint(tx.store, tx.board, task):
            raise MusterError("changed", f"{task.id} has changed since it was shown; look again")
        return
    if seen is None and not _is_own_review(tx, record):  # whose prompt has the revision
        seen = review.last_seen(record, tx.actor)
    if seen not in (None, now := review.hand_in_of(task, record).revision):
        who = f" --as {tx.actor}" if permissions.is_agent(tx.actor) else ""
        advice = f"look at it with `muster diff {task.id}{who}`, or say `--revision {now}`"
        raise MusterError("changed", f"{task.id} is at revision {now}, not {seen}; {advice}")


def _is_own_review(tx: Transaction, record: Record) -> bool:
    run = record.run
    return bool(
        run and stages.stage_of(run).judges and (run.agent or "").lower() == tx.actor.lower()
    )


def _seat(tx: Transaction, task: Task, record: Record) -> str:
    """The seat that the actor's approval fills. The operator stands in where they have none."""
    handed = review.hand_in_of(task, record)
    due = review.open_seats(tx.board, task, record, handed)
    if permissions.is_agent(tx.actor):
        if due and tx.board.agent(tx.actor).answers_to(due[0]):
            return due[0]
    elif HUMAN in due:
        return HUMAN
    elif due and HUMAN not in review.seats(tx.board, task, handed):
        return due[0]
    waits = "the operator's review" if due[:1] == [HUMAN] else explain(tx.state, task)
    raise MusterError(
        "wrong_step", f"no approval of yours is due on {task.id}; next comes: {waits}"
    )


def _defer(tx: Transaction, task: Task, record: Record, intent: Intent) -> VerbResult | None:
    run = record.run
    if not (run and _is_own_review(tx, record)):
        return None
    refuse_if_called_off(tx, task, record)
    tx.update(task, "", record=replace(record, run=replace(run, intent=intent)))
    return VerbResult(task, deferral(task))


def refuse_if_called_off(tx: Transaction, task: Task, record: Record) -> None:
    if record.run and record.run.stop_at is not None and _is_own_review(tx, record):
        raise MusterError("changed", f"this review of {task.id} has been called off")


def deferral(task: Task) -> str:
    return f"Your verdict on {task.id} takes effect when this run ends"
