"""Regenerates screenshots/ from the real cockpit, on real runs of the demo."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import animation
from camera import CHECKOUT, Camera, Size, camera_on, muster
from frame_picture import Frame, as_png
from sample_agency import sample_agency

from muster.cli.commands.demo import running_sample
from muster.store.store import Store

FOLDER = CHECKOUT / "screenshots"
WIDE, SMALL, PHONE = (160, 45), (80, 24), (44, 30)


class Album:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.frames: dict[str, Frame] = {}  # drawn afterwards: the demo would move on meanwhile

    async def shoot(
        self, name: str, *texts: str, keys: Sequence[str] = (), size: Size = WIDE
    ) -> None:
        """Once the screen shows all the `texts`."""
        await self.camera.pilot.resize_terminal(*size)
        await self.camera.press(*keys)
        self.frames[name] = await self.camera.frame_with(*texts)


async def demo_tour(camera: Camera, album: Album) -> None:
    await camera.select("9")
    await album.shoot("graph", "longest chain", keys="4")
    await album.shoot("board-80x24", "vera", keys="1", size=SMALL)
    await album.shoot("board-phone", "vera", size=PHONE)
    await album.shoot("agents", "Editing tests/test_payments.py", keys="2")
    await album.shoot("board", "The gate is red", keys="1")
    await camera.until(lambda: camera.status("20") == "done")

    await camera.select("15", view="3")
    await album.shoot("review-document", "What we need from you")
    await camera.select("26", view="3")
    await album.shoot("proposals-80x24", "d drop", "Done when", keys=["tab"], size=SMALL)
    await album.shoot("stats", "0/8 busy", "Activity", "Cycle time", keys="5")
    await camera.select("23")
    await album.shoot("task", "History", "Use >=", keys=["enter"])
    await camera.select("24", view="3")
    await album.shoot("review-gate", "The gate failed", "Gate passed")
    await camera.select("23", view="3")
    await album.shoot("review", "Use >=", keys=["tab"])
    await camera.press("right_square_bracket", *["right_curly_bracket"] * 3)
    await album.shoot("review-80x24", "Use >=", size=SMALL)
    await album.shoot("review-phone", "Use >=", size=PHONE)


async def agency_tour(camera: Camera, album: Album) -> None:
    await album.shoot("projects", "Northwind Traders US", "of $5 today", keys="6", size=(130, 32))


async def photograph(store: Store, tour: Callable[[Camera, Album], Awaitable[None]]) -> None:
    async with camera_on(store, WIDE) as camera:
        album = Album(camera)
        await tour(camera, album)
    for name, frame in album.frames.items():
        (FOLDER / f"{name}.png").write_bytes(as_png(frame))
        print(f"screenshots/{name}.png")


@contextmanager
def with_worker(board: Path) -> Iterator[Store]:
    with subprocess.Popen(muster(board, "worker", "run"), stdout=subprocess.DEVNULL) as worker:
        try:
            store = Store(str(board))
            while not store.worker_state() and worker.poll() is None:
                time.sleep(0.05)
            yield store
        finally:
            worker.terminate()


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    os.environ |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "SAMPLE_PACE": "1"}
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home}
        with running_sample(None) as store:
            shots = asyncio.run(animation.record(store))
        animation.save_gif(shots, FOLDER / "demo.gif")
        print("screenshots/demo.gif")
        with running_sample(None) as store:
            asyncio.run(photograph(store, demo_tour))
        with with_worker(sample_agency(Path(home, "agency").resolve())) as store:
            asyncio.run(photograph(store, agency_tour))


if __name__ == "__main__":
    main()
