"""The base for tools that speak JSON-RPC, one message a line."""

from __future__ import annotations

import json

from muster.agents.events import Event
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import JsonLines, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    Callback = Callable[[Node], list[Event] | None]

UNKNOWN_METHOD = -32601


def key_of(request_id: Node) -> str:
    """A request's id, which may be a number or a string, as a key for `requests` and `respond`."""
    return json.dumps(request_id.value)


class JsonRpc(JsonLines):
    """Subclasses make calls, and hear the tool in `requested` and `notified`."""

    two_way = True

    def __init__(self) -> None:
        super().__init__()
        self._calls = 0
        self._awaited: dict[str, tuple[Callback | None, Callback]] = {}

    def call(
        self,
        method: str,
        params: Mapping[str, object],
        then: Callback | None = None,
        otherwise: Callback | None = None,
    ) -> None:
        """`then` gets the result. `otherwise`, by default `give_up`, gets the error object."""
        self._calls += 1
        self._awaited[str(self._calls)] = (then, otherwise or self.give_up)
        self._send(id=self._calls, method=method, params=params)

    def notify(self, method: str, params: Mapping[str, object]) -> None:
        self._send(method=method, params=params)

    def respond(self, key: str, result: Mapping[str, object]) -> None:
        self._send(id=json.loads(key), result=result)

    def requested(self, key: str, method: str, params: Node) -> list[Event] | None:
        """Must lead to `respond(key, ...)`, now or later. None if the method is unknown."""
        return None

    def notified(self, method: str, params: Node) -> list[Event]:
        return []

    def give_up(self, error: Node) -> list[Event]:
        """Ends the conversation as a failure."""
        self.over, self.succeeded = True, False
        return self.report(Trouble(error["message"].text))

    def read(self, event: Node) -> list[Event]:
        method, key = event["method"].text, key_of(event["id"])
        if method and event["id"].value is None:
            return self.notified(method, event["params"])
        if method:
            events = self.requested(key, method, event["params"])
            if events is None:  # the tool would wait for ever
                error = {"code": UNKNOWN_METHOD, "message": f"Method not found: {method}"}
                self._send(id=event["id"].value, error=error)
            return events or []
        if key not in self._awaited:
            return []
        then, otherwise = self._awaited.pop(key)
        if event["error"].value is not None:
            return otherwise(event["error"]) or []
        return (then(event["result"]) if then else None) or []

    def _send(self, **message: object) -> None:
        self.send({"jsonrpc": "2.0", **message})
