"""Bringing files and records into line after hand edits, crashes and the passing of time.

The worker does this on each pass, and `next` does it too, so pulling agents need no worker.
It writes only when something differs, and it never lifts a hold.
"""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from muster.model.errors import MusterError, describe
from muster.model.index import CLAIMED, PROPOSED, Selection
from muster.model.record import Lease, Record
from muster.model.settings import WORKER, Agent
from muster.model.task import BACKLOG, BLOCKED, CLOSED, DONE, IN_PROGRESS, REVIEW, TODO, Kind, Task
from muster.operations import consequences, gating, holds, lifecycle, mentions, seals
from muster.rules import review, stages
from muster.rules.asking import is_handed_off
from muster.rules.dependencies import is_done
from muster.rules.dispatch import used_up, why_used_up
from muster.rules.readiness import why_paused
from muster.rules.schedule import next_chain, next_due, ran_by_a_wrong_clock, repeats_at
from muster.rules.timers import claim_renewal
from muster.store.transaction import Stale, Transaction

_BATCH = 100  # records of the first release are brought up to date so many to a pass
_REPEATING = Selection(lambda task: task.cron)
_GOALS = Selection(lambda task: task.kind == Kind.GOAL and task.status not in CLOSED)
_SCHEDULES = Selection(lambda task: task.kind == Kind.SCHEDULE and task.status not in CLOSED)


def reconcile(tx: Transaction) -> list[str]:
    """Returns what could not be done. One bad file never stops the rest."""
    board, stray = tx.board, tx.store.dialect.stray
    failures: list[str] = []

    def each(step: Callable[[Transaction, Task], None], tasks: list[Task]) -> None:
        for listed in tasks:
            task = board.tasks.get(listed.path, listed)  # an earlier step may have changed it
            if task.status is None or task.key in board.clashes or board.record(task).unreadable:
                continue
            if board.is_rewound(task):
                continue  # any change to it would also keep git from putting the newer file back
            try:
                step(tx, task)
            except Stale:
                continue  # that edit wakes the next pass
            except (OSError, MusterError) as error:
                failures.append(f"cannot update {task.path}: {describe(error)}")

    actor, tx.actor = tx.actor, WORKER
    try:
        each(Transaction.remember, _changed_by_others(tx))
        lifted = [board.by_key.get(key) for key, record in board.records.items() if record.held]
        each(_forget_lifted_hold, [task for task in lifted if task])
        each(_reconcile_record, tx.state.unsettled)
        begun = (task for task, _ in tx.state.in_review if task.started)
        each(_find_lost_branch, [t for t in begun if board.scope(t).workspace == "worktree"])
        each(partial(_reconcile_claim, tx.state.team), board.select(CLAIMED))
        each(consequences.settle_proposal, board.select(PROPOSED))
        each(consequences.finish_goal, board.select(_GOALS)[::-1])
        each(consequences.unblock_if_due, consequences.may_be_free(board))
        each(_repeat, board.select(_REPEATING))
        each(_hold_used_up, used_up(tx.state))
        each(_file_away, board.select(Selection(stray)))
        each(_make_chain, board.select(_SCHEDULES))  # last, as adding may read the board anew
        consequences.note_parts(tx)
    finally:
        tx.actor = actor
    return failures


def _changed_by_others(tx: Transaction) -> list[Task]:
    """Tasks whose file is not as their record last saw it. One may even be a new task."""
    board, found, unseen = tx.board, list[Task](), list[Task]()
    for key, record in board.records.items():
        task, known = board.by_key.get(key), record.identity
        if task and not (known and known.checksum == task.checksum):
            (found if known or board.record(task) is not record else unseen).append(task)
    return found + [task for task in unseen if task.status and not board.is_rewound(task)][:_BATCH]


