"""Regenerates screenshots/ from the real cockpit, on a real run of the sample board."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

from frame_picture import save_picture

from muster.cli.demo import running_sample
from muster.cockpit.app import Cockpit
from muster.cockpit.draw.themes import Theme

FOLDER = Path(__file__).parent.parent / "screenshots"
WIDE, SMALL, PHONE = (160, 45), (80, 24), (44, 30)


class Camera:
    def __init__(self, pilot, private):
        self.pilot = pilot
        self.app = pilot.app
        self.private = private  # paths that must not show

    async def until(self, condition):
        deadline = time.monotonic() + 180
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting at\n{self.app.surface.frame.text()}")
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.app.surface.frame.text() for text in texts))

    async def select(self, task_id):
        desk = self.app.desk
        await self.pilot.press("1")
        desk.board.reveal(desk.snapshot.board.get(task_id))
        desk.touched()

    async def shoot(self, name, *texts, keys=(), size=WIDE):
        """Once the screen shows all the `texts`."""
        surface, desk = self.app.surface, self.app.desk
        await self.pilot.resize_terminal(*size)
        await self.pilot.press(*keys)
        await self.until(
            lambda: (
                surface.frame.size == size
                and not desk.lookups.pending
                and all(log.loaded for log in desk.logs.shown.values())
                and all(text in surface.frame.text() for text in texts)
            )
        )
        frame = surface.frame
        if shown := [path for path in self.private if path in frame.text()]:
            raise SystemExit(f"{name} shows the path {shown[0]}")
        await asyncio.to_thread(save_picture, frame, Theme("dark"), FOLDER / f"{name}.png")
        print(f"screenshots/{name}.png")


async def tour(camera):
    await camera.select("9")
    await camera.shoot("graph", "longest chain", keys="4")
    await camera.shoot("board-80x24", "monica", keys="1", size=SMALL)
    await camera.shoot("board-phone", "monica", size=PHONE)
    await camera.shoot("board", "4/4 busy", "#17 Write two", "ok  no banned", "12 x site")
    await camera.shoot("agents", "NO  total", keys="2")
    await camera.select("10")
    await camera.shoot("review", "revision 2", "Earlier verdicts", keys="3")
    await camera.select("10")
    await camera.shoot("task", "approve", keys=["enter"])
    await camera.shoot("stats", "0/4 busy", "Activity", keys="5")


async def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home, "SAMPLE_PACE": "1"}
        with running_sample(None) as store:
            private = [os.path.dirname(store.root), str(FOLDER.parent), home]
            async with Cockpit(store).run_test(size=WIDE) as pilot:
                await tour(Camera(pilot, private))


if __name__ == "__main__":
    asyncio.run(main())
