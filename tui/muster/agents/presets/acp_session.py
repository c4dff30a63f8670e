"""One ACP session: the handshake, then a prompt, and another for each thing said meanwhile."""

from __future__ import annotations

import re
import signal
from functools import partial

from muster.agents.conversation import Request
from muster.agents.events import Event, Outcome, as_cause
from muster.agents.presets import Call, gemini_policy
from muster.agents.presets.acp_tools import ToolCall, by_rule, request_for
from muster.agents.presets.acp_usage import Meter
from muster.agents.presets.faults import Trouble
from muster.agents.presets.fragments import Fragments
from muster.agents.presets.gemini_ledger import Ledger
from muster.agents.presets.jsonlines import MESSAGE_LIMIT, Node
from muster.agents.presets.jsonrpc import JsonRpc
from muster.agents.presets.wording import usage_report

VERSION = 1
HANDSHAKE_TIME = 120.0  # seconds; `npx` may have to fetch the agent first
_AUTH_REQUIRED = -32000
_ERROR_KINDS = ("errorKind", "codexErrorInfo", "codex_error_info")
_NO_ACP = "did not answer in the Agent Client Protocol; check its `command`"
_ONLY_MID_TURN = {"steering": {"idleBehavior": "promptRequired"}}
_RETRY = r"(?s)\[Retry \d+/\d+\] (.*)\. Retrying in"  # as Gemini CLI words it
_STOPS = {
    "max_tokens": "the model ran out of tokens",
    "max_turn_requests": "the agent reached its own limit of steps",
    "refusal": "the model refused to go on",
    "cancelled": "the agent's turn was cancelled",
}


