"""What flows down to the screens, and what comes back up from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from textual.message import Message

from muster.cockpit.actions import ON_A_PROPOSAL, Action, shown
from muster.cockpit.live.absence import Absence
from muster.cockpit.live.snapshot import Member, Snapshot
from muster.model.comment import Comment
from muster.model.record import Run
from muster.model.task import Task

TIME_TO_NOTICE = 1  # seconds. A key pressed sooner was meant for what was on screen before


class Scene(NamedTuple):
    """All that every view shows. The app makes a new one whenever any of it changes."""

    snapshot: Snapshot
    keys: Mapping[str, tuple[str, ...]]  # by action
    read_only: bool
    absence: Absence | None = None
    marked: tuple[Task, ...] = ()
    message: tuple[str, str] | None = None  # with its ink
    doubts: int = 0  # counts the reasons to read the work on screen again, such as a refusal
    ascii_only: bool = False

    def key_for(self, action: str) -> str:
        """How to tell the operator to reach an action, whatever they have mapped it to."""
        keys = self.keys[action]
        return shown(keys[0]) if keys else f":{action}"

    def allows(self, action: Action, view: str) -> bool:
        return view in action.views and not (action.writes and self.read_only)

    @property
    def away(self) -> Absence | None:
        """The absence, as far as it concerns what the cockpit shows."""
        return self.absence and self.absence.within(self.snapshot.project)

    @property
    def marks(self) -> frozenset[str]:
        return frozenset(task.key for task in self.marked)


class Spot(NamedTuple):
    """The lines of a diff under the cursor. Line 0 is the whole file."""

    path: str
    line: int = 0
    last_line: int = 0
    old_side: bool = False
    code: str = ""
    comment: Comment | None = None  # the operator's own, if the cursor is on one not yet sent


class Selection(NamedTuple):
    """What a key acts on, as it stood on screen when the key was pressed."""

    scene: Scene
    task: Task | None = None
    member: Member | None = None
    marked: tuple[Task, ...] = ()  # only where marks can be seen
    seen: str | None = None  # the fingerprint of the task's work, where the view shows it
    unseen: bool = False  # the view is for showing the work, but had not yet
    spot: Spot | None = None
    read: tuple[str, int] | None = None  # the request that stood whole on screen, as `Asked.seen`
    project: str = ""  # the row of the Projects view
    above: Task | None = None  # the cards next to the task's
    below: Task | None = None
    in_plan: bool = False  # the keys are in the tree of what the task proposes
    proposal: Task | None = None

    def for_action(self, action: Action) -> "Selection":
        if self.in_plan and action.id in ON_A_PROPOSAL:
            return Selection(self.scene, self.proposal)
        return self


class Refusal(Exception):
    """Why a key does nothing just now."""


@dataclass
class Act(Message):
    action: str


@dataclass
class Say(Message):
    text: str
    colour: str


@dataclass
class Narrow(Message):
    project: str


@dataclass
class OpenTask(Message):
    task: Task


@dataclass
class OpenOutput(Message):
    agent: str = ""
    task: Task | None = None
    run: Run | None = None
