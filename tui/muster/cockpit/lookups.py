"""Slow answers for a widget, read on another thread. It shows the last one meanwhile."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from textual.widget import Widget

from muster.cockpit import ink
from muster.cockpit.scene import Say
from muster.model.errors import MusterError, describe

T = TypeVar("T")
GROUP = "lookups"


class Lookups:
    def __init__(self, owner: Widget) -> None:
        self._owner = owner
        self._versions: dict[str, object] = {}
        self._wanted: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {}
        self._reading: dict[str, asyncio.Event] = {}

    def ask(
        self, name: str, version: object, read: Callable[[], T], then: Callable[[T], object]
    ) -> None:
        """Only if `version` is new. Of several that wait under one name, only the last is read."""
        if name in self._versions and self._versions[name] == version:
            return
        self._versions[name], self._wanted[name] = version, (read, then)
        if name not in self._reading:
            self._reading[name] = asyncio.Event()
            self._owner.run_worker(self._serve(name), group=GROUP)

    async def _serve(self, name: str) -> None:
        try:
            while name in self._wanted:
                read, then = self._wanted.pop(name)
                try:
                    answer = await asyncio.to_thread(read)
                except (MusterError, OSError) as error:
                    self._owner.post_message(Say(describe(error), ink.BAD))
                else:
                    then(answer)
        finally:
            self._reading.pop(name).set()

    async def answered(self, name: str) -> None:
        if name in self._reading:
            await self._reading[name].wait()
