"""The Stats view: the figures of `muster stats`, and the live activity feed."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Pager, box, empty_state
from muster.cockpit.draw.text import Line, padded
from muster.cockpit.views import facts
from muster.cockpit.views.base import View
from muster.model.text import count, span
from muster.rules.spend import Spend
from muster.rules.stats import COUNTED, DAYS, Stats, stats
from muster.store import activity

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_BLOCKS = " ▁▂▃▄▅▆▇█"
_FEED = 200
_HEADINGS = ("todo", "doing", "blocked", "review", "done", "cost")
_SHORT_HEADINGS = ("todo", "wip", "blk", "rev", "done", "cost")


def _eighths(value: float, most: float, rows: int) -> int:
    return max(2, round(value / most * rows * 8)) if value else 0


def bars(values: Sequence[float], rows: int, room: int, colour: str) -> list[Line]:
    """A sparkline, so many rows tall. Anything above zero shows."""
    most, step = max(values) or 1, max(1, room // len(values))
    heights = [_eighths(value, most, rows) for value in values]
    size = max(1, step - 1)
    return [
        [
            ((_BLOCKS[max(0, min(8, height - 8 * row))] * size).ljust(step), colour)
            if height or row
            else (("▁" * size).ljust(step), ink.LINE)
            for height in heights
        ]
        for row in reversed(range(rows))
    ]


def _figures(found: Stats) -> list[tuple[str, str, str]]:
    def time(seconds: float | None) -> str:
        return "none yet" if seconds is None else span(seconds)

    rate, longest = found.first_time_approval, found.longest_wait
    waiting = "median" if longest is None or longest < 60 else f"longest now {span(longest)}"
    return [
        ("Cycle time", time(found.cycle_time), "median, start to done"),
        ("Wait for review", time(found.review_wait), waiting),
        ("Approved first time", "none yet" if rate is None else f"{rate:.0%}", "of judged tasks"),
        ("Spent in all", str(found.total), f"in {count(found.total.runs, 'run')}"),
    ]


def _table(found: Stats, room: int) -> list[Line]:
    headings = _HEADINGS if room >= 58 else _SHORT_HEADINGS
    sizes = [9 if room >= 64 else len(word) + 1 for word in headings[:-1]] + [7 + 2 * (room >= 64)]
    names = max(4, room - sum(sizes))
    lines = [[(" " * names + "".join(map(str.rjust, headings, sizes)), ink.MUTED)]]
    for agent in found.agents:
        numbers = [*(agent.open[status] for status in COUNTED), agent.done]
        cost = (
            "·" if not agent.spend.runs else "?" if agent.spend.cost is None else str(agent.spend)
        )
        cells = zip([*(str(number or "·") for number in numbers), cost], sizes, strict=True)
        name = (agent.name, ink.TEXT) if agent.name else ("unassigned", ink.MUTED)
        row = [(text.rjust(n), ink.MUTED if text == "·" else ink.TEXT) for text, n in cells]
        lines.append([*padded([name], names), *row])
    return lines


class _Series(NamedTuple):
    title: str
    values: Sequence[float]
    today: str
    total: str
    colour: str


def _series(found: Stats) -> list[_Series]:
    done, cost = [day.done for day in found.days], [day.spend.cost or 0 for day in found.days]
    spent = [day.spend for day in found.days]
    known = sum(cost) if any(one.cost is not None for one in spent) else None
    total = Spend(sum(one.runs for one in spent), None, known, sum(one.unpriced for one in spent))
    return [
        _Series("Finished", done, str(done[-1]), str(sum(done)), ink.LIT),
        _Series("Cost", cost, str(found.days[-1].spend), str(total), ink.GOOD),
    ]


def _draw_chart(area: Area, series: _Series, first_day: str) -> None:
    note = [(f"{series.today} today", ink.TEXT), (f"  {series.total} in {DAYS} days", ink.MUTED)]
    inside = box(area, f"{series.title} a day", note=note).inset(1)
    chart = inside.part((inside.width % DAYS + 1) // 2, 0, inside.width - inside.width % DAYS)
    rows, step, most = chart.height - 2, chart.width // DAYS, max(series.values)
    if not most:
        empty_state(chart.part(0, 0, None, rows), f"Nothing to chart in these {DAYS} days")
    for y, line in enumerate(bars(series.values, rows, chart.width, series.colour), 1):
        chart.write(0, y, line if most or y == rows else [])
    for day, value in enumerate(series.values):
        figure = f"{value:.2f}" if isinstance(value, float) and value < 10 else f"{value:.0f}"
        if value and len(figure) < step:
            above = rows - math.ceil(_eighths(value, most, rows) / 8)
            chart.put(day * step, above, figure.center(step - 1), ink.MUTED)
    chart.put(0, chart.height - 1, first_day, ink.MUTED)
    chart.write_right(chart.height - 1, [("today ", ink.MUTED)])


def _in_brief(found: Stats, room: int) -> list[Line]:
    """The charts and figures at a line each."""
    lines: list[Line] = []
    for one in _series(found):
        spark = bars(one.values, 1, min(2 * DAYS, room - 22), one.colour)[0]
        total = (f", {one.total} in {DAYS} days" * (room > 70), ink.MUTED)
        today = (f" {one.today}{' today' * (room > 44)}", ink.TEXT)
        lines.append([(one.title.ljust(9), ink.MUTED), *spark, today, total])
    for title, figure, note in _figures(found):
        aside = (f"  {note}" * (room > 52), ink.MUTED)
        lines.append([(title.ljust(21), ink.MUTED), (figure, ink.STRONG), aside])
    return lines


class StatsView(View):
    name = "stats"

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.feed, self.table = Pager(), Pager()
        self.panes = [self.feed, self.table]

    def hints(self) -> list[str]:
        return ["pane", "page_down", "filter", "next_need", "pause", "palette"]

    def draw(self, area: Area) -> None:
        snapshot = self.snapshot
        found = self.desk.lookups.get("stats", snapshot, lambda: stats(snapshot.s))
        if found is None:
            box(area, "Stats", lit=True)
            return
        if area.width >= 110 and area.height >= 28:
            tiles, area = area.split_top(3)
            for tile, (title, figure, note) in zip(tiles.across(4), _figures(found), strict=True):
                line = [(figure, ink.STRONG), (f"  {note}", ink.MUTED)]
                box(tile, title).inset(1).write(0, 0, line)
            table, feed = area.across(2)
            charts, table = table.split_top(2 * max(7, min(13, table.height // 3)))
            for place, series in zip(charts.down(2), _series(found), strict=True):
                _draw_chart(place, series, found.days[0].date)
            title, lines = "Agents", _table(found, table.width - 4)
        else:
            title, lines = "Figures", _in_brief(found, area.width - 4)
            lines += _table(found, area.width - 4)
            table, feed = area.split_top(min(len(lines) + 2, area.height * 3 // 4))
        self.table.draw(self.pane_box(table, self.table, title), lines)
        self.feed.draw(self.pane_box(feed, self.feed, "Activity"), self._activity(feed.width - 4))

    def _activity(self, room: int) -> list[Line]:
        now, path, words = (
            self.snapshot.now,
            self.desk.store.log_path,
            self.query.casefold().split(),
        )

        def wanted(entry: activity.Entry) -> bool:
            text = f"@{entry.actor} {entry.action} #{entry.task} {entry.detail}".casefold()
            return all(word in text for word in words)

        def read() -> list[Line]:
            recent = islice(activity.newest_first(path), 25 * _FEED)
            lines = [
                line
                for entry in islice(filter(wanted, recent), _FEED)
                for line in facts.event_lines(entry, now, room, named=True, most=1)
            ]
            return lines or [[("Nothing matches" if words else "Nothing has happened", ink.MUTED)]]

        return self.desk.lookups.get("feed", (self.snapshot, words, room), read) or []
