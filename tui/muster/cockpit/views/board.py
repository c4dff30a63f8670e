"""The Board: columns, with the agents' panes below."""

from typing import TYPE_CHECKING

from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import box, empty_state
from muster.cockpit.filtering import matching
from muster.cockpit.live.snapshot import Member
from muster.cockpit.views.agent_panes import AgentGrid
from muster.cockpit.views.base import Refusal, View
from muster.cockpit.views.columns import Columns, Lane
from muster.model.task import ARCHIVED, Task

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class BoardView(View):
    name = "board"

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.columns = Columns(desk.snapshot, desk.marks)
        self.agents = AgentGrid(desk)
        self.panes = [self.columns]
        self.archived = False

    def rebuild(self) -> None:
        snapshot = self.snapshot
        lanes = [
            Lane(column, matching(snapshot.s, tasks, self.query), len(tasks))
            for column, tasks in snapshot.columns
            if self.archived or column.status != ARCHIVED
        ]
        self.columns.show(snapshot, lanes)
        self.agents.cursor.show(snapshot.members)

    def search(self, query: str) -> None:
        if not query:  # what was found stays selected
            self.columns.select(self.columns.task)
        super().search(query)

    def toggle_archived(self) -> None:
        self.archived = not self.archived
        self.rebuild()
        last = len(self.columns.lanes) - 1
        if self.archived and self.columns.lanes[last].column.status == ARCHIVED:
            self.columns.go(last, 0)

    def reveal(self, task: Task) -> None:
        """Select the task, lifting whatever hides it."""
        self.pane = 0
        self.sync()
        if not self.columns.select(task):
            self.query, self.archived = "", self.archived or task.status == ARCHIVED
            self.rebuild()
            self.columns.select(task)

    @property
    def member(self) -> Member | None:
        return self.agents.cursor.item if self.focus is self.agents else None

    @property
    def task(self) -> Task | None:
        return self.member.task if self.member else self.columns.task

    def hints(self) -> list[str]:
        if self.member:
            return ["open", "stop", "pause_agent", "comment", "pane", "pause"]
        return [
            *("open", "raise", "block", "next_need", "new", "filter", "approve", "reject"),
            *("comment", "edit", "move", "undo", "palette"),
        ]

    def move_across(self, step: int) -> None:
        (self.agents if self.member else self.columns).move_across(step)

    def next_pane(self, step: int) -> None:
        if not self.snapshot.members:
            raise Refusal("There are no agent panes: muster.yml names no agents")
        if len(self.panes) < 2:
            self.desk.switch("agents")  # no room for them here
        else:
            super().next_pane(step)

    def draw(self, area: Area) -> None:
        rows = self.agents.rows_under_board(area)
        self.panes = [self.columns, self.agents] if rows else [self.columns]
        above, below = area.split_top(area.height - rows)
        lit = self.focus is self.columns
        if self.snapshot.board.tasks and self.columns.lanes:
            self.columns.draw(above, lit=lit)
        else:
            first = f"Press {self.desk.key_for('new')} to add the first, or run"
            advice = f"{'Run' if self.desk.read_only else first} `muster add TITLE`."
            empty_state(box(above, "Board", lit=lit), "No tasks yet", advice)
        if rows:
            self.agents.draw(below, lit=not lit)
        above.on_press(lambda: setattr(self, "pane", 0))
        below.on_press(lambda: setattr(self, "pane", 1))
