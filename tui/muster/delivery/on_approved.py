"""The operator's command for approved work."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.model.record import Record, RunKind
from muster.model.settings import Agent
from muster.operations import lifecycle
from muster.rules import review
from muster.runs.spec import Step
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    return plan.command(RunKind.ON_APPROVED, plan.settings.on_approved, plan.workdir)


def wind_up(tx: Transaction, ended: Ended) -> Record:
    return ended.record


def settle(tx: Transaction, ended: Ended) -> None:
    """Whether a failed command had its effect cannot be known, so only a person repeats it."""
    task, record, _, result, _ = ended
    if not record.in_review:
        tx.update(task, "", record=record)
    elif result.ok:
        handed = replace(review.hand_in_of(task, record), shipped=True)
        lifecycle.advance(tx, task, replace(record, hand_in=handed), "on_approved", "ran")
    else:
        lifecycle.give_up(tx, task, record, f"on_approved failed: {result.cause}", fields={})
