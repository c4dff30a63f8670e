"""The figures of `muster stats`, as words, a table and bar charts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.text import line, padded, spread
from muster.model.text import count, span
from muster.rules.spend import Spend
from muster.rules.stats import COUNTED, DAYS, Stats

_BLOCKS = " ▁▂▃▄▅▆▇█"
_HEADINGS = ("todo", "doing", "blocked", "review", "done", "cost")
_SHORT_HEADINGS = ("todo", "wip", "blk", "rev", "done", "cost")


class Series(NamedTuple):
    title: str
    values: Sequence[float]
    today: str
    total: str
    colour: str


def series(found: Stats) -> list[Series]:
    done, cost = [day.done for day in found.days], [day.spend.cost or 0 for day in found.days]
    spent = [day.spend for day in found.days]
    known = sum(cost) if any(one.cost is not None for one in spent) else None
    total = Spend(sum(one.runs for one in spent), None, known, sum(one.unpriced for one in spent))
    return [
        Series("Finished", done, str(done[-1]), str(sum(done)), ink.LIT),
        Series("Cost", cost, str(found.days[-1].spend), str(total), ink.GOOD),
    ]


def figures(found: Stats) -> list[tuple[str, str, str]]:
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


def table(found: Stats, room: int) -> list[Content]:
    headings = _HEADINGS if room >= 58 else _SHORT_HEADINGS
    sizes = [9 if room >= 64 else len(word) + 1 for word in headings[:-1]] + [
        9 if room >= 64 else 7
    ]
    names = max(4, room - sum(sizes))
    lines = [line((" " * names + "".join(map(str.rjust, headings, sizes)), ink.MUTED))]
    for agent in found.agents:
        numbers = [*(agent.open[status] for status in COUNTED), agent.done]
        cost = "?" if agent.spend.cost is None else str(agent.spend)
        texts = [*(str(number or "·") for number in numbers), cost if agent.spend.runs else "·"]
        cells = zip(texts, sizes, strict=True)
        name = line(agent.name or ("unassigned", ink.MUTED))
        row = [(text.rjust(n), ink.MUTED if text == "·" else ink.TEXT) for text, n in cells]
        lines.append(line(padded(name, names), *row))
    return lines


def _bars(one: Series, rows: int, room: int, *, labelled: bool) -> list[Content]:
    """From the top down. Anything above zero shows. A label takes one more row."""
    most, step = max(one.values) or 1, max(1, room // len(one.values))
    size = max(1, step - 1)

    def cell(value: float, row: int) -> tuple[str, str]:
        eighths = max(2, round(value / most * rows * 8)) if value else 0
        figure = f"{value:.2f}" if isinstance(value, float) and value < 10 else f"{value:.0f}"
        if labelled and value and row == math.ceil(eighths / 8) and len(figure) < step:
            return figure.center(size).ljust(step), ink.MUTED
        if not (value or row):
            return ("▁" * size).ljust(step), ink.LINE
        return (_BLOCKS[max(0, min(8, eighths - 8 * row))] * size).ljust(step), one.colour

    levels = reversed(range(rows + labelled))
    return [line(*(cell(value, row) for value in one.values)) for row in levels]


def chart(one: Series, first_day: str, width: int, height: int) -> list[Content]:
    room = width - 2 - (width - 2) % DAYS
    lines = _bars(one, max(1, height - 2), room, labelled=True)
    if not any(one.values):
        nothing = f"Nothing to chart in these {DAYS} days"
        lines[(len(lines) - 2) // 2] = line((nothing.center(room), ink.SOFT))
    lines.append(spread(line((first_day, ink.MUTED)), line(("today ", ink.MUTED)), room))
    return [text.pad_left((width - room + 1) // 2) for text in lines]


def in_brief(found: Stats, room: int) -> list[Content]:
    """The charts and figures at a line each."""
    lines = []
    for one in series(found):
        spark = _bars(one, 1, min(2 * DAYS, room - 22), labelled=False)[0]
        total = (f", {one.total} in {DAYS} days" if room > 70 else "", ink.MUTED)
        today = f" {one.today} today" if room > 44 else f" {one.today}"
        lines.append(line((one.title.ljust(9), ink.MUTED), spark, today, total))
    for title, figure, note in figures(found):
        aside = (f"  {note}" if room > 52 else "", ink.MUTED)
        lines.append(line((title.ljust(21), ink.MUTED), (figure, ink.STRONG), aside))
    return lines
