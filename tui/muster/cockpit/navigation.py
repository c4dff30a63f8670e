"""Which view is on screen: a tab, and whatever has been opened from it."""

from collections.abc import Callable
from importlib import import_module

from textual.app import App

from muster.cockpit.lines.plans import with_project
from muster.cockpit.live.snapshot import is_pressing
from muster.cockpit.scene import OpenOutput, Refusal, Scene, Selection
from muster.cockpit.screens.board import BoardView
from muster.cockpit.screens.view import View
from muster.model.reasons import NeedKind
from muster.model.task import Task
from muster.model.text import one_line
from muster.rules.attention import Need
from muster.store.runs import all_runs
from muster.store.store import Store

_WAYS_OUT = {
    "question": "{tell} answers",
    "permission": "{allow} allows, {always_allow} always, {deny} denies",
    "taken": "{take} goes on, {retry} gives it back",
    "gave_up": "{retry} tries again, {output} shows its output",
    "broken": "{edit} opens the file",
    "login": "log in, then {pause_agent} resumes",
    "review": "{approve} approves, {reject} rejects",
    "queue_full": "{approve} approves, {reject} rejects",
    "urgent": "{tell} answers, {open} opens it",
    "red_target": "{gate} runs the gate again, {retry} sends it back",
    "pull_request": "{approve} merges it",
    "overdue": "{due} sets another date",
    "silent": "{assign} gives it to another",
}


class Navigator:
    """The board is the bottom screen. Another tab lies on it, and is kept when it is left."""

    def __init__(self, app: App[None], store: Store, scene: Callable[[], Scene]) -> None:
        self._app, self._store, self._scene = app, store, scene
        self.board = BoardView(store, scene())
        self.tab = "board"
        self._tabs: dict[str, View] = {"board": self.board}
        self._last_need = ""
        self._visited: set[str] = set()

    @property
    def view(self) -> View:
        """The topmost, under any dialog."""
        return next(one for one in self._app.screen_stack[::-1] if isinstance(one, View))

    def _make(self, name: str, *arguments: object) -> View:
        kind = getattr(import_module(f"muster.cockpit.screens.{name}"), f"{name.capitalize()}View")
        view: View = kind(self._store, self._scene(), *arguments)
        return view

    def switch(self, tab: str) -> View:
        if tab not in self._tabs:
            self._tabs[tab] = self._make(tab)
            self._app.install_screen(self._tabs[tab], tab)
        view, self.tab = self._tabs[tab], tab
        while self._app.screen not in (view, self.board):
            self._app.pop_screen()
        if self._app.screen is not view:
            self._app.push_screen(view)
        view.show(self._scene())
        return view

    def open(self, name: str, subject: object) -> None:
        if isinstance(self._app.screen, View):
            self._app.push_screen(self._make(name, self.tab, subject))

    def leave(self) -> None:
        if self.view is self._tabs[self.tab]:
            self.view.focus_pane(self.view.panes()[0])
        else:
            self._app.pop_screen()
            self.view.show(self._scene())

    @property
    def at_rest(self) -> bool:
        """Whether there is nothing left to go back from."""
        view = self.view
        return view is self._tabs[self.tab] and view.focused in view.panes()[:1]

    def reveal_on_board(self, task: Task) -> None:
        self.board.show(self._scene())
        self.board.reveal(task)

    def open_output(self, chosen: Selection) -> None:
        task = chosen.task
        if chosen.member:
            self.open("output", OpenOutput(agent=chosen.member.agent.name))
        elif task and all_runs(chosen.scene.snapshot.board.record(task)):
            self.open("output", OpenOutput(task=task))
        else:
            raise Refusal(f"#{task.id} has had no runs" if task else "No task is selected")

    def open_diff(self, chosen: Selection) -> None:
        """An idle agent's is that of the task that it last ran."""
        task, board = chosen.task, chosen.scene.snapshot.board
        if task is None and chosen.member and (run := chosen.member.run):
            keys = (key for key, record in board.records.items() if run in record.runs)
            task = board.by_key.get(next(keys, ""))
        if task is None:
            raise Refusal("No task is selected")
        self.open("diff", task)

    def next_need(self) -> str:
        """Go to it. Returns what it is, and the keys that deal with it."""
        scene = self._scene()
        # Of a task's requests, keys settle only the first.
        first = scene.snapshot.needed.values()
        needs = [need for need in scene.snapshot.needs if not need.request or need in first]
        keys = [need.key for need in needs]
        if not keys:
            raise Refusal(_nothing(scene))
        at = (keys.index(self._last_need) + 1) % len(keys) if self._last_need in keys else 0
        new = (
            n for n, one in enumerate(needs) if is_pressing(one) and one.key not in self._visited
        )
        at = next(new, at)
        need, self._last_need = needs[at], keys[at]
        self._visited = self._visited.intersection(keys) | {need.key}
        self._go_to(need)
        way = "" if scene.read_only else _WAYS_OUT.get(need.kind, "")
        way = way.format_map({name: scene.key_for(name) for name in scene.keys})
        # A request shows above this message, which would outlast it.
        text = "waits for you" if need.request else one_line(need.text, 400)
        text = f"URGENT {text}" if need.kind == NeedKind.URGENT else text
        about = f"#{need.task.id} {with_project(need.task).plain}{text}" if need.task else text
        return f"{at + 1} of {len(keys)}: {about}{f' ({way})' if way else ''}"

    def _go_to(self, need: Need) -> None:
        from muster.cockpit.screens.agents import AgentsView
        from muster.cockpit.screens.projects import ProjectsView

        if need.kind in (NeedKind.REVIEW, NeedKind.QUEUE_FULL):
            view = self.switch("review")
        else:
            view = self.switch("board" if need.task else "projects" if need.project else "agents")
        if isinstance(view, AgentsView):
            view.reveal_account(need.account)
        elif isinstance(view, ProjectsView):
            view.reveal_project(need.project or "")
        elif need.task:
            view.reveal(need.task)


def _nothing(scene: Scene) -> str:
    snapshot = scene.snapshot
    if not snapshot.all_needs:
        return "Nothing needs you"
    others = f"{len(snapshot.all_needs)} elsewhere; {scene.key_for('back')} shows all projects"
    return f"Nothing needs you in {snapshot.project} ({others})"
