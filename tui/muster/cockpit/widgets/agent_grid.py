"""A pane for each agent, a page at a time; or one line each, where panes would be cramped."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import Grid
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.lines.agents import Portrait
from muster.cockpit.live.logs import Logs
from muster.cockpit.live.snapshot import Member, Snapshot
from muster.cockpit.live.team import Outlook, outlook
from muster.cockpit.lookups import Lookups
from muster.cockpit.scene import Act
from muster.cockpit.text import BLANK, fit, joined, line
from muster.cockpit.widgets.pane import Pane
from muster.cockpit.widgets.rows import RowList
from muster.store.store import Store

_NARROWEST = 36
_SHORTEST = 6


def rows_under_board(agents: int, width: int, height: int) -> int:
    if not agents or height < 14:
        return 0
    if height < 28 or width < 2 * _NARROWEST:
        return min(agents, height // 5) + 2
    crowded = agents > width // _NARROWEST and height >= 38
    return 2 * _SHORTEST if crowded else max(_SHORTEST + 1, height // 4)


def _shape(agents: int, width: int, height: int, *, roomy: bool) -> tuple[int, int]:
    """How many panes across, and how many down."""
    across = min(agents, max(1, width // _NARROWEST))
    if roomy:  # the fewest across that leave each pane some height
        tall = (n for n in range(1, across + 1) if -(-agents // n) * 13 <= height)
        across = max(next(tall, across), min(across, 2))
    down = min(max(1, height // _SHORTEST), -(-agents // across))
    return -(-agents // down) if across * down >= agents else across, down


class AgentPane(Pane):
    portrait: Portrait | None = None
    _foot = BLANK

    def show(self, portrait: Portrait, foot: Content, width: int) -> None:
        self.portrait = portrait
        name = portrait.name(ink.HEADING if self.lit else ink.STRONG)
        note = joined([line(portrait.state()), portrait.progress()])
        fits = note.cell_length + name.cell_length + 9 <= width
        self.caption(name, note if fits else portrait.state())
        if not foot.is_same(self._foot):
            self._foot = self.border_subtitle = foot
        self.repaint()

    def lines(self, width: int, height: int) -> list[Content]:
        rows = self.portrait.pane(width - 2, height) if self.portrait else []
        return [fit(text, width - 2).pad_left(1) for text in rows]


class AgentGrid(Widget, can_focus=True, inherit_bindings=False):
    def __init__(self, store: Store, snapshot: Snapshot, *, roomy: bool) -> None:
        super().__init__()
        self.store, self.snapshot, self.roomy = store, snapshot, roomy
        self.logs = Logs(store, whole=False)
        self.lookups = Lookups(self)
        self.roster = RowList[Member](self._roster_line, lambda member: member.agent.name)
        self.roster.can_focus = self.roster.trace = self.roster.display = False
        self.expected = Size(0, 0)  # its size until it is laid out, which saves a second layout
        self._grid = Grid()
        self._panes: list[AgentPane] = []
        self._across = self._down = 1
        self._outlooks: dict[str, Outlook] = {}

    def compose(self) -> ComposeResult:
        yield self.roster
        yield self._grid

    def on_mount(self) -> None:
        self.run_worker(self.logs.follow(lambda: self.screen.is_current, self._paint))

    @property
    def selected(self) -> Member | None:
        return self.roster.item

    def show(self, snapshot: Snapshot, members: Sequence[Member]) -> None:
        self.snapshot = snapshot
        self.roster.show(members)
        self.arrange_panes()

    # Moving

    def go(self, index: int) -> None:
        self.roster.go(index)
        self.arrange_panes()

    def move(self, step: int) -> None:
        self.go(self.roster.index + step * self._across)

    def move_across(self, step: int) -> None:
        self.go(self.roster.index + step)

    def turn_page(self, step: int) -> None:
        self.move(step * self._down)

    def on_click(self, event: events.Click) -> None:
        if isinstance(pane := event.widget, AgentPane) and pane.portrait:
            self.go(self.roster.items.index(pane.portrait.member))
            if event.chain == 2:
                self.post_message(Act("open"))

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def on_rows_moved(self) -> None:
        self.arrange_panes()

    def on_focus(self) -> None:
        self._paint()

    def on_blur(self) -> None:
        self._paint()

    def on_resize(self) -> None:
        self.arrange_panes()

    # Showing

    @property
    def _on_screen(self) -> range:
        if self.roster.display:
            first, count = self.roster.top[0], self.size.height
        else:
            count = self._across * self._down
            first = self.roster.index - self.roster.index % count
        return range(first, min(first + count, len(self.roster.items)))

    def arrange_panes(self) -> None:
        """Lay out for the size and the cursor, and read what those on screen need."""
        (width, height), members = self.size or self.expected, self.roster.items
        if not (width and height and self._grid.is_attached):
            return
        cramped = not self.roomy and (height <= _SHORTEST or width < 2 * _NARROWEST)
        self.roster.display = cramped or not members
        self._grid.display = not self.roster.display
        if self.roster.display:
            self._across, self._down = 1, max(1, height - 2)
        else:
            self._across, self._down = _shape(len(members), width, height, roomy=self.roomy)
            self._grid.styles.grid_size_columns = self._across
            self._grid.styles.grid_size_rows = self._down
            if new := [AgentPane() for _ in self._on_screen[len(self._panes) :]]:
                self._panes += new
                self._grid.mount_all(new)
        shown, snapshot = [members[n] for n in self._on_screen], self.snapshot
        self.logs.watch(member.run for member in shown if member.run)
        self.lookups.ask(
            "outlooks",
            (snapshot, [member.agent.name for member in shown]),
            lambda: {one.agent.name: outlook(snapshot, one, self.store.log_path) for one in shown},
            self._keep,
        )
        self._paint()

    def _keep(self, outlooks: dict[str, Outlook]) -> None:
        self._outlooks = outlooks
        self._paint()

    def _portrait(self, member: Member) -> Portrait:
        log = self.logs.shown.get(member.run.id) if member.run else None
        return Portrait(self.snapshot, member, self._outlooks.get(member.agent.name), log)

    def _roster_line(self, member: Member, room: int) -> list[Content]:
        names = min(14, max(cell_len(one.agent.name) for one in self.roster.items))
        return [self._portrait(member).roster_line(room, names)]

    def _paint(self) -> None:
        members, shown, lit = self.roster.items, self._on_screen, self.screen.focused is self
        if self.roster.display:
            number = (f" {len(members)}" if members else "", f"not bold {ink.MUTED}")
            self.roster.caption(line("Agents", number))
            self.roster.light(lit)
            self.roster.show(members)
            return
        for pane in self._panes[len(shown) :]:
            pane.display = False
        for index, pane in zip(shown, self._panes, strict=False):
            portrait = self._portrait(members[index])
            foot = portrait.counts()
            if index == shown[-1] and len(shown) < len(members):
                foot = line((f"agents {shown[0] + 1}-{index + 1} of {len(members)}", ink.ACCENT))
            pane.display = True
            pane.light(lit and index == self.roster.index)
            pane.show(portrait, foot, self.size.width // self._across)