class AcpSession(JsonRpc):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call = call
        self.stall(HANDSHAKE_TIME)
        self._agent: Node | None = None  # its answer to `initialize`
        self._session: str | None = None  # set once it can be prompted
        self._unsent: list[str] = []
        self._in_turn = self._cancelled = self._interrupted = False
        self._steers = False
        self._steering = 0  # messages that it has yet to accept
        self._tools: dict[str, ToolCall] = {}  # those under way
        self._asking: dict[str, tuple[ToolCall, Node]] = {}  # with the options, by request
        self._fragments = Fragments()
        self._meter = Meter(call.used.cost or 0.0)
        self._is_gemini = False

    # The handshake

    def begin(self, prompt: str) -> None:
        self._unsent.append(prompt)
        hello = {"protocolVersion": VERSION, "clientCapabilities": {}}
        self.call("initialize", hello, self._initialized, self._not_initialized)

    def _not_initialized(self, error: Node) -> list[Event]:
        self.over, self.last_line["err"] = True, error["message"].text
        return []

    def _initialized(self, agent: Node) -> list[Event]:
        if (version := agent["protocolVersion"].count) != VERSION:
            said = f"it speaks version {version}, and Muster {VERSION}" if version else ""
            return self._not_initialized(Node({"message": said}))
        self._agent, self.stalls_at = agent, float("inf")
        self._steers = agent["_meta"]["steering"]["supported"].value is True
        self._is_gemini = agent["agentInfo"]["name"].text == "gemini-cli"
        if self._is_gemini:
            self._meter.ledger = Ledger(gemini_policy.home(self._call.env))
        place, old = {"cwd": self._call.workdir, "mcpServers": []}, self._call.resume
        if not old:
            self.call("session/new", place, lambda new: self._opened(new["sessionId"].text, new))
        elif self._can_load:
            load = place | {"sessionId": old}
            self.call("session/load", load, lambda it: self._opened(old, it), self._not_loaded)
        else:
            return self._not_loaded(Node(None))
        return []

    @property
    def _can_load(self) -> bool:
        return bool(self._agent and self._agent["agentCapabilities"]["loadSession"].value)

    def _not_loaded(self, error: Node) -> list[Event]:
        if error["code"].value != _AUTH_REQUIRED:
            self.misfire = "no_conversation"
            error = Node({"message": "the agent could not load the conversation"})
        return self.give_up(error)

    def _opened(self, session: str, offer: Node) -> None:
        def ready(_: Node) -> None:
            self._session = session
            self._deliver()

        model, about = self._call.model, {"sessionId": session}
        options = offer["configOptions"].children
        option = next((one["id"].text for one in options if one["category"].text == "model"), "")
        if not model:
            ready(offer)
        elif option:
            choice = about | {"configId": option, "value": model}
            self.call("session/set_config_option", choice, ready, self._no_such_model)
        else:
            self.call("session/set_model", about | {"modelId": model}, ready, self._no_such_model)

    def _no_such_model(self, error: Node) -> list[Event]:
        message = f"the agent did not accept the model {self._call.model}: {error['message'].text}"
        return self.give_up(Node({"message": message}))

    # Speaking

    def say(self, text: str) -> bool:
        if self.over or self._interrupted or self._cancel_would_forget:
            return False
        self._unsent.append(text)
        self._deliver()
        return True

    @property
    def is_in_a_tool(self) -> bool:
        return not all(tool.is_refused for tool in self._tools.values())

    @property
    def _cancel_would_forget(self) -> bool:
        """Cancelled as it awaits its model, Gemini CLI drops the whole turn, prompt and all."""
        return self._in_turn and self._is_gemini

    def _deliver(self) -> None:
        """Agents differ in what a second prompt does, so one that cannot be steered is cancelled.

        That waits for its tools to end, as a cancel would kill them.
        """
        if not (self._unsent and self._session) or self.over or self._cancelled:
            return
        if self._in_turn and not self._steers:
            if not self.is_in_a_tool:
                self._cancel()
            return
        text, self._unsent = "\n\n".join(self._unsent), []
        message = {"sessionId": self._session, "prompt": [{"type": "text", "text": text}]}
        if self._in_turn:
            self._steering += 1
            steered = partial(self._steered, text)
            self.call("_session/steering", {**message, "_meta": _ONLY_MID_TURN}, steered, steered)
        else:
            self._in_turn, self.succeeded, self.message = True, False, ""
            self.call("session/prompt", message, self._turn_ended, self._turn_failed)

    def _steered(self, text: str, answer: Node) -> list[Event]:
        self._steering -= 1
        if (outcome := answer["outcome"].text) != "injected":
            self._steers = False
            self._unsent.append(text)
        if outcome == "startedNewTurn":  # whose end nothing would tell
            self.notify("session/cancel", {"sessionId": self._session})
        return self._go_on()

    def _cancel(self) -> None:
        self._cancelled = True
        self.notify("session/cancel", {"sessionId": self._session})
        self._withdraw_requests()

    def _withdraw_requests(self) -> None:
        for key in self._asking:
            self.respond(key, {"outcome": {"outcome": "cancelled"}})
        self._asking.clear()
        self.requests.clear()

    def interrupt(self) -> bool:
        self._interrupted = True
        if self._cancel_would_forget:
            self.stop_signal = signal.SIGKILL  # the ledger has its tokens
            return False
        self.over = not self._in_turn
        if self._in_turn and not self._cancelled:
            self._cancel()
        return True

    def _turn_ended(self, answer: Node) -> list[Event]:
        reason, was_cancelled = answer["stopReason"].text, self._cancelled
        self._in_turn = self._cancelled = False
        self._tools.clear()
        self._withdraw_requests()
        self._meter.add_turn(answer["usage"])
        self._count()
        events = self._fragments.rest()
        # Some answer a cancel as though the turn were complete.
        self.succeeded = reason == "end_turn" and not self._interrupted
        if not (self.succeeded or was_cancelled):
            events += self.report(Trouble(_STOPS.get(reason, "the turn ended for no known reason")))
        return events + self._go_on()

    def _turn_failed(self, error: Node) -> list[Event]:
        if self._cancelled and not _trouble(error).fault:
            return self._turn_ended(error)
        self._in_turn = False
        self._withdraw_requests()
        self._count()
        return self._fragments.rest() + self.give_up(error) + usage_report(self.usage)

    def _go_on(self) -> list[Event]:
        if not self._interrupted:
            self._deliver()
        if self._in_turn or self.over or (self._steering and not self._interrupted):
            return []
        self.over = True
        return usage_report(self.usage)

    def give_up(self, error: Node) -> list[Event]:
        self.over, self.succeeded = True, False
        return self.report(_trouble(error))

    # Requests

    def requested(self, key: str, method: str, params: Node) -> list[Event] | None:
        if method != "session/request_permission":
            return None
        tool, options = self._tool(params["toolCall"]), params["options"]
        events = self._show(tool)
        self._asking[key] = (tool, options)
        if self._cancelled:
            self._withdraw_requests()
        elif (allowed := by_rule(tool, self._call)) is not None:
            if not allowed:
                self.refused.append(tool.event().text)
            self._choose(key, allowed=allowed)
        else:
            # Gemini CLI marks a wider sandbox only by offering no lasting leave.
            widens = self._is_gemini and _option(options, "allow_always") is None
            self.requests[key] = request_for(tool, self._call.workdir, may_leave_sandbox=widens)
        return events

    def reply(self, key: str, request: Request, allowed: bool, text: str) -> None:
        if text and not allowed:  # an option has no room for a reason
            self._asking[key][0].is_refused = True
            self._unsent.append(f"This was denied: {request.text[:200]}\n\n{text}")
            self._deliver()  # before the agent can go back to its model
        if key in self._asking:
            self._choose(key, allowed=allowed)

    def _choose(self, key: str, *, allowed: bool) -> None:
        """Never a lasting option: the agent would keep it, beyond the operator's sight."""
        tool, options = self._asking.pop(key)
        option = _option(options, "allow_once" if allowed else "reject_once")
        tool.is_refused = not allowed or option is None
        if allowed and option is None:
            self.refused.append(tool.command or tool.event().text)
        chosen = {"outcome": "selected", "optionId": option}
        self.respond(key, {"outcome": {"outcome": "cancelled"} if option is None else chosen})

    # Listening

    def notified(self, method: str, params: Node) -> list[Event]:
        update = params["update"]
        kind = update["sessionUpdate"].text if method == "session/update" else ""
        if kind == "usage_update":
            self._meter.note_cost(update["cost"], is_history=self._session is None)
            self._count()
        if not self._in_turn:  # a loaded session's history
            return []
        text = update["content"]["text"].text
        if kind == "agent_thought_chunk" and self._is_gemini and (retry := re.match(_RETRY, text)):
            self._count()
            return self.report(Trouble(retry[1]))
        if kind == "agent_message_chunk":
            self._replied()
            self.message = (self.message + text)[-MESSAGE_LIMIT:]
            return self._fragments.add(text)
        if kind not in ("tool_call", "tool_call_update"):
            return []
        self._count()
        tool = self._tool(update)
        # Some announce a call before its arguments have come.
        is_known = tool.subject or tool.fields["status"].text not in ("", "pending")
        events = self._show(tool) if is_known else []
        if tool.has_ended:
            del self._tools[update["toolCallId"].text]
            if tool.broke_own_rules:
                self.refused.append(tool.command or tool.output)
            events.append(tool.result())
            self._deliver()
        return events

    def _replied(self) -> None:
        """Until then, an agent may keep neither the session nor the prompt."""
        self.trouble = None
        self.id = self._session if self._can_load else None

    def _tool(self, fields: Node) -> ToolCall:
        new = ToolCall(title_is_command=self._is_gemini)
        tool = self._tools.setdefault(fields["toolCallId"].text, new)
        tool.update(fields)
        return tool

    def _show(self, tool: ToolCall) -> list[Event]:
        if tool.is_shown:
            return []
        tool.is_shown = True
        self._replied()
        return self._fragments.rest() + self.called(tool.event())

    def _count(self) -> None:
        self.usage = self._meter.usage(self._session)

    def read_text(self, line: str, stream: str) -> list[Event]:
        """Agents keep their debugging logs on stderr. Its last words may yet explain an exit."""
        super().read_text(line, stream)
        return []

    def finish(self, exit_code: int) -> Outcome:
        self._count()
        # Its answer to the prompt is the verdict, however it takes the end of its input.
        outcome = super().finish(0 if self.succeeded else exit_code)
        if self._agent is None and not outcome.fault:
            last_words = self.last_line["err"] or self.last_line["out"]
            said = f". It said: {last_words}" if last_words else ""
            outcome.cause = as_cause(f"the program {_NO_ACP}{said}")
        return outcome


def _option(options: Node, kind: str) -> str | None:
    return next((o["optionId"].text for o in options.children if o["kind"].text == kind), None)


def _trouble(error: Node) -> Trouble:
    """The protocol has a code for a missing login alone. Agents put the rest where they like."""
    data, code = error["data"], error["code"]
    detail = data.text or data["message"].text or data["details"].text
    text = ": ".join(dict.fromkeys(filter(None, (error["message"].text, detail))))
    kinds = " ".join(str(data[key].value) for key in _ERROR_KINDS if data[key].value)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kinds)
    return Trouble(text, code.count, name, "login" if code.value == _AUTH_REQUIRED else None)
