"""The Stats view: the figures of `muster stats`, and the live activity feed."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.filtering import among, matcher, terms
from muster.cockpit.lines import facts, figures
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.text import line
from muster.cockpit.widgets.pane import Pane
from muster.cockpit.widgets.rows import Page, Rows
from muster.rules.stats import DAYS, Stats, stats
from muster.store import activity
from muster.store.store import Store

_FEED = 200


def _figures(snapshot: Snapshot, query: str) -> Stats:
    return stats(snapshot.s, among(snapshot, query))


def _recent(path: str, snapshot: Snapshot, query: str) -> list[activity.Entry]:
    """A term may match the entry's own words or its task, but `@name` is whoever acted."""
    tests = {word: matcher(snapshot, word) for word in terms(query)}

    def wanted(entry: activity.Entry) -> bool:
        text = f"@{entry.actor} {entry.action} #{entry.task} {entry.detail}".casefold()
        task = snapshot.board.find(entry.task) if entry.task else None
        return snapshot.shows_id(entry.task) and all(
            word in text or (task and word[0] != "@" and test(task)) for word, test in tests.items()
        )

    return list(islice(filter(wanted, islice(activity.newest_first(path), 25 * _FEED)), _FEED))


class Chart(Pane):
    _charted: tuple[figures.Series, str] | None = None

    def show(self, series: figures.Series, first_day: str) -> None:
        self._charted = (series, first_day)
        total = (f"  {series.total} in {DAYS} days", ink.MUTED)
        self.caption(f"{series.title} a day", line((f"{series.today} today", ink.TEXT), total))
        self.repaint()

    def lines(self, width: int, height: int) -> list[Content]:
        return figures.chart(*self._charted, width, height) if self._charted else []


class StatsView(View):
    VIEW = "stats"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.tiles = [Page(can_focus=False) for _ in range(4)]
        self.charts = [Chart(), Chart()]
        self.table = Page(id="table")
        self.feed = Rows[activity.Entry](self._event, id="feed")
        self.feed.caption("Activity")

    def body(self) -> ComposeResult:
        yield Horizontal(*self.tiles, id="tiles")
        yield Container(Vertical(*self.charts, self.table, id="figures"), self.feed, id="halves")

    def panes(self) -> Sequence[Widget]:
        return [self.feed, self.table]

    def hints(self) -> Sequence[Hint]:
        return ["pane", "page_down", "filter", "next_need", "pause", "palette"]

    def rebuild(self) -> None:
        snapshot, query, (width, height) = self.snapshot, self.searched, self.app.size
        roomy = width >= 110 and height >= 31
        self.set_class(roomy, "-roomy")
        self.feed.empty = ("Nothing matches" if query else "Nothing has happened", "")
        count = partial(_figures, snapshot, query)
        self.lookups.ask("stats", (snapshot, roomy, query), count, self._show_stats)
        recent = partial(_recent, self.store.log_path, snapshot, query)
        self.lookups.ask("feed", (snapshot, query), recent, self.feed.show)

    def _show_stats(self, found: Stats) -> None:
        for tile, (title, figure, note) in zip(self.tiles, figures.figures(found), strict=True):
            tile.caption(title)
            tile.show([line((figure, ink.STRONG), (f"  {note}", ink.MUTED))])
        for chart, series in zip(self.charts, figures.series(found), strict=True):
            chart.show(series, found.days[0].date)
        brief = [] if self.has_class("-roomy") else [partial(figures.in_brief, found)]
        self.table.caption("Figures" if brief else "Agents")
        self.table.show([*brief, partial(figures.table, found)])

    def _event(self, entry: activity.Entry, room: int) -> list[Content]:
        task = self.snapshot.board.find(entry.task) if entry.task else None
        return facts.event_lines(entry, self.snapshot.now, room, named=True, most=1, task=task)
