"""Sealing a branch's hand-in, and running the gate on what is sealed."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import drop_scratch, tidy_up
from muster.model.gates import Doubt
from muster.model.record import GateResult, Record, RunKind
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import gating, lifecycle, seals
from muster.rules import gates, review, stages
from muster.runs.spec import SETUP, Step
from muster.store.runs import Result
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    setup, gate = plan.setup_command(plan.workdir), plan.gate(plan.workdir)
    if not plan.space:
        return gate
    if plan.hand_in and plan.hand_in.gate_on_target:
        return plan.gate_in_scratch("try_on_target")
    seal = plan.git("seal")
    if not gate:
        return [seal]
    if plan.trips:
        return [seal, plan.trips.check([*setup, *gate], plan.space, as_left=True)]
    opening = [plan.git("open")] if plan.needs_setup else []
    return [*opening, *plan.with_setup(setup, [seal, *gate])]


def wind_up(tx: Transaction, ended: Ended) -> Record:
    record, facts = ended.record, ended.facts
    if facts.commit and record.hand_in and not record.hand_in.commit and _is_current(ended):
        handed = replace(record.hand_in, commit=facts.commit, base=facts.base, seal=facts.seal)
        record = replace(record, hand_in=handed)
    if record.branch:
        drop_scratch(tx, ended)
    return tidy_up(tx, ended._replace(record=record))


def _is_current(ended: Ended) -> bool:
    """The operator may have rejected it, and handed in another, while this run was stopping."""
    seal, handed = ended.facts.seal, ended.record.hand_in
    return seal is None or bool(handed and seal.name.endswith(f"/{handed.revision}"))


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, _, result, _ = ended
    if not result.ok:
        fail(tx, ended)
        return
    handed = review.hand_in_of(task, record)
    if result.step == RunKind.GATE:
        handed = replace(handed, gate=GateResult(True, printable(result.tail)))
        gating.note_pass(tx, task)
    record = replace(record, hand_in=handed)
    if not record.branch and seals.mismatch(tx.store, tx.board, task, record):
        # A gate that formats has changed the folder. Nobody has judged it yet, so that is sealed.
        there = seals.present(tx.store.workdir(tx.board.scope(task)), handed.artifacts)
        record = seals.of_folder(tx, task, record, replace(handed, artifacts=there))
    lifecycle.advance(tx, task, record, "gate" if handed.gate else "", "passed")


def fail(tx: Transaction, ended: Ended, *, merged: bool = False) -> None:
    """Back to the author if the work is at fault; otherwise the same step is tried again."""
    task, record, _, result, facts = ended
    if is_red(result):
        under = facts.base or review.hand_in_of(task, record).base or ""
        doubt = Doubt(gates.key_of(tx.board, task), under, printable(result.tail), result.cause)
        doubt = replace(doubt, merged=merged, in_setup=result.step == SETUP, node=result.node)
        gating.failed(tx, task, record, doubt)
    elif facts.conflicts:
        lifecycle.rework_conflict(tx, task, record, facts.conflicts)
    elif facts.unfit:
        returned = f"It could not be handed in: {result.cause}"
        feedback = f"{returned}.\n\n{facts.unfit}"
        lifecycle.rework(
            tx, task, record, "fail", result.cause, feedback=feedback, returned=returned
        )
    else:
        could_not_run(tx, ended)


def could_not_run(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    cause = f"{stages.label(run.kind, tx.board.scope(task))} could not run: {result.cause}"
    lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})


def is_red(result: Result) -> bool:
    """The project's own command has failed, not one of Muster's steps."""
    ran = result.exit_code is not None and not result.stopped
    return ran and result.step in (RunKind.GATE, SETUP)
