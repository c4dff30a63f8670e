"""The Board: columns, with the agents' panes below."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from muster.cockpit.filtering import matching
from muster.cockpit.live.snapshot import Member
from muster.cockpit.scene import Act, Refusal, Scene, Selection
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.widgets.agent_grid import AgentGrid, rows_under_board
from muster.cockpit.widgets.columns import Columns, Lane
from muster.cockpit.widgets.rows import Page
from muster.model.task import ARCHIVED, Task
from muster.store.store import Store


class BoardView(View):
    VIEW = "board"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.columns, self.nothing = Columns(scene.snapshot), Page()
        self.agents = AgentGrid(store, scene.snapshot, roomy=False)
        self.archived = False
        self.columns.add_class("-lit")  # it starts with the keys, so the first frame need not wait
        self._built: object = None

    def body(self) -> ComposeResult:
        yield from (self.columns, self.nothing, self.agents)

    def panes(self) -> Sequence[Widget]:
        return [one for one in (self.columns, self.nothing, self.agents) if one.display]

    def rebuild(self) -> None:
        """Textual reports one size several times as it starts, which should not cost a rebuild."""
        wanted = (self.scene, self.app.size, self.searched, self.archived, self.columns.is_attached)
        if wanted != self._built:
            self._built = wanted
            self._build()

    def _build(self) -> None:
        snapshot, (width, height) = self.snapshot, self.app.size
        height -= 1 + len(self.header.lines(width, height)) + (5 if self.scene.away else 0)
        rows = rows_under_board(len(snapshot.members), width, height)
        self.agents.expected = Size(width, rows)
        lanes = [
            Lane(
                column,
                matching(snapshot, tasks, self.searched),
                # A limit counts the tasks of every project.
                snapshot.column_sizes[column.key] if column.wip_limit else len(tasks),
            )
            for column, tasks in snapshot.columns
            if self.archived or column.status != ARCHIVED
        ]
        self.columns.show(snapshot, lanes, self.scene.marks)
        self.columns.display = bool(snapshot.board.tasks and lanes)
        self.nothing.display = not self.columns.display
        if self.nothing.display:
            first = f"Press {self.scene.key_for('new')} to add the first, or run"
            advice = f"{'Run' if self.scene.read_only else first} `muster add TITLE`."
            self.nothing.empty = ("No tasks yet", advice)
            self.nothing.caption("Board")
        self.agents.display, self.agents.styles.height = bool(rows), rows
        self.agents.show(snapshot, snapshot.members)

    def search(self, query: str) -> None:
        if not query:  # what was found stays selected
            self.columns.select(self.columns.selected)
        super().search(query)

    def reveal(self, task: Task) -> None:
        """Lifting whatever hides it."""
        self.focus_pane(self.panes()[0])
        if not self.columns.select(task):
            self.archived = self.archived or task.status == ARCHIVED
            super().search("")
            self.columns.select(task)

    @property
    def member(self) -> Member | None:
        return self.agents.selected if self.focused is self.agents else None

    @property
    def selected(self) -> Task | None:
        return self.member.task if self.member else self.columns.selected

    def selection(self, typed_at: float) -> Selection:
        chosen, columns = super().selection(typed_at), self.columns
        if self.member:
            return chosen
        return chosen._replace(above=columns.neighbour(-1), below=columns.neighbour(1))

    def hints(self) -> Sequence[Hint]:
        if self.member:
            return ["open", "stop", "pause_agent", "comment", "diff", "pane", "pause"]
        return [
            *("open", "raise", "block", "next_need", "new", "filter", "approve", "reject"),
            *("comment", "edit", "diff", "move", "undo", "palette", "move_down"),
        ]

    def move_across(self, step: int) -> None:
        (self.agents if self.member else self.columns).move_across(step)

    def next_pane(self, step: int) -> None:
        if not self.snapshot.members:
            raise Refusal("There are no agent panes: muster.yml names no agents")
        if self.agents.display:
            super().next_pane(step)
        else:
            self.post_message(Act("agents"))  # no room for them here

    def do_archived(self) -> None:
        self.archived = not self.archived
        self.rebuild()
        last = len(self.columns.lanes) - 1
        if self.archived and self.columns.lanes[last].column.status == ARCHIVED:
            self.columns.go(last, 0)
