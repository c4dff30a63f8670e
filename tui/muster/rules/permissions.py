"""Which verbs an agent may use. Guard rails between programs, not a security boundary."""

from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.settings import OPERATOR, WORKER

READ_VERBS = (
    "list",
    "show",
    "diff",
    "why",
    "log",
    "output",
    "status",
    "stats",
    "graph",
    "doctor",
    "projects",
    "report",
)
AGENT_VERBS = (
    *READ_VERBS,
    *("add", "note", "next", "heartbeat", "release", "submit", "block", "spend"),
)
REVIEWER_VERBS = ("approve", "reject", "comment", "assign", "prioritise")

_RIGHT_STEP = {
    "move": "claim work with `muster next`, and hand it in with `muster submit ID`",
    "approve": "hand work in with `muster submit ID`, and a reviewer or the operator judges it",
    "reject": "say what is wrong with `muster note ID TEXT`",
    "comment": "leave a remark with `muster note ID TEXT`",
    "stop": "give up your own task with `muster release ID`",
}


def is_agent(actor: str) -> bool:
    return actor not in (OPERATOR, WORKER)


def judges(board: Board, name: str) -> bool:
    """A reviewer by role, or an agent that some `review` setting names."""
    agent, settings = board.agent(name), board.settings
    lists = [scope.review for scope in board.scopes.values()]
    lists += [one.review or () for one in settings.agents.values()]
    seats = [seat for one in lists for seat in one]
    return agent.reviewer or any(map(agent.answers_to, seats))


def may(board: Board, actor: str, verb: str) -> bool:
    if not is_agent(actor) or verb in AGENT_VERBS:
        return True
    return verb in REVIEWER_VERBS and judges(board, actor)


def require(board: Board, actor: str, verb: str) -> None:
    if not may(board, actor, verb):
        raise refusal(actor, verb)


def refusal(actor: str, verb: str) -> MusterError:
    step = _RIGHT_STEP.get(verb, "ask the operator with `muster note ID TEXT`")
    return MusterError("not_allowed", f"{actor} is an agent and may not {verb}; {step}")
