"""The Graph view: the open dependency chains."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.filtering import among, matching, terms
from muster.cockpit.lines import facts, plans
from muster.cockpit.lines.cards import priority, standing, task_name
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.text import BLANK, fit, joined, line, padded, rule, spread, wrap
from muster.cockpit.widgets.rows import Page, RowList
from muster.model.task import Task
from muster.model.text import count
from muster.rules.outline import Row, branches, outline
from muster.store.store import Store

_WITH_PREVIEW = 130


class _Chains(NamedTuple):
    rows: list[Row]
    longest: dict[str, Task]  # by key, in order
    bottleneck: Task | None


def _chains(snapshot: Snapshot, query: str) -> _Chains:
    """A project keeps the shape of its chains. Any other filter only picks rows."""
    by_project = all(word.startswith("project:") for word in terms(query))
    tasks = among(snapshot, query if by_project else "")
    graph = snapshot.graph if tasks is None else snapshot.s.graph_of(tasks)
    rows = outline(graph)
    if not by_project:
        kept = {task.key for task in matching(snapshot, [row.task for row in rows], query)}
        rows = [row._replace(trail=()) for row in rows if row.task.key in kept]
    return _Chains(rows, {task.key: task for task in graph.longest_chain}, graph.bottleneck)


class GraphView(View):
    VIEW = "graph"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.rows = RowList[Row](self._row, lambda row: row.task.key)
        self.rows.head = self._summary
        self.rows.caption("Dependencies")
        self.preview = Page(id="preview", can_focus=False)
        self._chains = _Chains([], {}, None)

    def body(self) -> ComposeResult:
        yield from (self.rows, self.preview)

    def panes(self) -> Sequence[Widget]:
        return [self.rows]

    def hints(self) -> Sequence[Hint]:
        return ["open", "raise", "block", "assign", "mark", "filter", "next_need"]

    @property
    def selected(self) -> Task | None:
        return self.snapshot.current(self.rows.item.task) if self.rows.item else None

    def rebuild(self) -> None:
        asked = (self.snapshot, self.searched)
        self.lookups.ask("chains", asked, partial(_chains, *asked), self._keep)
        self.rows.show(self._chains.rows)
        self._preview()

    async def ready_for(self, action: Action) -> None:
        await self.lookups.answered("chains")

    def _keep(self, chains: _Chains) -> None:
        self._chains = chains
        headline = "No chain matches" if self.searched else "No task waits on another"
        self.rows.empty = (headline, "Chains show here once an unfinished task depends on another.")
        self.rebuild()

    def on_rows_moved(self) -> None:
        self._preview()

    def _preview(self) -> None:
        task = self.selected
        self.preview.display = bool(task) and self.app.size.width >= _WITH_PREVIEW
        if task and self.preview.display:
            related = facts.related(self.snapshot, task)[:40]
            self.preview.caption(f"#{task.id}")
            self.preview.show(
                [
                    *(partial(wrap, (task.title, ink.STRONG)), BLANK),
                    *(partial(facts.details, self.snapshot, task), BLANK),
                    *(partial(wrap, facts.related_line(*one), most=1) for one in related),
                ]
            )

    def move_across(self, step: int) -> None:
        """Left goes to what the task waits on, right to what it holds up."""
        graph, task, here = self.snapshot.graph, self.selected, self.rows.index
        edges = graph.children if step > 0 else graph.parents
        near = set(edges.get(task.key, ()) if task else ())
        places = [n - here for n, row in enumerate(self.rows.items) if row.task.key in near]
        self.rows.move(min(places, key=abs, default=0))

    def _summary(self, room: int) -> list[Content]:
        lines, (rows, longest, most) = [], self._chains
        if longest:
            path = " → ".join(task.id for task in list(longest.values())[:40])
            steps = f" longest chain, {count(len(longest), 'task')}: "
            lines.append(line(("●", ink.ACCENT), (steps, ink.MUTED), path))
        if most:
            number = count(len(self.snapshot.graph.downstream(most)), "task")
            words = (f" holds up the most, {number}: ", ink.MUTED)
            lines.append(line(("★", ink.NEED), words, task_name(most)))
        fits = rows and self.rows.size.height > 8
        return [*(fit(text, room) for text in lines), rule(room)] if fits else []

    def _row(self, row: Row, room: int) -> list[Content]:
        snapshot, task = self.snapshot, row.task
        name = line(
            (branches(row.trail, room // 14), ink.MUTED),
            ("● ", ink.ACCENT) if task.key in self._chains.longest else ("○ ", ink.MUTED),
            task_name(task),
            (" ★" if task is self._chains.bottleneck else "", ink.NEED),
            (" ◆" if task.key in self.scene.marks else "", ink.NEED),
            (
                f"  also after {', '.join(row.also)}" if row.also and not task.kind else "",
                ink.MUTED,
            ),
        )
        about = [padded(line(standing(snapshot, task)), min(30, room // 3))] if room > 56 else []
        if (task.due or 0) < snapshot.now:
            about.insert(0, plans.due(snapshot, task))
        if room > 90:
            owner = padded(line((snapshot.s.owner(task) or "", ink.MUTED)), 8)
            about[-1:-1] = [padded(line(priority(snapshot, task)), 4), owner]
        return [spread(name, joined(about), room, 2)]
