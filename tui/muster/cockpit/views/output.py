"""One agent, or one task, zoomed: its output to scroll, follow and search, and its earlier runs."""

import re
from typing import TYPE_CHECKING

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor, Pager, box, empty_state, scroll_thumb
from muster.cockpit.draw.text import Line, first_that_fits, fold, joined
from muster.cockpit.live.snapshot import Member
from muster.cockpit.views import agent_panes, facts
from muster.cockpit.views.base import Refusal, View
from muster.cockpit.views.cards import task_name
from muster.model.record import Run
from muster.model.task import Task
from muster.store import runs

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_SIDE_BY_SIDE = 100
_SIDE = 44


class LogPane:
    """Anchored at its last visible line, so that only visible lines are ever folded."""

    def __init__(self) -> None:
        self.lines: list[runs.Line] = []
        self.end: int | None = None  # None follows the output
        self.match: int | None = None
        self.page = 1
        self._size = (80, 1)

    def move(self, step: int) -> None:
        end = max(self._first_page(), (self.end or len(self.lines)) + step)
        self.end = None if end >= len(self.lines) else end

    def _first_page(self) -> int:
        (room, rows), number = self._size, 0
        for line in self.lines[:rows]:
            rows -= len(self._rows(line, room, ""))
            number += rows >= 0
        return max(1, number)

    def matches(self, query: str) -> list[int]:
        query = query.casefold()
        return [n for n, line in enumerate(self.lines) if query and query in line.text.casefold()]

    def show(self, number: int) -> None:
        self.match = number
        self.end = min(len(self.lines), max(self._first_page(), number + 1 + self.page // 3))

    def _rows(self, line: runs.Line, room: int, query: str) -> list[Line]:
        text, colour = agent_panes.output_line(line)
        colour = ink.TEXT if colour == ink.SOFT else colour
        parts = re.split(f"({re.escape(query)})", text, flags=re.I) if query else [text]
        spans = [(part, ink.NEED if n % 2 else colour) for n, part in enumerate(parts)]
        stamp = f"{line.time}  " if room > 50 else ""
        rows = fold(spans, room - len(stamp))
        return [[(" " * len(stamp) if n else stamp, ink.MUTED), *row] for n, row in enumerate(rows)]

    def draw(self, inside: Area, query: str) -> None:
        self._size, self.page = (inside.width - 2, inside.height), max(1, inside.height - 1)
        first = end = min(self.end or len(self.lines), len(self.lines))
        rows: list[tuple[int, Line]] = []
        while first and len(rows) < inside.height:
            first -= 1
            rows[:0] = [(first, row) for row in self._rows(self.lines[first], self._size[0], query)]
        for y, (number, row) in enumerate(rows[max(0, len(rows) - inside.height) :]):
            inside.write(1, y, row)
            if query and number == self.match:
                inside.row(y).shade(ink.CHOSEN)
        scroll_thumb(inside, first, end - first, len(self.lines))
        inside.on_wheel(lambda step: self.move(3 * step))


class OutputView(View):
    name = "output"

    def __init__(
        self, desk: "Desk", *, agent: str = "", task: Task | None = None, run: Run | None = None
    ) -> None:
        super().__init__(desk)
        self.agent = agent
        self.only = task
        self.log, self.notes = LogPane(), Pager()
        self.runs: Cursor[tuple[str, Run]] = Cursor(lambda one: one[1].id)  # with its task's key
        self.runs.wanted = run and run.id
        self.panes = [self.log]
        self._shown_run = ""
        self._found: tuple[object, str, list[int]] = (None, "", [])

    @property
    def member(self) -> Member | None:
        return next((one for one in self.snapshot.members if one.agent.name == self.agent), None)

    @property
    def task(self) -> Task | None:
        if self.runs.item:
            return self.snapshot.board.by_key.get(self.runs.item[0])
        return self.member.task if self.member else None

    def rebuild(self) -> None:
        found = [
            (key, run)
            for key, record in self.snapshot.board.records.items()
            for run in runs.all_runs(record)
            if (key == self.only.key if self.only else run.agent == self.agent)
        ]
        following = self.runs.items and self.runs.index == 0 and self.log.end is None
        self.runs.show(sorted(found, key=lambda one: -one[1].started))
        if following and not self.desk.dialog:
            self.runs.go(0)

    def hints(self) -> list[str]:
        pausing = ["pause_agent"] * bool(self.member)
        finding = ["next_match"] * bool(self.query)
        return ["back", *finding, "filter", "follow", "earlier", "stop", *pausing, "comment"]

    def open(self) -> None:
        if self.task is None:
            raise Refusal("There is no task to open")
        self.open_task(self.task)

    def follow(self) -> None:
        self.log.end = len(self.log.lines) if self.log.end is None else None

    def skip(self, step: int) -> None:
        if not 0 <= self.runs.index - step < len(self.runs.items):
            raise Refusal(f"There is no {'later' if step > 0 else 'earlier'} run")
        self.runs.move(-step)

    def _matches(self) -> list[int]:
        lines, query, _ = self._found
        if lines is not self.log.lines or query != self.query:
            self._found = (self.log.lines, self.query, self.log.matches(self.query))
        return self._found[2]

    def search(self, query: str) -> None:
        self.query, self.log.match = query, None
        if found := self._matches():
            self.log.show(found[-1])

    def find(self, step: int) -> None:
        found = self._matches()
        if not found:
            start = f"{self.desk.key_for('filter')} starts a search"
            raise Refusal("Nothing in this run matches" if self.query else start)
        at = found.index(self.log.match) + step if self.log.match in found else -1
        self.log.show(found[at % len(found)])

    def draw(self, area: Area) -> None:
        member, wide = self.member, area.width >= _SIDE_BY_SIDE
        pulls = bool(member and member.agent.pulls and not self.runs.items)
        self.panes = [self.notes if pulls else self.log]
        self.panes += [self.runs] if wide and self.runs.items else []
        main, side = area.split_left(area.width - _SIDE * wide)
        if member:
            lines = [task_name(task) for task in agent_panes.queue(self.desk, member) or []]
            rows = min(max(1, len(lines)), area.height // (3 if wide else 8)) + 2
            rest, below = (side if wide else main).split_top(area.height - rows)
            if wide and not self.runs.items:
                below = side
            main, side = (main, rest) if wide else (rest, side)
            box(below, "Queue").inset(1).write_lines(lines or [[("Nothing is ready", ink.MUTED)]])
        if member and pulls:
            note = [agent_panes.state(self.snapshot, member)]
            inside = self.pane_box(main, self.notes, self.agent, note)
            doings = agent_panes.doings(self.desk, member, inside.width - 2)
            self.notes.draw(inside, [agent_panes.headline(self.desk, member), *doings])
        else:
            self._draw_log(main)
        if self.runs in self.panes:
            inside = self.pane_box(side, self.runs, f"Runs {len(self.runs.items)}")
            for row, (key, run) in self.runs.rows(inside, lit=self.focus is self.runs, trace=True):
                task = self.snapshot.board.by_key.get(key)
                about = "" if self.only else f"#{task.id if task else key}"
                row.write(0, 0, facts.run_line(self.snapshot, run, about))

    def _draw_log(self, area: Area) -> None:
        if self.runs.item is None:
            return empty_state(self.pane_box(area, self.log, self.agent), "No runs yet")
        run, pane = self.runs.item[1], self.log
        if run.id != self._shown_run:
            self._shown_run, pane.end, pane.match = run.id, None, None
        log = self.desk.logs.get(run, whole=True)
        log.paused = pane.end is not None and log.loaded
        if not log.paused or not pane.lines:
            pane.lines = log.lines
        found = self._matches()
        place = f"{found.index(pane.match) + 1} of " if pane.match in found else ""
        matches = [(f"{place}{len(found)} matching", ink.WARN)] * bool(self.query)
        mode = ("following", ink.GOOD) if pane.end is None else ("not following", ink.WARN)
        number = f"run {len(self.runs.items) - self.runs.index} of {len(self.runs.items)}"
        notes = [matches, [mode] * (run.ended is None), [(number, ink.MUTED)]]
        note = first_that_fits(area.width // 2, joined(notes), joined(notes[:2]), matches)
        inside = self.pane_box(area, pane, run.agent or run.kind, note)
        top, inside = inside.split_top(2)
        edge = top.inset(1).write_right(0, facts.run_line(self.snapshot, run)[:1])
        top.part(1, 0, edge - 2).write(0, 0, task_name(self.task) if self.task else [])
        top.inset(1).put(0, 1, "─" * top.width, ink.LINE)
        if log.loaded and not pane.lines:
            empty_state(inside, "No output was kept" if run.ended else "No output yet", run.cause)
        return pane.draw(inside, self.query)
