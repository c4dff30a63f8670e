"""A frame as a grid of cells, and the clipped areas that views draw in."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, cells, fit, width

_ASCII = dict(
    zip(
        "╭╮╰╯┬┴├└─│┃▌…·•●○◆◌▲▼↑↓←→‹›✓✗★↵▁▂▃▄▅▆▇█–—‘’“”",
        "+++++++`-|#>~-**o*o^v^v<><>+x*$__--==##--''\"\"",
        strict=True,
    )
)


class Canvas:
    def __init__(self, columns: int, rows: int) -> None:
        self.size = (columns, rows)
        self.chars = [[" "] * columns for _ in range(rows)]
        self.inks = [[ink.TEXT] * columns for _ in range(rows)]
        self.grounds = [[ink.PAGE] * columns for _ in range(rows)]
        self.clicks: list[tuple[Area, Callable[[], object]]] = []  # later ones lie on top
        self.presses: list[tuple[Area, Callable[[], object]]] = []
        self.wheels: list[tuple[Area, Callable[[int], object]]] = []

    @property
    def area(self) -> "Area":
        return Area(self, 0, 0, *self.size)

    def to_ascii(self) -> None:
        self.chars = [list(map(_in_ascii, row)) for row in self.chars]

    def text(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self.chars)


@lru_cache(1024)
def _in_ascii(cell: str) -> str:
    plain = _ASCII.get(cell) or unicodedata.normalize("NFKD", cell)[:1]
    return plain if plain and plain.isascii() else "?"


class Area:
    """A rectangle. Whatever falls outside it is dropped, so no size can break a view."""

    __slots__ = ("canvas", "height", "left", "top", "width")

    def __init__(self, canvas: Canvas, left: int, top: int, columns: int, rows: int) -> None:
        self.canvas = canvas
        self.left, self.top, self.width, self.height = left, top, columns, rows

    def part(self, x: int, y: int, columns: int | None = None, rows: int | None = None) -> "Area":
        x, y = max(0, min(x, self.width)), max(0, min(y, self.height))
        columns = self.width - x if columns is None else max(0, min(columns, self.width - x))
        rows = self.height - y if rows is None else max(0, min(rows, self.height - y))
        return Area(self.canvas, self.left + x, self.top + y, columns, rows)

    def row(self, y: int) -> "Area":
        return self.part(0, y, None, 1)

    def inset(self, x: int, y: int = 0) -> "Area":
        return self.part(x, y, self.width - 2 * x, self.height - 2 * y)

    def split_left(self, columns: int) -> tuple["Area", "Area"]:
        return self.part(0, 0, columns), self.part(columns, 0)

    def split_top(self, rows: int) -> tuple["Area", "Area"]:
        return self.part(0, 0, None, rows), self.part(0, rows)

    def across(self, count: int) -> list["Area"]:
        edges = [self.width * number // count for number in range(count + 1)]
        return [self.part(edges[n], 0, edges[n + 1] - edges[n]) for n in range(count)]

    def down(self, count: int) -> list["Area"]:
        edges = [self.height * number // count for number in range(count + 1)]
        return [self.part(0, edges[n], None, edges[n + 1] - edges[n]) for n in range(count)]

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height

    def put(self, x: int, y: int, text: str, colour: str = ink.TEXT) -> int:
        """Returns the column after the text."""
        if not (0 <= y < self.height and 0 <= x < self.width):
            return x
        row, room = cells(text), self.width - x
        if len(row) > room:
            row = row[:room] if row[room] else [*row[: room - 1], " "]
        if not row:
            return x
        chars = self.canvas.chars[self.top + y]
        start = self.left + x
        end = start + len(row)
        # Half a wide character must not be left on either side.
        if not chars[start]:
            chars[start - 1] = " "
        if end < len(chars) and not chars[end]:
            chars[end] = " "
        chars[start:end] = row
        self.canvas.inks[self.top + y][start:end] = [colour] * len(row)
        return x + len(row)

    def write(self, x: int, y: int, line: Line) -> int:
        for text, colour in fit(line, self.width - x):
            x = self.put(x, y, text, colour)
        return x

    def write_right(self, y: int, line: Line) -> int:
        """Returns the column where it starts."""
        x = max(0, self.width - width(line))
        self.write(x, y, line)
        return x

    def write_lines(self, lines: list[Line]) -> None:
        for y, line in enumerate(lines[: self.height]):
            self.write(0, y, line)

    def rule_down(self, x: int, glyph: str, colour: str) -> None:
        if 0 <= x < self.width:
            chars, inks, x = self.canvas.chars, self.canvas.inks, self.left + x
            for y in range(self.top, self.top + self.height):
                chars[y][x], inks[y][x] = glyph, colour

    def shade(self, ground: str) -> None:
        for row in self.canvas.grounds[self.top : self.top + self.height]:
            row[self.left : self.left + self.width] = [ground] * self.width

    def fade(self) -> None:
        """Dim everything, for something that is drawn on top."""
        span = slice(self.left, self.left + self.width)
        for y in range(self.top, self.top + self.height):
            inks, grounds = self.canvas.inks[y], self.canvas.grounds[y]
            inks[span] = [
                ink.LINE if one in (ink.LIT, ink.LINE) else ink.MUTED for one in inks[span]
            ]
            grounds[span] = [ink.PAGE if one == ink.CHOSEN else one for one in grounds[span]]

    def clear(self, ground: str) -> None:
        self.shade(ground)
        for y in range(self.height):
            self.put(0, y, " " * self.width)

    def on_click(self, handler: Callable[[], object]) -> None:
        self.canvas.clicks.append((self, handler))

    def on_press(self, handler: Callable[[], object]) -> None:
        """Called for any click inside, as well as whatever was clicked: for taking the focus."""
        self.canvas.presses.append((self, handler))

    def on_wheel(self, handler: Callable[[int], object]) -> None:
        self.canvas.wheels.append((self, handler))
