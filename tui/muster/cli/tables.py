"""Plain-text columns."""

from collections.abc import Sequence
from unicodedata import combining, east_asian_width


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Columns as wide as their cells. The last one is not padded."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)][:-1]
    lines = (
        indent
        + "".join([c + " " * (w - _width(c) + 2) for c, w in zip(row, widths, strict=False)])
        + row[-1]
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)
