"""Merging approved work in a scratch worktree, gating the result, and moving the target to it."""

from contextlib import suppress

from msgspec.structs import replace

from muster.delivery import gate
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.git import advance, landing, removal
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import HandIn, Record
from muster.model.settings import Agent
from muster.model.task import Task
from muster.operations import lifecycle, obstacles, pulls, remote_news, seals
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    module = "pull_steps" if plan.pull else "merge_steps"
    return [
        plan.git("merge", module=module),
        *plan.scratch_checks(),
        plan.git("advance", shielded=True, module=module),
        plan.git("clean_up", always=True, shielded=True, module="merge_steps"),
    ]


def wind_up(tx: Transaction, ended: Ended) -> Record:
    """A run that was killed has cleaned nothing up."""
    task, record, _, _, facts = ended
    landed, handed = facts.merged or facts.nothing_to_merge, record.hand_in
    with suppress(MusterError, OSError):
        space = workspace_for(tx.store, tx.board.scope(task), task, record)
        advance.recover(space.repository)
        landing.discard_scratch(space)
        if landed and record.in_review and handed and handed.commit:
            record = seals.caught_up(tx, task, record)
            tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
            if tree.exists and not seals.mismatch(tx.store, tx.board, task, record):
                removal.remove_if_landed(tree, record.hand_in or handed, facts.outputs)
        if facts.merged and facts.base and facts.commit and space.target and not space.remote:
            advance.follow(space.repository, space.target, facts.base, facts.commit)
    if not (landed and record.hand_in):
        return record
    commit = None if facts.nothing_to_merge else facts.commit or record.hand_in.commit
    handed = replace(record.hand_in, landed=commit, target=record.place and record.place.target)
    handed = replace(handed, refusal=None)
    record = replace(record, branch=None, hand_in=handed, pull=facts.pull or record.pull)
    if commit and ended.run.stop_at is not None:  # too late, and nothing else will say so
        tx.log("merge", task, _what_landed(tx, task, handed))
    return record


def _what_landed(tx: Transaction, task: Task, handed: HandIn) -> str:
    where = "/".join(filter(None, [tx.board.scope(task).remote, handed.target])) or "the target"
    return f"{handed.commit or '':.10} merged into {where} as {handed.landed}"


def settle(tx: Transaction, ended: Ended) -> None:
    task, record = ended.task, ended.record
    if record.branch:
        did_not_land(tx, ended)
    else:
        handed = review.hand_in_of(task, record)
        detail = _what_landed(tx, task, handed)
        lifecycle.advance(tx, task, record, "merge" if handed.landed else "", detail)


def did_not_land(tx: Transaction, ended: Ended) -> None:
    """Only what is wrong with the work itself costs an attempt."""
    task, record, _, _, facts = ended
    if facts.pull:
        handed = replace(review.hand_in_of(task, record), refusal=None)
        pulls.note(tx, task, replace(record, hand_in=handed), facts.pull)
    elif facts.outage:
        remote_news.note_reach(tx, tx.board.scope(task), facts.outage)
        tx.update(task, "", record=record)
    elif facts.reseal:
        pulls.hand_in_again(tx, task, record, facts.reseal)
    elif facts.refusal:
        remote_news.note_refusal(tx, task, record, facts.refusal, facts.not_before)
    elif facts.obstacle or facts.overlap or facts.target_moved:
        obstacles.note(tx, task, record, facts.obstacle)
    else:
        gate.fail(tx, ended, merged=True)
