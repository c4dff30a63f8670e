"""The Textual application: it joins the desk to a terminal."""

import asyncio
import os
import signal
import time
from typing import Any, NoReturn

from rich.console import RenderableType
from textual import events
from textual.app import App, ComposeResult
from textual.screen import Screen

from muster.cockpit.desk import Desk
from muster.cockpit.draw.surface import Surface
from muster.cockpit.terminal import Terminal
from muster.store.store import Store

_OUTPUT_PAUSE = 0.3  # the least time between repaints for agents' output
_OUTPUT_RATE = 16_000  # bytes a second that such repaints may take from the link


class Cockpit(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, store: Store, *, read_only: bool = False, ascii_only: bool = False) -> None:
        super().__init__(driver_class=Terminal)
        self.colour_depth = None if os.environ.get("NO_COLOR") else self._detect_depth()
        self.desk = Desk(self, store, read_only=read_only, ascii_only=ascii_only)
        self.surface: Surface = Surface(self.desk)
        self._paint_due = False
        self._output_due = False
        self._output_after = 0.0

    def _detect_depth(self) -> str:
        return self.console.color_system or "standard"

    def compose(self) -> ComposeResult:
        yield self.surface

    def on_ready(self) -> None:
        if not self.is_headless:
            signal.signal(signal.SIGHUP, lambda *_: self.hang_up())
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
        self.app_resume_signal.subscribe(self, lambda _: self.surface.start_over())
        self.set_interval(60, self.desk.tick)
        self.desk.open()

    def on_unmount(self) -> None:
        self.desk.close()

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled here, in order, so a burst over a slow link acts as if typed slowly."""
        if isinstance(event, events.Key):
            named = event.key == "space" or event.key.startswith(("ctrl+", "alt+"))
            typed = event.character if event.is_printable and not named else None
            self.desk.press(typed or event.key)
        elif isinstance(event, events.Paste):
            self.desk.paste(event.text)
        elif not isinstance(event, events.AppFocus | events.AppBlur):  # these would repaint all
            await super().on_event(event)

    def repaint(self) -> None:
        if not self._paint_due:
            self._paint_due = True
            self.call_later(self._paint)

    def repaint_output(self) -> None:
        """Like `repaint`, but paced, so that a flood leaves room on the link for keys."""
        if not self._output_due:
            self._output_due = True
            # Not `set_timer`, which never fires if the process is held up for longer than the wait.
            wait = self._output_after - time.monotonic()
            asyncio.get_running_loop().call_later(wait, self.call_later, self._paint_output)

    def _paint_output(self) -> None:
        self._output_due = False
        self._output_after = time.monotonic() + max(_OUTPUT_PAUSE, self._paint() / _OUTPUT_RATE)

    def _paint(self) -> int:
        self._paint_due = False
        data = self.surface.advance()
        if data and self._driver:
            self._driver.write(data)
        return len(data)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        """Textual repaints everything several times as it starts; the link gets it once."""
        if renderable is not None and not self._batch_count and self.surface.unsent:
            self.surface.unsent = False
            super()._display(screen, renderable)

    def hang_up(self) -> NoReturn:
        """Leave at once, from any thread: an orderly exit would block on writing to nobody."""
        self.desk.close()
        os._exit(0)
