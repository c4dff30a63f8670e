"""Every action, declared once. Keys, footer, help, palette and docs/keys.md come from here.

An action is carried out by the method `do_<id>` of the view, the app or one of the handlers.
"""

from typing import NamedTuple

TABS = ("board", "agents", "review", "graph", "stats", "projects", "report")
EVERYWHERE = (*TABS, "task", "output", "diff")
_ON_A_TASK = ("board", "agents", "review", "graph", "task", "output", "diff")
_DESKS = ("review", "diff")
_SEARCHED = ("review", "output", "diff")
# In a hand-in's tree these act on the proposal under the cursor, and all others on the hand-in.
ON_A_PROPOSAL = (
    *("edit", "archive", "assign", "raise", "lower"),
    *("due", "project", "comment", "block", "move"),
)
_SHOWN = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}


class Action(NamedTuple):
    id: str
    keys: tuple[str, ...]
    label: str
    views: tuple[str, ...]  # where it applies
    writes: bool  # refused when read-only
    hint: str  # its word in the footer
    group: str
    asks: bool  # it opens a box before it changes anything
    yields: bool  # its keys give way to the operator's, which may be older than it

    @property
    def safe_after_escape(self) -> bool:
        """Most terminals send Alt with a key as escape and that key, so it may not be meant."""
        return self.id != "quit" and (self.asks or not self.writes)

    @property
    def takes_text(self) -> bool:
        """What is typed next may be meant for the box that it opens."""
        return self.asks or self.id in ("block", "filter")


def shown(key: str) -> str:
    return _SHOWN.get(key, key)


def _but(view: str) -> tuple[str, ...]:
    return tuple(one for one in _ON_A_TASK if one != view)


_declared: list[Action] = []


class _Declare(NamedTuple):
    group: str
    views: tuple[str, ...]
    writes: bool = False
    yields: bool = False

    def __call__(
        self,
        name: str,
        keys: str,
        label: str,
        views: tuple[str, ...] = (),
        *,
        hint: str = "",
        asks: bool = False,
        yields: bool = False,
    ) -> None:
        bound, where, word = tuple(keys.split()), views or self.views, hint or name
        gives_way = yields or self.yields
        _declared.append(
            Action(name, bound, label, where, self.writes, word, self.group, asks, gives_way)
        )


move = _Declare("Move", EVERYWHERE)
move("down", "j down", "Down")
move("up", "k up", "Up")
move("left", "h left", "Left")
move("right", "l right", "Right")
move("first", "g home", "To the top")
move("last", "G end", "To the bottom")
move("page_down", "ctrl+d pagedown", "A page down", hint="scroll")
move("page_up", "ctrl+u pageup", "A page up")
move("pane", "tab", "Next pane")
move("pane_back", "shift+tab", "Previous pane")
move("open", "enter", "Open, or unfold")
move("back", "escape", "Back, dismiss or clear")

look = _Declare("Look", EVERYWHERE)
look("next_need", "!", "Next thing that needs you", hint="needs you")
look("board", "1", "Board")
look("agents", "2", "Agents")
look("review", "3", "Review")
look("graph", "4", "Graph")
look("stats", "5", "Stats")
look("projects", "6", "Projects", yields=True)
look("report", "7", "Report", yields=True)
look("filter", "/", "Filter, or search", (*TABS, "output", "diff"))
look("output", "o", "Show the output of runs", _but("output"))
look("diff", "D", "Show the task's changes", _but("diff"), yields=True)
look("zoom", "z", "Fill the screen with this pane", yields=True)
look("follow", "f", "Follow the output, or stop", ("output",))
look("next_match", ".", "Next match", _SEARCHED, hint="next match")
look("previous_match", ",", "Previous match", _SEARCHED)
look("later", "]", "Next file, run or period", (*_SEARCHED, "report"), hint="next file")
look("earlier", "[", "Previous file, run or period", (*_SEARCHED, "report"), hint="earlier run")
look("archived", "A", "Show or hide archived", ("board",))

read = _Declare("Read a diff", _DESKS, yields=True)
read("next_hunk", "}", "Next change or comment", hint="next change")
read("previous_hunk", "{", "Previous change or comment")
read("viewed", "v", "Mark this file viewed")
read("select", "V", "Select lines for a comment")
read("context", "E", "Show more context")
read("whole", "W", "Whole diff, or since your verdict")
read("split", "s", "Side by side, or one column")
read("source", "M", "A document, or its source")

steer = _Declare("Steer", _ON_A_TASK, writes=True)
steer("raise", "+ =", "Raise priority", hint="priority")
steer("lower", "-", "Lower priority")
steer("move_down", "J", "Move down within its priority", ("board",), hint="order", yields=True)
steer("move_up", "K", "Move up within its priority", ("board",), yields=True)
steer("block", "b", "Block or unblock")
steer("approve", "a", "Approve")
steer("reject", "r", "Reject with a reason", asks=True)
steer("new", "n", "New task", EVERYWHERE, asks=True)
steer("template", "", "New tasks from a template", EVERYWHERE, asks=True, yields=True)
steer("edit", "e", "Edit the task, or this file")
steer("comment", "c", "Comment on the task, or this line", asks=True)
steer("move", "m", "Move to a column", asks=True)
steer("assign", "@", "Assign", asks=True)
steer("due", "B", "Set the due date (by when)", asks=True, yields=True)
steer("project", "#", "Set the project", asks=True, yields=True)
steer("archive", "d", "Archive, or drop a proposal")
steer("mark", "space", "Mark for one action", ("board", "review", "graph"))
steer("undo", "u", "Undo your last change", EVERYWHERE)

talk = _Declare("Talk", _ON_A_TASK, writes=True, yields=True)
talk("tell", "t", "Tell the agent, or answer it", asks=True)
talk("allow", "y", "Allow what it asks")
talk("always_allow", "Y", "Always allow what it asks", hint="always")
talk("deny", "N", "Deny it, with a reason", asks=True)
talk("take", "O", "Take the task over", hint="take over")

team = _Declare("Run", EVERYWHERE, writes=True)
team("stop", "x", "Stop the run", _ON_A_TASK, asks=True)
team("retry", "R", "Retry", _ON_A_TASK)
team("gate", "C", "Check again: rerun the gate", _ON_A_TASK, hint="gate again", yields=True)
team("revert", "U", "Revert a task that has landed", _ON_A_TASK, asks=True, yields=True)
team("start_over", "", "Start over (retry --clean)", _ON_A_TASK, asks=True, yields=True)
team("shell", "S", "Open a shell in the task's folder", _ON_A_TASK, yields=True)
team("pause", "p", "Pause or resume dispatch", hint="pause all")
team(
    "pause_agent",
    "P",
    "Pause or resume one agent/project",
    ("board", "agents", "projects", "output"),
    hint="pause agent",
)
team("worker", "w", "Accept muster.yml, start worker")

own = _Declare("Cockpit", EVERYWHERE)
own("palette", ":", "Find an action or a task")
own("help", "?", "Keys that apply here")
own("theme", "T", "Next theme")
own("redraw", "ctrl+l", "Redraw the screen")
own("quit", "q ctrl+c", "Quit; the worker goes on")

ACTIONS = tuple(_declared)
BY_ID = {action.id: action for action in ACTIONS}
