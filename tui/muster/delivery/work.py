"""An agent's work on a task."""

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.delivery.worktrees import tidy_up
from muster.model.record import Intent, IntentVerb
from muster.model.secrets import redact
from muster.model.settings import Agent
from muster.model.text import one_line, printable
from muster.operations import holds, lifecycle
from muster.operations.everyday import deferral
from muster.operations.unchanged import changed_nothing
from muster.rules.asking import is_handed_off
from muster.runs.spec import Step
from muster.store.artifacts import BadArtifact
from muster.store.transaction import Transaction

wind_up = tidy_up
_SETUP_FAILED = (
    "## Setup failed\n\nThis checkout is new, so the project's setup ran again, on your work. "
    "It passed before. Mend the cause if it lies in your work. Its output ended:"
)


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    assert agent
    work = plan.agent(agent, reviewing=False)
    setup = plan.setup_command(plan.workdir)
    if plan.was_set_up:  # then only the author can mend it, as after a conflict in package.json
        setup = [{**step, "for_the_agent": _SETUP_FAILED} for step in setup]
    if not plan.space:
        return [work]
    if plan.trips:
        return [plan.trips.work([*setup, work], plan.space)]
    return [plan.git("prepare"), *plan.with_setup(setup, [work])]


def settle(tx: Transaction, ended: Ended) -> None:
    task, record, run, result, _ = ended
    fields = lifecycle.requeue_fields(task)
    said = printable(result.message).replace(deferral(task), "").strip()
    refused = tuple(one_line(redact(one), 200) for one in result.refused)
    if task.hold and is_handed_off(task, record):
        holds.ask(tx, task, record, run.agent or "", task.hold)
        return
    if _was_thwarted(tx, ended):
        holds.ask(tx, task, record, run.agent or "", _question(refused, said))
        return
    if result.unfit or not (result.ok or run.intent):
        lifecycle.spend_attempt(tx, task, record, "fail", result.cause, fields=fields)
        return
    intent = run.intent or Intent(IntentVerb.SUBMIT)
    note = intent.text or said[: lifecycle.NOTE_LIMIT]
    try:
        lifecycle.hand_in(tx, task, record, run.agent, note, intent.artifacts, refused=refused)
    except BadArtifact as error:
        record = replace(record, feedback=f"It could not be handed in: {error.message}.")
        lifecycle.spend_attempt(tx, task, record, "fail", error.message, fields=fields)


def _was_thwarted(tx: Transaction, ended: Ended) -> bool:
    task, _, run, result, _ = ended
    finished = result.ok or run.intent or result.exit_code == 0
    if not (result.refused and finished) or task.held or (run.intent and run.intent.artifacts):
        return False
    return changed_nothing(tx, task)


def _question(refused: tuple[str, ...], said: str) -> str:
    listed = "; ".join(f"`{one}`" for one in refused)
    asked = f"I changed nothing, as I was refused {listed}. How should I go on?"
    advice = "(`allow` in muster.yml lets a command run unasked.)"
    last = said and f"My last words were: {said[: lifecycle.NOTE_LIMIT]}"
    return "\n\n".join(filter(None, [f"{asked} {advice}", last]))
