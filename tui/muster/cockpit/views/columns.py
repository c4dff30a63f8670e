"""The board's columns, and the cursor that moves through them."""

from functools import partial
from typing import NamedTuple

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import box, label, label_right, scroll_thumb
from muster.cockpit.draw.text import Line, first_that_fits, fit, joined, width
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.views.cards import Card, card
from muster.model.board import Column
from muster.model.task import BACKLOG, CLOSED, Task

_NARROWEST = 19
_ONE_AT_A_TIME = 58
_LEGEND = [
    ("▲", ink.WARN),
    (" it waits on  ", ink.MUTED),
    ("▼", ink.ACCENT),
    (" it holds up", ink.MUTED),
]


class Lane(NamedTuple):
    column: Column
    tasks: list[Task]  # those that pass the filter
    total: int


class Columns:
    def __init__(self, snapshot: Snapshot, marks: set[str]) -> None:
        self.snapshot = snapshot
        self.marks = marks
        self.lanes: list[Lane] = []
        self.across = 0
        self.row = 0
        self.page = 1
        # It outlasts a short absence, such as an editor's save or a `git checkout`.
        self.wanted: Task | None = None
        self._first: int | None = None  # the leftmost lane on screen
        self._tops: dict[str, int] = {}
        self._cards: dict[tuple[str, int, int], Card] = {}

    @property
    def task(self) -> Task | None:
        tasks = self.lanes[self.across].tasks if self.lanes else []
        return tasks[self.row] if tasks else None

    def show(self, snapshot: Snapshot, lanes: list[Lane]) -> None:
        first, stand_in = not self.lanes, self.task
        if snapshot is not self.snapshot:
            self._cards = {}
        self.snapshot, self.lanes = snapshot, lanes
        if not (self.select(self.wanted) or self._place(stand_in)):
            filled = [n for n, lane in enumerate(lanes) if lane.tasks]
            active = [n for n in filled if lanes[n].column.status not in (BACKLOG, *CLOSED)]
            near = min(filled, key=lambda n: abs(n - self.across), default=self.across)
            self.across = min(active[0] if first and active else near, max(0, len(lanes) - 1))
            self.row = max(0, min(self.row, len(lanes[self.across].tasks) - 1)) if lanes else 0
            self.wanted = self.wanted or self.task

    def select(self, task: Task | None) -> bool:
        found = self._place(task)
        if found:
            self.wanted = task
        return found

    def _place(self, task: Task | None) -> bool:
        current = task and self.snapshot.current(task)
        for across, lane in enumerate(self.lanes if current else ()):
            for row, other in enumerate(lane.tasks):
                if other is current:
                    self.across, self.row = across, row
                    return True
        return False

    def go(self, across: int, row: int) -> None:
        if self.lanes:
            self.across = max(0, min(across, len(self.lanes) - 1))
            self.row = max(0, min(row, len(self.lanes[self.across].tasks) - 1))
            self.wanted = self.task

    def move(self, step: int) -> None:
        self.go(self.across, self.row + step)

    def move_across(self, step: int) -> None:
        """To the card at the same height in the next column that has any."""
        ahead = range(self.across + step, len(self.lanes) if step > 0 else -1, step)
        across = next((n for n in ahead if self.lanes[n].tasks), None)
        if across is not None:
            self.go(across, self._top(across) + self.row - self._top(self.across))

    def _top(self, across: int) -> int:
        return self._tops.get(self.lanes[across].column.key, 0)

    def draw(self, area: Area, *, lit: bool) -> None:
        inside = box(area, lit=lit)
        shown, gap = self._window(area.width), int(inside.height > 24)
        places = area.part(1, 0).across(len(shown))  # each ends in a divider or the border
        for across, place in zip(shown, places, strict=True):
            edge = place.width - 1
            if across != shown[-1]:
                place.rule_down(edge, "│", ink.LINE)
                place.put(edge, 0, "┬", ink.LIT if lit else ink.LINE)
                place.put(edge, place.height - 1, "┴", ink.LIT if lit else ink.LINE)
            self._draw_heading(place.part(0, 0, edge, 1), across, lit=lit)
            self._draw_lane(place.part(0, 1 + gap, edge, inside.height - gap), across, lit=lit)
        self._draw_foot(area.inset(1).row(area.height - 1), shown)

    def _window(self, room: int) -> range:
        lanes = self.lanes
        count = 1 if room < _ONE_AT_A_TIME else min(len(lanes), (room - 1) // _NARROWEST)
        if self._first is None:
            self._first = int(lanes[0].column.status == BACKLOG)
        first = min(max(self._first, self.across - count + 1), self.across)
        self._first = first = max(0, min(first, len(lanes) - count))
        return range(first, first + count)

    def _draw_heading(self, edge: Area, across: int, *, lit: bool) -> None:
        column, tasks, total = self.lanes[across]
        chosen = lit and across == self.across
        number = str(total) if len(tasks) == total else f"{len(tasks)} of {total}"
        number += f"/{column.wip_limit}" if column.wip_limit else ""
        full = column.wip_limit and total >= column.wip_limit
        if len(column.title) + len(number) + 3 > edge.width and len(tasks) < total:
            number = str(len(tasks))
        name = [(column.title, ink.HEADING if chosen else ink.SOFT)]
        title = fit(name, edge.width - len(number) - 3)
        label(edge, [*title, (f" {number}", ink.WARN if full else ink.MUTED)])
        edge.on_click(partial(self.go, across, self._top(across)))

    def _draw_foot(self, edge: Area, shown: range) -> None:
        """The columns that do not fit, with their counts."""

        def listed(lanes: list[Lane], room: int) -> Line:
            names = [[(f"{one.column.title} {len(one.tasks)}", ink.MUTED)] for one in lanes]
            return first_that_fits(room, joined(names), [(f"{len(lanes)} more", ink.MUTED)])

        before, after = self.lanes[: shown.start], self.lanes[shown.stop :]
        left = [("‹ ", ink.ACCENT), *listed(before, edge.width // 2 - 4)] if before else []
        used = label(edge, left)
        edge.part(0, 0, used).on_click(partial(self.go, shown.start - 1, 0))
        if after:
            right = [*listed(after, edge.width - used - 5), (" ›", ink.ACCENT)]
            label_right(edge, right)
            edge.part(edge.width - width(right) - 2, 0).on_click(partial(self.go, shown.stop, 0))
        elif self.snapshot.graph.parents and used + width(_LEGEND) + 4 < edge.width:
            label_right(edge, _LEGEND)

    def _card(self, task: Task, area: Area) -> Card:
        key = (task.path, area.width - 2, 2 if area.height > 7 else 1)
        if key not in self._cards:
            if len(self._cards) > 1000:
                self._cards.clear()
            self._cards[key] = card(self.snapshot, task, *key[1:])
        return self._cards[key]

    def _back_from(self, tasks: list[Task], last: int, area: Area, rows: int) -> int:
        """The first card from which those up to `last` fit in so many rows."""
        first, rows = last, rows - self._card(tasks[last], area).height
        while first and (rows := rows - self._card(tasks[first - 1], area).height - 1) >= 0:
            first -= 1
        return first

    def _draw_lane(self, area: Area, across: int, *, lit: bool) -> None:
        column, tasks, _ = self.lanes[across]
        area.on_wheel(lambda step: self.go(across, self.row + step if across == self.across else 0))
        if not tasks:
            area.put(1, 0, "nothing here", ink.MUTED)
            return
        top, rows = min(self._top(across), len(tasks) - 1), area.height
        if (
            across == self.across
            and not self._back_from(tasks, self.row, area, rows) <= top <= self.row
        ):
            # Half a page at a time, so that most moves repaint two cards and no more.
            top = self._back_from(tasks, self.row, area, rows // 2 + 2)
        if top:
            top = min(top, self._back_from(tasks, len(tasks) - 1, area, rows))
        self._tops[column.key] = top
        y, row, whole = 0, top, 0
        while row < len(tasks) and y < rows:
            one = self._card(tasks[row], area)
            place = area.part(0, y, None, one.height)
            self._draw_card(place, tasks[row], one, lit=lit)
            place.on_click(partial(self.go, across, row))
            y, row, whole = y + one.height + 1, row + 1, whole + (place.height == one.height)
        if across == self.across:
            self.page = max(1, whole)
        scroll_thumb(area, top, whole, len(tasks))

    def _draw_card(self, place: Area, task: Task, one: Card, *, lit: bool) -> None:
        chosen, graph = self.task, self.snapshot.graph
        bright = task is chosen and lit
        for y, line in enumerate(one.title + one.details):
            x = 1
            for text, colour in line:
                x = place.put(x, y, text, ink.STRONG if bright and y < len(one.title) else colour)
        if task is chosen:
            place.rule_down(0, "▌", ink.ACCENT if lit else ink.LINE)
            if lit:
                place.part(1, 0, None, len(one.title)).shade(ink.CHOSEN)
        elif chosen and task.key in graph.parents.get(chosen.key, ()):
            place.put(0, 0, "▲", ink.WARN)
        elif chosen and chosen.key in graph.parents.get(task.key, ()):
            place.put(0, 0, "▼", ink.ACCENT)
        if task.key in self.marks:
            place.put(place.width - 1, 0, "◆", ink.NEED)
