"""What dialogs share, and the simplest: a question to agree to."""

from time import monotonic
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from muster.cockpit.text import first_that_fits, fit, hint, joined, line
from muster.cockpit.widgets.pane import Lines, clickable
from muster.cockpit.widgets.rows import Block, Page

T = TypeVar("T")
SCROLL = {"down": 1, "j": 1, "up": -1, "k": -1, "pagedown": 10, "pageup": -10, "space": 10}


def framed(box: Widget, title: str, *hints: tuple[str, str]) -> Widget:
    box.add_class("box")
    box.border_title = line(title)
    shown, room = [clickable(hint(*one), one[0]) for one in hints], box.app.size.width - 6
    box.border_subtitle = first_that_fits(room, *map(joined, (shown, shown[:3], shown[:2])))
    return box


class Fixed(Lines):
    """A few lines of a box that do not scroll."""

    def __init__(self, draw: Block) -> None:
        super().__init__()
        self._draw = draw
        self.styles.height = len(draw(1))

    def lines(self, width: int, height: int) -> list[Content]:
        return [fit(text, width - 2).pad_left(1) for text in self._draw(width - 2)]


class Dialog(ModalScreen[T | None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,ctrl+c", "cancel")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012
    # A click may only be raising the window. Closing on it would turn the next words into keys.
    TAKES_TEXT: ClassVar[bool] = False

    def close(self, answer: T | None = None) -> None:
        if self.is_active:
            self.dismiss(answer)

    def action_cancel(self) -> None:
        self.close()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and not self.TAKES_TEXT:
            self.close()


class Question(Dialog[T]):
    """One that a single letter answers."""

    @staticmethod
    def begins_a_word(key: str) -> bool:
        """Such as "maybe" or "cancel", whose later letters must not answer it."""
        return len(key) == 1 and key not in "yYnN" and key not in SCROLL


class Confirm(Question[bool]):
    """Only `y` agrees, so that no key meant for the board can."""

    def __init__(
        self, title: str, text: Block, verb: str, *, offer: bool = False, must_be_seen: bool = False
    ) -> None:
        super().__init__()
        self._offer, self._counts_from = offer, monotonic() if must_be_seen else 0
        self._page = Page(can_focus=False)
        self._page.show([text])
        self._box = framed(Vertical(self._page), title, ("y", verb), ("n", "no"))

    def compose(self) -> ComposeResult:
        yield self._box

    def gives_way_to(self, key: str, typed_at: float) -> bool:
        """Whether the key was not meant for this question, so that it closes and the key acts."""
        answers = key in ("y", "Y", "n", "N", "q", "escape", "ctrl+c")
        return typed_at < self._counts_from or (self._offer and not answers)

    def on_key(self, event: events.Key) -> None:
        self._answer(event.key)
        self._page.move(SCROLL.get(event.key, 0))

    def on_click(self, event: events.Click) -> None:
        self._answer(event.style.meta.get("action", ""))

    def _answer(self, key: str) -> None:
        if key in ("y", "Y", "n", "N", "q"):
            self.close(key in "yY")
