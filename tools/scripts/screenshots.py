"""Regenerates screenshots/ from the real cockpit, on a real run of the sample board."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from frame_picture import Frame, save_picture
from sample_agency import sample_agency
from sample_review import sample_review

from muster.cli.commands.demo import running_sample
from muster.cockpit.app import Cockpit
from muster.store.store import Store

FOLDER = Path(__file__).parents[2] / "screenshots"
WIDE, SMALL, PHONE = (160, 45), (80, 24), (44, 30)


def muster(board, *arguments):
    return [sys.executable, "-m", "muster", "--board", str(board), *arguments]


class Camera:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.frames = {}  # drawn afterwards: the demo would move on meanwhile

    async def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting at\n{Frame(self.app).text()}")
            await asyncio.sleep(0.05)

    def status(self, task_id):
        return self.app.scene.snapshot.board.get(task_id).status

    async def command(self, *arguments):
        line = muster(self.app.store.root, *arguments)
        await asyncio.to_thread(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.app.typed.join()
        await self.pilot.pause()

    async def select(self, task_id, view="1"):
        await self.press(view)
        self.app.navigator.view.reveal(self.app.scene.snapshot.board.get(task_id))

    async def shoot(self, name, *texts, keys=(), size=WIDE):
        """Once the screen shows all the `texts`."""
        await self.pilot.resize_terminal(*size)
        await self.press(*keys)
        await self.until(lambda: all(map(Frame(self.app).text().__contains__, texts)))
        await self.pilot.pause()
        self.keep(name, Frame(self.app))

    async def shoot_busiest(self, name, until):
        """Which agents overlap depends on timing, so the fullest moment is picked afterwards."""
        await self.pilot.resize_terminal(*WIDE)
        best = (0, 0, None)

        def look():
            nonlocal best
            frame = Frame(self.app)
            text = frame.text()
            score = (text.count("● working") + text.count("reviewing"), len("".join(text.split())))
            if frame.size == WIDE and score > best[:2]:
                best = (*score, frame)
            return until in text

        await self.until(look)
        self.keep(name, best[2])

    def keep(self, name, frame):
        for path in (tempfile.gettempdir(), str(FOLDER.parent)):
            if path in frame.text():
                raise SystemExit(f"{name} shows the path {path}")
        self.frames[name] = frame


async def board_tour(camera):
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
    await camera.shoot("review-document", "revision 2", "file 1/1")
    await camera.select("10")
    await camera.shoot("task", "History", "10% volume", keys=["enter"])
    await camera.command("worker", "resume", "monica")
    await camera.until(lambda: camera.status("20") == "done")
    await camera.shoot("stats", "0/4 busy", "Activity", "Cycle time", keys="5")


async def review_tour(camera):
    await camera.until(lambda: camera.app.scene.snapshot.s.awaiting_person)
    await camera.press("3", "tab", "right_square_bracket", *["right_curly_bracket"] * 2)
    await camera.shoot("review", "Exactly 20 sites")
    await camera.shoot("review-80x24", "Exactly 20 sites", size=SMALL)
    await camera.shoot("review-phone", "Exactly 20 sites", size=PHONE)


async def agency_tour(camera):
    await camera.shoot("projects", "Northwind Traders US", "of $5 today", keys="6", size=(130, 32))
    await camera.select("49", view="3")
    await camera.shoot("proposals-80x24", "d drop", "At least 25", keys=["tab"], size=SMALL)


async def photograph(store, tour):
    async with Cockpit(store).run_test(size=WIDE) as pilot:
        camera = Camera(pilot)
        await tour(camera)
    for name, frame in camera.frames.items():
        save_picture(frame, FOLDER / f"{name}.png")
        print(f"screenshots/{name}.png")


def photograph_with_worker(board, tour):
    with subprocess.Popen(muster(board, "worker", "run"), stdout=subprocess.DEVNULL) as worker:
        try:
            store = Store(str(board))
            while not store.worker_state() and worker.poll() is None:
                time.sleep(0.05)
            asyncio.run(photograph(store, tour))
        finally:
            worker.terminate()


def main():
    FOLDER.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    os.environ |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "SAMPLE_PACE": "1"}
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home}
        with running_sample(None) as store:
            asyncio.run(photograph(store, board_tour))
        board = sample_review(Path(home, "billing").resolve(), gate="git diff --check main")
        photograph_with_worker(board, review_tour)
        photograph_with_worker(sample_agency(Path(home, "agency").resolve()), agency_tour)


if __name__ == "__main__":
    main()
