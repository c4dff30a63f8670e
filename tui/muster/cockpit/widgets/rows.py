"""Items of any number and height, of which only those on screen are ever laid out."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message

from muster.cockpit import ink
from muster.cockpit.scene import Act
from muster.cockpit.text import BLANK, line, padded
from muster.cockpit.widgets.pane import Pane, centred, thumb

T = TypeVar("T")
Block = Callable[[int], list[Content]]  # its lines at a width
Place = tuple[int, int]  # an item, and one of its lines
FAR = 10**9  # a move to either end
_KEPT = 500


class Rows(Pane, Generic[T], can_focus=True):
    """Scrolls by lines. `head` stays in place above the items."""

    items: Sequence[T] = ()
    top: Place = (0, 0)
    head: Block | None = None
    empty = ("", "")  # a headline and advice

    class Moved(Message):
        """The operator has moved the cursor, or scrolled a log."""

    def __init__(self, draw: Callable[[T, int], list[Content]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._drawn: dict[int, list[Content]] = {}
        self._room = 0
        self._visible: list[Place | None] = []

    def show(self, items: Sequence[T]) -> None:
        """Also to have the same items drawn afresh."""
        self.items, self._drawn = items, {}
        self.settle()
        if self.styles.height and self.styles.height.is_auto:
            self.refresh(layout=True)

    def on_resize(self) -> None:
        self.settle()

    def settle(self) -> None:
        """Bring the scroll position within the items, and paint."""
        if self.size.width:
            self.top = min(self._step(self.top, 0), self._last_top())
        self.repaint()

    # Measuring

    def _lines_of(self, index: int) -> list[Content]:
        room = max(1, self.size.width - 2)
        if room != self._room or len(self._drawn) > _KEPT:
            self._room, self._drawn = room, {}
        if index not in self._drawn:
            self._drawn[index] = self._draw(self.items[index], room) or [BLANK]
        return self._drawn[index]

    def _head(self) -> list[Content]:
        lines = self.head(self.size.width - 2) if self.head else []
        return lines[: max(0, self.size.height - 3)]

    @property
    def page(self) -> int:
        return max(1, self.size.height - len(self._head()))

    def _step(self, place: Place, count: int) -> Place:
        """So many lines on, or back, stopping at either end."""
        last = len(self.items) - 1
        if last < 0 or count <= -FAR:
            return 0, 0
        index = last if count >= FAR else min(place[0], last)
        offset = min(place[1], len(self._lines_of(index)) - 1) + count
        while offset < 0 and index:
            index -= 1
            offset += len(self._lines_of(index))
        while offset >= len(self._lines_of(index)) and index < last:
            offset -= len(self._lines_of(index))
            index += 1
        return index, max(0, min(offset, len(self._lines_of(index)) - 1))

    def _last_top(self) -> Place:
        if self.top[0] + self.page < len(self.items):  # far enough from the end not to look
            return self.top
        return self._step(self._step(self.top, FAR), 1 - self.page)

    @property
    def at_end(self) -> bool:
        return self.top[0] + self.page >= len(self.items) and self.top >= self._last_top()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        some = self.items[: viewport.height]
        return sum(len(self._draw(item, max(1, width - 2))) or 1 for item in some)

    # Moving

    def scroll_lines(self, count: int) -> None:
        self.top = self._step(self.top, count)
        self.settle()

    def move(self, step: int) -> None:
        self.scroll_lines(step)

    def turn_page(self, step: int) -> None:
        self.move(step * max(1, self.page - 1))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.wheel(1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.wheel(-1)

    def wheel(self, step: int) -> None:
        self.move(3 * step)

    # Painting

    def marked(self, place: Place, text: Content) -> Content:
        """The line with its gutter."""
        return text.pad_left(1)

    def lines(self, width: int, height: int) -> list[Content]:
        head = [text.pad_left(1) for text in self._head()]
        height -= len(head)
        if not self.items:
            self._visible = []
            return head + centred(width, height, *self.empty)
        places: list[Place] = []
        index, offset = self.top
        while len(places) < height and index < len(self.items):
            places += [(index, n) for n in range(len(self._lines_of(index)))[offset:][:height]]
            index, offset = index + 1, 0
        more, places = len(places) > height or self.top[1] > 0, places[:height]
        self._visible = [*[None] * len(head), *places]
        if len(self.items) == 1:
            bar = thumb(height, self.top[1], height, len(self._lines_of(0)))
        else:
            bar = thumb(height, self.top[0], index - self.top[0] - more, len(self.items))
        rows = [self.marked(place, self._lines_of(place[0])[place[1]]) for place in places]
        for y in bar[: max(0, len(rows) - bar.start)]:
            rows[y] = line(padded(rows[y], width - 1), ("┃", ink.LIT))
        return head + rows


class Page(Rows[Content | Block]):
    """Text to read. A block is laid out when it comes into view."""

    def __init__(self, *, id: str | None = None, can_focus: bool = True) -> None:
        super().__init__(lambda one, room: [one] if isinstance(one, Content) else one(room), id=id)
        self.can_focus = can_focus


class RowList(Rows[T]):
    """With a cursor that follows its item, never its row."""

    index = 0
    wanted: object = None
    trace = True  # the cursor shows faintly while the keys go elsewhere

    def __init__(
        self,
        draw: Callable[[T, int], list[Content]],
        identify: Callable[[T], object],
        *,
        id: str | None = None,
    ) -> None:
        super().__init__(draw, id=id)
        self._identify = identify

    @property
    def item(self) -> T | None:
        return self.items[self.index] if self.items else None

    def show(self, items: Sequence[T]) -> None:
        if items is not self.items:
            row = self.index - self.top[0]
            self.items, self._drawn = items, {}
            self._place(self._find(self.wanted))
            self.top = (max(0, self.index - row), self.top[1])
        super().show(items)

    def _find(self, wanted: object) -> int:
        places = (n for n, item in enumerate(self.items) if self._identify(item) == wanted)
        return self.index if wanted is None else next(places, self.index)

    def _place(self, index: int) -> None:
        self.index = max(0, min(index, len(self.items) - 1))
        if self.items:
            self.wanted = self._identify(self.items[self.index])

    def seek(self, wanted: object) -> None:
        self.wanted = wanted
        self.go(self._find(wanted))

    def go(self, index: int) -> None:
        self._place(index)
        self.settle()

    def settle(self) -> None:
        """It scrolls half a page at a time, to repaint seldom."""
        if self.items and self.size.width:
            size, page = len(self._lines_of(self.index)), self.page
            start, end = (self.index, 0), (self.index, size - 1)
            self.top = self._step(self.top, 0)
            if size > page:
                self.top = self.top if self.top[0] == self.index else start
            elif start < self.top or end > self._step(self.top, page - 1):
                self.top = self._step(start, -((page - size) // 2))
                self.top = (self.top[0] + bool(self.top[1]), 0)
        super().settle()

    def _more_of_item(self, step: int) -> bool:
        """One that is taller than the pane is scrolled through before the cursor leaves it."""
        if not self.items or self.top[0] != self.index or abs(step) >= FAR:
            return False
        below = len(self._lines_of(self.index)) - self.top[1] - self.page
        return (below if step > 0 else self.top[1]) > 0

    def move(self, step: int) -> None:
        if self._more_of_item(step):
            self.scroll_lines(step * 3)
        else:
            self.go(self.index + step)
            self.post_message(self.Moved())

    def turn_page(self, step: int) -> None:
        lines = step * max(1, self.page - 1)
        if self._more_of_item(step):
            self.scroll_lines(lines)
            return
        index = self._step((self.index, 0), lines)[0]
        self.top = self._step(self.top, lines)
        self.move(index - self.index or step)

    def wheel(self, step: int) -> None:
        self.move(step)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self._visible) and (place := self._visible[offset.y]):
            self.go(place[0])
            self.post_message(self.Moved())
            if event.chain == 2:
                self.post_message(Act("open"))

    def marked(self, place: Place, text: Content) -> Content:
        spacer = place[1] and not text
        if place[0] != self.index or spacer or not (self.lit or self.trace):
            return text.pad_left(1)
        if not self.lit:
            return line(("▌", ink.LINE), text)
        return line(("▌", ink.ACCENT), padded(text, self.size.width - 2).stylize(ink.CHOSEN))
