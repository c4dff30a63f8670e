"""What the news of a pull request means for its task."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from muster.git.repository import changed_between, contains
from muster.model.errors import Forceable, MusterError
from muster.model.pull import PullRequest, PullState
from muster.model.record import HandIn, Record
from muster.model.task import ARCHIVED, REVIEW, Task
from muster.model.text import count, some
from muster.operations import consequences, holds, lifecycle
from muster.operations.perform import VerbResult
from muster.rules import permissions, remotes, review
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.forges.reading import Reading


def ask_for_merge(
    tx: Transaction, task: Task, record: Record, pull: PullRequest, *, force: bool
) -> VerbResult:
    permissions.require(tx.board, tx.actor, "merge")
    name = f"pull request #{pull.number}"
    if cause := remotes.why_not_merge(task, pull):
        raise MusterError("changed", f"Muster does not merge {name}: {cause}")
    if (cause := remotes.objection(pull)) and not force:
        raise Forceable(f"{name} is not merged, as {cause}; put that right first")
    handed = replace(review.hand_in_of(task, record), merge_asked=True, merge_forced=force)
    record = replace(record, hand_in=handed, pull=replace(pull, refused=""))
    task = tx.update(task, "approve", f"the merge of {name}", record=record)
    return VerbResult(task, f"Approved the merge of {name}. {lifecycle.standing(tx, task)}")


def note(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> Task:
    """Save it, and follow it if it has been merged, closed or opened again."""
    before, record = record.own_pull, replace(record, pull=pull)
    was_closed = before is not None and before.state == PullState.CLOSED
    if pull.state == PullState.MERGED:
        return _merged(tx, task, record, pull)
    if task.status == ARCHIVED:
        task = tx.update(task, "", record=record)
        consequences.follow_up(tx, task)
        return task
    if pull.state == PullState.CLOSED and not was_closed:
        fields = lifecycle.requeue_fields(task) if record.working else {}
        record = _without_wish(lifecycle.without_claim(tx, record))
        return lifecycle.give_up(tx, task, record, _closed(pull), fields=fields)
    if pull.state == PullState.OPEN and task.hold == _closed(pull):
        return holds.free(tx, task, replace(record, held=None), "unblock").task or task
    handed = record.hand_in
    if handed and handed.merge_asked:
        objection = None if handed.merge_forced else remotes.objection(pull)
        if cause := pull.refused or remotes.why_not_merge(task, pull) or objection:
            detail = f"#{pull.number} was not merged: {cause}"
            return tx.update(task, "wait", detail, record=_without_wish(record))
    return tx.update(task, "", record=record)


def _closed(pull: PullRequest) -> str:
    if pull.merged_as:
        where = f"into {pull.other_base}" if pull.other_base else f"as {pull.merged_as:.10}"
        return f"pull request #{pull.number} was merged {where}, but the target lacks its work"
    return f"pull request #{pull.number} was closed without being merged"


def _without_wish(record: Record) -> Record:
    handed = record.hand_in and replace(record.hand_in, merge_asked=False, merge_forced=False)
    return replace(record, hand_in=handed)


def hand_in_again(tx: Transaction, task: Task, record: Record, why: str) -> None:
    """Sealing puts right what keeps a commit off its pull request. That is a new revision."""
    handed, top = review.hand_in_of(task, record), tx.store.repository(tx.board.scope(task)) or ""
    last = record.earlier[-1].commit if record.earlier and handed.returned == why else None
    if last and not changed_between(top, last, handed.commit or ""):
        cause = f"it cannot go on its pull request: {why[0].lower()}{why[1:]}"
        lifecycle.give_up(tx, task, record, cause, fields={})
    else:
        tx.log("pull", task, f"{why}, so it is handed in again")
        lifecycle.hand_in(tx, task, replace(record, returned=why), handed.author)


def _merged(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> Task:
    """Work that was begun since is called off. Its worktree stays, as that has not landed."""
    if (landed := _revision_in(tx, task, record, pull)) is None:
        return tx.update(task, "", record=record)
    record = replace(
        lifecycle.without_claim(tx, record),
        in_review=True,
        hand_in=replace(landed, doubt=None, refusal=None),
        earlier=tuple(one for one in review.with_earlier(record) if one.seal != landed.seal),
        verdicts=tuple(one for one in record.verdicts if one.revision <= landed.revision),
        pull=replace(pull, pushed=landed.commit or pull.pushed),
        obstacle=None,
        retry_at=None,
    )
    fields: dict[str, Any] = {"status": REVIEW, **lifecycle.UNCLAIMED}
    if holds.is_musters_hold(task, record):
        fields["hold"], record = None, replace(record, held=None)
    return tx.update(task, "pull", f"#{pull.number} was merged", fields=fields, record=record)


def _revision_in(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> HandIn | None:
    """The newest that was merged. That is not the last push, if the merge came just before it."""
    top = tx.store.repository(tx.board.scope(task)) or ""
    sealed = review.sealed_revisions(record, review.next_revision(record)).values()
    own = [one for one in reversed(sealed) if one.commit and not one.final]
    found = (one for one in own if contains(top, pull.head, one.commit or ""))
    return next(found, None) or next((one for one in own if one.commit == pull.pushed), None)


def hear(tx: Transaction, task: Task, reading: "Reading") -> None:
    """Comments, failed checks and conflicts go back to the author, each once."""
    task = note(tx, task, tx.board.record(task), reading.pull)
    record, pull = tx.board.record(task), reading.pull
    handed = record.hand_in
    if not (record.in_review and handed) or record.run or task.held:
        return
    current = remotes.is_published(record)
    failed = reading.failed if current else ()  # a later revision may have mended it
    if not (failed or reading.commenters):
        if reading.conflicts and current:
            lifecycle.rework_conflict(tx, task, record, reading.conflicts)
        elif reading.rewritten and current:
            hand_in_again(tx, task, record, reading.rewritten)
        return
    name = f"pull request #{pull.number}"
    asking = set(reading.commenters) <= set(pull.changes_asked_by)
    did = "asked for changes" if asking else "commented"
    causes = [f"{some(list(reading.commenters))} {did}"] if reading.commenters else []
    causes += [f"{some(list(failed))} failed"] if failed else []
    cause = f"on {name}, {' and '.join(causes)}"
    parts = [
        reading.comments and f"Deal with these comments on {name}:\n\n{reading.comments}",
        failed and f"These checks failed on {name}:\n\n{reading.failures}",
    ]
    feedback, returned = "\n\n".join(one for one in parts if one), cause[0].upper() + cause[1:]
    pull = replace(pull, heard=(*pull.heard, *reading.keys), unsent=())
    record = _without_wish(replace(record, pull=pull))
    if failed:
        lifecycle.rework(tx, task, record, "pull", cause, feedback=feedback, returned=returned)
    else:
        _another_round(tx, task, record, cause, feedback, returned)


def _another_round(
    tx: Transaction, task: Task, record: Record, cause: str, feedback: str, returned: str
) -> None:
    record = lifecycle.send_back(tx, task, record, feedback, returned)
    record, fields = replace(record, rounds=record.rounds + 1), lifecycle.requeue_fields(task)
    note = feedback[: 2 * lifecycle.NOTE_LIMIT]
    if record.hand_in and record.hand_in.reverts:
        lifecycle.give_up(tx, task, record, cause, fields=fields, note=note)
    elif record.rounds < tx.board.settings.limits.review_rounds:
        tx.update(task, "pull", cause, fields=fields, record=record, note=note)
    else:
        reason = f"gave up after {count(record.rounds, 'review round')}: {cause}"
        lifecycle.give_up(tx, task, record, reason, fields=fields, note=note)
