"""Text measured in terminal cells. It is never markup, and no control code gets through."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rich.cells import get_character_cell_size

from muster.cockpit.draw import ink
from muster.model.text import printable, span

Span = tuple[str, str]  # text and its ink
Line = list[Span]

# Terminals disagree on how wide joined, tinted and restyled emoji are, but agree on their parts.
_UNSTEADY = re.compile(
    "[\u00ad\u200b-\u200f\u2028\u2029\u2060\u20e3\ufe00-\ufe0f\ufeff\U0001f3fb-\U0001f3ff]"
)
_LONGEST_CACHED = 200


def cells(text: str) -> Sequence[str]:
    """One string a cell. The second cell of a wide character is empty."""
    if text.isascii() and text.isprintable():
        return text
    return _split_cached(text) if len(text) <= _LONGEST_CACHED else _split(text)


def _split(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for character in _UNSTEADY.sub("", printable(text)).expandtabs(4).replace("\n", " "):
        size = get_character_cell_size(character)
        if size:
            found += (character, "")[:size]
        elif found:
            found[-1 if found[-1] else -2] += character
    return tuple(found)


_split_cached = lru_cache(2048)(_split)


def width(line: Iterable[Span]) -> int:
    return sum(len(cells(text)) for text, _ in line)


def _cut(row: Sequence[str], at: int) -> int:
    """`at`, or one less where that would halve a wide character."""
    return at - 1 if 0 < at < len(row) and not row[at] else at


def fit(line: Line, room: int) -> Line:
    """The line, ending in an ellipsis if it is wider than `room`."""
    if width(line) <= room:
        return line
    kept: Line = []
    for text, colour in line:
        row = cells(text)
        if len(row) >= room:
            start = "".join(row[: _cut(row, room - 1)]).rstrip(" ,:;·")
            if kept and not start:
                start, colour = kept[-1][0].rstrip(" ,:;·"), kept.pop()[1]
            return [*kept, (start + "…", colour)] if room > 0 else kept
        kept.append((text, colour))
        room -= len(row)
    return kept


def first_that_fits(room: int, *lines: Line) -> Line:
    return next((line for line in lines if width(line) <= room), lines[-1])


def fold(line: Line, room: int) -> list[Line]:
    """Broken at the margin, keeping every space: for code and logs."""
    room = max(2, room)
    rows: list[Line] = [[]]
    left = room
    for text, colour in line:
        row, start = cells(text), 0
        while len(row) - start > left:
            end = max(start, _cut(row, start + left))
            rows[-1].append(("".join(row[start:end]), colour))
            rows.append([])
            start, left = end, room
        rows[-1].append(("".join(row[start:]), colour))
        left -= len(row) - start
    return rows


def wrap(line: Line, room: int, lead: Line | None = None, most: int | None = None) -> list[Line]:
    """Broken between words. Later rows are indented by the width of `lead`."""
    indent = width(lead or ())
    room = max(2, room - indent)
    rows: list[Line] = [[]]
    used = 0
    for text, colour in line:
        for word in re.findall(r"\n|[^ \n]+ *| +", printable(text)):
            size = len(cells(word.rstrip(" ")))
            if word == "\n" or (used and size <= room < used + size) or (size and used >= room):
                rows.append([])
                used = 0
            if size > room:
                rows[-1:] = fold([*rows[-1], (word, colour)], room)
                used = width(rows[-1])
            elif word != "\n":
                rows[-1].append((word, colour))
                used += len(cells(word))
    if most and len(rows) > most:
        rows[most - 1 :] = [fit([*rows[most - 1], *rows[most], (" " * room, ink.TEXT)], room)]
    gap: Line = [(" " * indent, ink.TEXT)] if indent else []
    return [
        [*(gap if number else lead or ()), *row[:-1], *((t.rstrip(" "), c) for t, c in row[-1:])]
        for number, row in enumerate(rows)
    ]


def joined(parts: Iterable[Line], gap: str = "  ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [(gap, ink.MUTED), *part] if line else part
    return line


def padded(line: Line, room: int) -> Line:
    line = fit(line, room)
    return [*line, (" " * (room - width(line)), ink.TEXT)]


def age(seconds: float) -> str:
    """Never in seconds, so that an idle screen changes at most once a minute."""
    return span(seconds) if seconds >= 60 else "<1m"


def ago(seconds: float) -> str:
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"
