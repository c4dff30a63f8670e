"""The board's columns, and the cursor that moves through them."""

from collections.abc import Collection
from functools import cache
from operator import is_
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.style import Style

from muster.cockpit import ink
from muster.cockpit.lines.cards import Card, card
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Act
from muster.cockpit.text import BLANK, first_that_fits, fit, joined, line, padded
from muster.cockpit.widgets.pane import Pane, thumb
from muster.model.board import Column
from muster.model.task import BACKLOG, CLOSED, Task

_NARROWEST = 19
_ONE_AT_A_TIME = 58
_MOST_KEPT = 1000
_CURSOR = "▌"
_THUMB = line(("┃", ink.LIT))
_LEGEND = line(
    ("▲", ink.WARN), (" it waits on  ", ink.MUTED), ("▼", ink.ACCENT), (" it holds up", ink.MUTED)
)


class Lane(NamedTuple):
    column: Column
    tasks: list[Task]  # those that pass the filter
    total: int


class _Look(NamedTuple):
    """What the cursor and the marks add to a card."""

    gutter: tuple[str, str]
    bright: bool
    marked: bool


class Columns(Pane, can_focus=True):
    """It draws its own border, which the columns' headings and dividers are part of."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.marks: Collection[str] = ()
        self.lanes: list[Lane] = []
        self.across = self.row = 0
        # It outlasts a short absence, such as an editor's save or a `git checkout`.
        self.wanted: Task | None = None
        self._window = range(0)  # the lanes on screen
        self._tops: dict[str, int] = {}
        self._area = Size(0, 0)  # `size` is looked up afresh each time, which is slow
        # So that a move of the cursor builds only the lines that it changes.
        self._cards: dict[tuple[str, int], Card] = {}
        self._dressed: dict[tuple[str, int, _Look], list[Content]] = {}
        self._joined: dict[int, tuple[tuple[Content, ...], Content]] = {}

    @property
    def selected(self) -> Task | None:
        tasks = self.lanes[self.across].tasks if self.lanes else []
        return tasks[self.row] if tasks else None

    def neighbour(self, step: int) -> Task | None:
        tasks = self.lanes[self.across].tasks if self.lanes else []
        return tasks[self.row + step] if 0 <= self.row + step < len(tasks) else None

    def show(self, snapshot: Snapshot, lanes: list[Lane], marks: Collection[str]) -> None:
        first, stand_in = not self.lanes, self.selected
        if snapshot is not self.snapshot:
            self._forget_cards()
        self.snapshot, self.lanes, self.marks = snapshot, lanes, marks
        if not (self._place(self.wanted) or self._place(stand_in)):
            filled = [n for n, lane in enumerate(lanes) if lane.tasks]
            active = [n for n in filled if lanes[n].column.status not in (BACKLOG, *CLOSED)]
            near = min(filled, key=lambda n: abs(n - self.across), default=self.across)
            self.across = min(active[0] if first and active else near, max(0, len(lanes) - 1))
            self.row = max(0, min(self.row, len(lanes[self.across].tasks) - 1)) if lanes else 0
            self.wanted = self.wanted or self.selected
        self._settle()

    def select(self, task: Task | None) -> bool:
        if found := self._place(task):
            self.go(self.across, self.row)
        return found

    def _place(self, task: Task | None) -> bool:
        current = task and self.snapshot.current(task)
        for across, lane in enumerate(self.lanes if current else ()):
            for row, other in enumerate(lane.tasks):
                if other is current:
                    self.across, self.row = across, row
                    return True
        return False

    # Moving

    def go(self, across: int, row: int) -> None:
        if self.lanes:
            self.across = max(0, min(across, len(self.lanes) - 1))
            self.row = max(0, min(row, len(self.lanes[self.across].tasks) - 1))
            self.wanted = self.selected
            self._settle()

    def move(self, step: int) -> None:
        self.go(self.across, self.row + step)

    def turn_page(self, step: int) -> None:
        if self.across in self._window:
            self.move(step * max(1, self._whole(self._placed(self.across))))

    def move_across(self, step: int) -> None:
        """To the card at the same height in the next column that has any."""
        ahead = range(self.across + step, len(self.lanes) if step > 0 else -1, step)
        across = next((n for n in ahead if self.lanes[n].tasks), None)
        if across is not None:
            self.go(across, self._top(across) + self.row - self._top(self.across))

    def on_click(self, event: events.Click) -> None:
        across = event.style.meta.get("lane", self._lane_at(event.x))
        if across is None:
            return
        y = event.y - 1 - self._gap
        cards = self._placed(across) if across in self._window and y < self._rows else []
        row = next((row for row, top, one in cards if top <= y < top + one.height), None)
        if row is not None or y < 0 or across not in self._window:
            self.go(across, self._top(across) if row is None else row)
        if row is not None and event.chain == 2:
            self.post_message(Act("open"))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event.x, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event.x, -1)

    def _wheel(self, x: int, step: int) -> None:
        if (across := self._lane_at(x)) is not None:
            self.go(across, self.row + step if across == self.across else 0)

    # Measuring

    @property
    def _gap(self) -> int:
        return int(self._area.height > 26)

    @property
    def _rows(self) -> int:
        return max(0, self._area.height - 2 - self._gap)

    def _edge(self, across: int) -> int:
        """Where the divider or border to the left of a lane is."""
        return (self._area.width - 1) * (across - self._window.start) // len(self._window)

    def _width(self, across: int) -> int:
        return max(0, self._edge(across + 1) - self._edge(across) - 1)

    def _lane_at(self, x: int) -> int | None:
        return next((n for n in self._window if x <= self._edge(n + 1)), None)

    def _top(self, across: int) -> int:
        return self._tops.get(self.lanes[across].column.key, 0)

    def _card(self, across: int, row: int) -> Card:
        task = self.lanes[across].tasks[row]
        key = (task.path, self._width(across) - 2)
        if key not in self._cards:
            self._cards[key] = card(self.snapshot, task, key[1], 2 if self._rows > 7 else 1)
        return self._cards[key]

    def _forget_cards(self) -> None:
        self._cards, self._dressed = {}, {}

    def _placed(self, across: int) -> list[tuple[int, int, Card]]:
        """Each card on screen, with its place in the lane and its height there."""
        found, y = [], 0
        for row in range(self._top(across), len(self.lanes[across].tasks)):
            if y >= self._rows:
                break
            found.append((row, y, self._card(across, row)))
            y += found[-1][2].height + 1
        return found

    def _whole(self, placed: list[tuple[int, int, Card]]) -> int:
        return sum(y + one.height <= self._rows for _, y, one in placed)

    def _back_from(self, across: int, last: int, rows: int) -> int:
        """The first card from which those up to `last` fit in so many rows."""
        first, rows = last, rows - self._card(across, last).height
        while first and (rows := rows - self._card(across, first - 1).height - 1) >= 0:
            first -= 1
        return first

    def watch_virtual_size(self) -> None:
        """Set during layout. A resize comes only after a frame, which would be empty."""
        self._settle()

    def on_resize(self) -> None:
        self._settle()

    def _settle(self) -> None:
        """Scroll so that the cursor is in view, and paint."""
        if self.size != self._area or len(self._cards) > _MOST_KEPT:
            self._area = self.size
            self._forget_cards()
        lanes, width, rows = self.lanes, self._area.width, self._rows
        if not (lanes and width):
            return
        count = 1 if width < _ONE_AT_A_TIME else min(len(lanes), (width - 1) // _NARROWEST)
        first = self._window.start if self._window else int(lanes[0].column.status == BACKLOG)
        first = min(max(first, self.across - count + 1), self.across, len(lanes) - count)
        self._window = range(first, first + count)
        for across in self._window:
            last = len(lanes[across].tasks) - 1
            top = max(0, min(self._top(across), last))
            here = across == self.across and last >= 0
            if here and not self._back_from(across, self.row, rows) <= top <= self.row:
                # Half a page at a time, so that most moves repaint two cards and no more.
                top = self._back_from(across, self.row, rows // 2 + 2)
            self._tops[lanes[across].column.key] = top and min(
                top, self._back_from(across, last, rows)
            )
        self.repaint()

    # Painting

    def lines(self, width: int, height: int) -> list[Content]:
        if not (self._window and self._window.stop <= len(self.lanes)):
            return []
        border, shown = self.border_ink, self._window
        heads = line(("┬", border)).join(map(self._heading, shown))
        left = [_stroke("│", border)] * (self._gap + self._rows)
        body = zip(left, *(strip for n in shown for strip in self._lane(n)), strict=True)
        return [
            line(("╭", border), heads, ("╮", border)),
            *(self._join(y, parts) for y, parts in enumerate(body)),
            line(("╰", border), self._foot(width - 2), ("╯", border)),
        ]

    def _join(self, y: int, parts: tuple[Content, ...]) -> Content:
        before = self._joined[y][0] if y in self._joined else ()
        # By identity, as Content's own equality ignores styles.
        if len(before) != len(parts) or not all(map(is_, before, parts)):
            self._joined[y] = parts, Content.assemble(*parts, strip_control_codes=False)
        return self._joined[y][1]

    def _heading(self, across: int) -> Content:
        (column, tasks, total), room = self.lanes[across], self._width(across)
        number = str(total) if len(tasks) == total else f"{len(tasks)} of {total}"
        number += f"/{column.wip_limit}" if column.wip_limit else ""
        full = column.wip_limit and total >= column.wip_limit
        if len(column.title) + len(number) + 3 > room and len(tasks) < total:
            number = str(len(tasks))
        name = line((column.title, ink.HEADING if self.lit and across == self.across else ink.SOFT))
        count = (f" {number} ", ink.WARN if full else ink.MUTED)
        title = line(" ", fit(name, room - len(number) - 3), count, ("─" * room, self.border_ink))
        return title.truncate(room)

    def _foot(self, room: int) -> Content:
        """The columns that do not fit, with their counts."""

        def listed(lanes: list[Lane], room: int) -> Content:
            names = [line((f"{one.column.title} {len(one.tasks)}", ink.MUTED)) for one in lanes]
            return first_that_fits(room, joined(names), line((f"{len(lanes)} more", ink.MUTED)))

        shown, left, right = self._window, BLANK, BLANK
        if before := self.lanes[: shown.start]:
            left = line((" ‹ ", ink.ACCENT), listed(before, room // 2 - 4), " ")
            left = left.stylize(Style.from_meta({"lane": shown.start - 1}))
        if after := self.lanes[shown.stop :]:
            right = line(" ", listed(after, room - left.cell_length - 5), (" › ", ink.ACCENT))
            right = right.stylize(Style.from_meta({"lane": shown.stop}))
        elif self.snapshot.graph.parents and left.cell_length + _LEGEND.cell_length + 4 < room:
            right = _LEGEND.pad(1, 1)
        edge = "┴".join("─" * self._width(across) for across in shown)
        between = edge[left.cell_length : max(0, room - right.cell_length)]
        return line(left, (between, self.border_ink), right).truncate(max(0, room))

    def _lane(self, across: int) -> tuple[list[Content], list[Content]]:
        """Its rows, and those of the divider or border to its right."""
        tasks, room, rows = self.lanes[across].tasks, self._width(across), self._rows
        placed, blank = self._placed(across), _stroke(" " * room, "")
        lines = [] if tasks else [_stroke(" nothing here".ljust(room)[:room], ink.MUTED)]
        for row, _, one in placed:
            key = (tasks[row].path, room, self._look(tasks[row]))
            if key not in self._dressed:
                self._dressed[key] = _dress(one, *key[1:])
            lines += [*self._dressed[key], blank]
        lines = [*[blank] * self._gap, *lines, *[blank] * rows][: self._gap + rows]
        edge = _stroke("│", self.border_ink if across == self._window[-1] else ink.LINE)
        bar = thumb(rows, self._top(across), self._whole(placed), len(tasks))
        return lines, [_THUMB if y in bar else edge for y in range(-self._gap, rows)]

    def _look(self, task: Task) -> _Look:
        chosen, parents, gutter = self.selected, self.snapshot.graph.parents, (" ", "")
        if task is chosen:
            gutter = (_CURSOR, ink.ACCENT if self.lit else ink.LINE)
        elif chosen and task.key in parents.get(chosen.key, ()):
            gutter = ("▲", ink.WARN)
        elif chosen and chosen.key in parents.get(task.key, ()):
            gutter = ("▼", ink.ACCENT)
        return _Look(gutter, task is chosen and self.lit, task.key in self.marks)


@cache
def _stroke(text: str, colour: str) -> Content:
    return line((text, colour))


def _dress(one: Card, room: int, look: _Look) -> list[Content]:
    title = one.title
    if look.bright:
        title = [padded(text.stylize(ink.STRONG), room - 1).stylize(ink.CHOSEN) for text in title]
    below = look.gutter if look.gutter[0] == _CURSOR else " "
    lines = [line(below if y else look.gutter, text) for y, text in enumerate(title + one.details)]
    if look.marked:
        lines[0] = line(lines[0].truncate(max(0, room - 1), pad=True), ("◆", ink.NEED))
    return [text.truncate(room, pad=True) for text in lines]
