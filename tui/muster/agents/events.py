"""What any agent's output is turned into.

Every runner imports this module, so it imports nothing at start-up.
"""

from __future__ import annotations

from muster.model.secrets import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Kind = Literal["said", "tool", "result", "usage", "limit", "notice", "asks", "told"]
    Fault = Literal["limit", "outage", "login"]

CAUSE_WIDTH = 300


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

    def __add__(self, other: Usage) -> Usage:
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in self.__slots__}
        return Usage(**{n: b if a is None else a + (b or 0) for n, (a, b) in pairs.items()})

    def __sub__(self, earlier: Usage) -> Usage:
        """What a conversation's total has grown by."""
        known = self.known().items()
        return Usage(**{name: max(0, now - (getattr(earlier, name) or 0)) for name, now in known})

    def known(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        return {name: value for name, value in values.items() if value is not None}


class Outcome(Value):
    """How a run ended.

    `message` is the agent's final text and `cause` one line on why it failed. A `fault` is the
    account's doing, not the task's: "limit" and "outage" pass by themselves (at `resets_at`, in
    Unix seconds, when known) and "login" needs a person.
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
