"""The Review tab: the desk, with the queue of what has been handed in."""

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.filtering import SYNTAX, matching
from muster.cockpit.lines.cards import since, standing, task_name
from muster.cockpit.scene import Scene
from muster.cockpit.screens.desk import Desk
from muster.cockpit.screens.view import View
from muster.cockpit.text import age, fit, joined, line, spread
from muster.cockpit.widgets.rows import RowList
from muster.model.task import Task
from muster.store.store import Store

_ADVICE = "Work that an agent hands in shows here, beside its evidence."


class ReviewView(Desk):
    VIEW = "review"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.home = self.queue = RowList[Task](self._entry, lambda task: task.key, id="queue")
        self.side.insert(0, self.queue)
        self._up: Task | None = None  # on the desk

    @property
    def selected(self) -> Task | None:
        return self.queue.item

    async def ready_for(self, action: Action) -> None:
        if self.focused is not self.queue or action.id not in ("up", "down", "first", "last"):
            await super().ready_for(action)

    def rebuild(self) -> None:
        s, graph = self.snapshot.s, self.snapshot.graph
        yours = {task.path for task in s.awaiting_person}
        tasks = matching(s, [task for task, _ in s.in_review], self.searched)
        tasks.sort(key=lambda task: (task.path not in yours, -len(graph.downstream(task))))
        headline = "Nothing in review matches" if self.searched else "Nothing waits for review"
        self.queue.empty = (headline, _ADVICE)
        self.queue.caption(f"Queue {len(tasks)}" if tasks else "Review")
        self.set_class(not tasks, "-empty")
        self.queue.show(tasks)
        self._up = self.selected
        super().rebuild()

    def _entry(self, task: Task, room: int) -> list[Content]:
        snapshot, held_up = self.snapshot, len(self.snapshot.graph.downstream(task))
        name = line(("◆ " * (task.key in self.scene.marks), ink.NEED), task_name(task))
        facts = [f"frees {held_up}" * bool(held_up), age(snapshot.now - since(snapshot, task))]
        right = joined(line((fact, ink.MUTED)) for fact in facts)
        state = line(standing(snapshot, task))
        if self.has_class("-wide"):
            return [fit(name, room), spread(state, right, room)]
        if room >= 60 or task not in snapshot.s.awaiting_person:
            right = joined([fit(state, room // 3), right])
        return [spread(name, right, room, 2)]

    def reveal(self, task: Task) -> None:
        self.asked, self.searched = True, ""
        self.queue.wanted = task.key
        self.bring_up_to_date()
        self.focus_pane(self.queue)

    def judged(self) -> None:
        """Move on to the next that needs a person."""
        if self.selected not in self.snapshot.s.awaiting_person:
            self.queue.go(0)
            self.rebuild()

    def on_rows_moved(self) -> None:
        if self.selected is not self._up:
            self.asked = True
            self.rebuild()

    # In the queue `/` filters it, and elsewhere it searches the diff.

    @property
    def shown_search(self) -> str:
        return self.searched if self.focused is self.queue else super().shown_search

    def search(self, query: str) -> None:
        self.asked |= self.focused is self.queue
        (View.search if self.focused is self.queue else Desk.search)(self, query)

    def do_filter(self) -> None:
        self.placeholder = SYNTAX
        (View.do_filter if self.focused is self.queue else Desk.do_filter)(self)
