"""Plain-text columns."""

from collections.abc import Sequence
from unicodedata import combining, east_asian_width


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Columns as wide as their cells. The last one is not padded."""
    columns = list(zip(*rows, strict=True))
    lines = map("".join, zip(*map(_padded, columns[:-1]), *columns[-1:], strict=True))
    return "\n".join([(indent + line).rstrip() for line in lines])


def _padded(cells: Sequence[str]) -> list[str]:
    widths = {cell: _width(cell) for cell in set(cells)}
    room = max(widths.values()) + 2
    padded = {cell: cell + " " * (room - width) for cell, width in widths.items()}
    return [padded[cell] for cell in cells]
