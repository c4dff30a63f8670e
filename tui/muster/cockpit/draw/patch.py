"""The fewest bytes that turn one frame into the next.

Textual would resend each changed line from the widget's left edge, with both colours spelled out
for every word. Over a slow link that is the difference between a quick cursor and a sluggish one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from muster.cockpit.draw.canvas import Canvas
from muster.cockpit.draw.themes import Pen, Theme

_RESET = Pen("22", "27", "39", "49")
_WORTH_A_JUMP = 5  # resending fewer unchanged cells than this is cheaper than skipping them


class _Run(NamedTuple):
    pen: Pen
    y: int
    x: int
    cells: list[str]


def patch(old: Canvas, new: Canvas, theme: Theme) -> str:
    """The frames are of one size."""
    runs = [run for y in range(new.size[1]) for run in _runs(old, new, y, theme)]
    if not runs:
        return ""
    # Row by row needs fewer jumps, and colour by colour fewer changes of colour.
    by_colour = sorted(runs, key=lambda run: (run.pen.ground, run.pen))
    return min(_encode(runs), _encode(by_colour), key=len)


def _changed(old: Canvas, new: Canvas, y: int) -> Iterator[int]:
    """The columns to send: those that differ, and short gaps between them."""
    chars, inks, grounds = new.chars[y], new.inks[y], new.grounds[y]
    was, was_inks, was_grounds = old.chars[y], old.inks[y], old.grounds[y]
    if chars == was and inks == was_inks and grounds == was_grounds:
        return
    end = None
    for x, char in enumerate(chars):
        same_ink = inks[x] == was_inks[x] or char == " "
        if char and not (char == was[x] and same_ink and grounds[x] == was_grounds[x]):
            near = end is not None and x - end < _WORTH_A_JUMP and "".join(chars[end:x]).isascii()
            start, end = end if near and end else x, x + (2 if chars[x + 1 : x + 2] == [""] else 1)
            yield from range(start, end)


def _runs(old: Canvas, new: Canvas, y: int, theme: Theme) -> list[_Run]:
    runs: list[_Run] = []
    for x in _changed(old, new, y):
        char, pen = new.chars[y][x], theme.pen(new.inks[y][x], new.grounds[y][x])
        last = runs[-1] if runs and runs[-1].x + len(runs[-1].cells) == x else None
        if last and (pen == last.pen or (char == " " and _blanks_alike(pen, last.pen))):
            last.cells.append(char)
        else:
            runs.append(_Run(pen, y, x, [char]))
    return runs


def _blanks_alike(one: Pen, other: Pen) -> bool:
    return one.ground == other.ground and one.reverse == other.reverse == _RESET.reverse


def _encode(runs: list[_Run]) -> str:
    sent, pen, cursor = [], _RESET, (-1, -1)
    for wanted, y, x, cells in runs:
        if (y, x) != cursor:
            sent.append(f"\x1b[{x + 1}G" if y == cursor[0] else f"\x1b[{y + 1};{x + 1}H")
        text = "".join(cells)
        if not text.strip(" ") and wanted.reverse == _RESET.reverse:
            wanted = Pen(pen.bold, wanted.reverse, pen.colour, wanted.ground)
        if wanted != pen:
            codes = (code for code, had in zip(wanted, pen, strict=True) if code != had)
            sent.append(f"\x1b[{';'.join(codes)}m")
        sent.append(text)
        pen, cursor = wanted, (y, x + len(cells))
    return "".join(sent) + "\x1b[0m"
