"""Merging approved work in a scratch worktree, gating the result, and moving the target to it."""

import os
from contextlib import suppress

from msgspec.structs import replace

from muster.delivery import gate
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.git import advance, landing
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import Record, RunKind
from muster.model.settings import Agent
from muster.operations import lifecycle, obstacles, seals
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    space, settings = plan.space, plan.settings
    assert space
    scratch = os.path.normpath(os.path.join(space.scratch, space.subfolder))
    checks = plan.setup_command(scratch) if settings.gate else []
    checks += plan.command(RunKind.GATE, settings.gate, scratch)
    return [
        plan.git("merge"),
        *checks,
        plan.git("advance", shielded=True),
        plan.git("clean_up", always=True, shielded=True),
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
        if facts.merged and facts.base and facts.commit and space.target:
            advance.follow(space.repository, space.target, facts.base, facts.commit)
    if not (landed and record.hand_in):
        return record
    commit = None if facts.nothing_to_merge else facts.commit or record.hand_in.commit
    handed = replace(record.hand_in, landed=commit, target=record.place and record.place.target)
    return replace(record, branch=None, hand_in=handed)


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, _, _, facts = ended
    if not record.branch:
        handed = review.hand_in_of(task, record)
        action = "merge" if handed.landed else ""
        lifecycle.advance(tx, task, record, action, f"{handed.commit or '':.10} merged")
    elif facts.obstacle or facts.overlap or facts.target_moved:
        obstacles.note(tx, task, record, facts.obstacle)
    else:
        gate.fail(tx, ended, " on the merged result")
