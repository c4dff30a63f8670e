"""A frame of the cockpit as a PNG. Needs rsvg-convert and the DejaVu Sans Mono font."""

import subprocess
from html import escape
from itertools import groupby

from muster.cockpit.draw import ink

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


def _cell(glyph, x, y, style):
    colour = style.color.get_truecolor().hex
    if glyph in STROKES:
        return f'<path d="M{x} {y}{STROKES[glyph]}" fill="none" stroke="{colour}"/>'
    if glyph in BLOCKS:
        left, top, width, height = BLOCKS[glyph]
        return _rectangle(x + left, y + top, width, height, style.color)
    weight = "bold" if style.bold else "normal"
    return (
        f'<text x="{x}" y="{y + 16}" fill="{colour}" font-weight="{weight}">{escape(glyph)}</text>'
    )


def save_picture(frame, theme, path):
    columns, rows = frame.size
    width, height = columns * WIDE + 2 * MARGIN, rows * TALL + 2 * MARGIN
    shapes = [_rectangle(0, 0, width, height, theme.style(ink.TEXT, ink.PAGE).bgcolor)]
    for row in range(rows):
        x, y = MARGIN, MARGIN + row * TALL
        for ground, run in groupby(frame.grounds[row]):
            length, style = len(list(run)) * WIDE, theme.style(ink.TEXT, ground)
            colour = style.color if style.reverse else style.bgcolor
            shapes.append(_rectangle(x, y, length, TALL, colour))
            x += length
        for column, glyph in enumerate(frame.chars[row]):
            if glyph.strip():
                style = theme.style(frame.inks[row][column], frame.grounds[row][column])
                shapes.append(_cell(glyph, MARGIN + column * WIDE, y, style))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="DejaVu Sans Mono" font-size="16">{"".join(shapes)}</svg>'
    )
    subprocess.run(["rsvg-convert", "-o", str(path)], input=svg.encode(), check=True)
