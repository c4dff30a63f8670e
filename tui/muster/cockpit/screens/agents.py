"""The Agents view: a pane each."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.widget import Widget

from muster.cockpit.live.snapshot import Member
from muster.cockpit.scene import Scene
from muster.cockpit.screens.view import Hint, View
from muster.cockpit.widgets.agent_grid import AgentGrid
from muster.model.task import Task
from muster.store.store import Store

_NONE_YET = (
    "No agents yet",
    "Name them under `agents` in muster.yml. One that pulls work with `muster next --as NAME` "
    "shows here by itself.",
)


class AgentsView(View):
    VIEW = "agents"
    placeholder = "agents' names"

    def __init__(self, store: Store, scene: Scene) -> None:
        super().__init__(store, scene)
        self.agents = AgentGrid(store, scene.snapshot, roomy=True)

    def body(self) -> ComposeResult:
        yield self.agents

    def panes(self) -> Sequence[Widget]:
        return [self.agents]

    def rebuild(self) -> None:
        names = [word.lstrip("@") for word in self.searched.casefold().split()] or [""]
        members = self.snapshot.members
        found = [one for one in members if any(name in one.agent.name.casefold() for name in names)]
        self.agents.roster.empty = ("No agent has that name", "") if members else _NONE_YET
        self.agents.show(self.snapshot, found)

    def reveal_account(self, account: str | None) -> None:
        self.search("")
        accounts = [member.agent.account for member in self.snapshot.members]
        if account in accounts:
            self.agents.go(accounts.index(account))

    @property
    def member(self) -> Member | None:
        return self.agents.selected

    @property
    def selected(self) -> Task | None:
        return self.member.task if self.member else None

    def hints(self) -> Sequence[Hint]:
        return ["open", "stop", "pause_agent", "comment", "diff", "pause", "filter", "next_need"]

    def move_across(self, step: int) -> None:
        self.agents.move_across(step)

    def next_pane(self, step: int) -> None:
        roster = self.agents.roster
        self.agents.go((roster.index + step) % max(1, len(roster.items)))
