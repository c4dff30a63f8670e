"""Any agent that speaks the Agent Client Protocol."""

from __future__ import annotations

from muster.agents.conversation import Conversation
from muster.agents.presets import Call, Launch

PROGRAM = ""
MEMORY = 600
REPORTS_COST = False
PRINTS_AS_IT_WORKS = True


def command(call: Call) -> Launch:
    return Launch(list(call.command))


def reader(run_dir: str) -> Conversation:
    return Conversation()
