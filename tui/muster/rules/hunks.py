"""Reading a patch's hunks, and following a line through them."""

import re
from collections.abc import Sequence

from muster.model.diff import DiffLine, Hunk

_HEADER = re.compile(r"\n@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)")


def parse(patch: str) -> list[Hunk]:
    """One file's patch, with or without its header."""
    parts = _HEADER.split("\n" + patch.removesuffix("\n"))
    hunks = zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True)
    return [
        Hunk(heading, _lines(body.partition("\ndiff --git ")[0], int(old), int(new)))
        for old, new, heading, body in hunks
    ]


def _lines(body: str, old: int, new: int) -> list[DiffLine]:
    lines: list[DiffLine] = []
    add, make = lines.append, tuple.__new__  # twice as quick as the constructor
    for line in body.split("\n")[1:]:
        sign = line[:1]
        if sign == "+":
            add(make(DiffLine, (sign, None, new, line[1:])))
            new += 1
        elif sign == "-":
            add(make(DiffLine, (sign, old, None, line[1:])))
            old += 1
        elif sign != "\\":  # a setting of git's prints an empty line of context with no sign
            add(make(DiffLine, (" ", old, new, line[1:])))
            old, new = old + 1, new + 1
    return lines


def follow(hunks: Sequence[Hunk], first: int, last: int) -> tuple[int, bool]:
    """Where these old lines end on the new side, and whether they are still as they were.

    If the last was replaced, that is the end of what replaced it; if removed, the line before.
    """
    old = new = 0  # the latest line of each side
    intact, replaced = True, False
    for line in (line for hunk in hunks for line in hunk.lines):
        if line.old is None:
            if old >= last and not replaced:
                break
            intact &= old < first
            new += 1
            continue
        if line.old > last and not (replaced and line.new is None):
            break
        old, new = line.old, new + line.old - old - (line.new is None)
        replaced = line.new is None and old >= last
        intact &= not (line.new is None and old >= first)
    return new + max(0, last - old), intact
