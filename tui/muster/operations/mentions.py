"""Delivering the notes that name an agent, once, unless the run that carried them fails."""

from msgspec.structs import replace

from muster.model.record import Record
from muster.model.settings import Agent
from muster.model.task import Mention, Task
from muster.rules.mentions import checksum, mentions_for
from muster.store.transaction import Transaction


def deliver(tx: Transaction, task: Task, agent: Agent) -> list[tuple[Task, Mention]]:
    """Those that no prompt has carried yet. The agent's turn at `task` now does."""
    mentions = mentions_for(tx.state, agent)
    unseen = [(about, mention) for about, mention, seen in mentions if not seen]
    if unseen:
        record = tx.board.record(task)
        if record.run or record.lease:
            carried = tuple(checksum(*one) for one in unseen)
            tx.update(task, "", record=replace(record, mentions=carried))
        _set(tx, agent.name, tuple(checksum(about, mention) for about, mention, _ in mentions))
    return unseen


def take_back(tx: Transaction, record: Record, agent: str) -> Record:
    """That turn came to nothing, so the next one carries them again."""
    if record.mentions:
        seen = tx.board.control.delivered.get(agent.lower(), ())
        _set(tx, agent, tuple(one for one in seen if one not in record.mentions))
    return replace(record, mentions=())


def _set(tx: Transaction, agent: str, checksums: tuple[int, ...]) -> None:
    control = tx.board.control
    tx.set_control(replace(control, delivered=control.delivered | {agent.lower(): checksums}))
