"""How far a run on another machine is, on home's disk, and what home shows of it."""

from __future__ import annotations

import os
from contextlib import suppress

from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from muster.runs.spec import Trip


class TripState:
    def __init__(self, folder: str, trip: Trip) -> None:
        self._folder, self.machine = folder, trip["machine"]
        saved = inbox.read(os.path.join(folder, layout.TRIP)) or {}
        self.address: str | None = saved.get("address")
        self.node: str | None = saved.get("node")
        self.token: str | None = saved.get("token")  # of the one copy that was granted the run
        self.refusal: str = saved.get("refusal", "")  # why a parcel was not taken, nor any after it
        self.ending: dict[str, Any] | None = saved.get("ending")
        self.live: dict[str, Any] = inbox.read(layout.live_file(folder)) or {}
        if not saved:
            self._save()

    @property
    def where(self) -> str:
        return self.node or self.machine

    @property
    def cut_off(self) -> str:
        return str(self.live.get("cut_off", ""))

    def placed(self, address: str | None, node: str | None) -> None:
        self.address, self.node = address, node
        self.publish(node=node, unplaced="")

    def grant(self, token: str) -> None:
        """On disk before the node hears of it."""
        if token != self.token:
            self._save(token=token)
            self.token = token

    def refuse(self, cause: str) -> None:
        self.refusal = self.refusal or cause
        with suppress(OSError):  # a full disk may be the very cause
            self._save()

    def end(self, result: Mapping[str, Any], facts: Mapping[str, Any], whole: bool) -> None:
        self.ending = {"result": result, "facts": facts, "whole": whole}
        self.publish(requests=[], cut_off="", unplaced="", no_room="")
        with suppress(OSError):  # the runner goes on trying to write its result
            self._save()

    def _save(self, **changes: object) -> None:
        names = ("address", "node", "token", "refusal", "ending")
        state = {name: getattr(self, name) for name in names}
        state |= {"folder": self._folder, **changes}
        inbox.put(os.path.join(self._folder, layout.TRIP), state, durable=True)

    def publish(self, **changes: object) -> None:
        live = {name: one for name, one in (self.live | changes).items() if one != ""}
        if live != self.live:
            self.live = live
            inbox.publish(self._folder, live)
