"""Plain-text columns."""

import os
import sys
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

_NARROW = 70
_SELF_EVIDENT = ("", "ID", "STATUS", "PRIORITY", "OWNER", "PROJECT", "TITLE", "AGENT", "DAY", "NOW")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], indent: str = "", *, headed: bool = False) -> str:
    """Columns as wide as their cells, or paragraphs where a narrow terminal would break them."""
    columns = list(zip(*rows, strict=True))
    lines = map("".join, zip(*map(_padded, columns[:-1]), *columns[-1:], strict=True))
    shown = [(indent + line).rstrip() for line in lines]
    room = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    if 0 < room < _NARROW and any(_width(line) > room for line in shown):
        shown = _paragraphs(rows, indent, room, headed)
    return "\n".join(shown)


def _paragraphs(rows: Sequence[Sequence[str]], indent: str, room: int, headed: bool) -> list[str]:
    from textwrap import fill

    names = ["" if one in _SELF_EVIDENT else f"{one.lower()} " for one in rows[0]]
    texts = []
    for row in rows[headed:]:
        cells = zip(names, row, strict=True)
        said = [name + cell if headed else cell for name, cell in cells if cell not in ("", "-")]
        text = indent + ("" if row[0] else "  ") + " · ".join(said)
        texts.append(fill(text, room, subsequent_indent=f"{indent}  ", break_on_hyphens=False))
    return texts


def _padded(cells: Sequence[str]) -> list[str]:
    widths = {cell: _width(cell) for cell in set(cells)}
    room = max(widths.values()) + 2
    padded = {cell: cell + " " * (room - width) for cell, width in widths.items()}
    return [padded[cell] for cell in cells]
