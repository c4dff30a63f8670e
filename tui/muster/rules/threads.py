"""Which conversation a task's next run goes on with."""

from muster.model.board import Board
from muster.model.record import Record, Thread, Usage
from muster.model.settings import Agent


def thread_for(board: Board, record: Record, agent: Agent) -> Thread | None:
    """Another pool may have other instructions, another login or another program."""
    thread = record.thread
    if thread is None or thread.preset != agent.settings.preset:
        return None
    return thread if board.agent(thread.agent).pool == agent.pool else None


def thread_after(record: Record, agent: Agent, name: str | None, used: Usage) -> Thread | None:
    """`name` is the conversation that the agent's run was in, if it got as far as one."""
    before, preset = record.thread, agent.settings.preset
    if not (name and preset):
        return None
    return Thread(
        name, preset, agent.name, before.used + used if before and before.id == name else used
    )
