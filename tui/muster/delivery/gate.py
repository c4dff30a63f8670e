"""Committing a hand-in, and running the gate on it."""

from typing import Any

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.model.record import GateResult, Record, RunKind
from muster.model.settings import Agent
from muster.model.task import Task
from muster.model.text import printable
from muster.operations import lifecycle
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction

_NOTE_LIMIT = 2000


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    gate = plan.command(RunKind.GATE, plan.settings.gate, plan.workdir)
    if plan.space is None:
        return gate
    after = [plan.git("note_gate_outputs", always=True)] if gate else []
    return [*plan.setup("open_worktree"), plan.git("collect"), *gate, *after]


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, facts = ended
    handed = review.hand_in_of(task, record)
    if run.kind == RunKind.GATE:
        handed = replace(handed, commit=facts.commit, base=facts.base)
    red = (
        result.step == RunKind.GATE
        and not result.ok
        and result.exit_code is not None
        and not result.stopped
    )
    if (red or (result.ok and run.kind == RunKind.GATE)) and tx.board.settings.gate:
        handed = replace(handed, gate=GateResult(result.ok, printable(result.tail)))
    record = replace(record, hand_in=replace(handed, overlap=facts.overlap))
    if facts.merged:
        lifecycle.advance(tx, task, record, "merge", f"{handed.commit or '':.10} merged")
    elif result.ok:
        lifecycle.advance(tx, task, record, "gate" if handed.gate else "", "passed")
    elif red:
        where = " on the merged result" if run.kind == RunKind.MERGE else ""
        cause = f"the gate failed{where}: {result.cause}"
        feedback = f"The gate failed{where}. Its output ended:\n\n{printable(result.tail)}"
        _rework(tx, task, record, "gate", cause, feedback)
    elif facts.conflicts:
        _rework(
            tx, task, record, "conflict", result.cause, _CONFLICT.format(", ".join(facts.conflicts))
        )
    elif facts.overlap or facts.target_moved:
        tx.update(task, "merge", result.cause, record=record)
    else:
        cause = f"{run.kind} could not run: {result.cause}"
        lifecycle.spend_attempt(tx, task, record, "fail", cause, fields={})


_CONFLICT = (
    "This work conflicts with the target branch in: {}.\n\nThe target branch is merged into "
    "your worktree. Resolve the conflict markers in those files, keeping both sides' intent."
)


def _rework(
    tx: Transaction, task: Task, record: Record, action: str, cause: str, feedback: str
) -> None:
    record = lifecycle.send_back(tx, task, record, feedback)
    fields: dict[str, Any] = lifecycle.requeue_fields(task)
    note = feedback if len(feedback) <= _NOTE_LIMIT else f"{cause}\n…{feedback[-_NOTE_LIMIT:]}"
    lifecycle.spend_attempt(tx, task, record, action, cause, fields=fields, note=note, delay=False)
