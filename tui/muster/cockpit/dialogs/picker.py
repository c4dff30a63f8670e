"""Choosing from a list that narrows as you type."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from muster.cockpit.dialogs.base import CANCEL, Dialog
from muster.cockpit.dialogs.field import Field
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor
from muster.cockpit.draw.text import Line

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_MOST = 200
_ROWS = 14
STEPS = {"down": 1, "ctrl+n": 1, "up": -1, "ctrl+p": -1}


class Choice(NamedTuple):
    line: Line
    note: str
    chosen: Callable[[], object]


def narrowed(choices: Iterable[Choice], query: str) -> list[Choice]:
    """Those that hold every word; any that start with the query come first."""
    query = query.casefold().strip()
    texts = (("".join(text for text, _ in one.line).casefold(), one) for one in choices)
    found = [(text, one) for text, one in texts if all(word in text for word in query.split())]
    return [one for _, one in sorted(found, key=lambda pair: not pair[0].startswith(query))]


class Picker(Dialog):
    def __init__(
        self, desk: "Desk", title: str, placeholder: str, offer: Callable[[str], Iterable[Choice]]
    ) -> None:
        super().__init__(desk, title)
        self.field = Field(placeholder=placeholder)
        self.offer = offer
        self.cursor: Cursor[Choice] = Cursor(id)
        self._narrow()
        self._rows = max(3, min(_ROWS, len(self.cursor.items)))

    def _narrow(self) -> None:
        self.cursor.items = list(islice(self.offer(self.field.text), _MOST))
        self.cursor.go(0)

    def _choose(self, choice: Choice) -> None:
        self.close()
        choice.chosen()

    def press(self, key: str) -> bool:
        if key in CANCEL:
            self.close()
        elif key == "enter" and self.cursor.item:
            self._choose(self.cursor.item)
        elif key in STEPS or key == "tab":
            self.cursor.move(STEPS.get(key, 1))
        else:
            self.field.press(key)
            self._narrow()
        return True

    def paste(self, text: str) -> None:
        self.field.insert(text)
        self._narrow()

    def draw(self, screen: Area) -> None:
        screen.on_click(self.close)
        hints = (("enter", "choose"), ("↑↓", "move"), ("esc", "cancel"))
        inside = self.frame(screen, self._rows + 2, *hints)
        inside.put(1, 0, "›", ink.ACCENT)
        self.field.draw(inside.inset(1).part(2, 0, None, 1))
        inside.inset(1).put(0, 1, "─" * inside.width, ink.LINE)
        if not self.cursor.items:
            inside.put(1, 2, "Nothing matches", ink.MUTED)
        for row, choice in self.cursor.rows(inside.part(0, 2)):
            edge = row.write_right(0, [(choice.note, ink.MUTED)])
            row.part(0, 0, edge - 1).write(0, 0, choice.line)
            row.on_click(partial(self._choose, choice))
