"""The fewest bytes that bring a terminal from what it shows to Textual's next frame.

Textual resends whole widgets, with both colours spelled out for every word. Over a slow link that
is the difference between a quick cursor and a sluggish one.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.cells import split_graphemes

_MOVE = re.compile(r"\x1b\[(\d{1,5});(\d{1,5})H")
_STYLE = re.compile(r"\x1b\[([\d;]*)m|\x1b\]8;[^;]*;([^\x00-\x1f]*)\x1b\\")
_CODE = re.compile(r"[34]8;5;\d+|[34]8;2(?:;\d{1,3}){3}|\d+")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_WORTH_ERASING = re.compile(" {12,}")
_WORTH_A_JUMP = 5  # resending fewer unchanged cells than this is cheaper than skipping them
_WORTH_SORTING = 200  # with more runs than this, a second encoding costs more time than it saves
_FIRST_EMOJI = "\U0001f000"
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_ENDED_BY = {"1": "22", "2": "22", "3": "23", "4": "24", "5": "25", "6": "25", "7": "27"}
_ENDED_BY |= {"8": "28", "9": "29", "21": "24", "51": "54", "52": "54", "53": "55"}
_SEEN_ON_A_BLANK = frozenset(("4", "7", "9", "21", "51", "52", "53"))
_ANY_COLOUR = ""
_NOWHERE = (-1, -1)


class _Pen(NamedTuple):
    ground: str = "49"
    colour: str = "39"
    attributes: frozenset[str] = frozenset()
    link: str = ""


_Cell = tuple[str, _Pen]  # the second half of a wide character holds ""
_PLAIN = _Pen()
_UNKNOWN: _Cell = ("\0", _PLAIN)


@dataclass(slots=True)
class _Run:
    pen: _Pen
    y: int
    x: int
    end: int
    text: str
    unsure_width: bool = False


def is_frame(data: str) -> bool:
    return bool(_MOVE.match(data.lstrip("\n")))


class CellDiff:
    """What a terminal of one size shows. A new one knows nothing, so it sends every cell."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._rows = [[_UNKNOWN] * width for _ in range(height)]
        # For each row, the spans still intact: where each starts, its source and where it ends.
        self._spans: list[dict[int, tuple[str, int]]] = [{} for _ in range(height)]
        self._cursor = _NOWHERE

    def patch(self, frame: str) -> str:
        """A frame is styled spans, each after a cursor move. The last move places the cursor."""
        parts = _MOVE.split(frame)
        before: dict[int, list[_Cell]] = {}
        y = x = 0
        for row, column, span in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            y, x, span = int(row) - 1, int(column) - 1, span.rstrip("\n")
            fits = 0 <= y < self._height and 0 <= x < self._width  # it may be for an older size
            if span and fits and self._spans[y].get(x, ("", 0))[0] != span:
                if y not in before:
                    before[y] = self._rows[y].copy()
                self._paint(y, x, span)
        runs = [run for row, was in before.items() for run in _runs(row, was, self._rows[row])]
        cursor = (min(y, self._height - 1), min(x, self._width - 1))
        if not runs and cursor == self._cursor:
            return ""
        reset = "\x1b[0m" if self._cursor == _NOWHERE else ""  # an editor may have left a colour on
        self._cursor, orders = cursor, [runs]
        # Row by row needs fewer jumps, and colour by colour fewer changes of colour.
        if len(runs) <= _WORTH_SORTING and not any(run.unsure_width for run in runs):
            orders.append(sorted(runs, key=lambda run: run.pen[:2]))
        return reset + min((_encode(order, cursor) for order in orders), key=len)

    def _paint(self, y: int, x: int, span: str) -> None:
        row, cells = self._rows[y], _cells(span)
        start, end = x, min(x + len(cells), self._width)
        # A wide character that loses one half, to the edge or to this span, leaves a blank.
        if end - x < len(cells) and not cells[end - x][0]:
            cells[end - x - 1] = _blank(cells[end - x][1])
        if cells and not row[x][0]:
            start -= 1
            row[start] = _blank(row[start][1])
        row[x:end] = cells[: end - x]
        if cells and end < self._width and not row[end][0]:
            row[end] = _blank(row[end][1])
        spans = {at: old for at, old in self._spans[y].items() if at >= end or old[1] <= start}
        self._spans[y] = spans | {x: (span, end)}


def _cells(span: str) -> list[_Cell]:
    cells: list[_Cell] = []
    parts, pen = [None, None, *_STYLE.split(span)], _PLAIN
    for codes, link, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        pen = _restyled(pen, codes, link)
        if not text:
            continue
        marks, glyphs = ("", text) if text.isascii() and text.isprintable() else _glyphs(text)
        if marks and cells:
            base = -1 if cells[-1][0] else -2
            cells[base] = (cells[base][0] + marks, cells[base][1])
        blank = _blank(pen)
        cells += [blank if glyph == " " else (glyph, pen) for glyph in glyphs]
    return cells


@lru_cache(512)
def _glyphs(text: str) -> tuple[str, list[str]]:
    """The marks that belong to the character before this text, and what each cell holds."""
    text, marks = _CONTROL.sub("", text), ""
    glyphs: list[str] = []
    for start, end, width in split_graphemes(text)[0]:
        glyph = text[start:end]
        if not width:
            marks += glyph
        elif glyphs and _FLAG.fullmatch(glyphs[-1] + glyph):
            glyphs[-1:] = [glyphs[-1] + glyph, ""]
        else:
            glyphs += [glyph, ""] if width > 1 else [glyph]
    return marks, glyphs


