"""Pushing approved work to its pull request, which the first push opens."""

from msgspec.structs import replace

from muster.delivery import merge
from muster.delivery.handlers import Ended
from muster.delivery.plan import Plan
from muster.model.pull import PullState
from muster.model.record import Record
from muster.model.settings import Agent
from muster.runs.spec import Step
from muster.store.transaction import Transaction


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    return [plan.git("publish", module="pull_steps")]


def wind_up(tx: Transaction, ended: Ended) -> Record:
    """Should the run be unwanted, the worker's next look finds that it is merged or closed."""
    task, record, _, _, facts = ended
    pull, before = facts.pull, record.own_pull
    if pull is None or (before and pull.state != PullState.OPEN):
        return record
    if pull.state == PullState.OPEN:
        same = before and (before.number, before.state) == (pull.number, pull.state)
        tx.log("pull", task, f"{'updated' if same else 'opened'} #{pull.number}: {pull.url}")
    return replace(record, pull=replace(pull, state=PullState.OPEN))


settle = merge.did_not_land  # at best, its pull request is now open
