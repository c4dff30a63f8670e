"""An agent's work on a task."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import tidy_up
from muster.model.record import Intent, IntentVerb
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import lifecycle
from muster.operations.claims import deferral
from muster.runs.spec import Step
from muster.store.artifacts import BadArtifact
from muster.store.transaction import Transaction

wind_up = tidy_up


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    assert agent
    return [*plan.opening("prepare"), plan.agent(agent, reviewing=False)]


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    fields = lifecycle.requeue_fields(task)
    if not (result.ok or run.intent):
        lifecycle.spend_attempt(tx, task, record, "fail", result.cause, fields=fields)
        return
    intent = run.intent or Intent(IntentVerb.SUBMIT)
    said = printable(result.message).replace(deferral(task), "").strip()
    note = intent.text or said[: lifecycle.NOTE_LIMIT]
    try:
        lifecycle.hand_in(tx, task, record, run.agent, note, intent.artifacts)
    except BadArtifact as error:
        record = replace(record, feedback=f"It could not be handed in: {error.message}.")
        lifecycle.spend_attempt(tx, task, record, "fail", error.message, fields=fields)