@lru_cache(1024)
def _restyled(pen: _Pen, codes: str | None, link: str | None) -> _Pen:
    if codes is None:
        return pen if link is None else pen._replace(link=link)
    for code in _CODE.findall(codes or "0"):
        if code == "0":
            pen = _Pen(link=pen.link)
        elif code in _ENDED_BY:
            pen = pen._replace(attributes=pen.attributes | {code})
        elif code.startswith(("3", "9")):
            pen = pen._replace(colour=_shortest(code))
        elif code.startswith(("4", "10")):
            pen = pen._replace(ground=_shortest(code))
    return pen


def _shortest(colour: str) -> str:
    """By number, if it is one of xterm's 16 to 255. The first sixteen are the user's own."""
    if colour[2:5] != ";2;":
        return colour
    levels = [int(level) for level in colour[5:].split(";")]
    if all(level in _CUBE_LEVELS for level in levels):
        red, green, blue = map(_CUBE_LEVELS.index, levels)
        return f"{colour[:2]};5;{16 + 36 * red + 6 * green + blue}"
    if len(set(levels)) == 1 and levels[0] in range(8, 239, 10):
        return f"{colour[:2]};5;{232 + levels[0] // 10}"
    return colour


@lru_cache(1024)
def _blank(pen: _Pen) -> _Cell:
    seen = pen.attributes & _SEEN_ON_A_BLANK
    return " ", pen if seen else _Pen(pen.ground, _ANY_COLOUR, link=pen.link)


def _runs(y: int, was: list[_Cell], row: list[_Cell]) -> list[_Run]:
    runs: list[_Run] = []
    last: _Run | None = None  # the run that may yet grow
    pens: tuple[_Pen, ...] = ()  # those that look the same in it
    spill, edge = 0, len(row) - 1
    for x, cell in enumerate(row if row != was else ()):
        if (cell == was[x] and x >= spill) or not cell[0] or cell is _UNKNOWN:
            continue
        glyph, pen = cell
        end = x + 2 if x < edge and not row[x + 1][0] else x + 1
        if len(glyph) > 1 or glyph >= _FIRST_EMOJI:
            # A terminal may draw each code point apart, over the cells that follow.
            last, spill = None, max(spill, x + 2 * len(glyph))
            runs.append(_Run(pen, y, x, end, glyph, unsure_width=True))
            continue
        if last and pen in pens and last.end < x < last.end + _WORTH_A_JUMP:
            gap = row[last.end : x]
            if all(ink in pens and old.isascii() and old >= " " for old, ink in gap):
                last.text, last.end = last.text + "".join(old for old, _ in gap), x
        if last and last.end == x and pen in pens:
            last.text, last.end = last.text + glyph, end
            continue
        pens = (pen, _blank(pen)[1])
        if last and last.end == x and last.pen == pens[1]:  # only blanks so far
            last.pen, last.text, last.end = pen, last.text + glyph, end
        else:
            runs.append(last := _Run(pen, y, x, end, glyph))
    return runs


def _encode(runs: list[_Run], cursor: tuple[int, int]) -> str:
    sent: list[str] = []
    pen, at = _PLAIN, _NOWHERE
    for run in runs:
        codes, pen = _change(pen, run.pen)
        text = run.text
        if run.unsure_width and run.end - run.x > 1:  # in case it is drawn narrow
            text = f"  \x1b[{run.x + 1}G{text}"
        elif _blank(pen) == _blank(_PLAIN):  # not every terminal erases in colour
            text = _WORTH_ERASING.sub(lambda gap: "\x1b[{0}X\x1b[{0}C".format(len(gap[0])), text)
        sent += (_move(at, (run.y, run.x)), codes, text)
        at = (run.y, -1 if run.unsure_width else run.end)
    return "".join((*sent, _change(pen, _PLAIN)[0], _move(at, cursor)))


def _move(start: tuple[int, int], to: tuple[int, int]) -> str:
    """A row or column of -1 is not known."""
    if start == to:
        return ""
    (y, x), ahead = to, to[1] - start[1]
    if y != start[0]:
        return f"\x1b[{y + 1};{x + 1}H" if x else f"\x1b[{y + 1}H"
    return f"\x1b[{ahead}C" if 0 < ahead <= x else f"\x1b[{x + 1}G"


@lru_cache(1024)
def _change(pen: _Pen, to: _Pen) -> tuple[str, _Pen]:
    """The codes to send, and the pen that they leave."""
    if to.colour == _ANY_COLOUR:
        to = to._replace(colour=pen.colour, attributes=pen.attributes - _SEEN_ON_A_BLANK)
    ended = {_ENDED_BY[code] for code in pen.attributes - to.attributes}
    kept = {code for code in pen.attributes if _ENDED_BY[code] not in ended}
    relative = [*sorted(ended), *sorted(to.attributes - kept)]
    relative += [new for new, old in zip(to[:2], pen[:2], strict=True) if new != old]
    afresh = ["0", *sorted(to.attributes), *(code for code in to[:2] if code not in _PLAIN)]
    codes = min(";".join(relative), ";".join(afresh), key=len)
    link = f"\x1b]8;;{to.link}\x1b\\" if to.link != pen.link else ""
    return link + (codes and f"\x1b[{codes}m"), to
