"""Regenerates screenshots/ from the real cockpit, on a real run of the sample board."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from frame_picture import save_picture

from muster.cli.commands.demo import running_sample
from muster.cockpit.app import Cockpit
from muster.cockpit.draw.themes import Theme

FOLDER = Path(__file__).parents[2] / "screenshots"
WIDE, SMALL, PHONE = (160, 45), (80, 24), (44, 30)


class Camera:
    def __init__(self, pilot, root, private):
        self.pilot = pilot
        self.root = root
        self.app = pilot.app
        self.private = private  # paths that must not show
        self.frames = {}  # drawn afterwards: the demo would move on meanwhile

    async def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting at\n{self.app.surface.frame.text()}")
            await asyncio.sleep(0.02)

    def status(self, task_id):
        return self.app.desk.snapshot.board.get(task_id).status

    async def command(self, *arguments):
        line = [sys.executable, "-m", "muster", "--board", self.root, *arguments]
        await asyncio.to_thread(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)

    async def select(self, task_id, view="1"):
        desk = self.app.desk
        await self.pilot.press(view)
        desk.view.reveal(desk.snapshot.board.get(task_id))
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
        self.keep(name, surface.frame)

    async def shoot_busiest(self, name, until):
        """Which agents overlap depends on timing, so the fullest moment is picked afterwards."""
        await self.pilot.resize_terminal(*WIDE)
        best = (0, 0, None)

        def look():
            nonlocal best
            frame = self.app.surface.frame
            text = frame.text()
            score = (text.count("● working") + text.count("reviewing"), len("".join(text.split())))
            if frame.size == WIDE and score > best[:2]:
                best = (*score, frame)
            return until in text

        await self.until(look)
        self.keep(name, best[2])

    def keep(self, name, frame):
        if shown := [path for path in self.private if path in frame.text()]:
            raise SystemExit(f"{name} shows the path {shown[0]}")
        self.frames[name] = frame

    def develop(self):
        for name, frame in self.frames.items():
            save_picture(frame, Theme("dark"), FOLDER / f"{name}.png")
            print(f"screenshots/{name}.png", file=sys.__stdout__)  # Textual has taken stdout


async def tour(camera):
    await camera.select("9")
    await camera.shoot("graph", "longest chain", keys="4")
    await camera.shoot("board-80x24", "monica", keys="1", size=SMALL)
    await camera.shoot("board-phone", "monica", size=PHONE)
    await camera.shoot_busiest("board", until="NO  total")
    await camera.shoot("agents", "NO  total", keys="2")
    await camera.command("worker", "pause", "monica")  # so that the second try waits
    await camera.until(lambda: camera.status("10") == "in-progress")
    await camera.until(lambda: camera.status("10") == "review")
    await camera.select("10", view="3")
    await camera.shoot("review", "revision 2", "Earlier verdicts")
    await camera.select("10")
    await camera.shoot("task", "History", "10% volume", keys=["enter"])
    await camera.command("worker", "resume", "monica")
    await camera.until(lambda: camera.status("20") == "done")
    await camera.shoot("stats", "0/4 busy", "Activity", keys="5")


async def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home, "SAMPLE_PACE": "1"}
        with running_sample(None) as store:
            private = [os.path.dirname(store.root), str(FOLDER.parent), home]
            async with Cockpit(store).run_test(size=WIDE) as pilot:
                camera = Camera(pilot, store.root, private)
                try:
                    await tour(camera)
                finally:
                    camera.develop()


if __name__ == "__main__":
    asyncio.run(main())
