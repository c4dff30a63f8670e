"""A file's hunks as rows, with the unchanged lines between them hidden unless asked for."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import groupby

from muster.cockpit.sheet.rows import Code, Gap, Row, paired
from muster.model.diff import DiffLine, FileDiff, Hunk, lines_of


def code_rows(number: int, file: FileDiff, revealed: Collection[int], *, split: bool) -> list[Row]:
    lines, wanted = lines_of(file.new_text or ""), sorted(revealed)

    def unchanged(stretch: range, shift: int, heading: str = "") -> Iterator[Row]:
        start = stretch.start
        asked = wanted[bisect_left(wanted, start) : bisect_left(wanted, stretch.stop)]
        for at in stretch if len(stretch) == 1 else asked:  # a gap would take as much room
            if at <= len(lines):
                if at > start:
                    yield Gap(number, range(start, at))
                line, start = DiffLine(" ", at + shift, at, lines[at - 1]), at + 1
                yield Code(number, line, line)
        if start < stretch.stop:
            yield Gap(number, range(start, stretch.stop), heading)

    rows: list[Row] = []
    old = new = 1  # the next line of each side
    for hunk in filter(lambda hunk: hunk.lines, file.hunks):
        first = hunk.lines[0]
        skipped = first.new - new if first.new else (first.old or old) - old
        rows += unchanged(range(new, new + skipped), old - new, hunk.heading)
        rows += _hunk_rows(number, hunk, split=split)
        backwards = hunk.lines[::-1]
        old = next((line.old + 1 for line in backwards if line.old), old + skipped)
        new = next((line.new + 1 for line in backwards if line.new), new + skipped)
    if lines_of(file.old_text or "")[old - 1 :] == lines[new - 1 :]:  # or the diff was cut
        rows += unchanged(range(new, len(lines) + 1), old - new)
    return rows


def _hunk_rows(number: int, hunk: Hunk, *, split: bool) -> list[Code]:
    rows: list[Code] = []
    for same, group in groupby(hunk.lines, lambda line: line.sign == " "):
        run = list(group)
        if same:
            rows += [Code(number, line, line) for line in run]
            continue
        removed, added = ([line for line in run if line.sign == sign] for sign in "-+")
        pairs = list(paired(removed, added, lambda line: line.text))
        if split:
            rows += [Code(number, old, new) for old, new in pairs]
        else:
            rows += [Code(number, old, None, new) for old, new in pairs if old]
            rows += [Code(number, None, new, old) for old, new in pairs if new]
    return rows
