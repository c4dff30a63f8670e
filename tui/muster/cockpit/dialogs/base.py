"""What dialogs share, and the two simplest: a question, and a page to read."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from muster.cockpit.chrome import hint
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Pager, box
from muster.cockpit.draw.text import Line, first_that_fits, joined

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

CANCEL = ("escape", "ctrl+c")
_SCROLL = {"down": 1, "j": 1, "up": -1, "k": -1, "pagedown": 10, "pageup": -10, "space": 10}


class Dialog:
    widest = 72

    def __init__(self, desk: "Desk", title: str) -> None:
        self.desk = desk
        self.title = title

    def show(self) -> None:
        self.desk.dialog = self

    def close(self) -> None:
        if self.desk.dialog is self:
            self.desk.dialog = None

    def press(self, key: str) -> bool:
        """False hands the key on to the view."""
        raise NotImplementedError

    def paste(self, text: str) -> None:
        pass

    def draw(self, screen: Area) -> None:
        raise NotImplementedError

    def room(self, screen: Area) -> int:
        """The width of the text in the frame."""
        return max(1, min(self.widest, screen.width) - 4)

    def frame(self, screen: Area, rows: int, *hints: tuple[str, str]) -> Area:
        """Fade the view, and return the inside of a box over it."""
        screen.fade()
        columns, rows = self.room(screen) + 4, min(rows + 2, screen.height)
        top = min((screen.height - rows) // 2, screen.height // 5)
        area = screen.part((screen.width - columns) // 2, top, columns, rows)
        area.clear(ink.RAISED)
        keys = [hint(*one) for one in hints]
        foot = first_that_fits(columns - 4, joined(keys), joined(keys[:1] + keys[-1:]))
        return box(area, self.title, lit=True, foot=foot)


class Confirm(Dialog):
    """Only `y` agrees, so that no key meant for the board can."""

    def __init__(
        self,
        desk: "Desk",
        title: str,
        lines: Callable[[int], list[Line]],
        verb: str,
        agreed: Callable[[], object],
        *,
        offer: bool = False,
    ) -> None:
        """`lines` is given the width. Any other key turns an `offer` down, and then acts."""
        super().__init__(desk, title)
        self.lines = lines
        self.verb = verb
        self.agreed = agreed
        self.offer = offer
        self.pager = Pager()

    def press(self, key: str) -> bool:
        if key in ("y", "Y"):
            self._agree()
        elif key in ("n", "N", "q", *CANCEL):
            self.close()
        elif self.offer:
            self.close()
            return False
        else:
            self.pager.move(_SCROLL.get(key, 0))
        return True

    def _agree(self) -> None:
        self.close()
        self.agreed()

    def draw(self, screen: Area) -> None:
        lines = [[], *self.lines(self.room(screen)), []]
        inside = self.frame(screen, len(lines), ("y", self.verb), ("n", "no"))
        self.pager.draw(inside, lines)
        foot = screen.part(inside.left, inside.top + inside.height, inside.width, 1)
        screen.on_click(self.close)
        inside.on_click(lambda: None)
        foot.part(0, 0, len(self.verb) + 3).on_click(self._agree)


class Page(Dialog):
    widest = 124

    def __init__(self, desk: "Desk", title: str, lines: Callable[[int], list[Line]]) -> None:
        super().__init__(desk, title)
        self.lines = lines
        self.pager = Pager()

    def press(self, key: str) -> bool:
        if key in _SCROLL:
            self.pager.move(_SCROLL[key])
            return True
        self.close()
        return True

    def draw(self, screen: Area) -> None:
        lines = self.lines(self.room(screen))
        self.pager.draw(self.frame(screen, len(lines), ("j/k", "scroll"), ("esc", "close")), lines)
        screen.on_click(self.close)
