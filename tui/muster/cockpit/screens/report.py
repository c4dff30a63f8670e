"""The Report view: what `muster report` prints, kept up to date."""

from collections.abc import Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple

from textual.app import ComposeResult
from textual.timer import Timer
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.filtering import among
from muster.cockpit.lines import markdown
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.text import joined, line
from muster.cockpit.widgets.rows import Rows
from muster.operations.report import report
from muster.operations.report_page import as_markdown
from muster.store.store import Store

_PERIODS = (1, 7, 14, 30, 90)  # days
_REST = 4  # times as long as the last one took, so that a busy board does not keep git running


class _Subject(NamedTuple):
    days: int
    project: str
    query: str


class _Written(NamedTuple):
    subject: _Subject
    pieces: list[markdown.Piece]
    took: float


def _write(store: Store, snapshot: Snapshot, subject: _Subject) -> _Written:
    began, s = monotonic(), snapshot.s
    tasks = among(snapshot, subject.query) if subject.query else None
    found = report(store, s, s.now - subject.days * 86400, subject.project or None, tasks)
    return _Written(subject, markdown.pieces(as_markdown(s, found)), monotonic() - began)


class ReportView(View):
    VIEW = "report"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.page = Rows[markdown.Piece](markdown.draw)
        self.page.empty = ("Writing the report…", "")
        self.days = 7
        self._shown: _Subject | None = None
        self._resting: Timer | None = None

    def body(self) -> ComposeResult:
        yield self.page

    def panes(self) -> Sequence[Widget]:
        return [self.page]

    def hints(self) -> Sequence[Hint]:
        return ["page_down", ("later", "longer"), ("earlier", "shorter"), "filter", "next_need"]

    async def ready_for(self, action: Action) -> None:
        if action.group == "Move" and action.id != "back" and self._shown != self._subject:
            await self.lookups.answered("report")

    @property
    def _subject(self) -> _Subject:
        return _Subject(self.days, self.snapshot.project, self.searched)

    def rebuild(self) -> None:
        subject = self._subject
        periods = (line((f"{n}d", ink.HEADING if n == self.days else ink.MUTED)) for n in _PERIODS)
        span = f"{self.days} days" if self.days > 1 else "24 hours"
        self.page.caption(f"Report, last {span}", joined(periods, " "))
        if subject != self._shown or not self._resting:
            write = partial(_write, self.store, self.snapshot, subject)
            self.lookups.ask("report", (self.snapshot, subject), write, self._keep)

    def _keep(self, written: _Written) -> None:
        same = written.subject == self._shown
        self.page.top = self._same_place(written.pieces) if same else (0, 0)
        self._shown = written.subject
        self.page.show(written.pieces)
        self._resting = self._resting or self.set_timer(_REST * written.took, self._rested)

    def _rested(self) -> None:
        self._resting = None
        if self.is_current:
            self.rebuild()

    def _same_place(self, pieces: list[markdown.Piece]) -> tuple[int, int]:
        """By the first block on screen that is still there, as others may have come above it."""
        at, offset = self.page.top
        places = {piece.source: n for n, piece in enumerate(pieces)}
        for ahead, piece in enumerate(self.page.items[at : at + self.page.page] if at else ()):
            if piece.source in places:
                return max(0, places[piece.source] - ahead), offset
        return at, offset

    def _change_period(self, step: int) -> None:
        self.days = _PERIODS[(_PERIODS.index(self.days) + step) % len(_PERIODS)]
        self.rebuild()

    def do_later(self) -> None:
        self._change_period(1)

    def do_earlier(self) -> None:
        self._change_period(-1)
