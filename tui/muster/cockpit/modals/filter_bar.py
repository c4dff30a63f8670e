"""The filter. It takes the footer's place, and the view follows each key."""

from collections.abc import Callable
from typing import ClassVar, cast

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from muster.cockpit.keyboard import KeysInTurn
from muster.cockpit.modals.dialog import Dialog
from muster.cockpit.modals.prompt import LineBox


class FilterBar(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("tab", "keep"),
        ("up", "move(-1)"),
        ("down", "move(1)"),
    ]

    def __init__(
        self,
        text: str,
        placeholder: str,
        search: Callable[[str], None],
        move: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._text, self._search, self._move = text, search, move
        self._input = LineBox(text, placeholder)

    def compose(self) -> ComposeResult:
        yield Horizontal(Label("/"), self._input)

    def on_input_changed(self) -> None:
        if cast(KeysInTurn, self.app).typed.empty():
            self._follow()
        else:  # a burst is searched for once
            self.set_timer(0.2, self._follow)

    def _follow(self) -> None:
        if (text := self._input.value.strip()) != self._text and self.is_active:
            self._text = text
            self._search(text)

    def action_keep(self) -> None:
        self._follow()
        self.close()

    def on_input_submitted(self) -> None:
        self.action_keep()

    def action_cancel(self) -> None:
        self._search("")
        self.close()

    def action_move(self, step: int) -> None:
        self._follow()
        self._move(step)
