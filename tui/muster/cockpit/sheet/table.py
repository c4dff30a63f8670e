"""CSV as a table. Where its columns cannot fit, each record names its fields instead."""

import csv
from collections.abc import Iterable
from itertools import zip_longest

from rich.cells import cell_len
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import words
from muster.cockpit.lines.markdown import LONGEST_WORD, Piece
from muster.cockpit.text import BLANK, joined, line, padded, prose, rule, wrap
from muster.model.diff import lines_of

_MEASURED = 500  # records, from each side; a wider cell further down is wrapped
_BETWEEN = " │ "


class Table:
    def __init__(self, old: str, new: str) -> None:
        """Raises `csv.Error` if either is no table."""
        self._delimiter = max(",;\t", key=(new or old).partition("\n")[0].count)
        self.old, self.new = self._pieces(old), self._pieces(new)
        records = [self._cells(one) for one in (*self.new[:_MEASURED], *self.old[:_MEASURED])]
        self._names = records[0] if records else []
        self._widths: list[int] = []
        self._least: list[int] = []  # so that no word or number is broken
        self._measure(records)

    def _measure(self, records: list[list[str]]) -> None:
        columns = list(zip_longest(*records, fillvalue=""))
        widths = (max(2, *map(cell_len, column)) for column in columns)
        longest = (max(map(cell_len, " ".join(column).split()), default=0) for column in columns)
        least = (max(2, min(one, LONGEST_WORD)) for one in longest)
        self._widths = list(map(max, zip_longest(self._widths, widths, fillvalue=0)))
        self._least = list(map(max, zip_longest(self._least, least, fillvalue=0)))

    def make_room(self, changes: list[tuple[Piece, Piece]]) -> None:
        """For each old value beside its new one."""
        some = (self._pairs(*pair) for pair in changes[:_MEASURED])
        self._measure([[a if a == b else a + words.BECAME + b for a, b in pairs] for pairs in some])

    def _pairs(self, old: Piece, new: Piece) -> list[tuple[str, str]]:
        return list(zip_longest(self._cells(old), self._cells(new), fillvalue=""))

    def _pieces(self, text: str) -> list[Piece]:
        lines = lines_of(text)
        reader = csv.reader((f"{one}\n" for one in lines), delimiter=self._delimiter, strict=True)
        found, first = [], 1
        for _ in reader:
            last = reader.line_num
            found.append(Piece(first, last, "\n".join(lines[first - 1 : last]), []))
            first = last + 1
        return found

    def _cells(self, piece: Piece) -> list[str]:
        return next(csv.reader([piece.source], delimiter=self._delimiter)) or [""]

    def draw(self, piece: Piece, room: int) -> list[Content]:
        return self._record(piece, map(prose, self._cells(piece)), room)

    def draw_change(self, old: Piece, new: Piece, room: int) -> list[Content] | None:
        pairs = self._pairs(old, new)
        if len(pairs) > 1 and all(before != after for before, after in pairs):
            return None
        return self._record(new, (words.merged(*pair) for pair in pairs), room)

    def _record(self, piece: Piece, texts: Iterable[Content], room: int) -> list[Content]:
        cells, widths = list(texts), self._fitted(room)
        if header := piece.first == 1:
            cells = [cell.stylize_before(ink.STRONG) for cell in cells]
        if len(cells) > len(widths):
            names = [] if header else self._names[: len(cells)]
            named = (
                line((f"{name}: " if name else "", ink.MUTED), cell)
                for name, cell in zip_longest(names, cells)
            )
            return [*wrap(joined(named, " · "), room), BLANK]
        columns = [wrap(cell, width) for cell, width in zip(cells, widths, strict=False)]
        between = line((_BETWEEN, ink.LINE))
        rows = [
            between.join(map(padded, row, widths)) for row in zip_longest(*columns, fillvalue=BLANK)
        ]
        return [*rows, rule(rows[0].cell_length)] if header else rows

    def _fitted(self, room: int) -> list[int]:
        """The widest columns give way. Empty if even that is not enough."""
        room -= len(_BETWEEN) * (len(self._widths) - 1)
        sizes = list(zip(self._least, self._widths, strict=True))
        tries = ([max(least, min(cap, one)) for least, one in sizes] for cap in range(room, 0, -1))
        fits = sum(self._least) <= room
        return next((widths for widths in tries if sum(widths) <= room), []) if fits else []
