"""The keys that apply in a view."""

from itertools import groupby, zip_longest

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.actions import ACTIONS, shown
from muster.cockpit.modals.dialog import SCROLL, Dialog, framed
from muster.cockpit.scene import Scene
from muster.cockpit.text import BLANK, line, padded
from muster.cockpit.widgets.rows import Page

_COLUMN = 38


class Help(Dialog[None]):
    def __init__(self, scene: Scene, view: str) -> None:
        super().__init__()
        self._scene, self._view = scene, view
        self._page = Page(can_focus=False)
        self._page.show([self._lines])

    def compose(self) -> ComposeResult:
        hints = (("j/k", "scroll"), ("esc", "close"))
        yield framed(Vertical(self._page), f"Keys: {self._view}", *hints)

    def on_key(self, event: events.Key) -> None:
        event.stop()
        if event.key in SCROLL:
            self._page.move(SCROLL[event.key])
        else:
            self.close()

    def on_click(self, event: events.Click) -> None:
        self.close()

    def _keys(self, action: str) -> str:
        keys = " ".join(map(shown, self._scene.keys[action] or self._scene.keys["palette"]))
        return keys.split()[0] if len(keys) > 9 else keys

    def _lines(self, room: int) -> list[Content]:
        columns: list[list[Content]] = [[] for _ in range(max(1, room // _COLUMN))]
        applying = (one for one in ACTIONS if self._scene.allows(one, self._view))
        for group, actions in groupby(applying, lambda action: action.group):
            keyed = [(self._keys(one.id), one.label) for one in actions]
            size = max(len(keys) for keys, _ in keyed) + 2
            rows = [line((keys.ljust(size), ink.ACCENT), label) for keys, label in keyed]
            min(columns, key=len).extend([line((group, ink.STRONG)), *rows, BLANK])
        each = room // len(columns)
        across = list(zip_longest(*columns, fillvalue=BLANK))[:-1]
        return [line(*(padded(text, each - 1).pad_right(1) for text in row)) for row in across]
