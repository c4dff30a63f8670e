"""A sheet with a line cursor: moving by file and change, selecting lines, and searching."""

from bisect import bisect_left, bisect_right

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.scene import Refusal, Spot
from muster.cockpit.sheet import documents
from muster.cockpit.sheet.paint import gutter, half, paint, short_path, tally
from muster.cockpit.sheet.rows import Code, Gap, Head, Note, Row, is_change
from muster.cockpit.sheet.sheet import Bookmark, Sheet
from muster.cockpit.text import BLANK, highlighted, line
from muster.cockpit.widgets.rows import Place, RowList

_SIDE_BY_SIDE = 116
_ABOVE = 3  # lines kept above the row that a jump goes to


class DiffPane(RowList[Row]):
    sheet: Sheet | None = None
    searched = ""
    selected_from: int | None = None
    old_side = False  # the cursor's, where a removed line is beside its replacement
    _wants_split: bool | None = None
    _wide = _opening = False

    def __init__(self) -> None:
        super().__init__(self._paint, self._identify_row, id="diff")
        self.matches: list[tuple[int, int]] = []
        self.trace = False

    def _paint(self, row: Row, room: int) -> list[Content]:
        return paint(self.sheet, row, room) if self.sheet else []

    def _identify_row(self, row: Row) -> object:
        return self.sheet and self.sheet.bookmark(row)

    def _find(self, wanted: object) -> int:
        found = self.sheet.find(wanted) if self.sheet and isinstance(wanted, Bookmark) else None
        return self.index if found is None else found

    @property
    def split(self) -> bool:
        return self._wide if self._wants_split is None else self._wants_split

    def take(self, sheet: Sheet | None) -> None:
        before, self.sheet = self.sheet, sheet
        if not (before and sheet and before.reading is sheet.reading):
            if before:
                before.reading.cursor = self.wanted
            self.index, self.top, self.wanted = 0, (0, 0), sheet and sheet.reading.cursor
            self._opening = bool(sheet and not (self.wanted or sheet.changes.remarks))
        self._update()

    def settle(self) -> None:
        super().settle()
        near = {row.file for row in self.items[self.top[0] : self.top[0] + self.page]}
        if self.sheet and self.selected_from is None and self.sheet.parse(near):
            self._update()
        if self._opening and self.items and self.size.width:
            self._opening = False  # on a small screen, the context alone could fill the pane
            first = next((at for at, row in enumerate(self.items) if is_change(row)), 0)
            if (first, 0) > self._step(self.top, self.page - 2) and not self.items[first].file:
                self._jump(first, 1)

    def _update(self) -> None:
        """The sheet's rows have changed."""
        if self.sheet:
            self.sheet.use_split(self.split)
            path = self.wanted.path if isinstance(self.wanted, Bookmark) else None
            self.sheet.parse(n for n, file in enumerate(self.sheet.files) if file.path == path)
        self.selected_from = None
        self.matches = self.sheet.matches(self.searched) if self.sheet else []
        self.show(self.sheet.rows if self.sheet else [])

    def on_resize(self) -> None:
        self._wide = self.size.width - 2 >= _SIDE_BY_SIDE
        if self.sheet and self.sheet.split != self.split:
            self._update()

    # Where the cursor is

    @property
    def file_number(self) -> int | None:
        return self.item.file if self.item and self.item.file >= 0 else None

    def _on_file(self) -> tuple[Sheet, int]:
        if not (self.sheet and self.sheet.files):
            raise Refusal("There are no changes here")
        return self.sheet, self.file_number or 0

    @property
    def has_two_sides(self) -> bool:
        row = self.item
        return isinstance(row, Code) and bool(row.old and row.new) and is_change(row)

    @property
    def _chosen(self) -> range:
        """A selection stays within the file that it began in."""
        if self.selected_from is None or self.sheet is None:
            return range(self.index, self.index + 1)
        bounds, number = [*self.sheet.starts, len(self.items)], self.items[self.selected_from].file
        first, last = sorted((self.selected_from, self.index))
        return range(max(first, bounds[number]), min(last + 1, bounds[number + 1]))

    def spot(self, *, whole_file: bool = False) -> Spot | None:
        if self.sheet is None or (self.file_number is None and self.selected_from is None):
            return None
        rows = [self.items[at] for at in self._chosen]
        return self.sheet.spot([Head(rows[0].file)] if whole_file else rows, old_side=self.old_side)

    def _place(self, index: int) -> None:
        super()._place(index)
        self.old_side &= self.has_two_sides or self.selected_from is not None

    def _jump(self, index: int, above: int = _ABOVE) -> None:
        self.top = self._step((index, 0), -min(above, self.page // 4))
        self.go(index)

    # Keys

    def go_to_file(self, number: int) -> None:
        self._jump(self._on_file()[0].starts[number], 0)

    def next_file(self, step: int) -> None:
        starts = self._on_file()[0].starts
        number = (
            bisect_right(starts, self.index) if step > 0 else bisect_left(starts, self.index) - 1
        )
        if not 0 <= number < len(starts):
            raise Refusal(f"There is no {'later' if step > 0 else 'earlier'} file")
        self.go_to_file(number)

    def _is_stop(self, at: int) -> bool:
        row, sheet = self.items[at], self._on_file()[0]
        if isinstance(row, Head):  # of a file that has no changed line to stop at
            return sheet.is_folded(row.file) or not sheet.files[row.file].hunks
        return isinstance(row, Note) or (is_change(row) and not is_change(self.items[at - 1]))

    def next_change(self, step: int) -> None:
        ahead = range(self.index + step, len(self.items) if step > 0 else -1, step)
        if (found := next(filter(self._is_stop, ahead), None)) is None:
            raise Refusal(f"There is no {'later' if step > 0 else 'earlier'} change")
        self._jump(found)

    def search(self, query: str) -> None:
        self.searched, self.matches = query, self.sheet.matches(query) if self.sheet else []
        if self.matches:
            self.next_match(0)
        self.repaint()

    @property
    def _position(self) -> tuple[int, int]:
        number = self.file_number
        if self.sheet is None or number is None:
            return -1, 0
        return number, self.index - self.sheet.starts[number]

    def next_match(self, step: int) -> None:
        """A step of 0 stays on a match."""
        if not (self.sheet and self.matches):
            raise Refusal("Nothing in these changes matches")
        beyond = (bisect_right if step > 0 else bisect_left)(self.matches, self._position)
        number, offset = self.matches[(beyond - (step < 0)) % len(self.matches)]
        if self.sheet.parse([number]):
            self._update()
            return self.next_match(step)
        if offset and self.sheet.is_folded(number):
            self.fold(number, False)
        return self._jump(self.sheet.starts[number] + offset)

    def fold(self, number: int, folded: bool) -> None:
        sheet, _ = self._on_file()
        self.wanted = sheet.bookmark(Head(number))
        sheet.fold(number, folded)
        self._update()

    def unfold(self) -> bool:
        """Or fold. False if the cursor is on nothing that does either."""
        row = self.item
        if self.sheet and isinstance(row, Head):
            self.fold(row.file, not self.sheet.is_folded(row.file))
        elif self.sheet and isinstance(row, Gap):
            last = len(self.sheet.sources[row.file][1].lines) in row.lines
            self.sheet.reveal(row, top=last or row.lines.start > 1, bottom=not last)
            self._update()
        return isinstance(row, Head | Gap)

    def more_context(self) -> None:
        """On both sides of the change that the cursor is in."""
        sheet, number = self._on_file()
        if isinstance(self.item, Gap) or sheet.is_folded(number):
            self.unfold()
            return
        body, offset = sheet.body(number), self._position[1]
        above = [row for row in body[:offset] if isinstance(row, Gap)]
        below = [row for row in body[offset:] if isinstance(row, Gap)]
        if not (above or below):
            raise Refusal("All of this file is shown")
        for gap in above[-1:]:
            sheet.reveal(gap, top=False, bottom=True)
        for gap in below[:1]:
            sheet.reveal(gap, top=True, bottom=False)
        self._update()

    def toggle_split(self) -> None:
        self._wants_split = not self.split
        self._update()

    def toggle_source(self) -> None:
        sheet, number = self._on_file()
        if not documents.could_be_document(sheet.files[number]):
            raise Refusal("Only CSV, and markdown of up to 200,000 characters, read as documents")
        rendered = not sheet.document(number)
        sheet.render(number, rendered)
        self._update()
        if self.file_number != number:
            self.go_to_file(number)
        if rendered and not sheet.document(number):
            raise Refusal("Only its source shows this change: it is malformed, or only spacing")

    def select(self, selecting: bool) -> None:
        if selecting and self.file_number is None:
            raise Refusal("Move to a line first")
        self.selected_from = self.index if selecting else None
        self.repaint()

    # Painting

    def repaint(self) -> None:
        self.caption(*self._captions())
        super().repaint()

    def _captions(self) -> tuple[Content, Content]:
        if not (self.sheet and self.sheet.files):
            return line("Changes"), BLANK
        files, number = self.sheet.files, self.file_number or 0
        note = tally(files[number].added, files[number].removed)
        if self.searched:
            at = bisect_left(self.matches, self._position)
            place = f"{at + 1} of " if self.matches[at : at + 1] == [self._position] else ""
            note = line((f"{place}{len(self.matches)} matching", ink.WARN))
        place = f"file {number + 1}/{len(files)} "
        room = self.size.width - 8 - len(place) - note.cell_length
        return line(place, (short_path(files[number].path, room), f"not bold {ink.TEXT}")), note

    def marked(self, place: Place, text: Content) -> Content:
        """Only the line number is shaded, which keeps the colours and costs few bytes."""
        text = highlighted(text, self.searched)
        if not (self.sheet and self.lit and (place[0] == self.index or place[0] in self._chosen)):
            return text.pad_left(1)
        row, start = self.items[place[0]], 0
        if isinstance(row, Code) and self.sheet.is_split(row.file) and row.new:
            start = 0 if self.old_side else len(text.truncate(half(self.size.width - 2))) + 1
        if row.file >= 0 and not isinstance(row, Note | Head):
            shade = f"{ink.STRONG} {ink.CHOSEN}"
            text = text.stylize(shade, start, start + gutter(self.sheet, row.file) - 2)
        return line(("▌", ink.ACCENT if self.selected_from is None else ink.NEED), text)
