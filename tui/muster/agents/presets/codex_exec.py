"""The output of `codex exec --json`."""

from __future__ import annotations

from muster.agents.events import Event, Outcome, Usage
from muster.agents.presets.codex_items import CodexItems, usage_of
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import Node
from muster.agents.presets.wording import usage_report


class CodexExec(CodexItems):
    def __init__(self, counted: Usage | None = None) -> None:
        """`counted` is given for a resumed thread, whose usage Codex reports as a whole."""
        super().__init__()
        self._counted = counted

    def read(self, event: Node) -> list[Event]:
        match event["type"].text:
            case "thread.started":
                self.id = event["thread_id"].text or None
            case "item.started":
                return self.item_started(event["item"])
            case "item.completed":
                return self.item_completed(event["item"])
            case "error":  # also sent for each retry, after which the run may still succeed
                return self.report(Trouble(event["message"].text))
            case "turn.failed":
                self.succeeded = False
                return self.report(Trouble(event["error"]["message"].text))
            case "turn.completed":
                self.succeeded = True
                self.usage = usage_of(event["usage"]) - (self._counted or Usage())
                return usage_report(self.usage)
        return []

    def finish(self, exit_code: int) -> Outcome:
        outcome = super().finish(exit_code)
        if self._counted and not (self.started or outcome.fault) and exit_code == 1:
            self.misfire = "no_conversation"
        return outcome
