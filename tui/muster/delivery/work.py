"""An agent's work on a task."""

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.model.record import Intent, IntentVerb
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import lifecycle
from muster.runs.spec import Step
from muster.store.transaction import Transaction

_NOTE_LIMIT = 2000


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    assert agent
    return [*plan.setup("prepare"), plan.agent(agent, reviewing=False)]


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    if result.ok or run.intent:
        intent = run.intent or Intent(IntentVerb.SUBMIT)
        note = intent.text or printable(result.message).strip()[:_NOTE_LIMIT]
        lifecycle.hand_in(tx, task, record, run.agent, note, intent.artifacts)
    else:
        fields = lifecycle.requeue_fields(task)
        lifecycle.spend_attempt(tx, task, record, "fail", result.cause, fields=fields)
