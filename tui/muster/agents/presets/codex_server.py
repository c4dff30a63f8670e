"""A conversation with `codex app-server`: one thread, and a turn for as long as it has news."""

from __future__ import annotations

import re

from muster import __version__
from muster.agents.conversation import Request
from muster.agents.events import Event, Outcome, Usage
from muster.agents.presets import codex_requests as asking
from muster.agents.presets.codex_items import CodexItems, paths_of, snake_case, usage_of, warning
from muster.agents.presets.codex_sandbox import is_within
from muster.agents.presets.faults import Trouble
from muster.agents.presets.jsonlines import Node
from muster.agents.presets.jsonrpc import UNKNOWN_METHOD, JsonRpc, key_of
from muster.agents.presets.wording import usage_report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.agents.presets import Call

_ASKS = (asking.COMMAND, asking.FILES, asking.PERMISSIONS, asking.MCP, asking.QUESTIONS)
_UNWANTED = ("turn/diff/updated",)
_BOARD_IS_CLOSED = "Only `muster` commands may change the board."
_REVIEWERS_READ = "A reviewer changes nothing."


class CodexServer(JsonRpc, CodexItems):
    def __init__(self, call: Call, model: str, rules: dict[str, object]) -> None:
        """`rules` are settings in which a resumed thread would otherwise keep its old ones."""
        super().__init__()
        self._call, self._rules = call, rules
        self._chosen: dict[str, object] = {"model": model or None}
        self._thread = self._turn = ""
        self._greeted = self._stopping = False
        self._unrecorded: list[str] = []  # messages that the thread does not hold yet
        self._unanswered: list[str] = []  # it holds these, but the model has not replied since
        self._asked: dict[str, asking.Asked] = {}
        self._changes: dict[str, Node] = {}  # file changes under way, which a request only names
        self._turns: set[str] = set()  # of this start, its subagents' too
        self._totals: dict[str, Usage] = {}  # by thread

    # Starting

    def begin(self, prompt: str) -> None:
        self._unrecorded.append(prompt)
        hello = {
            "clientInfo": {"name": "muster", "version": __version__},
            "capabilities": {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED},
        }
        self.call("initialize", hello, self._open_thread, self._cannot_start)

    def _open_thread(self, _: Node) -> None:
        self._greeted = True
        self.notify("initialized", {})
        if thread := self._call.resume:
            params = self._chosen | {"threadId": thread, "cwd": self._call.workdir}
            params |= {"config": self._rules, "excludeTurns": True}
            self.call("thread/resume", params, self._opened, self._cannot_resume)
        else:
            params = self._chosen | {"experimentalRawEvents": True}
            self.call("thread/start", params, self._opened, self._cannot_start)

    def _opened(self, result: Node) -> None:
        self._thread = result["thread"]["id"].text
        self._start_turn()

    def _cannot_start(self, error: Node) -> list[Event]:
        if error["code"].value == UNKNOWN_METHOD or "unknown variant `t" in error["message"].text:
            self.misfire, self.over = "no_protocol", True
            return []
        return self.give_up(error)

    def _cannot_resume(self, error: Node) -> list[Event]:
        events = self._cannot_start(error)
        self.misfire = self.misfire or "no_conversation"
        return events

    def _start_turn(self) -> None:
        if not self.over:
            texts, self._unanswered, self._unrecorded = self._unanswered + self._unrecorded, [], []
            self.call("turn/start", {"threadId": self._thread, "input": _input(*texts)})

    # Speaking

    def say(self, text: str) -> bool:
        if self.over or self._stopping or not self._greeted:
            return False
        self._unrecorded.append(text)
        if self._turn:
            self._steer(text)
        return True

    def _steer(self, text: str) -> None:
        """If it comes too late for this turn, the next one starts with it."""
        params = {"threadId": self._thread, "expectedTurnId": self._turn, "input": _input(text)}
        self.call("turn/steer", params, otherwise=lambda _: None)

    def interrupt(self) -> bool:
        if not self._turn:
            self._end()
        elif not self._stopping:
            params = {"threadId": self._thread, "turnId": self._turn}
            self.call("turn/interrupt", params, otherwise=lambda _: self._end())
        self._stopping = True
        return True

    def _end(self) -> None:
        """A turn that is cut short drops what it was told last, which a resumed thread needs."""

        def close(_: Node) -> None:
            self.over = True

        self._stopping = True
        if not (self.id and self._unrecorded):
            self.over = True
            return
        content = [{"type": "input_text", "text": text} for text in self._unrecorded]
        items, self._unrecorded = [{"type": "message", "role": "user", "content": content}], []
        self.call("thread/inject_items", {"threadId": self._thread, "items": items}, close, close)

    # Being asked

    def requested(self, key: str, method: str, params: Node) -> list[Event] | None:
        if method not in _ASKS:
            return None
        item = self._changes.get(params["itemId"].text, Node(None))
        asked = asking.Asked(method, params, item, self._call.workdir)
        if not asked.requests:
            self._deny(key, asked, "Nobody can be asked that here.")
        elif reason := self._never_allowed(item):
            self.refused.append(asked.requests[0].text)
            self._deny(key, asked, reason)
        else:
            self._asked[key] = asked
            self.requests |= {f"{key}#{n}": one for n, one in enumerate(asked.requests)}
        return []

    def _never_allowed(self, item: Node) -> str:
        paths = [path for change in item["changes"].children for path in paths_of(change)]
        if any(is_within(path, closed) for path in paths for closed in self._call.protected):
            return _BOARD_IS_CLOSED
        return _REVIEWERS_READ if paths and self._call.reviewer else ""

    def reply(self, key: str, request: Request, allowed: bool, text: str) -> None:
        key, _, number = key.rpartition("#")
        asked = self._asked[key]
        asked.answers[int(number)] = text
        if len(asked.answers) < len(asked.requests):
            return
        del self._asked[key]
        if allowed or request.kind == "question":
            self.respond(key, asked.response(allowed))
        else:
            self._deny(key, asked, text)

    def _deny(self, key: str, asked: asking.Asked, reason: str) -> None:
        """A denial has no place for its reason, so that goes ahead of it as a message."""

        def respond(_: Node) -> None:
            self.respond(key, asked.response(False))

        params = {
            "threadId": asked.params["threadId"].text,
            "expectedTurnId": asked.params["turnId"].text,
            "input": _input(f"Your request was denied. {reason}"),
        }
        self.call("turn/steer", params, respond, respond)

    def _withdraw(self, key: str) -> None:
        self._asked.pop(key, None)
        for one in [one for one in self.requests if one.rpartition("#")[0] == key]:
            del self.requests[one]

    # Listening

    def notified(self, method: str, params: Node) -> list[Event]:
        own = params["threadId"].text == self._thread  # otherwise a subagent's
        match method:
            case "turn/started":
                self._turn_started(params["turn"]["id"].text, own)
            case "turn/completed" if own:
                return self._turn_completed(params["turn"])
            case "item/started" | "item/completed":
                return self._item(params["item"], own, method == "item/completed")
            case "rawResponseItem/completed":
                return self.raw_item(params["item"])
            case "thread/tokenUsage/updated":
                self._count(params)
            case "serverRequest/resolved":
                self._withdraw(key_of(params["requestId"]))
            case "error" if own:  # also sent for each retry, after which the turn may still succeed
                return self.report(_trouble(params["error"]))
            case "warning" | "configWarning":
                return warning(params["message"].text or params["summary"].text)
        return []

    def _turn_started(self, turn: str, own: bool) -> None:
        self._turns.add(turn)
        if own:
            self.id, self._turn, self.succeeded = self._thread, turn, False
            for text in self._unrecorded:
                self._steer(text)

    def _turn_completed(self, turn: Node) -> list[Event]:
        self._turn, completed = "", turn["status"].text == "completed"
        self.requests.clear()
        if completed and not self._stopping and (self._unrecorded or self._unanswered):
            self._start_turn()
            return []
        self.succeeded = completed
        self._end()
        failure = self.report(_trouble(turn["error"])) if turn["error"].value else []
        return failure + usage_report(self.usage)

    def _item(self, item: Node, own: bool, completed: bool) -> list[Event]:
        kind = item["type"].text
        if kind == "userMessage":
            for text in (part["text"].text for part in item["content"].children):
                if own and completed and text in self._unrecorded:
                    self._unrecorded.remove(text)
                    self._unanswered.append(text)
            return []
        if not completed:
            if own:
                self._unanswered.clear()
            if kind == "fileChange":
                self._changes[item["id"].text] = item
            return self.item_started(item)
        self._changes.pop(item["id"].text, None)
        message = self.message
        events = self.item_completed(item)
        self.message = self.message if own else message
        return events

    def _count(self, params: Node) -> None:
        """Totals go back to a thread's beginning. On resume, the last turn's is told again."""
        thread, total = params["threadId"].text, usage_of(params["tokenUsage"]["total"])
        if params["turnId"].text in self._turns:
            before = self._totals.get(thread) or total - usage_of(params["tokenUsage"]["last"])
            self.usage += total - before
        self._totals[thread] = total

    def finish(self, exit_code: int) -> Outcome:
        # A version without the server takes its name for a prompt, or for a mistake.
        wants_terminal = re.search("terminal|No such device", self.last_line["err"])
        if not self.started and (wants_terminal or exit_code == 2):
            self.misfire = "no_protocol"
        return super().finish(exit_code)


def _input(*texts: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text} for text in texts]


def _trouble(error: Node) -> Trouble:
    """The kind is a name, or an object that holds the HTTP status under that name."""
    kind = error["codexErrorInfo"]
    status = next((one["httpStatusCode"].count for one in kind.children), None)
    name = snake_case(next(iter(kind.value), "") if isinstance(kind.value, dict) else kind.text)
    text = f"{error['message'].text} {error['additionalDetails'].text}"
    text = re.sub(r"^Reconnecting\.\.\. \d+/\d+ (?=\S)", "", text)
    return Trouble(text, status, name, "login" if "spend_limit" in name else None)
