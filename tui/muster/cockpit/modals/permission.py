"""A request for leave, in full. No key allows it until every line has been on screen."""

from collections.abc import Callable
from functools import lru_cache
from math import inf
from time import monotonic

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.modals.dialog import Fixed, Question, framed
from muster.cockpit.scene import TIME_TO_NOTICE
from muster.cockpit.text import line, rule, spread
from muster.cockpit.widgets.rows import Block, Page
from muster.model.text import count

_ANSWERS = {"y": "allow", "Y": "always_allow", "n": "deny", "N": "deny"}
_LINES = {"down": 1, "j": 1, "up": -1, "k": -1}
_PAGES = {"pagedown": 1, "space": 1, "ctrl+d": 1, "pageup": -1, "ctrl+u": -1}
_NARROWEST = 8


class Reading(Page):
    """It counts the lines that have been on screen, from the first on and without a gap."""

    def __init__(self, text: Block, moved: Callable[[], object]) -> None:
        super().__init__(can_focus=False)
        self._text, self._moved = lru_cache(2)(text), moved
        self._width = self._shown = 0
        self.unread, self.read_at = 1, inf
        self.show([self._text])

    def repaint(self) -> None:
        super().repaint()
        width, height = self.size
        if self.unread and width >= _NARROWEST and height:
            if width != self._width:  # the lines break elsewhere
                self._width, self._shown = width, 0
            if self.top[1] <= self._shown:
                self._shown = max(self._shown, self.top[1] + height)
            self.unread = max(0, len(self._text(width - 2)) - self._shown)
            self.read_at = inf if self.unread else monotonic()
            self._moved()


class Permission(Question[str]):
    """Answers with an action's name. It stays open if the request goes, so no key falls through."""

    def __init__(self, title: str, task: Content, text: Block, left: Callable[[], Content]) -> None:
        super().__init__()
        self._title, self._too_soon = title, False
        self._head = Fixed(lambda room: [spread(task, left(), room), rule(room)])
        self._page = Reading(text, self._advise)
        self._foot = Fixed(lambda room: [rule(room), self._advice()])

    def compose(self) -> ComposeResult:
        hints = (("y", "allow"), ("Y", "always"), ("N", "deny"), ("esc", "later"))
        yield framed(Vertical(self._head, self._page, self._foot), self._title, *hints)

    def on_mount(self) -> None:
        self.on_resize()
        self.set_interval(1, self._head.repaint)

    def on_resize(self) -> None:
        """A line that the box cut off would count as read."""
        self._page.styles.max_height = max(0, self.app.size.height - 6)

    def _advise(self) -> None:
        self._foot.repaint()

    def _advice(self) -> Content:
        if unread := self._page.unread:
            colour = ink.WARN if self._too_soon else ink.MUTED
            return line((f"{count(unread, 'more line')} to read first: space", colour))
        if self._too_soon:
            return line(("Too soon: read it, then press again", ink.WARN))
        return line(("That is all of it", ink.MUTED))

    def on_key(self, event: events.Key) -> None:
        if event.key in _ANSWERS:
            self._answer(_ANSWERS[event.key], event.time)
        elif event.key == "q":
            self.close()
        else:
            self._too_soon = False
            self._page.move(_LINES.get(event.key, 0))
            self._page.turn_page(_PAGES.get(event.key, 0))
            self._advise()

    def on_click(self, event: events.Click) -> None:
        if answer := _ANSWERS.get(event.style.meta.get("action", "")):
            self._answer(answer, event.time)

    def _answer(self, answer: str, typed_at: float) -> None:
        page = self._page
        if answer == "deny" or typed_at >= page.read_at + TIME_TO_NOTICE:
            self.close(answer)
        else:
            self._too_soon, page.read_at = True, max(page.read_at, typed_at)  # it may be held down
            self._advise()
