"""What the operator has in front of them: a view, perhaps a dialog, and the latest snapshot."""

import time
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING

from muster.cockpit import chrome
from muster.cockpit.actions import BY_ID, Action, shown
from muster.cockpit.changes import Changes
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Canvas
from muster.cockpit.draw.text import Span
from muster.cockpit.draw.themes import Theme
from muster.cockpit.live.absence import Absence, absence, last_looked, remember_looking
from muster.cockpit.live.feed import Feed
from muster.cockpit.live.logs import Logs
from muster.cockpit.live.lookups import Lookups
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.preferences import load_preferences
from muster.cockpit.views.base import Refusal, View
from muster.cockpit.views.board import BoardView
from muster.model.text import one_line
from muster.store.store import Store

if TYPE_CHECKING:
    from textual.timer import Timer

    from muster.cockpit.app import Cockpit
    from muster.cockpit.dialogs.base import Dialog
    from muster.cockpit.handlers.looking import Looking
    from muster.cockpit.handlers.steering import Steering
    from muster.cockpit.handlers.team import Team

_AWAY = 15 * 60  # this long without a key, the operator is not looking
_MOST_BELLS = 3


class Desk:
    def __init__(self, app: "Cockpit", store: Store, *, read_only: bool, ascii_only: bool) -> None:
        self.app: Cockpit = app
        self.store = store
        self.read_only = read_only
        self.ascii_only = ascii_only
        theme, self.keys = load_preferences()
        self.theme = Theme(theme, app.colour_depth)
        self._bound = {key: BY_ID[name] for name, keys in self.keys.items() for key in keys}

        self.feed = Feed(store, lambda snapshot: app.call_later(self._show, snapshot))
        self.snapshot = self.feed.latest
        self.lookups = Lookups(self)
        self.logs = Logs(store, lambda at_once: app.call_later(self._show_output, at_once))
        self.changes: Changes = Changes(self)

        self.marks: set[str] = set()  # task keys
        self.board: BoardView = BoardView(self)
        self.tabs: dict[str, View] = {"board": self.board}
        self.stack: list[View] = [self.board]  # a tab, then whatever was opened from it
        self.dialog: Dialog | None = None
        self.message: Span | None = None
        self._message_timer: Timer | None = None
        since = last_looked(store.root)
        self.absence: Absence | None = absence(self.snapshot.board, since) if since else None
        self._looked = time.time()
        self._open = False
        self._closing = RLock()
        self._deaf = False

    # The handlers, and the operations behind them, load on first use.

    @cached_property
    def steer(self) -> "Steering":
        from muster.cockpit.handlers.steering import Steering

        return Steering(self)

    @cached_property
    def team(self) -> "Team":
        from muster.cockpit.handlers.team import Team

        return Team(self)

    @cached_property
    def ask(self) -> "Looking":
        from muster.cockpit.handlers.looking import Looking

        return Looking(self)

    # Opening and closing

    def open(self) -> None:
        self._open = True
        self.feed.watcher.start()
        self.logs.start()
        stopped = self.snapshot.health.has_settings and not self.snapshot.board.worker
        if stopped and not self.read_only:
            self.team.start_worker()
            self.app.repaint()

    def quit(self) -> None:
        self._looked = time.time()
        self.app.exit()

    def close(self) -> None:
        """Changes that were asked for are finished first."""
        with self._closing:
            if self._open:
                self._open = False
                remember_looking(self.store.root, self._looked)
                self.logs.stop()
                self.lookups.pool.shutdown(wait=False, cancel_futures=True)
                self.changes.finish()
                self.feed.watcher.stop()

    # News

    def _show(self, snapshot: Snapshot) -> None:
        new = {need.key for need in snapshot.needs} - {need.key for need in self.snapshot.needs}
        for _ in range(min(len(new), _MOST_BELLS)):
            self.app.bell()
        self.snapshot = snapshot
        self.marks -= {key for key in self.marks if key not in snapshot.board.by_key}
        self.app.repaint()

    def _show_output(self, at_once: bool) -> None:
        (self.app.repaint if at_once else self.app.repaint_output)()

    def tick(self) -> None:
        """Once a minute."""
        self.lookups.pool.submit(self.feed.refresh, set(), ages=True)
        if time.time() - self._looked > _AWAY:
            since = self.absence.since if self.absence else self._looked
            self.absence = absence(self.snapshot.board, since)

    def say(self, text: str, colour: str = ink.TEXT) -> None:
        self.message = (one_line(text, 600), colour)
        if self._message_timer:
            self._message_timer.stop()
        seconds = (8 if colour == ink.BAD else 3) + len(self.message[0]) / 25
        self._message_timer = self.app.set_timer(seconds, self._unsay)
        self.app.repaint()

    def _unsay(self) -> None:
        self.message = None
        self.app.repaint()

    # Views

    @property
    def view(self) -> View:
        return self.stack[-1]

    def switch(self, tab: str) -> View:
        if tab not in self.tabs:
            module = import_module(f"muster.cockpit.views.{tab}")
            self.tabs[tab] = getattr(module, f"{tab.capitalize()}View")(self)
        if self.stack[0] is not self.tabs[tab]:
            self.marks.clear()  # or a key would act on tasks that are out of sight
        self.stack = [self.tabs[tab]]
        return self.view

    def back(self) -> None:
        self.message = None
        if self.absence and len(self.stack) == 1:
            self.absence = None
        elif self.marks and len(self.stack) == 1:
            self.marks.clear()
        elif self.view.query:
            self.view.search("")
        elif len(self.stack) > 1:
            self.stack.pop()
        else:
            self.view.pane = 0

    def draw(self, columns: int, rows: int) -> Canvas:
        canvas = Canvas(columns, rows)
        self.view.sync()
        self.view.draw(chrome.draw_above(self, canvas.area))
        chrome.draw_below(self, canvas.area)
        if self.dialog:
            canvas.clicks, canvas.presses, canvas.wheels = [], [], []
            self.dialog.draw(canvas.area)
        self.lookups.end_frame()
        self.logs.end_frame()
        if self.ascii_only:
            canvas.to_ascii()
        return canvas

    # Input

    def key_for(self, action: str) -> str:
        """How to tell the operator to reach an action, whatever they have mapped it to."""
        keys = self.keys[action]
        return shown(keys[0]) if keys else f":{action}"

    def applies(self, action: Action) -> bool:
        return self.view.name in action.views and not (action.writes and self.read_only)

    def touched(self) -> None:
        self._looked = time.time()
        self.app.repaint()

    def drop_typed_ahead(self) -> None:
        """Ignore the keys that have already arrived, since they were meant for another program."""
        self._deaf = True
        self.app.call_later(setattr, self, "_deaf", False)

    def press(self, key: str) -> None:
        if self._deaf:
            return
        self.touched()
        if self.dialog and self.dialog.press(key):
            return
        if action := self._bound.get(key):
            self.run(action)

    def paste(self, text: str) -> None:
        """Outside a text field a paste does nothing: its letters must not act as keys."""
        if self.dialog:
            self.dialog.paste(text)
            self.touched()

    def run(self, action: Action) -> None:
        if action.writes and self.read_only:
            return self.say(f"{action.label}: this cockpit is read-only", ink.WARN)
        if not self.applies(action):
            where = ", ".join(action.views)
            return self.say(f"{action.label}: not in this view, only in {where}", ink.WARN)
        self.view.sync()
        try:
            action.run(self)
        except Refusal as refusal:
            self.say(str(refusal), ink.WARN)
        return None

    def click_open(self) -> None:
        with suppress(Refusal):
            self.view.open()
