"""Working the real cockpit by its keys, and taking frames of it."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from frame_picture import Frame
from textual.pilot import Pilot

from muster.cockpit.app import Cockpit
from muster.store.store import Store

CHECKOUT = Path(__file__).parents[2]
Size = tuple[int, int]


def muster(board: str | Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "muster", "--board", str(board), *arguments]


class Camera:
    def __init__(self, app: Cockpit, pilot: Pilot[None]) -> None:
        self.app, self.pilot = app, pilot

    def shows(self, *texts: str) -> bool:
        return all(map(Frame(self.app).text().__contains__, texts))

    def status(self, task_id: str) -> str | None:
        return self.app.scene.snapshot.board.get(task_id).status

    async def until(self, condition: Callable[[], object], every: float = 0.05) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting at\n{Frame(self.app).text()}")
            await asyncio.sleep(every)

    async def command(self, *arguments: str) -> None:
        line = muster(self.app.store.root, *arguments)
        await asyncio.to_thread(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)

    async def press(self, *keys: str) -> None:
        await self.pilot.press(*keys)
        await self.app.typed.join()
        await self.pilot.pause()

    async def select(self, task_id: str, view: str = "1") -> None:
        await self.press(view)
        self.app.navigator.view.reveal(self.app.scene.snapshot.board.get(task_id))

    async def frame_with(self, *texts: str) -> Frame:
        await self.until(lambda: self.shows(*texts))
        await self.pilot.pause()
        return self.frame()

    def frame(self) -> Frame:
        frame = Frame(self.app)
        for path in (tempfile.gettempdir(), str(CHECKOUT)):
            if path in frame.text():
                raise SystemExit(f"the path {path} shows in\n{frame.text()}")
        return frame


@asynccontextmanager
async def camera_on(store: Store, size: Size) -> AsyncIterator[Camera]:
    app = Cockpit(store)
    async with app.run_test(size=size) as pilot:
        yield Camera(app, pilot)
