"""Merging approved work, and gating the result."""

import os

from muster.delivery import gate
from muster.delivery.plan import Plan
from muster.model.record import RunKind
from muster.model.settings import Agent
from muster.runs.spec import Step


def steps(plan: Plan, agent: Agent | None) -> list[Step]:
    space, settings = plan.space, plan.settings
    assert space
    scratch = os.path.normpath(os.path.join(space.scratch, space.subfolder))
    checks = plan.setup_command(scratch) if settings.gate else []
    checks += plan.command(RunKind.GATE, settings.gate, scratch)
    return [plan.git("merge"), *checks, plan.git("advance"), plan.git("clean_up", always=True)]


settle = gate.settle
