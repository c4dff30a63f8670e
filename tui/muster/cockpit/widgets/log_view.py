"""A run's output, to scroll, follow and search."""

from collections.abc import Sequence

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines.agents import output_line
from muster.cockpit.text import fold, highlighted, line, padded
from muster.cockpit.widgets.rows import FAR, Place, Rows
from muster.store import runs


class LogView(Rows[runs.Line]):
    following = True
    searched = ""
    match: int | None = None

    def __init__(self) -> None:
        super().__init__(self._wrapped, id="log")
        self.matches: list[int] = []

    def _wrapped(self, said: runs.Line, room: int) -> list[Content]:
        text, colour = output_line(said)
        words = highlighted(line((text, ink.TEXT if colour == ink.SOFT else colour)), self.searched)
        stamp = f"{said.time}  " if room > 50 else ""
        first, *rest = fold(words, room - len(stamp))
        return [line((stamp, ink.MUTED), first), *(row.pad_left(len(stamp)) for row in rest)]

    def marked(self, place: Place, text: Content) -> Content:
        if place[0] == self.match:
            return line(("▌", ink.ACCENT), padded(text, self.size.width - 2))
        return text.pad_left(1)

    def settle(self) -> None:
        if self.following:
            self.top = (FAR, FAR)
        super().settle()

    def scroll_lines(self, count: int) -> None:
        self.following = False
        super().scroll_lines(count)
        self.following = self.at_end
        self.post_message(self.Moved())

    def take(self, lines: Sequence[runs.Line], query: str) -> None:
        if lines is not self.items or query != self.searched:
            self.searched, wanted = query, query.casefold()
            found = (n for n, one in enumerate(lines) if wanted in one.text.casefold())
            self.matches = list(found) if wanted else []
            self.show(lines)

    def show_match(self, number: int) -> None:
        self.match, self.following, self.top = number, False, (number, 0)
        super().scroll_lines(-self.page * 2 // 3)
