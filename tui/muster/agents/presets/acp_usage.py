"""What an ACP agent has spent. Each agent gives a part of it, in a way of its own."""

from __future__ import annotations

from muster.agents.events import Usage
from muster.agents.presets.gemini_ledger import Ledger, fuller
from muster.agents.presets.jsonlines import Node


class Meter:
    def __init__(self, cost_before: float) -> None:
        # For Gemini CLI, whose answer has no tokens if the turn is cancelled or fails.
        self.ledger: Ledger | None = None
        self._cost_before = cost_before
        self._reported = Usage()

    def usage(self, session: str | None) -> Usage:
        return fuller(self._reported, self.ledger.usage(session) if self.ledger else Usage())

    def add_turn(self, usage: Node) -> None:
        self._reported += _tokens(usage, thoughts_apart=self.ledger is not None)

    def note_cost(self, cost: Node, *, is_history: bool) -> None:
        """It is the whole session's, though an agent may count afresh in a new process."""
        amount = cost["amount"].number
        if amount is None or cost["currency"].text != "USD":
            return
        if is_history:
            self._cost_before = amount
            return
        if amount < self._cost_before:
            self._cost_before = 0.0
        self._reported.cost = amount - self._cost_before


def _tokens(usage: Node, *, thoughts_apart: bool) -> Usage:
    """Only the total shows whether the input holds what was cached, and the output thinking."""
    prompt, output = usage["inputTokens"].count, usage["outputTokens"].count
    if prompt is None or output is None:
        return Usage()
    read = usage["cachedReadTokens"].count
    cached = (read or 0) + (usage["cachedWriteTokens"].count or 0)
    thoughts = usage["thoughtTokens"].count or 0
    left_out = (usage["totalTokens"].count or 0) - prompt - output
    if left_out >= cached or cached > prompt:
        prompt, left_out = prompt + cached, left_out - cached
    return Usage(prompt, read, output + (thoughts if thoughts_apart or left_out >= thoughts else 0))
