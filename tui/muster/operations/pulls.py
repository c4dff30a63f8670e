"""What the news of a pull request means for its task."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from muster.git.repository import contains
from muster.model.errors import MusterError
from muster.model.pull import PullRequest, PullState
from muster.model.record import HandIn, Record
from muster.model.task import REVIEW, Task
from muster.model.text import count, some
from muster.operations import holds, lifecycle
from muster.operations.perform import VerbResult
from muster.rules import permissions, remotes, review, stages
from muster.store.transaction import Transaction

if TYPE_CHECKING:
    from muster.forges.reading import Reading


def ask_for_merge(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> VerbResult:
    permissions.require(tx.board, tx.actor, "merge")
    if pull.head != pull.pushed:
        advice = remotes.why_pull_waits(task, pull).advice
        cause = f"pull request #{pull.number} has commits by others that were not reviewed here"
        raise MusterError("changed", f"{cause}; {advice}")
    handed = replace(review.hand_in_of(task, record), merge_asked=True)
    record = replace(record, hand_in=handed, pull=replace(pull, refused=""))
    task = tx.update(task, "approve", f"the merge of pull request #{pull.number}", record=record)
    return VerbResult(task, f"Merging pull request #{pull.number}. {lifecycle.standing(tx, task)}")


def note(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> Task:
    """Save it, and follow it if it has been merged, closed or opened again."""
    before, record = record.own_pull, replace(record, pull=pull)
    was_closed = before is not None and before.state == PullState.CLOSED
    if pull.state == PullState.MERGED:
        return _merged(tx, task, record, pull)
    if pull.state == PullState.CLOSED and not was_closed:
        fields = lifecycle.requeue_fields(task) if record.working else {}
        record = _without_wish(lifecycle.without_claim(tx, record))
        return lifecycle.give_up(tx, task, record, _closed(pull), fields=fields)
    if pull.state == PullState.OPEN and task.hold == _closed(pull):
        return holds.free(tx, task, replace(record, held=None), "unblock").task or task
    return tx.update(task, "", record=_without_wish(record) if _is_off(pull) else record)


def _closed(pull: PullRequest) -> str:
    return f"pull request #{pull.number} was closed without being merged"


def _is_off(pull: PullRequest) -> bool:
    return bool(pull.refused) or pull.head != pull.pushed


def _without_wish(record: Record) -> Record:
    return replace(record, hand_in=record.hand_in and replace(record.hand_in, merge_asked=False))


def _merged(tx: Transaction, task: Task, record: Record, pull: PullRequest) -> Task:
    """Work that was begun since is called off. Its worktree stays, as that has not landed."""
    landed, latest = _revision_in(tx, task, record, pull), record.hand_in
    if landed is None or latest is None:
        return tx.update(task, "", record=record)
    record = replace(
        lifecycle.without_claim(tx, record),
        in_review=True,
        hand_in=replace(landed, note=landed.note or latest.note, doubt=None, refusal=None),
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
    if not (record.in_review and handed) or record.run or task.held or handed.merge_asked:
        return
    current = stages.awaited_pull(tx.board, task) is not None
    failed = reading.failed if current else ()  # a later revision may have mended it
    if not (failed or reading.commenters):
        if reading.conflicts and current:
            lifecycle.rework_conflict(tx, task, record, reading.conflicts)
        return
    name = f"pull request #{pull.number}"
    causes = [f"{some(list(reading.commenters))} commented"] if reading.commenters else []
    causes += [f"{some(list(failed))} failed"] if failed else []
    cause = f"on {name}, {' and '.join(causes)}"
    parts = [
        reading.comments and f"Deal with these comments on {name}:\n\n{reading.comments}",
        failed and f"These checks failed on {name}:\n\n{reading.failures}",
    ]
    feedback, returned = "\n\n".join(one for one in parts if one), cause[0].upper() + cause[1:]
    record = replace(record, pull=replace(pull, heard=(*pull.heard, *reading.keys)))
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
