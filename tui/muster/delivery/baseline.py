"""The gate on the target alone, which says whose fault a task's failed gate is."""

from muster.delivery import gate
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import drop_scratch
from muster.model.gates import Trial
from muster.model.record import Record
from muster.model.settings import Agent
from muster.model.text import one_line, printable
from muster.operations import gating
from muster.rules import gate_output
from muster.rules.machines import place_of
from muster.runs.spec import Step
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    return plan.gate_in_scratch("check_out_target")


def wind_up(tx: Transaction, ended: Ended) -> Record:
    _, record, _, result, facts = ended
    drop_scratch(tx, ended)
    doubt = record.hand_in and record.hand_in.doubt
    if doubt and facts.base and (result.ok or gate.is_red(result)):
        output = printable(result.tail)
        cause = gate_output.summary(output, failed=True) or result.cause
        failure = None if result.ok else one_line(gating.what_failed(output, cause), 200)
        where = place_of(record.runs[-1]) or None
        gating.note_trial(tx, doubt.gate, Trial(facts.base, failure, where, doubt.node))
    return record


def settle(tx: Transaction, ended: Ended) -> None:
    if ended.result.ok or gate.is_red(ended.result):
        gating.settle_doubt(tx, tx.update(ended.task, "", record=ended.record))
    else:
        gate.could_not_run(tx, ended)
