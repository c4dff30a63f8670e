"""What any agent's output is turned into, and the parser for a plain program.

Every runner imports this module, so it imports nothing at start-up.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Kind = Literal["said", "tool", "result", "usage", "limit", "notice"]
    Fault = Literal["limit", "login"]

CAUSE_WIDTH = 300
ANSWER_LIMIT = 60_000

# The first group of each pattern is kept and the rest of the match is hidden.
_SECRETS = (
    r"(://)[^/\s]+(?=@)",
    r"(://[^\s?]+\?)[^\s\"')]+",
    r"(?i)(\b(?:bearer|basic) )(?=[a-z]*[^a-z\s])[\w.~+/=-]{8,}",
    r"(?i)((?:key|token|secret|password)(?: provided| is)?[\"']?(?:=|: ?)[\"']?)"
    r"(?=[a-z]*[^a-z\s])[^\s\"',]{6,}",
    r"()\b(?:sk-|sk_|gsk_|xai-|AIza|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|eyJ)[\w.*-]{8,}",
)


class Value:
    """Equality and a repr from `__slots__`, without the cost of importing dataclasses."""

    __slots__: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name) for name in self.__slots__
        )

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__slots__)
        return f"{type(self).__name__}({fields})"


class Event(Value):
    """One readable piece of output; a "result" is what a tool call returned.

    Without `progress` it does not reset the silence timer.
    """

    __slots__ = ("kind", "progress", "text")

    def __init__(self, kind: Kind, text: str, progress: bool = True) -> None:
        self.kind = kind
        self.text = text
        self.progress = progress


class Usage(Value):
    """Tokens and dollars so far. `input` includes `cached`; None means unknown."""

    __slots__ = ("cached", "cost", "input", "output")

    def __init__(
        self,
        input: int | None = None,
        cached: int | None = None,
        output: int | None = None,
        cost: float | None = None,
    ) -> None:
        self.input = input
        self.cached = cached
        self.output = output
        self.cost = cost


class Outcome(Value):
    """How a run ended.

    `message` is the agent's final text and `cause` one line on why it failed. A `fault` is the
    account's doing, not the task's: "limit" passes by itself (at `resets_at`, in Unix seconds,
    when known) and "login" needs a person.
    """

    __slots__ = ("cause", "fault", "message", "ok", "resets_at")

    def __init__(
        self,
        ok: bool,
        message: str = "",
        cause: str = "",
        fault: Fault | None = None,
        resets_at: float | None = None,
    ) -> None:
        self.ok = ok
        self.message = message
        self.cause = cause
        self.fault = fault
        self.resets_at = resets_at


class Parser:
    """Reads a plain program's output; presets extend it.

    `stalled` turns true when the tool has hit a fault but will not exit by itself.
    """

    def __init__(self) -> None:
        self.usage = Usage()
        self.stalled = False
        self.last_line = {"out": "", "err": ""}
        self._printed = ""

    def feed(self, line: str, stream: str) -> list[Event]:
        """Take one line, without its newline, from the stream "out" or "err"."""
        if line.strip():
            self.last_line[stream] = line.strip()
        if stream == "out":
            self._printed += f"{line}\n"
            if len(self._printed) > 2 * ANSWER_LIMIT:
                self._printed = self._printed[-ANSWER_LIMIT - 1 :]
        return [Event("said", line)]

    def answer(self, outcome: Outcome) -> str:
        """A reviewer's whole answer: a preset's final text, or all that a plain program printed."""
        text = self._printed if type(self) is Parser else outcome.message
        if len(text) <= ANSWER_LIMIT:
            return text
        return "[the start is left out]\n" + text[-ANSWER_LIMIT:].partition("\n")[2]

    def finish(self, exit_code: int) -> Outcome:
        """Judge the run. A negative code is the signal that killed it."""
        message = self.last_line["out"]
        if exit_code == 0:
            return Outcome(True, message)
        return Outcome(False, message, exit_cause(exit_code, self.last_line["err"] or message))


def exit_cause(exit_code: int, last_words: str) -> str:
    if exit_code >= 0:
        return as_cause(f"exit {exit_code}: {last_words}" if last_words else f"exit {exit_code}")
    import signal

    names = {number.value: number.name for number in signal.Signals}
    return f"killed by {names.get(-exit_code, f'signal {-exit_code}')}"


def as_cause(text: str) -> str:
    """One short line without secrets, fit for a task file or an alert."""
    line = redact(" ".join(text[: CAUSE_WIDTH * 8].split()))
    return line if len(line) <= CAUSE_WIDTH else line[: CAUSE_WIDTH - 1] + "…"


def redact(text: str) -> str:
    import re

    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text)
    return text
