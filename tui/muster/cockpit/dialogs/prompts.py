"""Asking for one piece of text: a reason, a note or a filter."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from muster.cockpit.dialogs.base import CANCEL, Dialog
from muster.cockpit.dialogs.field import Field
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.text import Line

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class Prompt(Dialog):
    def __init__(
        self, desk: "Desk", title: str, about: Line, field: Field, entered: Callable[[str], object]
    ) -> None:
        super().__init__(desk, title)
        self.about = about
        self.field = field
        self.entered = entered
        self._complaint: Line = []

    def press(self, key: str) -> bool:
        self._complaint = []
        if key in CANCEL:
            self.close()
        elif key != "enter":
            self.field.press(key)
        elif self.field.text.strip():
            self.close()
            self.entered(self.field.text)
        else:
            self._complaint = [("Type a few words first", ink.WARN)]
        return True

    def paste(self, text: str) -> None:
        self.field.insert(text)

    def draw(self, screen: Area) -> None:
        inside = self.frame(screen, 6, ("enter", "save"), ("esc", "cancel")).inset(1)
        inside.write(0, 0, self.about)
        inside.put(0, 1, "─" * inside.width, ink.LINE)
        self.field.draw(inside.part(0, 2, None, 3))
        inside.write(0, 5, self._complaint)


class FilterBar(Dialog):
    """It takes the footer's place, and the view follows each key."""

    def __init__(self, desk: "Desk", placeholder: str) -> None:
        super().__init__(desk, "")
        self.field = Field(desk.view.query, placeholder)

    def press(self, key: str) -> bool:
        if key in CANCEL:
            self.field = Field()
        if key in ("enter", "tab", *CANCEL):
            self.close()
        elif key in ("up", "down"):
            self.desk.view.move(1 if key == "down" else -1)
            return True
        else:
            self.field.press(key)
        self._apply()
        return True

    def paste(self, text: str) -> None:
        self.field.insert(text)
        self._apply()

    def _apply(self) -> None:
        if self.field.text.strip() != self.desk.view.query:
            self.desk.view.search(self.field.text.strip())

    def draw(self, screen: Area) -> None:
        row = screen.row(screen.height - 1)
        row.clear(ink.RAISED)
        row.put(1, 0, "/", ink.ACCENT)
        self.field.draw(row.part(2, 0))
        screen.on_click(self.close)
