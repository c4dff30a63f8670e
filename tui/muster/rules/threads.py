"""Which conversation a task's next run goes on with."""

from muster.model.board import Board
from muster.model.record import Record, Thread, Usage
from muster.model.settings import Agent


def thread_for(board: Board, record: Record, agent: Agent) -> Thread | None:
    """Another pool may have other instructions, another login or another program."""
    thread = record.thread
    if thread is None or thread.preset != agent.settings.preset:
        return None
    moved = bool(thread.node) != bool(agent.machine)
    return thread if board.agent(thread.agent).pool == agent.pool and not moved else None


def thread_after(
    before: Thread | None,
    agent: Agent,
    name: str | None,
    used: Usage,
    *,
    failed: bool,
    node: str | None = None,
) -> Thread | None:
    """`name` is the conversation that the agent's run was in, if it got as far as one."""
    preset = agent.settings.preset
    if not (name and preset):
        return before
    if failed and not used.output:
        return None  # the conversation itself may be what the model refuses, as when it is too long
    earlier = before.used if before and before.id == name else Usage()
    return Thread(name, preset, agent.name, earlier + used, node)
