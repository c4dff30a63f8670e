"""Opening a run: the last look at git, and the claim that is on disk before any launch."""

import os
from datetime import UTC, datetime

from msgspec.structs import replace

from muster.delivery import review_steps
from muster.git import advance
from muster.git.landing import was_dropped
from muster.git.repository import target_tip
from muster.git.review_copy import copy_for
from muster.model.record import Record, Run, RunKind
from muster.model.task import Task
from muster.operations import lifecycle, obstacles, places, seals
from muster.operations.claims import claim
from muster.rules.dispatch import Start
from muster.rules.machines import machine_for
from muster.rules.review import hand_in_of
from muster.rules.stages import stage_of
from muster.store.files import safe_name
from muster.store.runs import run_path
from muster.store.transaction import Transaction


def new_run_id(start: Start) -> str:
    """Sorts by age, and is unique enough to mark the run's processes."""
    when = datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")[:-3]
    return f"{when}-{safe_name(start.task.key)[:40]}-{start.kind}-{os.urandom(3).hex()}"


def open_run(tx: Transaction, start: Start, run_id: str) -> Task | None:
    """None if the task has to wait, or is now held. Its record then says so."""
    task, agent = start.task, start.agent
    run = Run(run_id, start.kind, tx.now, agent.name if agent else None)
    try:
        record = _ready(tx, task, run)
        if record is None:
            return None
        # Made first, so that a folder that is missing was deleted. Its steps will name the agent's
        # `env`, and so its keys.
        os.makedirs(run_path(tx.store, run_id), mode=0o700)
        if machine := machine_for(tx.board, task, stage_of(run), agent):
            run = replace(run, machine=machine, lease=tx.board.settings.machines[machine].lease)
        if stage_of(run).judges:
            _order_copy(tx, task, record, run)
        launches = record.launches + bool(agent)
        record = replace(record, run=run, launches=launches, retry_at=None, added=0)
        if agent and start.kind == RunKind.WORK:
            return claim(tx, task, agent, record)
        if _needs_branch(tx, task, record):
            with places.for_work(tx, task, record) as placed:
                return tx.update(task, "", record=placed)
    except places.NoPlace as error:
        lifecycle.give_up(tx, task, tx.board.record(task), error.message, fields={})
        return None
    return tx.update(task, "review" if agent else "", task.title, record=record, actor=run.agent)


def _order_copy(tx: Transaction, task: Task, record: Record, run: Run) -> None:
    if copy := copy_for(tx.store, tx.board.scope(task), hand_in_of(task, record), run.id):
        copy = replace(copy, setup=copy.setup and not run.machine)  # which has its own turn
        review_steps.order(run_path(tx.store, run.id), copy)


def _ready(tx: Transaction, task: Task, run: Run) -> Record | None:
    record, settings = tx.board.record(task), tx.board.scope(task)
    if record.branch:
        repository = places.repository_for_worktrees(tx.store, settings)
        if stage_of(run).moves_target:
            advance.recover(repository)
    if run.kind == RunKind.WORK:
        record = places.found_again(tx, task, replace(record, in_review=False))
    elif _needs_branch(tx, task, replace(record, run=run)):
        record = seals.in_review(tx, task, record)
    else:
        record = seals.caught_up(tx, task, record)
    if obstacle := obstacles.find(tx.store, tx.state, task, record):
        obstacles.note(tx, task, record, obstacle)
    elif record.branch != tx.board.record(task).branch and run.kind != RunKind.WORK:
        tx.update(task, "", record=record)  # its branch was found again, so another stage is due
    elif not _hold_if_dropped(tx, task, record):
        return record
    return None


def _needs_branch(tx: Transaction, task: Task, record: Record) -> bool:
    """With worktrees, no gate runs in the operator's checkout, even on work with no branch."""
    gated = record.run and stage_of(record.run).before_verdicts
    sealed = (
        record.in_review and record.hand_in and (record.hand_in.content or record.hand_in.landed)
    )
    return bool(
        gated and tx.board.scope(task).workspace == "worktree" and not (record.branch or sealed)
    )


def _hold_if_dropped(tx: Transaction, task: Task, record: Record) -> bool:
    """Nothing ships that the operator has taken off the target again."""
    handed, place = record.hand_in, record.place
    top = tx.store.repository(tx.board.scope(task))
    if not (record.in_review and top and place and handed and handed.landed):
        return False
    tip = target_tip(top, tx.board.scope(task).remote, place.target)
    if not (tip and was_dropped(top, handed.base or "", handed.commit or "", tip)):
        return False
    record = replace(record, branch=place.branch, hand_in=replace(handed, landed=None))
    reason = f"its merge is no longer in {place.target}; `muster retry {task.id}` merges it again"
    lifecycle.give_up(tx, task, record, reason, fields={})
    return True
