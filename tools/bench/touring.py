"""A cockpit with no terminal, taken through every view."""

import asyncio
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack
from functools import partial
from pathlib import Path
from uuid import uuid4

from bench.figures import verify
from bench.terminal import COLUMNS, ROWS
from muster.cockpit import lookups
from muster.cockpit.actions import TABS
from muster.cockpit.app import Cockpit
from muster.cockpit.screens.report import ReportView
from muster.model.task import Task
from muster.store.store import Store

Measuring = Callable[[str], AbstractContextManager[object]]


def retitle(store: Store, task: Task) -> str:
    """As a person would, in the file. Returns the new title."""
    path, title = Path(store.path(task.path)), f"Job {uuid4().hex[:8]}"
    path.write_text(re.sub(r"(?m)^title: .*", f"title: {title}", path.read_text(), count=1))
    return title


def tour(store: Store, in_review: str, measuring: Measuring) -> None:
    asyncio.run(_tour(store, in_review, measuring))


async def _tour(store: Store, in_review: str, measuring: Measuring) -> None:
    async with AsyncExitStack() as stack:
        with measuring("opening the board view"):
            app = Cockpit(store, read_only=True)
            await stack.enter_async_context(app.run_test(size=(COLUMNS, ROWS)))
            await _settled(app)
        app.feed.watcher.stop()  # so that each change is taken up once, and at once
        board, go = app.scene.snapshot.board, app.navigator
        ways = {tab: partial(go.switch, tab) for tab in TABS}
        ways["task"] = partial(go.open, "task", board.get("1"))
        ways["diff"] = partial(go.open, "diff", board.get(in_review))
        for name, way in ways.items():
            if name != go.view.VIEW:
                with measuring(f"opening the {name} view"):
                    way()
                    await _settled(app)
            if isinstance(go.view, ReportView):
                go.view._rested()  # or it would put its refresh off
            with measuring(f"refreshing the {name} view"):
                title = retitle(store, board.get("1"))
                app.feed.refresh({store.path(board.get("1").path)})
                await _settled(app)
            shown = go.view.VIEW, go.view.snapshot.board.get("1").title
            verify(shown == (name, title), f"the {name} view did not take up an edit")


async def _settled(app: Cockpit) -> None:
    """Until nothing is being read for the view, and it has been painted."""
    while True:
        await app.caught_up()
        painted = asyncio.Event()
        app.screen.call_after_refresh(painted.set)
        await painted.wait()
        reading = [one for one in app.workers if one.group == lookups.GROUP and not one.is_finished]
        if not reading:
            return
        await app.workers.wait_for_complete(reading)
