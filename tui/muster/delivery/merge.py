"""Merging approved work in a scratch worktree, gating the result, and moving the target to it."""

from contextlib import suppress

from msgspec.structs import replace

from muster.delivery import gate
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.git import advance, landing
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import Record
from muster.model.settings import Agent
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
                landing.remove_if_landed(tree, record.hand_in or handed, facts.outputs)
        if facts.merged and facts.base and facts.commit and space.target and not space.remote:
            advance.follow(space.repository, space.target, facts.base, facts.commit)
    if not (landed and record.hand_in):
        return record
    commit = None if facts.nothing_to_merge else facts.commit or record.hand_in.commit
    handed = replace(record.hand_in, landed=commit, target=record.place and record.place.target)
    handed = replace(handed, refusal=None)
    return replace(record, branch=None, hand_in=handed)


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, _, _, facts = ended
    handed, scope = review.hand_in_of(task, record), tx.board.scope(task)
    if not record.branch:
        where = "/".join(filter(None, [scope.remote, handed.target])) or "the target"
        detail = f"{handed.commit or '':.10} merged into {where} as {handed.landed}"
        lifecycle.advance(tx, task, record, "merge" if handed.landed else "", detail)
    elif facts.pull:
        if facts.pull.refused:
            tx.log("wait", task, f"#{facts.pull.number} was not merged: {facts.pull.refused}")
        pulls.note(tx, task, replace(record, hand_in=replace(handed, refusal=None)), facts.pull)
    else:
        did_not_land(tx, ended)


def did_not_land(tx: Transaction, ended: Ended) -> None:
    """Only what is wrong with the work itself costs an attempt."""
    task, record, _, _, facts = ended
    if facts.outage:
        remote_news.note_reach(tx, tx.board.scope(task), facts.outage)
        tx.update(task, "", record=record)
    elif facts.refusal:
        remote_news.note_refusal(tx, task, record, facts.refusal, facts.not_before)
    elif facts.obstacle or facts.overlap or facts.target_moved:
        obstacles.note(tx, task, record, facts.obstacle)
    else:
        gate.fail(tx, ended, merged=True)
