"""An agent's work on a task."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import tidy_up
from muster.git.workspace import workdir_of
from muster.model.errors import MusterError
from muster.model.record import Intent, IntentVerb
from muster.model.settings import Agent
from muster.model.text import printable
from muster.operations import lifecycle
from muster.operations.claims import deferral
from muster.runs.spec import Step
from muster.store import artifacts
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
    try:
        artifacts.check(workdir_of(tx.store, tx.board.settings, task, record), intent.artifacts)
    except MusterError as error:
        record = replace(record, feedback=f"It could not be handed in: {error.message}.")
        lifecycle.spend_attempt(tx, task, record, "fail", error.message, fields=fields)
        return
    said = printable(result.message).replace(deferral(task), "").strip()
    note = intent.text or said[: lifecycle.NOTE_LIMIT]
    lifecycle.hand_in(tx, task, record, run.agent, note, intent.artifacts)
