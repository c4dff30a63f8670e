"""Driving the cockpit with Pilot, and reading its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.events import Key

from muster.cockpit.app import Cockpit


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.desk = pilot.app.desk

    @property
    def screen(self):
        return self.app.surface.frame.text()

    @property
    def selected(self):
        task = self.desk.view.task
        return task and task.id

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not (value := condition()):
            assert time.monotonic() < deadline and self.app.is_running, f"gave up at\n{self.screen}"
            await asyncio.sleep(0.005)
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def settle(self):
        """Until every key has been handled, and all that it set going is on screen."""
        desk = self.desk
        for _ in range(2):
            handled = asyncio.Event()
            self.app.call_later(self.app.call_later, handled.set)
            await self.until(handled.is_set)
            await self.until(
                lambda: (
                    not (desk.changes.pending or desk.lookups.pending)
                    and not self.app.surface.unsent
                    and all(log.loaded for log in desk.logs.shown.values())
                )
            )

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        """In one burst, as a slow link delivers it."""
        for character in text:
            name = {" ": "space", "\r": "enter", "\t": "tab"}.get(character, character)
            self.app.post_message(Key(name, character))
        await self.settle()

    async def click(self, text, times=1):
        rows = ["".join(cell or "?" for cell in row) for row in self.app.surface.frame.chars]
        y = next(y for y, row in enumerate(rows) if text in row)
        await self.pilot.click(offset=(rows[y].index(text), y), times=times)
        await self.settle()

    async def resize(self, columns, rows):
        await self.pilot.resize_terminal(columns, rows)
        await self.until(lambda: self.app.surface.frame.size == (columns, rows))
        await self.settle()

    def line_with(self, text):
        return next(line for line in self.screen.splitlines() if text in line)


@asynccontextmanager
async def cockpit(project, size=(160, 45), *, decline=True, **options):
    """With `decline`, says no if it offers to start a worker."""
    app = Cockpit(project.store(), **options)
    async with app.run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: driver.screen)
        await driver.settle()
        if decline and "Accept these" in driver.screen:
            await driver.type("n")
        yield driver
