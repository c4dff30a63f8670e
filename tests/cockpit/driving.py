"""Driving the cockpit with Pilot, and reading its screen."""

import asyncio
import os
import time
from contextlib import asynccontextmanager

from textual.color import TRANSPARENT
from textual.events import Key
from textual.renderables.background_screen import BackgroundScreen

from muster.cockpit import lookups
from muster.cockpit.app import Cockpit
from muster.cockpit.driver import look_up
from muster.cockpit.key_stream import KeyStream
from scripts.frame_picture import Frame

_PATIENCE = float(os.environ.get("PATIENCE", 30))  # seconds
_NAMES = {" ": "space", "\r": "enter", "\t": "tab", "\x1b": "escape"}


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def frame(self):
        return Frame(self.app)

    @property
    def screen(self):
        """As `frame.text()`, without the cost of splitting it into cells."""
        screen, console = self.app.screen, self.app.console
        options = console.options.update_dimensions(*screen.size)
        rows = console.render_lines(BackgroundScreen(screen, TRANSPARENT), options)
        return "\n".join("".join(segment.text for segment in row) for row in rows)

    @property
    def view(self):
        return self.app.navigator.view

    @property
    def selected(self):
        return self.view.selected and self.view.selected.id

    async def until(self, condition, pause=0.002):
        deadline = time.monotonic() + _PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline and self.app.is_running, f"gave up at\n{self.screen}"
            await asyncio.sleep(pause)
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)), pause=0.02)

    async def settle(self):
        """Until every key has been handled, and all that it set going is on screen."""
        app = self.app
        for _ in range(2):
            await app.caught_up()
            await self.until(asyncio.create_task(app.typed.join()).done)
            await self.until(lambda: not (app.writer.pending or self._reading()))
            painted = asyncio.Event()
            app.screen.call_after_refresh(painted.set)
            await self.until(painted.is_set)
        app._words_until = app._answer_until = 0  # whoever has read the screen has paused

    def _reading(self):
        return any(one.group == lookups.GROUP and not one.is_finished for one in self.app.workers)

    async def press(self, *keys):
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            self.app.post_message(Key(key, character))
            await self.settle()

    async def type(self, text):
        """In one burst, as a slow link delivers it."""
        for character in text:
            self.app.post_message(Key(_NAMES.get(character, character), character))
        await self.settle()

    async def send(self, sent):
        """As the bytes of one read from a terminal."""
        stream = KeyStream(look_up)
        for event in (*stream.feed(sent.encode(), 0), *stream.expire()):
            self.app.post_message(event)
        await self.settle()

    async def click(self, text, times=1):
        await self.pilot.click(offset=self.frame.find(text), times=times)
        await self.settle()

    async def resize(self, columns, rows):
        await self.pilot.resize_terminal(columns, rows)
        await self.until(lambda: self.app.screen.size == (columns, rows))
        await self.settle()

    def line_with(self, text):
        return next(line for line in self.screen.splitlines() if text in line)


@asynccontextmanager
async def cockpit(project, size=(160, 45), *, decline=True, **options):
    """With `decline`, says no if it offers to start a worker."""
    app = Cockpit(project.store(), **options)
    async with app.run_test(size=size, tooltips=True, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        if decline and "Accept these" in driver.screen:
            await driver.type("n")
        yield driver
