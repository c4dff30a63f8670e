"""A frame of the cockpit as a PNG. Needs rsvg-convert and the DejaVu Sans Mono font."""

import subprocess
from collections import Counter
from html import escape

from rich.cells import cell_len
from textual.color import TRANSPARENT
from textual.renderables.background_screen import BackgroundScreen

WIDE, TALL, MARGIN = 10, 20, 12
# Borders and blocks are drawn as shapes, as most terminals do, so that they join up.
STROKES = {
    "─": "m0 10.5h10",
    "│": "m4.5 0v20",
    "╭": "m4.5 20v-4.5q0-5 5-5h.5",
    "╮": "m4.5 20v-5q0-4.5-4.5-4.5",
    "╰": "m4.5 0v5.5q0 5 5 5h.5",
    "╯": "m4.5 0v6q0 4.5-4.5 4.5",
    "┬": "m0 10.5h10m-5.5 0v9.5",
    "┴": "m0 10.5h10m-5.5 0v-10.5",
    "├": "m4.5 0v20m0-9.5h5.5",
    "└": "m4.5 0v10.5h5.5",
}
BLOCKS = {"▌": (0, 0, 5, TALL), "┃": (3, 0, 3, TALL)} | {
    glyph: (0, TALL - TALL * n / 8, WIDE, TALL * n / 8) for n, glyph in enumerate("▁▂▃▄▅▆▇█", 1)
}


def _rectangle(x, y, width, height, colour):
    return (
        f'<rect x="{x}" y="{y}" width="{width}" height="{height}" '
        f'fill="{colour.get_truecolor().hex}" shape-rendering="crispEdges"/>'
    )


class Frame:
    """What is on an app's screen: for each row, every cell's text and style."""

    def __init__(self, app):
        self.size = app.screen.size
        options = app.console.options.update_dimensions(*self.size)
        rows = app.console.render_lines(BackgroundScreen(app.screen, TRANSPARENT), options)
        self.rows = [[cell for segment in row for cell in _cells(segment)] for row in rows]

    def text(self):
        return "\n".join("".join(glyph for glyph, _ in row) for row in self.rows)

    def find(self, text):
        """The column and row where it first starts."""
        y, line = next(found for found in enumerate(self.text().split("\n")) if text in found[1])
        return cell_len(line[: line.index(text)]), y

    def style_of(self, text):
        x, y = self.find(text)
        return self.rows[y][x][1]


def _cells(segment):
    """A wide character is followed by an empty cell."""
    for glyph in segment.text:
        yield from [(glyph, segment.style), ("", segment.style)][: cell_len(glyph)]


def _glyph(glyph, x, y, style, colour):
    paint = colour.get_truecolor().hex
    if glyph in STROKES:
        return f'<path d="M{x} {y}{STROKES[glyph]}" fill="none" stroke="{paint}"/>'
    if glyph in BLOCKS:
        left, top, width, height = BLOCKS[glyph]
        return _rectangle(x + left, y + top, width, height, colour)
    looks = f'font-weight="{"bold" if style.bold else "normal"}"'
    looks += ' font-style="italic"' if style.italic else ""
    rules = [11] * bool(style.strike) + [18] * bool(style.underline)
    ruled = "".join(_rectangle(x, y + down, WIDE, 1, colour) for down in rules)
    return f'<text x="{x}" y="{y + 16}" fill="{paint}" {looks}>{escape(glyph)}</text>{ruled}'


def as_png(frame: Frame) -> bytes:
    columns, rows = frame.size
    width, height = columns * WIDE + 2 * MARGIN, rows * TALL + 2 * MARGIN
    page = Counter(style.bgcolor for row in frame.rows for _, style in row).most_common(1)[0][0]
    grounds, glyphs = [_rectangle(0, 0, width, height, page)], []
    for row, cells in enumerate(frame.rows):
        for column, (glyph, style) in enumerate(cells):
            x, y = MARGIN + column * WIDE, MARGIN + row * TALL
            colour, ground = (style.color, style.bgcolor)[:: -1 if style.reverse else 1]
            if ground != page:
                grounds.append(_rectangle(x, y, WIDE, TALL, ground))
            if glyph.strip():
                glyphs.append(_glyph(glyph, x, y, style, colour))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="DejaVu Sans Mono" font-size="16">{"".join(grounds + glyphs)}</svg>'
    )
    return subprocess.check_output(["rsvg-convert"], input=svg.encode())
