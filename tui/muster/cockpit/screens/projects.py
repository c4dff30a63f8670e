"""The Projects view: a row each, with the open tasks of the selected one below."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from muster.cockpit.actions import Action
from muster.cockpit.filtering import terms
from muster.cockpit.lines import projects as table
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Narrow, Refusal, Scene, Selection
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.widgets.rows import RowList, Rows
from muster.model.settings import project_key
from muster.model.task import Task
from muster.rules import projects
from muster.rules.projects import ProjectRow
from muster.store.store import Store

_ROWS_FOR_TASKS = 11  # what the header, the borders and a few tasks take


class _Read(NamedTuple):
    rows: list[ProjectRow]
    widths: table.Widths
    open_tasks: dict[str, list[Task]]  # by `project_key`, those that need the operator first


def _read(snapshot: Snapshot, query: str) -> _Read:
    words = [word.removeprefix("project:") for word in terms(query)]
    rows = projects.rows(snapshot.s, snapshot.all_needs)
    tasks = sorted(snapshot.s.open_tasks, key=lambda task: task.path not in snapshot.needed)
    found = [row for row in rows if all(word in row.name.casefold() for word in words)]
    return _Read(found, table.widths(snapshot, rows), projects.grouped(tasks))


class ProjectsView(View):
    VIEW = "projects"
    placeholder = "projects' names"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self._read = _Read([], table.widths(scene.snapshot, []), {})
        self.rows = RowList[ProjectRow](self._row, lambda row: project_key(row.name), id="projects")
        self.rows.head = self._heading
        self.rows.wanted = project_key(scene.snapshot.project) or None
        self.rows.caption("Projects")
        self.tasks = Rows[Task](lambda task, room: table.task_row(self.snapshot, task, room))
        self.tasks.can_focus = self.tasks.display = False
        self.tasks.empty = ("Nothing is open", "")

    def body(self) -> ComposeResult:
        yield from (self.rows, self.tasks)

    def panes(self) -> Sequence[Widget]:
        return [self.rows]

    def hints(self) -> Sequence[Hint]:
        if not (row := self.rows.item):
            return ["new", "palette"]
        pausing = ("pause_agent", "resume" if row.paused else "pause")
        return [("open", "only this one"), pausing, "new", "next_need", "filter", "palette"]

    def selection(self, typed_at: float) -> Selection:
        row = self.rows.item
        return super().selection(typed_at)._replace(project=row.name if row else "")

    async def ready_for(self, action: Action) -> None:
        await self.lookups.answered("projects")

    def reveal_project(self, name: str) -> None:
        self.search("")
        self.rows.seek(project_key(name))
        self.rows.wanted = project_key(name)  # its row may be yet to come
        self._show_tasks()

    def rebuild(self) -> None:
        asked = (self.snapshot, self.searched)
        self.lookups.ask("projects", asked, partial(_read, *asked), self._keep)
        self._show_tasks()

    def _keep(self, read: _Read) -> None:
        self._read = read
        way = "" if self.scene.read_only else f"{self.scene.key_for('project')} on a card, or "
        advice = f"Give a task one with {way}`muster add TITLE --project NAME`."
        none = ("No projects yet", advice)
        self.rows.empty = ("No project has that name", "") if self.snapshot.projects else none
        self.rows.caption(f"Projects {len(read.rows) or ''}".strip())
        self.rows.show(read.rows)
        self._show_tasks()
        self.update_footer()

    def _heading(self, room: int) -> list[Content]:
        return table.heading(self._read.widths, room) if self._read.rows else []

    def _row(self, row: ProjectRow, room: int) -> list[Content]:
        return table.table_row(self.snapshot, row, self._read.widths, room)

    def on_rows_moved(self) -> None:
        self.tasks.top = (0, 0)
        self._show_tasks()

    def _show_tasks(self) -> None:
        """Only in rows that the table has no use for, unless there are plenty."""
        row, (width, height) = self.rows.item, self.app.size
        wanted = len(self.rows.items) * (1 if table.heading(self._read.widths, width - 4) else 2)
        spare = height - wanted - (5 if self.scene.away else 0)
        self.tasks.display = bool(row) and (spare >= _ROWS_FOR_TASKS or height >= 40)
        rows = max(3, wanted) + 3 if spare >= _ROWS_FOR_TASKS else height * 2 // 3
        self.rows.styles.height = rows if self.tasks.display else "1fr"
        if row:
            self.tasks.caption(row.name, table.today(self.snapshot, row))
            self.tasks.show(self._read.open_tasks.get(project_key(row.name), []))

    def do_open(self) -> None:
        if self.rows.item is None:
            raise Refusal("There is no project to open")
        self.post_message(Narrow(self.rows.item.name))
