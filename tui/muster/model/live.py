"""What an open run says of itself. Its runner keeps this in `.muster/live/<run id>.json`."""

from typing import Literal

from msgspec import Struct

from muster.model.record import Usage


class Request(Struct, frozen=True, gc=False):
    """What the agent waits for. `text` is the exact command, use of a tool, or question."""

    number: int  # counts the task's requests
    kind: Literal["command", "tool", "question"]
    text: str
    choices: tuple[str, ...] = ()
    asked: float = 0
    until: float | None = None  # when it is denied
    warning: str = ""  # what sets a command apart, such as "outside its sandbox"
    reason: str = ""  # in the model's words
    rule: str = ""  # what to keep, if it is always allowed

    @property
    def is_question(self) -> bool:
        return self.kind == "question"


class Live(Struct, frozen=True, gc=False):
    usage: Usage = Usage()
    conversation: str | None = None
    requests: tuple[Request, ...] = ()
    requests_made: int = 0
    listens: bool = False  # it can be told something without being started again
    # On another machine:
    node: str | None = None
    unplaced: str = ""  # why its engine has no node for it yet
    cut_off: str = ""  # why home has no link to it
    no_room: str = ""  # why home cannot take its work yet


NOTHING_YET = Live()
