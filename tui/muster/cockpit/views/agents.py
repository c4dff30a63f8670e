"""The Agents view: a pane each."""

from typing import TYPE_CHECKING

from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import box, empty_state
from muster.cockpit.live.snapshot import Member
from muster.cockpit.views.agent_panes import AgentGrid
from muster.cockpit.views.base import View
from muster.model.task import Task

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk


class AgentsView(View):
    name = "agents"

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self.agents = AgentGrid(desk)
        self.panes = [self.agents]

    def rebuild(self) -> None:
        names = [word.lstrip("@") for word in self.query.casefold().split()] or [""]
        members = self.snapshot.members
        self.agents.cursor.show(
            [one for one in members if any(name in one.agent.name.casefold() for name in names)]
        )

    @property
    def member(self) -> Member | None:
        return self.agents.cursor.item

    @property
    def task(self) -> Task | None:
        return self.member.task if self.member else None

    def hints(self) -> list[str]:
        return ["open", "stop", "pause_agent", "comment", "pause", "filter", "next_need"]

    def move_across(self, step: int) -> None:
        self.agents.move_across(step)

    def next_pane(self, step: int) -> None:
        cursor = self.agents.cursor
        cursor.go((cursor.index + step) % max(1, len(cursor.items)))

    def draw(self, area: Area) -> None:
        if self.agents.cursor.items:
            self.agents.draw(area, lit=True, roomy=True)
            area.on_press(lambda: None)  # so that a double click zooms
        elif self.query:
            empty_state(box(area, "Agents", lit=True), "No agent has that name")
        else:
            advice = "Name them under `agents` in muster.yml. One that pulls work with "
            advice += "`muster next --as NAME` shows here by itself."
            empty_state(box(area, "Agents", lit=True), "No agents yet", advice)
