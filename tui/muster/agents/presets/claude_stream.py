"""Claude Code's stream both ways: messages, control requests, and knowing when it has done."""

from __future__ import annotations

import os

from muster.agents.conversation import Request
from muster.agents.events import Event, Usage, as_cause
from muster.agents.presets.claude_output import ClaudeOutput
from muster.agents.presets.claude_requests import Asking
from muster.agents.presets.jsonlines import Node

FLAGS = (
    ("--input-format", "stream-json"),
    ("--permission-prompt-tool", "stdio"),
    ("--replay-user-messages",),
    ("--include-partial-messages",),
)
_USAGE, _RULES = "get_usage", "list_permission_rules"


class ClaudeStream(ClaudeOutput):
    """It never exits by itself, so it is over once it is idle with nothing left to wake it."""

    two_way = True

    def __init__(self, used: Usage | None = None) -> None:
        super().__init__(used)
        self._unheard: dict[str, str] = {}  # messages in its queue, by id
        self._in_turn = False
        self._running = False  # it says so from before a turn until all that follow from it
        self._background: list[str] = []
        self._asking: dict[str, Asking] = {}
        self._ask_rules: list[str] | None = None
        self._awaited: dict[str, str] = {}  # the subtypes of our control requests, by id
        self._usage_is_stale = False

    # Speaking

    def begin(self, prompt: str) -> None:
        # The baseline, which it answers before it takes the prompt.
        self._control(_USAGE, skip_behaviors=True)
        self._control(_RULES)
        self.say(prompt)

    def say(self, text: str) -> bool:
        if not self.over:
            self._unheard[self._send_message(text)] = text
        return not self.over

    def interrupt(self) -> bool:
        if not self.over:
            self._control("interrupt", cancel_queued=True)
            # Left in its queue, these would start a turn. This way they wait in the conversation.
            for text in self._unheard.values():
                self._send_message(text, shouldQuery=False)
            self.requests.clear()
            self.over = True
        return True

    def reply(self, key: str, request: Request, allowed: bool, text: str) -> None:
        if response := self._asking[key].response(allowed, text):
            del self._asking[key]
            self._respond(key, subtype="success", response=response)
        else:
            self.requests[key] = self._asking[key].request()

    def _send_message(self, text: str, **more: object) -> str:
        message, uuid = {"role": "user", "content": text}, _new_id()
        self.send({"type": "user", "message": message, "uuid": uuid, **more})
        return uuid

    def _control(self, subtype: str, **more: object) -> None:
        key = _new_id()
        self._awaited[key] = subtype
        request = {"subtype": subtype, **more}
        self.send({"type": "control_request", "request_id": key, "request": request})

    def _respond(self, key: str, **response: object) -> None:
        self.send({"type": "control_response", "response": {"request_id": key, **response}})

    def _ask_for_usage(self) -> None:
        """One at a time. The options spare it a scan of every transcript, and a wait."""
        self._usage_is_stale = _USAGE in self._awaited.values()
        if not (self._usage_is_stale or self.over):
            self._control(_USAGE, skip_behaviors=True, detached=True)

    # Listening

    def read_text(self, line: str, stream: str) -> list[Event]:
        is_error = not self.started and line.lower().startswith("error")
        if is_error and any(flag in line.partition("(")[0] for flag, *_ in FLAGS):
            self.misfire = "no_protocol"
        return super().read_text(line, stream)

    def read(self, event: Node) -> list[Event]:
        match event["type"].text, event["subtype"].text:
            case "control_request", _:
                self._asked(event["request_id"].text, event["request"])
            case "control_cancel_request", _:
                self.requests.pop(event["request_id"].text, None)
                self._asking.pop(event["request_id"].text, None)
            case "control_response", _:
                self._answered(event["response"])
            case "stream_event", _ if event["event"]["type"].text == "message_delta":
                self.meter.count_output(event["event"]["usage"])
                self._ask_for_usage()
            case "assistant" | "user", _ if event["parent_tool_use_id"].text:
                self._ask_for_usage()  # a subagent's replies are not streamed
            case "user", _:
                self._heard(event["uuid"].text)
            case "command_lifecycle", _ if event["state"].text == "started":
                self._heard(event["command_uuid"].text)
            case "system", "background_tasks_changed":
                tasks = (task for task in event["tasks"].children if not task["ambient"].value)
                self._background = [task["description"].text for task in tasks]
            case "system", "session_state_changed":
                self._running = event["state"].text != "idle"
                return self._end_if_done()
        return super().read(event)

    def _heard(self, uuid: str) -> None:
        if not self.over and self._unheard.pop(uuid, None) is not None:
            self._in_turn, self.succeeded = True, False

    def _asked(self, key: str, asked: Node) -> None:
        if asked["subtype"].text != "can_use_tool":
            self._respond(key, subtype="error", error="Muster cannot answer this request")
        elif not self.over:
            self.judged.add(asked["tool_use_id"].text)
            self._asking[key] = Asking(asked, self._ask_rules)
            self.requests[key] = self._asking[key].request()

    def _answered(self, response: Node) -> None:
        """Our own responses are echoed, and a version may lack a request. Neither matters."""
        subtype, answer = self._awaited.pop(response["request_id"].text, ""), response["response"]
        if subtype == _USAGE:
            self.meter.read_session(answer["session"])
            if self._usage_is_stale:
                self._ask_for_usage()
        elif subtype == _RULES and isinstance(answer["state"]["rules"].value, list):
            rules = answer["state"]["rules"].children
            self._ask_rules = [one["rule"].text for one in rules if one["behavior"].text == "ask"]

    def conclude(self, result: Node) -> list[Event]:
        if self.over and self._unheard and result["is_error"].value is False:
            return []  # a message that was only stored has a result too
        self._in_turn = False
        events = super().conclude(result)
        if not self.succeeded:
            self.interrupt()
        return events + self._end_if_done()

    def _end_if_done(self) -> list[Event]:
        if self.over or self._in_turn or self._running or self._unheard or not self.succeeded:
            return []
        if self._background:
            return [Event("notice", as_cause(f"waits for {', '.join(self._background)}"))]
        self.over = True
        return []


def _new_id() -> str:
    """A UUID, without the cost of importing that module."""
    digits = os.urandom(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"