def _forget_lifted_hold(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if record.held and task.held is None:
        tx.update(task, "", record=lifecycle.without_hold(record))


def _reconcile_record(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if record.working:
        _reconcile_work(tx, task, record, record.working)
    elif record.in_review:
        _reconcile_review(tx, task, record)
    elif record.branch and task.status == DONE and not record.run:
        lifecycle.hand_in(tx, task, record, record.last_worker)


def _reconcile_work(tx: Transaction, task: Task, record: Record, agent: str) -> None:
    marked = task.status in (REVIEW, DONE)
    taken = (task.claimed_by or agent).lower() != agent.lower()
    lease = record.lease
    if task.hold and is_handed_off(task, record) and not taken:
        holds.ask(tx, task, lifecycle.without_claim(tx, record), agent, task.hold)
    elif task.hold or taken or not (marked or task.status == IN_PROGRESS):
        fields = {} if taken else lifecycle.requeue_fields(task)
        record = lifecycle.without_claim(tx, record)
        tx.update(task, "release", f"taken from {agent} by hand", fields=fields, record=record)
    elif lease and marked:
        lifecycle.hand_in(tx, task, record, agent)
    elif lease and (renewed := _renewed_in_file(tx, task, lease)):
        tx.update(task, "", record=replace(record, lease=Lease(lease.agent, renewed)))
    elif lease and tx.now - lease.renewed > tx.board.settings.limits.lease:
        record, cause = replace(record, lease=None, reserved=None), f"{agent}'s lease expired"
        record = mentions.take_back(tx, record, agent)
        lifecycle.spend_attempt(
            tx, task, record, "release", cause, fields=lifecycle.REQUEUED, delay=False
        )
    elif (due := claim_renewal(tx.board, task)) and due <= tx.now:
        restated = replace(record, lease=replace(lease, restated=tx.now)) if lease else None
        tx.update(task, "", fields={"claimed_at": tx.now}, record=restated)


def _renewed_in_file(tx: Transaction, task: Task, lease: Lease) -> float | None:
    """When the agent renewed its claim with the board's own tool, if that is news."""
    since = task.claimed_at if tx.board.traits.foreign else None
    known = max(lease.renewed, lease.restated, tx.now - tx.board.settings.limits.lease)
    return since if since and known < since <= tx.now else None


def _reconcile_review(tx: Transaction, task: Task, record: Record) -> None:
    run = record.run
    if task.status not in (REVIEW, DONE, BLOCKED):
        record = replace(lifecycle.without_claim(tx, record), in_review=False)
        tx.update(task, "move", "taken out of review by hand", record=record)
    elif task.held and run and stages.can_be_called_off(run):
        tx.update(task, "", record=lifecycle.without_claim(tx, record))
    elif task.status == DONE:
        handed = replace(review.hand_in_of(task, record), wrote_done=True)
        detail = "`done` was written before its steps were complete"
        lifecycle.advance(tx, task, replace(record, hand_in=handed), "move", detail)
    elif record.hand_in and record.hand_in.doubt and not record.merged_on_forge:
        gating.settle_doubt(tx, task)
    elif not (run or task.held or record.obstacle or stages.due(tx.board, task, record)):
        lifecycle.advance(tx, task, record, "")


def _find_lost_branch(tx: Transaction, task: Task) -> None:
    """Or the task could be done without its merge."""
    before = tx.board.record(task)
    if not before.in_review and not before.branch:
        record = seals.in_review(tx, task, before)
        if record.branch:
            tx.update(task, "", record=record)


def _reconcile_claim(team: dict[str, Agent], tx: Transaction, task: Task) -> None:
    """A claim in a file that no record backs: made by hand, or left by an agent that is gone."""
    record, name = tx.board.record(task), task.claimed_by or ""
    if record.working or tx.board.traits.foreign or task.status not in (BACKLOG, TODO, IN_PROGRESS):
        return
    agent = team.get(name.lower())
    since = task.claimed_at or task.modified
    if agent and agent.pulls and tx.now - since <= tx.board.settings.limits.lease:
        if task.status == IN_PROGRESS and not task.hold:
            tx.update(task, "", record=replace(record, lease=Lease(agent.name, since)))
        return
    cause = f"{name} is not working on it" if agent else f"{name} no longer exists"
    tx.update(task, "release", cause, fields=lifecycle.requeue_fields(task))


def _repeat(tx: Transaction, task: Task) -> None:
    due = repeats_at(tx.board, task, tx.now)
    if ran_by_a_wrong_clock(tx.board, task, tx.now):
        tx.update(task, "edit", "the clock was set back", fields={"cron_last_run": tx.now})
    elif due is not None and due <= tx.now:
        record = replace(lifecycle.fresh_counts(tx.board.record(task)), finished=None)
        fields = {
            **lifecycle.REQUEUED,
            "cron_last_run": tx.now,
            "scheduled_for": None,
            "started": None,
            **({"due": next_due(task, tx.now)} if task.due else {}),
        }
        tx.update(task, "repeat", task.cron or "", fields=fields, record=record)


def _make_chain(tx: Transaction, schedule: Task) -> None:
    due = next_chain(tx.board, schedule, tx.now)
    if due and due <= tx.now and not (schedule.held or why_paused(tx.state, schedule)):
        from muster.operations.schedules import make_chain

        make_chain(tx, schedule)


def _hold_used_up(tx: Transaction, task: Task) -> None:
    if why := why_used_up(tx.state, task):
        lifecycle.give_up(tx, task, tx.board.record(task), why.text, fields={})


def _file_away(tx: Transaction, task: Task) -> None:
    record = tx.board.record(task)
    if task.status in CLOSED and (record.run or tx.state.status(task) != task.status):
        return  # an agent still has this path
    if tx.relocate(task) is not task and task.status == DONE and not task.completed:
        # Without this, archiving it by hand would later read as cancelling it.
        moved = tx.board.by_key[task.key]
        if is_done(tx.board, moved):
            tx.update(moved, "done", task.title, record=replace(record, finished=tx.now))
