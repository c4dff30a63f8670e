"""The kinds of row that a cursor can rest on. `file` is a number in the list of files."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from muster.cockpit.lines.markdown import Piece
from muster.model.diff import DiffLine, PlacedComment

T = TypeVar("T")
_MOST_TRIES = 400


class Remark(NamedTuple):
    file: int  # always -1
    text: str


class Head(NamedTuple):
    file: int


class Gap(NamedTuple):
    """Unchanged lines that are not shown, by their new numbers."""

    file: int
    lines: range
    heading: str = ""


class Code(NamedTuple):
    """An unchanged line is both `old` and `new`."""

    file: int
    old: DiffLine | None
    new: DiffLine | None
    mate: DiffLine | None = None  # in one column, the line that replaces it or that it replaces


class Prose(NamedTuple):
    """A block of a document, or a record of a table."""

    file: int
    old: Piece | None
    new: Piece | None


class Note(NamedTuple):
    file: int
    placed: PlacedComment


Row = Remark | Head | Gap | Code | Prose | Note


def numbers(row: Row, *, old_side: bool) -> range:
    """The lines of one side that the row shows."""
    side = (row.old if old_side else row.new) if isinstance(row, Code | Prose) else None
    if isinstance(side, DiffLine):
        number = (side.old if old_side else side.new) or 0
        return range(number, number + 1)
    return range(side.first, side.last + 1) if side else range(0)


def is_change(row: Row) -> bool:
    if isinstance(row, Prose):
        return not (row.old and row.new and row.old.source == row.new.source)
    return isinstance(row, Code) and row.old is not row.new


def text_of(row: Row) -> str:
    """What a search looks through."""
    if isinstance(row, Code):
        return f"{row.old.text if row.old else ''}\n{row.new.text if row.new else ''}"
    if isinstance(row, Prose):
        return "\n".join(" ".join(one.source.split()) for one in (row.old, row.new) if one)
    return row.placed.comment.text if isinstance(row, Note) else ""


def paired(
    old: Sequence[T], new: Sequence[T], text: Callable[[T], str]
) -> Iterator[tuple[T | None, T | None]]:
    """What was removed beside what replaced it. If one run is longer, the most alike meet."""
    if len(old) > len(new):
        yield from ((before, after) for after, before in paired(new, old, text))
        return
    at, spare = 0, len(new) - len(old)
    choosy = len(old) * spare <= _MOST_TRIES
    for one in old:
        skip = 0
        if spare and choosy:
            words = set(text(one).split())
            others = (set(text(other).split()) for other in new[at : at + spare + 1])
            alike = [len(words & other) / (len(words | other) or 1) for other in others]
            skip = alike.index(max(alike))
            yield from ((None, other) for other in new[at : at + skip])
        yield one, new[at + skip]
        at, spare = at + skip + 1, spare - skip
    yield from ((None, other) for other in new[at:])
