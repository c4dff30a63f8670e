"""What the operator and the board have for a run on a node. A new link is sent it all again."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from muster.runs import wire
from muster.runs.allowance import budget_alone
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.runs.machines.link import Link
    from muster.runs.spec import Trip


class Mail:
    def __init__(self, folder: str, trip: Trip, link: Link) -> None:
        self.folder, self.trip, self.link = folder, trip, link
        self._terms = trip["steps"][-1].get("terms")
        self._sent: dict[str, object] = {}
        self._looked_at = float("-inf")

    def send(self, *, at_once: bool) -> None:
        if self._terms is None or not (at_once or time.monotonic() > self._looked_at + 1):
            return
        self._looked_at = time.monotonic()
        for what, path in (
            ("always", self._terms["always_allowed"]),
            ("task", self.trip["task_file"]),
        ):
            with suppress(OSError), open(path, "rb") as file:
                found = os.fstat(file.fileno())
                if self._is_news(what, (found.st_ino, found.st_size, found.st_mtime_ns)):
                    self.link.send("put", file.read(wire.LONGEST), what=what)
        if self._is_news("budget", budget := budget_alone(self.folder)):
            self.link.send("put", json.dumps(budget).encode(), what="budget")
        for path, text in inbox.messages(self.folder).items():
            if self._is_news(path, True):
                self.link.send("tell", name=os.path.basename(path), text=text)
        for path in inbox.files(os.path.join(self.folder, layout.INBOX), ".answer"):
            number = int(os.path.basename(path).removesuffix(".answer"))
            if self._is_news(path, True) and (given := inbox.answer_to(self.folder, number)):
                self.link.send("answer", number=number, allowed=given[0], text=given[1])

    def _is_news(self, what: str, value: object) -> bool:
        before, self._sent[what] = self._sent.get(what), value
        return before != value

    def taken(self, names: list[str]) -> None:
        """A message that is left here when the run ends goes into the next prompt."""
        for path in inbox.messages(self.folder):
            if os.path.basename(path) in names:
                os.unlink(path)
