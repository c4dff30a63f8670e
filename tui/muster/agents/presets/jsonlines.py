"""The base for tools that print one JSON object a line."""

from __future__ import annotations

import json
import re
import signal
import time

from muster.agents.conversation import Conversation
from muster.agents.events import Event, Outcome, as_cause, exit_cause
from muster.agents.presets.faults import Trouble
from muster.agents.presets.wording import encodable, looks_like_json, without_json
from muster.model.secrets import redact

MESSAGE_LIMIT = 1 << 18
NO_PROGRESS = Event("notice", "", progress=False)  # a line with no event is a sign of life
_STACK_FRAME = r"\s+at \S.*(?:[:(]|<anonymous>)"


class Node:
    """A JSON value of any shape. What is missing or of the wrong type reads as empty."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __getitem__(self, key: str) -> Node:
        return Node(self.value.get(key) if isinstance(self.value, dict) else None)

    @property
    def children(self) -> list[Node]:
        values = list(self.value.values()) if isinstance(self.value, dict) else self.value
        return [Node(value) for value in values] if isinstance(values, list) else []

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float):
            return None
        return self.value if 0 <= self.value < 1e15 else None

    @property
    def count(self) -> int | None:
        return None if self.number is None else int(self.number)


def decode(line: str) -> Node | None:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return Node(value) if isinstance(value, dict) else None


def total(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


class JsonLines(Conversation):
    """Subclasses turn objects into events in `read`, and keep these three current.

    `succeeded`: the tool's final event said so. `trouble`: the latest error that the tool has not
    recovered from. `message`: the model's words since its last tool call.
    """

    stop_signal = signal.SIGINT

    def __init__(self) -> None:
        super().__init__()
        self.trouble: Trouble | None = None
        self.message = ""
        self.started = False
        self._failing_since = 0.0

    def read(self, event: Node) -> list[Event]:
        raise NotImplementedError

    def send(self, message: dict[str, object]) -> None:
        self.outgoing.append(json.dumps(message))

    def feed(self, line: str, stream: str) -> list[Event]:
        if not line.strip():
            return []
        if stream == "out" and (event := decode(line)):
            self.started = True
            events = self.read(event)
        elif stream == "out" and (line.lstrip().startswith("{") or looks_like_json(line)):
            events = [Event("notice", f"skipped an unreadable event of {len(line):,} characters")]
        else:
            events = self.read_text(line, stream)
        shown = [Event(e.kind, encodable(e.text), e.progress) for e in events if e.text.strip()]
        is_noise = stream == "err" or (self.trouble and self.trouble.fault)
        return shown or ([NO_PROGRESS] if is_noise else [])

    def read_text(self, line: str, stream: str) -> list[Event]:
        if re.match(_STACK_FRAME, line[:2000]):
            return []
        text = "" if looks_like_json(line) and '"message"' not in line else without_json(line)
        # Usage hints and stack frames follow the line that names the error.
        if text and ("error" in text.lower() or not self._died_of_error(stream)):
            self.last_line[stream] = text
        return [Event("notice", redact(text), progress=False)]

    def _died_of_error(self, stream: str) -> bool:
        return not self.started and self.last_line[stream].lower().startswith("error")

    def said(self, text: str) -> list[Event]:
        self.trouble = None
        self.message = text[-MESSAGE_LIMIT:]
        return [Event("said", text.strip())]

    def called(self, *calls: Event) -> list[Event]:
        self.trouble = None
        self.message = ""
        return list(calls)

    def report(self, trouble: Trouble) -> list[Event]:
        """Tools retry for minutes, or for ever. The account's pause waits better than they do."""
        earlier, self.trouble = self.trouble, trouble
        if not (trouble.fault and earlier and earlier.fault):
            self._failing_since = time.monotonic()  # one 401 may only be a token to refresh
        elif not self.over:
            overdue = time.monotonic() - self._failing_since >= self.patience
            if overdue or trouble.fault == "login":
                self.stall()
        return [] if earlier and earlier.cause == trouble.cause else [trouble.event()]

    def finish(self, exit_code: int) -> Outcome:
        message = encodable(self.message).strip()
        if self.succeeded and exit_code == 0:
            return Outcome(True, message)
        if self.trouble and not self.succeeded:
            outcome = self.trouble.outcome(message)
            outcome.cause = encodable(outcome.cause)
            return outcome
        last_words = self.last_line["err"] or self.last_line["out"]
        # Once the model is at work, stderr may quote its commands, so it is no evidence.
        if not self.started and exit_code > 0 and (trouble := Trouble(last_words)).fault:
            return trouble.outcome(message)
        if exit_code == 0:
            return Outcome(False, message, as_cause(f"ended with no final event. {last_words}"))
        return Outcome(False, message, exit_cause(exit_code, last_words))
