"""Any agent that speaks the Agent Client Protocol. Its `command` starts it."""

from __future__ import annotations

import os

from muster.agents.conversation import Conversation
from muster.agents.presets import Call, Launch, gemini
from muster.agents.presets.acp_session import AcpSession

PROGRAM = ""
MEMORY = 650  # opencode's, the largest of the agents measured
REPORTS_COST = False  # only some agents do
PRINTS_AS_IT_WORKS = True

# The protocol has no way to hand over to a person. By program: the arguments that make it speak
# the protocol, and the flag that opens a session without them.
_TERMINALS = {
    "gemini": (("--acp", "--experimental-acp"), "--resume"),
    "opencode": (("acp",), "--session"),
}


def command(call: Call) -> Launch:
    return Launch(
        list(call.command),
        gemini.UNATTENDED,  # a wrapper may hide which agent this is
        resumes=bool(call.resume),
        conversation=AcpSession(call),
    )


def interactive(call: Call) -> Launch | None:
    known = _TERMINALS.get(os.path.basename(call.command[0]))
    if known is None:
        return None
    protocol, flag = known
    argv = [word for word in call.command if word not in protocol]
    resume = [flag, call.resume] if call.resume else []
    return Launch([*argv, *call.options(), *resume], gemini.TRUSTED, resumes=bool(resume))


def reader(run_dir: str) -> Conversation:
    return Conversation()  # it has no one-way mode
