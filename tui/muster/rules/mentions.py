"""Notes that name an agent with @."""

from zlib import crc32

from muster.model.index import Selection
from muster.model.settings import Agent
from muster.model.task import Mention, Task
from muster.rules.board_state import BoardState

_WITH_MENTIONS = Selection(lambda task: task.mentions)


def checksum(task: Task, mention: Mention) -> int:
    return crc32(f"{task.key} {mention.text}".encode())


def mentions_for(s: BoardState, agent: Agent) -> list[tuple[Task, Mention, bool]]:
    """Each note for this agent, and whether a prompt has already carried it."""
    seen = set(s.board.control.delivered.get(agent.name.lower(), ()))
    return [
        (task, mention, checksum(task, mention) in seen)
        for task in s.board.select(_WITH_MENTIONS)
        for mention in task.mentions
        if any(map(agent.answers_to, mention.names))
    ]


def is_for_others(s: BoardState, agent: Agent, names: tuple[str, ...]) -> bool:
    """Whether a note that mentions these names is addressed to other agents only."""
    known = any(other.answers_to(name) for other in s.team.values() for name in names)
    return known and not any(map(agent.answers_to, names))
