"""The Graph view: the open dependency chains."""

from typing import TYPE_CHECKING, NamedTuple

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor, box, empty_state
from muster.cockpit.draw.text import Line, joined, padded, wrap
from muster.cockpit.filtering import matching
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.views import facts
from muster.cockpit.views.base import View
from muster.cockpit.views.cards import priority, standing, task_name
from muster.model.task import Task
from muster.model.text import count
from muster.rules.outline import Row, branches, outline

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_WITH_PREVIEW = 130


class _Chains(NamedTuple):
    rows: list[Row]
    longest: list[Task]
    bottleneck: Task | None


def _chains(snapshot: Snapshot, query: str) -> _Chains:
    graph, rows = snapshot.graph, outline(snapshot.graph)
    if query:
        kept = {task.key for task in matching(snapshot.s, [row.task for row in rows], query)}
        rows = [row._replace(trail=()) for row in rows if row.task.key in kept]
    return _Chains(rows, graph.longest_chain, graph.bottleneck)


class GraphView(View):
    name = "graph"

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.rows: Cursor[Row] = Cursor(lambda row: row.task.key)
        self.panes = [self.rows]

    @property
    def task(self) -> Task | None:
        return self.snapshot.current(self.rows.item.task) if self.rows.item else None

    def hints(self) -> list[str]:
        return ["open", "raise", "block", "assign", "mark", "filter", "next_need"]

    def move_across(self, step: int) -> None:
        """Left goes to what the task waits on, right to what it holds up."""
        graph, task = self.snapshot.graph, self.task
        near = (graph.children if step > 0 else graph.parents).get(task.key, ()) if task else ()
        places = [n for n, row in enumerate(self.rows.items) if row.task.key in near]
        self.rows.go(min(places, key=lambda n: abs(n - self.rows.index), default=self.rows.index))

    def draw(self, area: Area) -> None:
        snapshot, query = self.snapshot, self.query
        chains = self.desk.lookups.get("graph", (snapshot, query), lambda: _chains(snapshot, query))
        if chains:
            self.rows.show(chains.rows)
        if not chains or not chains.rows:
            inside = box(area, "Dependencies", lit=True)
            advice = "Chains show here once an unfinished task depends on another."
            if chains:
                empty_state(
                    inside, "No chain matches" if query else "No task waits on another", advice
                )
            return
        wide = area.width >= _WITH_PREVIEW
        main, side = area.split_left(area.width - 46 * wide)
        inside = self.pane_box(main, self.rows, "Dependencies")
        summary = self._summary(chains)
        top, inside = inside.split_top(len(summary) + 1 if inside.height > 8 else 0)
        top.inset(1).write_lines([*summary, [("─" * (top.width - 2), ink.LINE)]])
        longest = {task.key for task in chains.longest}
        for place, row in self.rows.rows(inside):
            self._draw_row(place, row, row.task.key in longest, row.task is chains.bottleneck)
        if wide and (task := self.task):
            room = side.width - 4
            lines = [
                *wrap([(task.title, ink.STRONG)], room),
                [],
                *facts.details(snapshot, task, room),
            ]
            lines += [[], *(facts.related_line(*one) for one in facts.related(snapshot, task)[:40])]
            box(side, f"#{task.id}").inset(1).write_lines(lines)

    def _summary(self, chains: _Chains) -> list[Line]:
        lines: list[Line] = []
        if chains.longest:
            path = " → ".join(task.id for task in chains.longest[:40])
            steps = f" longest chain, {count(len(chains.longest), 'task')}: "
            lines.append([("●", ink.ACCENT), (steps, ink.MUTED), (path, ink.TEXT)])
        if task := chains.bottleneck:
            most = (
                f" holds up the most, {count(len(self.snapshot.graph.downstream(task)), 'task')}: "
            )
            lines.append([("★", ink.NEED), (most, ink.MUTED), *task_name(task)])
        return lines

    def _draw_row(self, place: Area, row: Row, longest: bool, bottleneck: bool) -> None:
        snapshot, task = self.snapshot, row.task
        node = ("● ", ink.ACCENT) if longest else ("○ ", ink.MUTED)
        line = [(branches(row.trail, place.width // 14), ink.MUTED), node, *task_name(task)]
        line += [(" ★", ink.NEED)] * bottleneck + [(" ◆", ink.NEED)] * (task.key in self.desk.marks)
        line += [(f"  also after {', '.join(row.also)}", ink.MUTED)] * bool(row.also)
        about = [padded([standing(snapshot, task)], min(30, place.width // 3))]
        if place.width > 90:
            owner = padded([(snapshot.s.owner(task) or "", ink.MUTED)], 8)
            about[:0] = [padded([priority(snapshot, task)], 4), owner]
        edge = place.write_right(0, joined(about)) - 2 if place.width > 56 else place.width
        place.part(0, 0, edge).write(0, 0, line)
