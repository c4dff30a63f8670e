"""What a runner can hear from an agent's program, and say to it.

A conversation does no I/O on the program: the runner feeds it lines, and sends its `outgoing`.
Every runner imports this module, so keep it light.
"""

from __future__ import annotations

import time

from muster.agents.events import Event, Outcome, Usage, Value, exit_cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal

ANSWER_LIMIT = 60_000
UNCONFINED, GUARDED = "outside its sandbox", "guarded by its own rules"  # warnings


class Request(Value):
    """What the agent waits for: leave to run a "command" or use a "tool", or a "question".

    `text` is the exact command, the tool with all that it would act on, or the question. A
    `warning` says what sets a command apart, so that no list of plain commands settles it. The
    `reason` is the model's own.
    """

    __slots__ = ("choices", "kind", "reason", "text", "warning")

    def __init__(
        self,
        kind: Literal["command", "tool", "question"],
        text: str,
        choices: Sequence[str] = (),
        warning: str = "",
        reason: str = "",
    ) -> None:
        self.kind = kind
        self.text = text
        self.choices = choices
        self.warning = warning
        self.reason = reason


class Conversation:
    """One start of a program. As it stands here, it is one that reads its prompt and only prints.

    For what a subclass cannot do, the runner takes the next best way.
    """

    two_way = False  # its stdin stays open for `outgoing`; otherwise it is the prompt's file
    stop_signal: int | None = None  # on which it reports its usage and exits

    def __init__(self) -> None:
        self.id: str | None = None  # by which a later start can go on with it
        self.usage = Usage()  # of this start alone, even if it resumed another
        self.succeeded = False  # a final event has said that the model finished
        self.stalls_at = float("inf")  # by the monotonic clock, when to stop waiting for it
        self.patience = 60.0  # how long it may retry a limit or an outage
        # By the time that it exits: why it never got going, if another way of starting might.
        self.misfire: Literal["no_protocol", "no_conversation"] | None = None
        self.refused: list[str] = []  # what the tool's own rules did not let the model do
        self.requests: dict[str, Request] = {}  # those that wait, by any key; remove to withdraw
        self.outgoing: list[str] = []  # lines for its stdin
        self.over = False  # its stdin is closed once they are sent, and it is to exit
        self.last_line = {"out": "", "err": ""}
        self._printed = ""

    @property
    def is_in_a_tool(self) -> bool:
        """Ending it now, to start it again with a message, would cut a command short."""
        return False

    @property
    def stalled(self) -> bool:
        """It has hit a fault, and will not exit by itself soon."""
        return time.monotonic() >= self.stalls_at

    def stall(self, after: float = 0) -> None:
        self.stalls_at = min(self.stalls_at, time.monotonic() + after)

    # Speaking

    def begin(self, prompt: str) -> None:
        """Only if it is two-way."""

    def say(self, text: str) -> bool:
        """True if the model will get this before the conversation is over."""
        return False

    def interrupt(self) -> bool:
        """Stop the model, learn its usage and be over. False if only a signal can do that."""
        return False

    def reply(self, key: str, request: Request, allowed: bool, text: str) -> None:
        """`text` is a question's answer, or the reason for a denial. It has left `requests`."""
        raise NotImplementedError

    # Listening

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
        text = self._printed if type(self) is Conversation else outcome.message
        if len(text) <= ANSWER_LIMIT:
            return text
        return "[the start is left out]\n" + text[-ANSWER_LIMIT:].partition("\n")[2]

    def finish(self, exit_code: int) -> Outcome:
        """Judge the run. A negative code is the signal that killed it."""
        message = self.last_line["out"]
        if exit_code == 0:
            return Outcome(True, message)
        return Outcome(False, message, exit_cause(exit_code, self.last_line["err"] or message))
