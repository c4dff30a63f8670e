"""What every view has: the chrome around its panes, and the keys that move within them."""

from collections.abc import Sequence
from time import monotonic
from typing import ClassVar, Protocol, cast

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.actions import BY_ID, Action
from muster.cockpit.filtering import SYNTAX
from muster.cockpit.live.snapshot import Member, Snapshot
from muster.cockpit.lookups import Lookups
from muster.cockpit.scene import OpenOutput, OpenTask, Refusal, Scene, Selection
from muster.cockpit.text import joined, line
from muster.cockpit.widgets.chrome import Away, Footer, Header
from muster.cockpit.widgets.rows import FAR, Rows
from muster.model.task import Task
from muster.rules.gates import is_excused
from muster.rules.stages import awaited_pull
from muster.store.store import Store

Hint = str | tuple[str, str]  # an action, perhaps with another word than its own


class Movable(Protocol):
    def move(self, step: int) -> None: ...

    def turn_page(self, step: int) -> None: ...


class View(Screen[None], inherit_bindings=False):
    VIEW: ClassVar[str]  # its name in the table of actions
    AUTO_FOCUS = ""
    ALLOW_IN_MAXIMIZED_VIEW = "Footer"
    placeholder = SYNTAX  # of the filter

    def __init__(self, store: Store, scene: Scene, tab: str = "") -> None:
        """`tab` is the one that it was opened from."""
        super().__init__()
        self.store, self.scene = store, scene
        self.searched = ""
        self.lookups = Lookups(self)
        self.header, self.footer = Header(scene, tab or self.VIEW), Footer(scene)
        self.away = None if tab else Away()
        self._body = Container(id="body")

    def compose(self) -> ComposeResult:
        yield self.header
        yield from [self.away] if self.away else []
        with self._body:
            yield from self.body()
        yield self.footer

    # For each view to say

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def panes(self) -> Sequence[Widget]:
        """Those that can take the keys just now, in the order that tab visits them."""
        raise NotImplementedError

    def hints(self) -> Sequence[Hint]:
        """For the footer, most useful first."""
        raise NotImplementedError

    def rebuild(self) -> None:
        """The board, the marks, the filter or the size has changed."""

    @property
    def selected(self) -> Task | None:
        return None

    @property
    def member(self) -> Member | None:
        return None

    def selection(self, typed_at: float) -> Selection:
        shows_marks = self.VIEW in BY_ID["mark"].views and not self.member
        marked = self.scene.marked if shows_marks else ()
        return Selection(
            self.scene, self.selected, self.member, marked, read=self.footer.read_by(typed_at)
        )

    def reveal(self, task: Task) -> None:
        """Select the task, if this view lists it."""

    def judged(self) -> None:
        """A verdict that was given here has been applied."""

    async def ready_for(self, action: Action) -> None:
        """A key that was typed ahead waits here for what it acts on to be read."""

    # Keeping up

    @property
    def snapshot(self) -> Snapshot:
        return self.scene.snapshot

    def show(self, scene: Scene) -> None:
        before, self.scene = self.scene, scene
        if scene._replace(message=before.message) != before:
            self.bring_up_to_date()
        else:
            self.update_footer()

    def bring_up_to_date(self) -> None:
        self.header.show(self.scene)
        if self.away:
            self.away.show(self.scene)
        self.rebuild()
        panes = self.panes() if self.is_attached else ()  # none show once it is closing
        if panes and self.focused not in panes:
            self.maximized = None
            self.set_focus(panes[0])
        self.update_footer()

    def on_mount(self) -> None:
        self.bring_up_to_date()

    def on_resize(self) -> None:
        self.bring_up_to_date()

    def on_screen_resume(self) -> None:
        self.footer.shown_from = monotonic()  # a second `y` for a dialog must not allow anything
        self.bring_up_to_date()

    @on(events.DescendantFocus)
    @on(events.Click)
    @on(events.MouseScrollDown)
    @on(events.MouseScrollUp)
    @on(Rows.Moved)
    def _selection_may_have_moved(self) -> None:
        self.update_footer()

    def update_footer(self) -> None:
        scene, query, footer = self.scene, self.shown_search, self.footer
        before = (footer.scene, footer.hints, footer.state, footer.request)
        footer.ask(scene, self.snapshot.asked(self.selected))
        if len(footer.request) != len(before[-1]):
            self._body.styles.margin = (0, 0, 1 + len(footer.request), 0)
        marks = f"{len(scene.marked)} marked" if scene.marked else ""
        self.footer.state = joined(
            [line((marks, ink.NEED)), line((query and f"/{query}", ink.WARN))]
        )
        pairs = ((one, "") if isinstance(one, str) else one for one in self._all_hints())
        self.footer.hints = [one for one in pairs if scene.allows(BY_ID[one[0]], self.VIEW)]
        if (scene, footer.hints, footer.state, footer.request) != before:
            footer.show(scene)  # only then, as this follows every key

    def _all_hints(self) -> Sequence[Hint]:
        """The view's own, after those for an agent that waits on the operator or is at work."""
        task, snapshot, own = self.selected, self.snapshot, self.hints()
        if snapshot.project and self.away and self.focused in self.panes()[:1]:
            own = [*own[:3], ("back", "all projects"), *own[3:]]
        if task is None:
            return own
        asked, record = snapshot.asked(task), snapshot.board.record(task)
        if asked and not asked.request.is_question:
            allowing: list[Hint] = ["allow", "always_allow"]
            return [*(allowing if self.footer.whole else [("allow", "read it all")]), "deny", *own]
        if (
            asked
            or task.urgent
            or ((record.held or task.handed_off) and snapshot.held_question(task))
        ):
            return [("tell", "answer"), *own]
        if awaited_pull(snapshot.board, task):
            return [("approve", "merge"), *(one for one in own if one != "approve")]
        if is_excused(record):
            return ["gate", ("retry", "send back"), *own]
        telling = ["tell"] if snapshot.listener(task) else []
        taking = ["take"] if record.taken or (record.working and record.run) else []
        return [*own[:1], *telling, *own[1:3], *taking, *own[3:]]

    @property
    def shown_search(self) -> str:
        return self.searched

    def search(self, query: str) -> None:
        self.searched = query
        self.bring_up_to_date()

    def step_back(self) -> bool:
        """Undo the last thing that narrowed the view. False if there is none."""
        if self.shown_search:
            self.search("")
        elif self.maximized:
            self.do_zoom()
        else:
            return False
        return True

    def focus_pane(self, pane: Widget) -> None:
        if self.maximized:
            self.maximize(pane, container=False)
        self.set_focus(pane, scroll_visible=False)

    # Keys

    def move(self, step: int) -> None:
        if self.focused:
            cast(Movable, self.focused).move(step)

    def turn_page(self, step: int) -> None:
        if self.focused:
            cast(Movable, self.focused).turn_page(step)

    def _pane_number(self) -> int:
        panes = self.panes()
        return panes.index(self.focused) if self.focused in panes else 0

    def move_across(self, step: int) -> None:
        panes = self.panes()
        self.focus_pane(panes[max(0, min(self._pane_number() + step, len(panes) - 1))])

    def next_pane(self, step: int) -> None:
        if len(panes := self.panes()) < 2:
            raise Refusal("There is only one pane here")
        self.focus_pane(panes[(self._pane_number() + step) % len(panes)])

    def do_down(self) -> None:
        self.move(1)

    def do_up(self) -> None:
        self.move(-1)

    def do_left(self) -> None:
        self.move_across(-1)

    def do_right(self) -> None:
        self.move_across(1)

    def do_first(self) -> None:
        self.move(-FAR)

    def do_last(self) -> None:
        self.move(FAR)

    def do_page_down(self) -> None:
        self.turn_page(1)

    def do_page_up(self) -> None:
        self.turn_page(-1)

    def do_pane(self) -> None:
        self.next_pane(1)

    def do_pane_back(self) -> None:
        self.next_pane(-1)

    def do_open(self) -> None:
        if self.member:
            self.post_message(OpenOutput(agent=self.member.agent.name))
        elif self.selected:
            self.post_message(OpenTask(self.selected))
        else:
            raise Refusal("There is nothing to open here")

    def do_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def do_filter(self) -> None:
        from muster.cockpit.modals.filter_bar import FilterBar

        self.app.push_screen(FilterBar(self.shown_search, self.placeholder, self.search, self.move))

    def do_help(self) -> None:
        from muster.cockpit.modals.help import Help

        self.app.push_screen(Help(self.scene, self.VIEW))
