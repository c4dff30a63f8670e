"""Files that read better as documents than as lines, compared block by block."""

import csv
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Protocol

from textual.content import Content

from muster.cockpit.lines import markdown
from muster.cockpit.lines.markdown import Piece
from muster.cockpit.sheet.rows import Gap, Prose, Row, is_change, numbers, paired
from muster.cockpit.sheet.syntax import spelled_out
from muster.cockpit.sheet.table import Table
from muster.model.diff import FileDiff

MARKDOWN, TABLES = (".md", ".markdown"), (".csv", ".tsv")


class Document(Protocol):
    old: list[Piece]
    new: list[Piece]

    def draw(self, piece: Piece, room: int) -> list[Content]: ...

    def draw_change(self, old: Piece, new: Piece, room: int) -> list[Content] | None:
        """As a word diff, or None if the two are better shown one after the other."""


class Markdown:
    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = markdown.pieces(old), markdown.pieces(new)

    def draw(self, piece: Piece, room: int) -> list[Content]:
        return markdown.draw(piece, room)

    def draw_change(self, old: Piece, new: Piece, room: int) -> list[Content] | None:
        merged = markdown.changed(old, new)
        return markdown.rendered(merged, room) if merged else None


def could_be_document(file: FileDiff) -> bool:
    known = file.old_text is not None and file.new_text is not None
    name, size = file.path.lower(), max(len(file.old_text or ""), len(file.new_text or ""))
    return known and (
        name.endswith(TABLES) or (name.endswith(MARKDOWN) and size <= markdown.LONGEST)
    )


def compared(number: int, file: FileDiff) -> tuple[Document, list[Prose]] | None:
    """With all its blocks. None if it is malformed, or if blocks cannot show what changed."""
    if len({"\r\n" in text for text in (file.old_text, file.new_text) if text}) > 1:
        return None
    kind = Table if file.path.lower().endswith(TABLES) else Markdown
    try:
        document = kind(spelled_out(file.old_text or ""), spelled_out(file.new_text or ""))
    except csv.Error:
        return None
    blocks = [Prose(number, *pair) for pair in _side_by_side(file, document.old, document.new)]
    if isinstance(document, Table):
        document.make_room([(b.old, b.new) for b in blocks if b.old and b.new and is_change(b)])
    return (document, blocks) if any(map(is_change, blocks)) or not file.hunks else None


def _side_by_side(
    file: FileDiff, old: list[Piece], new: list[Piece]
) -> Iterator[tuple[Piece | None, Piece | None]]:
    """Git's hunks say which lines stayed, so that no second comparison is needed."""
    changed = [line for hunk in file.hunks for line in hunk.lines if line.sign != " "]
    removed, added = {line.old for line in changed}, {line.new for line in changed}
    was = dict(zip(_kept(new, added), _kept(old, removed), strict=False))
    old_at = {piece.first: at for at, piece in enumerate(old)}
    done, waiting = 0, list[Piece]()
    for piece in new:
        at = old_at.get(was.get(piece.first, 0), -1)
        if at >= done and old[at].source == piece.source:
            if waiting or at > done:
                yield from paired(old[done:at], waiting, lambda one: one.source)
            yield old[at], piece
            done, waiting = at + 1, []
        else:
            waiting.append(piece)
    yield from paired(old[done:], waiting, lambda one: one.source)


def _kept(pieces: list[Piece], changed: Collection[int | None]) -> Iterator[int]:
    return (at for at in range(1, pieces[-1].last + 1 if pieces else 0) if at not in changed)


def document_rows(blocks: list[Prose], revealed: set[int]) -> list[Row]:
    """The first block, which is a title or a table's header, and those in or beside a change."""
    changes = [at for at, block in enumerate(blocks) if is_change(block)]
    near = {0, *changes, *(at - 1 for at in changes), *(at + 1 for at in changes)}

    def shown(at: int) -> bool:
        return at in near or not revealed.isdisjoint(numbers(blocks[at], old_side=False))

    rows: list[Row] = []
    for visible, group in groupby(range(len(blocks)), shown):
        run = [blocks[at] for at in group]
        pieces = [block.new for block in run if block.new]
        if visible or pieces[-1].last - pieces[0].first < 1:
            rows += run
        else:
            headings = [one.source for one in pieces if one.is_heading]
            hidden = range(pieces[0].first, pieces[-1].last + 1)
            rows.append(Gap(run[0].file, hidden, headings[-1] if headings else ""))
    return rows
