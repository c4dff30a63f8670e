"""Boxes, and the two things that scroll inside them: a page of lines and a list with a cursor."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic, Protocol, TypeVar

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.text import Line, fit, width, wrap

T = TypeVar("T")
FAR = 10**9  # a move to either end


def box(
    area: Area,
    title: Line | str = "",
    *,
    lit: bool = False,
    note: Line | None = None,
    foot: Line | None = None,
) -> Area:
    """A rounded border with a title on the left and a note on the right. Returns its inside."""
    colour, span = ink.LIT if lit else ink.LINE, "─" * (area.width - 2)
    area.rule_down(0, "│", colour)
    area.rule_down(area.width - 1, "│", colour)
    area.put(0, area.height - 1, f"╰{span}╯", colour)
    area.put(0, 0, f"╭{span}╮", colour)
    top = area.inset(1).row(0)
    if isinstance(title, str):
        title = [(title, ink.HEADING if lit else ink.SOFT)] if title else []
    used = label(top, title)
    if note and used + width(note) + 3 <= top.width:
        label_right(top, note)
    if foot:
        label(area.inset(1).row(area.height - 1), foot)
    return area.inset(1, 1)


def label(edge: Area, line: Line) -> int:
    """Words set into a border. Returns their width."""
    if not line:
        return 0
    return edge.write(0, 0, [(" ", ink.TEXT), *fit(line, edge.width - 2), (" ", ink.TEXT)])


def label_right(edge: Area, line: Line) -> None:
    label(edge.part(edge.width - width(line) - 2, 0), line)


def empty_state(area: Area, headline: str, advice: str = "") -> None:
    room = min(area.width - 2, 56)
    lines = wrap([(headline, ink.SOFT)], room)
    lines += [[], *wrap([(advice, ink.MUTED)], room)] if advice else []
    top = max(0, (area.height - len(lines)) // 2)
    for y, line in enumerate(lines):
        area.write(max(0, (area.width - width(line)) // 2), top + y, line)


def scroll_thumb(inside: Area, top: int, shown: int, total: int) -> None:
    """Drawn over the border to the right of `inside`."""
    if total > shown and inside.height and inside.width:
        length = max(1, inside.height * shown // total)
        start = min(inside.height - length, -(-(inside.height - length) * top // (total - shown)))
        edge = Area(inside.canvas, inside.left + inside.width, inside.top + start, 1, length)
        edge.rule_down(0, "┃", ink.LIT)


class Movable(Protocol):
    page: int

    def move(self, step: int) -> None: ...


class Pager:
    def __init__(self) -> None:
        self.top = 0
        self.page = 1
        self._last = 0

    def move(self, step: int) -> None:
        self.top = max(0, min(self.top + step, self._last))

    def draw(self, inside: Area, lines: list[Line]) -> None:
        self.page = max(1, inside.height - 1)
        self._last = max(0, len(lines) - inside.height)
        self.move(0)
        inside.inset(1).write_lines(lines[self.top : self.top + inside.height])
        scroll_thumb(inside, self.top, inside.height, len(lines))
        inside.on_wheel(lambda step: self.move(3 * step))


class Cursor(Generic[T]):
    """A place in a list that follows the item, never the row."""

    def __init__(self, identify: Callable[[T], object]) -> None:
        self.identify = identify
        self.items: Sequence[T] = ()
        self.index = 0
        self.top = 0
        self.page = 1
        self.wanted: object = None

    @property
    def item(self) -> T | None:
        return self.items[self.index] if self.items else None

    def show(self, items: Sequence[T]) -> None:
        if items is not self.items:
            self.items = items
            self.seek(self.wanted)

    def seek(self, wanted: object) -> None:
        places = (n for n, item in enumerate(self.items) if self.identify(item) == wanted)
        self.go(next(places, self.index))
        self.wanted = self.wanted if self.items else wanted

    def go(self, index: int) -> None:
        self.index = max(0, min(index, len(self.items) - 1))
        if self.items:
            self.wanted = self.identify(self.items[self.index])

    def move(self, step: int) -> None:
        self.go(self.index + step)

    def rows(
        self, inside: Area, *, height: int = 1, lit: bool = True, trace: bool = False
    ) -> Iterator[tuple[Area, T]]:
        """An area for each visible item. With `trace`, the cursor shows even when not lit.

        It scrolls half a page at a time, to repaint seldom.
        """
        self.page = shown = max(1, inside.height // height)
        if not self.top <= self.index < self.top + shown:
            self.top = self.index - shown // 2
        self.top = max(0, min(self.top, len(self.items) - shown))
        inside.on_wheel(self.move)
        scroll_thumb(inside, self.top, shown, len(self.items))
        for number in range(self.top, min(self.top + shown, len(self.items))):
            row = inside.part(0, (number - self.top) * height, None, min(height, 2))
            row.on_click(partial(self.go, number))
            if number == self.index and (lit or trace):
                row.rule_down(0, "▌", ink.ACCENT if lit else ink.LINE)
                if lit:
                    row.part(1, 0).shade(ink.CHOSEN)
            yield row.inset(1), self.items[number]
