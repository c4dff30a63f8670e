"""What every view can be asked to do."""

from functools import partial
from typing import TYPE_CHECKING

from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Movable, box
from muster.cockpit.draw.text import Line
from muster.cockpit.live.snapshot import Member, Snapshot
from muster.model.task import Task

if TYPE_CHECKING:
    from muster.cockpit.changes import Outcome
    from muster.cockpit.desk import Desk


class Refusal(Exception):
    """Why a key does nothing just now."""


class View:
    name = ""

    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self.query = ""
        self.panes: list[Movable] = []  # in the order that tab visits them
        self.pane = 0
        self._synced: object = None

    @property
    def snapshot(self) -> Snapshot:
        return self.desk.snapshot

    def sync(self) -> None:
        if self._synced != (self.snapshot, self.query):
            self._synced = (self.snapshot, self.query)
            self.rebuild()

    def rebuild(self) -> None:
        """The snapshot or the filter has changed."""

    def draw(self, area: Area) -> None:
        raise NotImplementedError

    def hints(self) -> list[str]:
        """The actions for the footer, most useful first."""
        raise NotImplementedError

    @property
    def task(self) -> Task | None:
        """What steering keys act on."""
        return None

    @property
    def member(self) -> Member | None:
        return None

    def evidence_seen(self, task: Task) -> str | None:
        """The fingerprint of the work on screen, where this view shows it."""
        return None

    def judged(self, outcome: "Outcome") -> None:
        """A verdict that was given here has been applied or refused."""

    def search(self, query: str) -> None:
        self.query = query
        self.sync()

    @property
    def focus(self) -> Movable | None:
        return self.panes[self.pane % len(self.panes)] if self.panes else None

    def pane_box(
        self, area: Area, pane: Movable, title: Line | str, note: Line | None = None
    ) -> Area:
        area.on_press(partial(setattr, self, "pane", self.panes.index(pane)))
        return box(area, title, lit=self.focus is pane, note=note)

    def move(self, step: int) -> None:
        if self.focus:
            self.focus.move(step)

    def move_across(self, step: int) -> None:
        self.pane = max(0, min(self.pane + step, len(self.panes) - 1))

    def turn_page(self, step: int) -> None:
        if self.focus:
            self.move(step * self.focus.page)

    def next_pane(self, step: int) -> None:
        if len(self.panes) < 2:
            raise Refusal("There is only one pane here")
        self.pane = (self.pane + step) % len(self.panes)

    def open(self) -> None:
        if member := self.member:
            from muster.cockpit.views.output import OutputView

            self.desk.stack.append(OutputView(self.desk, agent=member.agent.name))
        elif task := self.task:
            self.open_task(task)
        else:
            raise Refusal("There is nothing to open here")

    def open_task(self, task: Task) -> None:
        from muster.cockpit.views.task import TaskView

        self.desk.stack.append(TaskView(self.desk, task))

    def follow(self) -> None:
        """This and the next two are bound only in the views that have them."""

    def find(self, step: int) -> None:
        pass

    def skip(self, step: int) -> None:
        pass
