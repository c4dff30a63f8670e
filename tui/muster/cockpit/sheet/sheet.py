"""One task's changes as one run of rows, shaped by what the reader has folded and revealed."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from muster.cockpit.scene import Spot
from muster.cockpit.sheet import documents
from muster.cockpit.sheet.code import code_rows
from muster.cockpit.sheet.rows import Gap, Head, Note, Prose, Remark, Row, numbers, text_of
from muster.cockpit.sheet.syntax import Source, lexer_for
from muster.model.diff import FileDiff, PlacedComment
from muster.operations.changes import Changes

_MORE = 10  # lines of context at a time
_AROUND_COMMENT = 2


class Bookmark(NamedTuple):
    """A row, in words that hold in the next sheet and in another layout."""

    path: str
    line: int = 0  # below 0 for a removed line
    comment_at: float = 0


@dataclass
class Reading:
    """The reader's choices, by path. They outlast a sheet, which any comment replaces."""

    whole: bool = False
    folded: dict[tuple[str, str], bool] = field(default_factory=dict)  # while it has that digest
    rendered: dict[str, bool] = field(default_factory=dict)
    revealed: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    cursor: object = None  # a `Bookmark`


class Sheet:
    def __init__(
        self, changes: Changes, reading: Reading, is_viewed: Callable[[FileDiff], bool], split: bool
    ) -> None:
        """Slow for a large diff: make it off the UI loop."""
        self.changes, self.files, self.reading = changes, changes.files, reading
        self.is_viewed, self.split = is_viewed, split
        self.sources = [
            (Source(one.old_path or one.path, one.old_text), Source(one.path, one.new_text))
            for one in self.files
        ]
        self.comments: defaultdict[str, list[PlacedComment]] = defaultdict(list)
        for placed in changes.comments:
            # Once the earlier seals are gone, a changed line's old number is the best there is.
            lost = placed.changed and not (placed.line or placed.comment.old_side)
            line = placed.comment.last_line if lost else placed.line
            self.comments[placed.path].append(placed._replace(line=line))
        self._documents: dict[int, tuple[documents.Document, list[Prose]] | None] = {}
        self._bodies: dict[int, list[Row]] = {}
        self._unparsed = {n for n, one in enumerate(self.files) if documents.could_be_document(one)}
        self._unparsed.discard(0)
        for file in self.files[:3]:
            lexer_for(file.path)  # loading one would hold up the first frame
        self.lay_out()

    def lay_out(self, *changed: int) -> None:
        for number in changed:
            self._bodies.pop(number, None)
        self.rows: list[Row] = [Remark(-1, text) for text in self.changes.remarks]
        self.starts: list[int] = []
        for number in range(len(self.files)):
            self.starts.append(len(self.rows))
            self.rows += [Head(number), *([] if self.is_folded(number) else self.body(number))]

    def use_split(self, split: bool) -> None:
        if split != self.split:
            self.split, self._bodies = split, {}
            self.lay_out()

    # Each file

    def is_folded(self, number: int) -> bool:
        """What a reviewer has said of a file is not folded away unasked."""
        file = self.files[number]
        spoken_of = any(not one.pending for one in self.comments[file.path])
        by_itself = (file.generated or self.is_viewed(file)) and not spoken_of
        return self.reading.folded.get((file.path, file.digest), by_itself)

    def fold(self, number: int, folded: bool) -> None:
        file = self.files[number]
        self.reading.folded[file.path, file.digest] = folded
        self.lay_out()

    def is_split(self, number: int) -> bool:
        file = self.files[number]
        return self.split and bool(file.old_text and file.new_text and file.hunks)

    def document(self, number: int) -> documents.Document | None:
        file = self.files[number]
        wanted = self.reading.rendered.get(file.path, True) and number not in self._unparsed
        if not (wanted and documents.could_be_document(file)):
            return None
        if number not in self._documents:
            self._documents[number] = documents.compared(number, file)
        found = self._documents[number]
        return found[0] if found else None

    def parse(self, numbers: Iterable[int]) -> bool:
        """Documents are slow to read, so each waits until it is near. False if none was waiting."""
        waiting = self._unparsed.intersection(numbers)
        self._unparsed -= waiting
        if waiting:
            self.lay_out(*waiting)
        return bool(waiting)

    def render(self, number: int, rendered: bool) -> None:
        self.reading.rendered[self.files[number].path] = rendered
        self.lay_out(number)

    def reveal(self, gap: Gap, *, top: bool, bottom: bool) -> None:
        lines = gap.lines
        some = [*(lines[:_MORE] if top else ()), *(lines[-_MORE:] if bottom else ())]
        revealed = self.reading.revealed[self.files[gap.file].path]
        revealed.update(lines if len(lines) - len(some) < _MORE // 2 else some)
        self.lay_out(gap.file)

    def body(self, number: int) -> list[Row]:
        if number not in self._bodies:
            file = self.files[number]
            comments, revealed = self.comments[file.path], set(self.reading.revealed[file.path])
            for one in comments:
                if one.line and not one.old_side:
                    first = one.line - (one.comment.last_line - one.comment.line)
                    revealed.update(range(first - _AROUND_COMMENT, one.line + _AROUND_COMMENT + 1))
            if self.document(number) and (found := self._documents[number]):
                rows = documents.document_rows(found[1], revealed)
            else:
                rows = code_rows(number, file, revealed, split=self.is_split(number))
            self._bodies[number] = _with_comments(number, rows, comments)
        return self._bodies[number]

    # Finding things

    def bookmark(self, row: Row) -> Bookmark | None:
        if isinstance(row, Remark):
            return None
        path = self.files[row.file].path
        if isinstance(row, Note):
            return Bookmark(path, row.placed.line, row.placed.comment.at)
        new = row.lines if isinstance(row, Gap) else numbers(row, old_side=False)
        return Bookmark(path, new.start or -numbers(row, old_side=True).start)

    def find(self, wanted: Bookmark) -> int | None:
        """That row, or else the one that now holds its line. None if its file is gone."""
        number = next((n for n, one in enumerate(self.files) if one.path == wanted.path), None)
        if number is None:
            return None
        start, old_side = self.starts[number], wanted.line < 0
        best = start
        for at, row in enumerate([] if self.is_folded(number) else self.body(number), start + 1):
            lines = row.lines if isinstance(row, Gap) else numbers(row, old_side=old_side)
            if isinstance(row, Note) and row.placed.comment.at == wanted.comment_at:
                return at
            if lines and lines.start <= abs(wanted.line):
                best = at
        return best

    def matches(self, query: str) -> list[tuple[int, int]]:
        """Each as a file and how far it is from that file's head. Folded files count."""
        query, found = query.lower(), []
        for number, file in enumerate(self.files if query else []):
            texts = [file.path, *map(text_of, self.body(number))]
            found += [(number, at) for at, text in enumerate(texts) if query in text.lower()]
        return found

    def spot(self, rows: list[Row], *, old_side: bool) -> Spot:
        """Rows of one file. Removed lines count only if asked for, or if there are no others."""
        first, path = rows[0], self.files[rows[0].file].path
        lines = [at for row in rows for at in numbers(row, old_side=old_side)]
        if not lines:
            old_side = not old_side
            lines = [at for row in rows for at in numbers(row, old_side=old_side)]
        own = None
        if len(rows) == 1 and isinstance(first, Note):
            placed = first.placed
            lines, old_side = [placed.line] if placed.line else [], placed.old_side
            own = placed.comment if placed.pending else None
        if not lines:
            return Spot(path, comment=own)
        start, end = min(lines), max(lines)
        code = "\n".join(self.sources[first.file][not old_side].lines[start - 1 : end])
        return Spot(path, start, end, old_side, code.replace("\r", ""), own)


def _with_comments(number: int, rows: list[Row], comments: list[PlacedComment]) -> list[Row]:
    """Each follows the row that shows its line, or else the nearest one before."""
    after: defaultdict[int, list[Row]] = defaultdict(list)
    for old_side in {one.old_side for one in comments}:
        shown = ((numbers(row, old_side=old_side), at) for at, row in enumerate(rows))
        starts = [(0, -1), *((lines.start, at) for lines, at in shown if lines)]
        for one in comments:
            if one.old_side == old_side:
                at = starts[bisect_left(starts, (one.line + 1, -1)) - 1][1]
                after[at].append(Note(number, one))
    for at in sorted(after, reverse=True):
        rows[at + 1 : at + 1] = after[at]
    return rows
