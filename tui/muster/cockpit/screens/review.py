"""The Review tab: the desk, with the queue of what has been handed in."""

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.actions import Action
from muster.cockpit.filtering import SYNTAX, matching
from muster.cockpit.lines import plans
from muster.cockpit.lines.cards import freeing, since, standing, task_name
from muster.cockpit.scene import Scene
from muster.cockpit.screens.desk import Desk
from muster.cockpit.screens.plan_desk import PlanDesk
from muster.cockpit.screens.view import View
from muster.cockpit.text import age, fit, joined, line, spread
from muster.cockpit.widgets.rows import RowList
from muster.model.task import Task
from muster.store.store import Store

_ADVICE = "Work that an agent hands in shows here, beside its evidence."


class ReviewView(PlanDesk):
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
        tasks = matching(
            self.snapshot, [t for t, _ in self.snapshot.queues.in_review], self.searched
        )
        held_up = graph.held_up_by(tasks)
        tasks.sort(key=lambda task: (task.path not in yours, -held_up[task.key]))
        headline = "Nothing in review matches" if self.searched else "Nothing waits for review"
        self.queue.empty = (headline, _ADVICE)
        self.queue.caption(f"Queue {len(tasks)}" if tasks else "Review")
        self.set_class(not tasks, "-empty")
        self.queue.show(tasks)
        self._up = self.selected
        super().rebuild()

    def _entry(self, task: Task, room: int) -> list[Content]:
        snapshot, wide = self.snapshot, self.has_class("-wide")
        name = line(("◆ " if task.key in self.scene.marks else "", ink.NEED), task_name(task))
        proposed = len(snapshot.board.proposals(task))
        plan = line((f"◇ {proposed}" if wide else f"◇ proposes {proposed}", ink.ACCENT))
        then = plan if proposed else freeing(snapshot, task)
        when = line((age(snapshot.now - since(snapshot, task)), ink.MUTED))
        if (task.due or 0) < snapshot.now:
            when = plans.due(snapshot, task) or when
        # A project tells one row from the next, so it comes before what they all say.
        right = when if task.project and room < 60 and not wide else joined([then, when])
        state = line(standing(snapshot, task))
        if wide:
            return [fit(name, room), spread(state, right, room)]
        is_usual = task in snapshot.s.awaiting_person and not task.urgent
        if not is_usual or (room >= (100 if snapshot.projects else 60) and not proposed):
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
