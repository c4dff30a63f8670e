"""What surrounds every view: the header with its notices, the absence summary and the footer."""

from collections.abc import Sequence
from math import inf
from time import monotonic

from textual.content import Content
from textual.geometry import Size

from muster.cockpit import ink
from muster.cockpit.actions import BY_ID, TABS
from muster.cockpit.lines import plans, requests, status
from muster.cockpit.live.snapshot import Asked
from muster.cockpit.scene import TIME_TO_NOTICE, Scene
from muster.cockpit.text import age, first_that_fits, fit, hint, joined, line, padded, spread, wrap
from muster.cockpit.widgets.pane import Lines, Pane, clickable

_ONE_ROW = 130  # the width from which the status fits beside the tabs
_BESIDE_THE_TABS = 69
_NAME = 12  # of the name, what the tabs must leave room for
_ROOM_FOR_A_REQUEST = 12  # rows, even with the longest message below it
_PAIRS = {"raise": "lower", "move_down": "move_up"}  # hinted at as one
_SIGNS = {ink.GOOD: "✓ ", ink.BAD: "✗ ", ink.WARN: "· ", ink.NEED: "! "}


class Bar(Lines):
    """As tall as its lines, which depend on the size of the screen."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width, viewport.height))

    def show(self, scene: Scene) -> None:
        self.scene = scene
        if len(self.lines(*self.size)) != self.size.height:
            self.refresh(layout=True)
        self.repaint()


class Header(Bar):
    def __init__(self, scene: Scene, tab: str) -> None:
        super().__init__(scene)
        self.tab = tab

    def lines(self, width: int, height: int) -> list[Content]:
        snapshot, room, rows = self.scene.snapshot, width - 2, self.app.size.height
        least = self._title(_NAME).cell_length
        wordings = (self._tabs(True, " "), self._tabs(True, ""), self._tabs(False, " "))
        tabs = first_that_fits(room - least - 1, *wordings)
        edge = room - tabs.cell_length - 1
        if width >= _ONE_ROW and edge >= _BESIDE_THE_TABS:
            name = line(self._title(edge // 3), "   ")
            state = self._status(edge - name.cell_length, 3)
            bar = [spread(line(name, state), tabs, room)]
        else:  # the words are kept short, leaving room to say what needs the operator
            bar = [spread(self._title(edge), tabs, room), self._status(room, 2)]
        below, spare = [], room - bar[-1].cell_length - 2
        if rows - len(bar) >= 23 or snapshot.urgent:
            below.append(status.needs(snapshot, room))
        elif spare >= 20 and snapshot.needs:
            needs = clickable(status.needs(snapshot, spare), "next_need")
            bar[-1] = line(bar[-1], "  ", needs)
        if snapshot.elsewhere:
            below.insert(0, status.elsewhere(self.scene, room))
        for text, colour in status.notices(self.scene):
            below += wrap((text, colour), room, ("▲ ", colour), most=2)
        return [
            *(padded(text.pad_left(1), width).stylize_before(ink.RAISED) for text in bar),
            *(clickable(text, "next_need").pad_left(1) for text in below[: rows // 4]),
        ]

    def _status(self, room: int, most: int) -> Content:
        wordings = (status.status(self.scene, detail) for detail in range(most, -1, -1))
        return first_that_fits(room, *wordings)

    def _title(self, room: int) -> Content:
        """The board's, which gives way to that of the project that it is narrowed to."""
        snapshot = self.scene.snapshot
        board = line((snapshot.board.name, ink.STRONG))
        if not snapshot.project:
            return fit(board, room)
        name = plans.project_name(snapshot.project, room - 2).plain
        only = line((f" {name} ", ink.NARROWED))
        return first_that_fits(room, line(board, (" › ", ink.MUTED), only), only)

    def _tabs(self, labelled: bool, gap: str) -> Content:
        labels, snapshot = [], self.scene.snapshot
        waiting = any(map(snapshot.shows, snapshot.s.awaiting_person))
        for tab in TABS:
            here = tab == self.tab
            if not here and (
                (tab == "projects" and not snapshot.projects) or not self.scene.keys[tab]
            ):
                continue
            word = f" {tab.capitalize()}" if labelled or here else ""
            dot = "•" if tab == "review" and waiting else ""
            label = line(
                (f" {self.scene.key_for(tab)}", ink.ACCENT if here else ink.MUTED),
                (word, ink.STRONG if here else ink.SOFT),
                (dot, ink.NEED),
                gap if word else "",
            )
            labels.append(clickable(label.stylize(ink.CHOSEN if here else ""), tab))
        return line(*labels)


class Away(Pane):
    _summary: Sequence[Content] = ()

    def show(self, scene: Scene) -> None:
        self.display = scene.away is not None
        if away := scene.away:
            self._summary = status.summary(away)
            since = (age(scene.snapshot.now - away.since), f"not bold {ink.SOFT}")
            title = line(("While you were away ", ink.HEADING), since)
            self.caption(title, hint(scene.key_for("back"), "dismiss"))
            self.repaint()

    def lines(self, width: int, height: int) -> list[Content]:
        return [clickable(padded(text, width - 2), "back").pad_left(1) for text in self._summary]


class Footer(Bar):
    """The keys that matter most here or, for a while, what the last one did."""

    hints: Sequence[tuple[str, str]] = ()  # each action with its word
    state = Content()  # marks and the filter, which `back` clears
    request: Sequence[Content] = ()  # what the selected task's agent asks
    whole: tuple[str, int] | None = None  # that request, if all of it is in those lines
    shown_from = inf

    def ask(self, scene: Scene, asked: Asked | None) -> None:
        rows: list[Content] = []
        (width, height), is_whole = self.app.size, False
        if asked and height >= _ROOM_FOR_A_REQUEST:
            rows, is_whole = requests.in_brief(asked, scene, width - 2)
        self.request = [padded(row.pad_left(1), width).stylize_before(ink.RAISED) for row in rows]
        if (whole := asked.seen if asked and is_whole else None) != self.whole:
            self.whole, self.shown_from = whole, monotonic()

    def read_by(self, typed_at: float) -> tuple[str, int] | None:
        return self.whole if typed_at >= self.shown_from + TIME_TO_NOTICE else None

    def lines(self, width: int, height: int) -> list[Content]:
        return [*self.request, *self._last_lines(width)]

    def _last_lines(self, width: int) -> list[Content]:
        if self.scene.message is None:
            return [self._hints(width - 2).pad_left(1)]
        text, colour = self.scene.message
        words = (text, ink.TEXT if colour in (ink.GOOD, ink.NEED) else colour)
        most = max(1, self.app.size.height // 3)
        rows = wrap(words, width - 2, (_SIGNS.get(colour, "· "), colour), most)
        return [padded(row.pad_left(1), width).stylize_before(ink.RAISED) for row in rows]

    def _hints(self, room: int) -> Content:
        key_for = self.scene.key_for
        last = clickable(hint(key_for("help"), "help"), "help")
        text = self.state
        others = (one for one in self.hints if one[0] != "back")
        for name, word in [("back", "clear"), *others] if text else self.hints:
            key = key_for(name) + (f"/{key_for(_PAIRS[name])}" if name in _PAIRS else "")
            longer = joined([text, clickable(hint(key, word or BY_ID[name].hint), name)])
            if longer.cell_length + last.cell_length + 2 <= room:
                text = longer
        return spread(text, last, room)
