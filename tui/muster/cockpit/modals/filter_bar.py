"""The filter. It takes the footer's place, and the view follows each key."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from muster.cockpit.modals.dialog import Dialog
from muster.cockpit.modals.prompt import LineBox


class FilterBar(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("tab", "dismiss"),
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

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value.strip() != self._text:
            self._text = event.value.strip()
            self._search(self._text)

    def on_input_submitted(self) -> None:
        self.close()

    def action_cancel(self) -> None:
        self._search("")
        self.close()

    def action_move(self, step: int) -> None:
        self._move(step)
