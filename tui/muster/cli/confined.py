"""A session that can be only one agent, on one board, with an agent's verbs."""

import os
from collections.abc import Mapping
from typing import Any

from muster.cli.session import REVIEWER_COMMANDS, Session
from muster.model.errors import MusterError
from muster.model.text import one_line
from muster.rules.permissions import AGENT_VERBS

# Whether the name may judge is for the reviewer's commands themselves to say.
_COMMANDS = (*AGENT_VERBS, *REVIEWER_COMMANDS)


def only_verbs(caller: str) -> str:
    return f"{caller} may only run `muster VERB`, with one of {', '.join(AGENT_VERBS)}"


class Needs(Exception):
    """The caller is to ask again with this. A verb gathers what it needs before any change."""

    def __init__(self, **reply: object) -> None:
        self.reply = reply


class Confined(Session):
    """Judges what click has parsed, so no spelling of an option can read differently here."""

    def __init__(
        self,
        outer: Session,
        words: list[str],
        caller: str,
        closed_options: Mapping[tuple[str, str], str],
    ) -> None:
        super().__init__()
        self.name, self.board = outer.actor, outer.store.root
        self._caller, self._closed_options = caller, closed_options
        # Compared as text: looking a path up would tell the caller what exists here.
        self._board_names = {os.path.normpath(path) for path in (self.board, outer.board) if path}
        self._asks_json = "--json" in words

    def choose(self, attribute: str, typed: str) -> None:
        if attribute == "name" and typed.lstrip("@").lower() != self.actor.lower():
            raise self._refusal(f"{self._caller} acts only as {self.actor}; leave --as out")
        if attribute == "board" and os.path.normpath(typed) not in self._board_names:
            raise self._refusal(f"{self._caller} works only on its own board; leave --board out")

    def admit(self, command: str, options: Mapping[str, Any]) -> None:
        if command not in _COMMANDS:
            raise self._refusal(f"`{one_line(command, 40)}` is refused: {only_verbs(self._caller)}")
        for option, value in options.items():
            if value and value != "-" and (reason := self._closed_options.get((command, option))):
                raise self._refusal(reason)

    def open_cockpit(self, *, read_only: bool = False, ascii_only: bool = False) -> None:
        raise self._refusal(f"the cockpit is refused: {only_verbs(self._caller)}")

    def _refusal(self, message: str) -> MusterError:
        self.json |= self._asks_json  # parsing may not have come to it yet
        return MusterError("not_allowed", message)
