"""Every action, declared once. Keys, footer, help, palette and docs/keys.md come from here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from muster.cockpit.draw.panes import FAR

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

TABS = ("board", "agents", "review", "graph", "stats")
EVERYWHERE = (*TABS, "task", "output")
_ON_A_TASK = ("board", "agents", "review", "graph", "task", "output")
_LISTS = ("board", "review", "graph")
_SHOWN = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}


class Action(NamedTuple):
    id: str
    keys: tuple[str, ...]
    label: str
    run: Callable[["Desk"], object]
    views: tuple[str, ...]  # where it applies
    writes: bool  # refused when read-only
    hint: str  # its word in the footer
    group: str


def shown(key: str) -> str:
    return _SHOWN.get(key, key)


_declared: list[Action] = []


class _Declare(NamedTuple):
    group: str
    views: tuple[str, ...]
    writes: bool

    def __call__(
        self,
        name: str,
        keys: str,
        label: str,
        run: Callable[["Desk"], object],
        views: tuple[str, ...] = (),
        hint: str = "",
    ) -> None:
        bound, where = tuple(keys.split()), views or self.views
        _declared.append(
            Action(name, bound, label, run, where, self.writes, hint or name, self.group)
        )


move = _Declare("Move", EVERYWHERE, writes=False)
move("down", "j down", "Down", lambda d: d.view.move(1))
move("up", "k up", "Up", lambda d: d.view.move(-1))
move("left", "h left", "Left", lambda d: d.view.move_across(-1))
move("right", "l right", "Right", lambda d: d.view.move_across(1))
move("first", "g home", "To the top", lambda d: d.view.move(-FAR))
move("last", "G end", "To the bottom", lambda d: d.view.move(FAR))
move("page_down", "ctrl+d pagedown", "A page down", lambda d: d.view.turn_page(1), hint="scroll")
move("page_up", "ctrl+u pageup", "A page up", lambda d: d.view.turn_page(-1))
move("pane", "tab", "Next pane", lambda d: d.view.next_pane(1))
move("pane_back", "shift+tab", "Previous pane", lambda d: d.view.next_pane(-1))
move("open", "enter", "Open, or zoom an agent", lambda d: d.view.open())
move("back", "escape", "Back, dismiss or clear", lambda d: d.back())

look = _Declare("Look", EVERYWHERE, writes=False)
look("next_need", "!", "Next thing that needs you", lambda d: d.ask.next_need(), hint="needs you")
look("board", "1", "Board", lambda d: d.switch("board"))
look("agents", "2", "Agents", lambda d: d.switch("agents"))
look("review", "3", "Review", lambda d: d.switch("review"))
look("graph", "4", "Graph", lambda d: d.switch("graph"))
look("stats", "5", "Stats", lambda d: d.switch("stats"))
look("filter", "/", "Filter, or search output", lambda d: d.ask.filter(), (*TABS, "output"))
look("output", "o", "Show the output of runs", lambda d: d.ask.output(), _ON_A_TASK[:-1])
look("follow", "f", "Follow the output, or stop", lambda d: d.view.follow(), ("output",))
look("next_match", ".", "Next match", lambda d: d.view.find(1), ("output",), "next match")
look("previous_match", ",", "Previous match", lambda d: d.view.find(-1), ("output",))
look("later", "]", "Next file or run", lambda d: d.view.skip(1), ("review", "output"), "next file")
look(
    "earlier",
    "[",
    "Previous file or run",
    lambda d: d.view.skip(-1),
    ("review", "output"),
    "earlier run",
)
look("archived", "A", "Show or hide archived", lambda d: d.board.toggle_archived(), ("board",))

steer = _Declare("Steer", _ON_A_TASK, writes=True)
steer("raise", "+ =", "Raise priority", lambda d: d.steer.shift(1), hint="priority")
steer("lower", "-", "Lower priority", lambda d: d.steer.shift(-1))
steer("block", "b", "Block or unblock", lambda d: d.steer.block())
steer("approve", "a", "Approve", lambda d: d.steer.approve())
steer("reject", "r", "Reject with a reason", lambda d: d.steer.reject())
steer("new", "n", "New task", lambda d: d.steer.new(), EVERYWHERE)
steer("edit", "e", "Edit in $EDITOR", lambda d: d.steer.edit())
steer("comment", "c", "Comment", lambda d: d.steer.comment())
steer("move", "m", "Move to a column", lambda d: d.steer.move())
steer("assign", "@", "Assign", lambda d: d.steer.assign())
steer("archive", "d", "Archive", lambda d: d.steer.archive())
steer("mark", "space", "Mark for one action", lambda d: d.steer.mark(), _LISTS)
steer("undo", "u", "Undo your last change", lambda d: d.changes.undo(), EVERYWHERE)

team = _Declare("Run", EVERYWHERE, writes=True)
team("stop", "x", "Stop the run", lambda d: d.steer.stop(), _ON_A_TASK)
team("retry", "R", "Retry", lambda d: d.steer.retry(), _ON_A_TASK)
team("pause", "p", "Pause or resume dispatch", lambda d: d.team.pause(), hint="pause all")
team(
    "pause_agent",
    "P",
    "Pause or resume one agent",
    lambda d: d.team.pause_agent(),
    ("board", "agents", "output"),
    "pause agent",
)
team("worker", "w", "Accept muster.yml, start worker", lambda d: d.team.start_worker())

own = _Declare("Cockpit", EVERYWHERE, writes=False)
own("palette", ":", "Find an action or a task", lambda d: d.ask.palette())
own("help", "?", "Keys that apply here", lambda d: d.ask.help())
own("theme", "T", "Next theme", lambda d: d.ask.next_theme())
own("redraw", "ctrl+l", "Redraw the screen", lambda d: d.app.surface.start_over())
own("quit", "q ctrl+c", "Quit; the worker goes on", lambda d: d.quit())

ACTIONS = tuple(_declared)
BY_ID = {action.id: action for action in ACTIONS}
