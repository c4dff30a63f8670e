"""One task in full: its text and notes, dependencies, runs, cost and history."""

from itertools import islice
from typing import TYPE_CHECKING

from muster.cockpit.draw import ink, markdown
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor, Pager, box, empty_state
from muster.cockpit.draw.text import Line, fold, joined, wrap
from muster.cockpit.views import facts
from muster.cockpit.views.base import Refusal, View
from muster.cockpit.views.cards import priority, standing
from muster.model.record import Run
from muster.model.task import Task, id_key
from muster.store import activity
from muster.store.runs import all_runs

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

Link = tuple[str, Task] | Run
_SIDE_BY_SIDE = 100
_LOG_REACH = 50_000
_HISTORY = 100


class TaskView(View):
    name = "task"

    def __init__(self, desk: "Desk", task: Task) -> None:
        super().__init__(desk)
        self.opened = task
        self.text, self.history = Pager(), Pager()
        self.links: Cursor[Link] = Cursor(
            lambda one: one.id if isinstance(one, Run) else one[1].key
        )
        self.panes = [self.text]

    @property
    def task(self) -> Task | None:
        return self.snapshot.current(self.opened)

    def rebuild(self) -> None:
        if task := self.task:
            self.opened = task
            runs = all_runs(self.snapshot.board.record(task))[::-1]
            self.links.show([*facts.related(self.snapshot, task), *runs])

    def hints(self) -> list[str]:
        judging = ["approve", "reject"] * (self.opened in self.snapshot.s.awaiting_person)
        return ["back", *judging, "comment", "edit", "raise", "block", "output", "pane", "move"]

    def open(self) -> None:
        from muster.cockpit.views.output import OutputView

        link = self.links.item if self.focus is self.links else None
        if link is None:
            raise Refusal("This task is open; its dependencies and runs open from their pane")
        if isinstance(link, Run):
            self.desk.stack.append(OutputView(self.desk, task=self.opened, run=link))
        else:
            self.open_task(link[1])

    def _body(self, task: Task, room: int) -> list[Line]:
        store = self.desk.store

        def read() -> list[Line]:
            if not task.broken:
                return markdown.render(store.body(task), room, task.title)
            return [
                row
                for number, text in enumerate(store.text(task).splitlines(), 1)
                for row in fold([(f"{number:3} ", ink.MUTED), (text, ink.TEXT)], room)
            ]

        body = self.desk.lookups.get(("body", task.key), (task.path, task.stamp, room), read)
        return [[("No description", ink.MUTED)]] if body == [] else body or []

    def _history(self, task: Task, room: int) -> list[Line]:
        path, now = self.desk.store.log_path, self.snapshot.now

        def read() -> list[activity.Entry]:
            found = []
            for entry in islice(activity.newest_first(path), _LOG_REACH):
                if entry.task and id_key(entry.task) == task.key:
                    found.append(entry)
                    if entry.action == "create" or len(found) == _HISTORY:
                        break
            return found

        version = (task.stamp, self.snapshot.board.record(task))
        entries = self.desk.lookups.get(("history", task.key), version, read) or []
        return [
            line
            for entry in entries
            for line in facts.event_lines(entry, now, room, named=False, most=2)
        ]

    def _link_line(self, link: Link) -> Line:
        if isinstance(link, Run):
            return facts.run_line(self.snapshot, link)
        return facts.related_line(*link)

    def draw(self, area: Area) -> None:
        task = self.task
        if task is None:
            inside = box(area, f"#{self.opened.id}", lit=True)
            return empty_state(inside, "This task's file is gone", "It shows again if it returns.")
        wide = area.width >= _SIDE_BY_SIDE
        self.panes = [self.text, *([self.links] if self.links.items else [])]
        self.panes += [self.history] if wide else []
        main, side = area.split_left(
            area.width - max(46, area.width * 2 // 5) if wide else area.width
        )
        link_rows = min(len(self.links.items), area.height // (3 if wide else 5))
        link_rows += 2 * bool(link_rows)
        room = min(main.width - 4, 100)
        lines = [*wrap([(task.title, ink.STRONG)], room), []]
        if wide:
            known = facts.details(self.snapshot, task, side.width - 4)
            top, side = side.split_top(min(len(known) + 2, side.height * 2 // 3))
            box(top, "Details").inset(1).write_lines(known)
            links, side = side.split_top(link_rows)
            history = self._history(task, side.width - 4) or [[("Nothing logged", ink.MUTED)]]
            self.history.draw(self.pane_box(side, self.history, "History"), history)
            lines += self._body(task, room)
        else:
            main, links = main.split_top(main.height - link_rows)
            brief = joined([[priority(self.snapshot, task)], [standing(self.snapshot, task)]])
            lines[-1:] = [*wrap(brief, room), [], *self._body(task, room), []]
            lines += facts.section("Details", facts.details(self.snapshot, task, room))
            lines += facts.section("History", self._history(task, room))
        self.text.draw(self.pane_box(main, self.text, f"#{task.id}"), lines)
        if self.links.items:
            inside = self.pane_box(links, self.links, "Dependencies and runs")
            for row, link in self.links.rows(inside, lit=self.focus is self.links):
                row.write(0, 0, self._link_line(link))
        return None
