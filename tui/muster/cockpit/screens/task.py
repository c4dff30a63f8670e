"""One task in full: its text and notes, deliverables, dependencies, runs, cost and history."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.lines import facts, markdown, plans, requests
from muster.cockpit.lines.cards import priority, standing
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import OpenOutput, OpenTask, Refusal, Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.text import BLANK, fit, fold, joined, line, prose, wrap
from muster.cockpit.widgets.rows import Block, Page, RowList
from muster.model.record import Run
from muster.model.task import CLOSED, Task, id_key
from muster.store import activity
from muster.store.runs import all_runs
from muster.store.store import Store

Link = tuple[str, Task] | Run
_SIDE_BY_SIDE = 100
_LOG_REACH = 50_000
_HISTORY = 100


class _Read(NamedTuple):
    body: list[Block]
    deliverables: list[tuple[str, str]]
    history: list[activity.Entry]


def _read(store: Store, snapshot: Snapshot, task: Task) -> _Read:
    body: list[Block] = []
    if task.broken:
        for number, text in enumerate(store.text(task).splitlines(), 1):
            body.append(partial(fold, line((f"{number:3} ", ink.MUTED), text)))
    else:
        pieces = markdown.pieces(markdown.with_note_breaks(store.body(task)))
        body += (partial(markdown.draw, piece) for piece in markdown.untitled(pieces, task.title))
    made = []
    if snapshot.s.status(task) in CLOSED and snapshot.board.record(task).hand_in:
        from muster.operations.changes import deliverables

        made = deliverables(store, snapshot.board, task)
    history = []
    for entry in islice(activity.newest_first(store.log_path), _LOG_REACH):
        if entry.task and id_key(entry.task) == task.key:
            history.append(entry)
            if entry.action == "create" or len(history) == _HISTORY:
                break
    return _Read(body or [partial(wrap, ("No description", ink.MUTED))], made, history)


class TaskView(View):
    VIEW = "task"

    def __init__(self, store: Store, scene: Scene, tab: str, task: Task) -> None:
        super().__init__(store, scene, tab)
        self.opened = task
        self.text, self.history = Page(id="text"), Page(id="history")
        self.details = Page(id="details", can_focus=False)
        self.links = RowList[Link](
            self._link, lambda one: one.id if isinstance(one, Run) else one[1].key, id="links"
        )
        self.links.trace = False
        self.details.caption("Details")
        self.history.caption("History")
        self.history.empty = ("Nothing logged", "")
        self._read = _Read([], [], [])

    def body(self) -> ComposeResult:
        yield self.text
        yield Vertical(self.details, self.links, self.history, id="side")

    def panes(self) -> Sequence[Widget]:
        return [one for one in (self.text, self.links, self.history) if one.display]

    @property
    def selected(self) -> Task | None:
        return self.snapshot.current(self.opened)

    def hints(self) -> Sequence[Hint]:
        judging = ["approve", "reject"] if self.opened in self.snapshot.s.awaiting_person else []
        return ["back", *judging, "comment", "edit", "diff", "raise", "block", "output", "pane"]

    async def ready_for(self, action: Action) -> None:
        if action.group == "Move" and action.id != "back":
            await self.lookups.answered("task")

    def rebuild(self) -> None:
        snapshot, task = self.snapshot, self.selected
        wide = task is not None and self.app.size.width >= _SIDE_BY_SIDE
        self.set_class(wide, "-wide")
        self.details.display = self.history.display = wide
        project = plans.project_name((task or self.opened).project, 40)
        self.text.caption(joined([line(f"#{self.opened.id}"), project], " · "))
        if task is None:
            self.links.display = False
            self.text.empty = ("This task's file is gone", "It shows again if it returns.")
            self.text.show([])
            return
        self.opened, record = task, snapshot.board.record(task)
        read = partial(_read, self.store, snapshot, task)
        self.lookups.ask("task", (task.path, task.stamp, record), read, self._keep)
        self.links.show([*facts.related(snapshot, task), *all_runs(record)[::-1]])
        self.links.display = bool(self.links.items)
        has_family = task.parent or snapshot.board.children(task)
        self.links.caption(f"{'Related tasks' if has_family else 'Dependencies'} and runs")
        details = partial(facts.details, snapshot, task)
        history = [
            partial(facts.event_lines, entry, snapshot.now, named=False, most=2)
            for entry in self._read.history
        ]
        page: list[Content | Block] = [partial(wrap, (task.title, ink.STRONG))]
        if not wide:
            brief = joined([line(priority(snapshot, task)), line(standing(snapshot, task))])
            page.append(partial(wrap, brief))
        outlook = joined([plans.progress(snapshot, task, 40), plans.due(snapshot, task)])
        page += [partial(wrap, outlook)] if outlook else []
        page += [BLANK, *self._urgent(task), *self._request(task), *self._deliverables()]
        page += self._read.body
        if not wide:
            page += [BLANK, line(("Details", ink.HEADING)), details]
            page += [BLANK, line(("History", ink.HEADING)), *history] if history else []
        self.text.show(page)
        self.details.show([details])
        self.history.show(history)

    def _keep(self, read: _Read) -> None:
        self._read = read
        self.rebuild()

    def _urgent(self, task: Task) -> list[Content | Block]:
        if not task.urgent:
            return []
        notes = (partial(wrap, (note, ink.BAD)) for note in task.urgent)
        return [line(("URGENT", ink.URGENT)), *notes, BLANK]

    def _request(self, task: Task) -> list[Content | Block]:
        """In full, for a read-only cockpit has no box to show it in."""
        if not (asked := self.snapshot.asked(task)):
            return []
        whole = partial(requests.whole, asked.request, ascii_only=self.scene.ascii_only)
        return [line((requests.heading(asked), ink.HEADING)), whole, BLANK]

    def _deliverables(self) -> list[Content | Block]:
        if not self._read.deliverables:
            return []
        way = (f"  {self.scene.key_for('diff')} shows them", ink.MUTED)
        listed = (prose(path, (f"  {fact}", ink.MUTED)) for path, fact in self._read.deliverables)
        return [
            line(("Deliverables", ink.HEADING), way),
            *(partial(wrap, t) for t in listed),
            BLANK,
        ]

    def _link(self, link: Link, room: int) -> list[Content]:
        if isinstance(link, Run):
            return [fit(facts.run_line(self.snapshot, self.selected, link), room)]
        return [fit(facts.related_line(*link), room)]

    def do_open(self) -> None:
        link = self.links.item if self.focused is self.links else None
        if link is None:
            raise Refusal("This task is open; its dependencies and runs open from their pane")
        if isinstance(link, Run):
            self.post_message(OpenOutput(task=self.opened, run=link))
        else:
            self.post_message(OpenTask(link[1]))
