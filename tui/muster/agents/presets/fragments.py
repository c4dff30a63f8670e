"""A model's text that comes in fragments, held back until they make a line."""

from __future__ import annotations

from muster.agents.events import Event

_LONGEST_HELD_LINE = 2000


class Fragments:
    def __init__(self) -> None:
        self._held = ""

    def add(self, text: str) -> list[Event]:
        lines, _, self._held = (self._held + text).rpartition("\n")
        if len(self._held) > _LONGEST_HELD_LINE:
            lines, self._held = f"{lines}\n{self._held}", ""
        return [Event("said", lines.strip("\n"))]

    def rest(self) -> list[Event]:
        held, self._held = self._held, ""
        return [Event("said", held)]
