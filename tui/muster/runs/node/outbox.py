"""When a node packs its clone for home: now and then, when a verb needs it, and at the end."""

import os

from muster.git.unfit import Unfit
from muster.model.errors import MusterError, describe
from muster.runs.node.clone import Clone
from muster.runs.node.visit import OUT, PACKED, SERVED, WANTED, Visit, clock
from muster.store import inbox

_BETWEEN_PARCELS = 30


class Outbox:
    def __init__(self, visit: Visit, clone: Clone) -> None:
        self.visit, self.clone = visit, clone
        self._due = clock() + _BETWEEN_PARCELS

    def pack_if_due(self) -> None:
        """While the agent works."""
        visit, began = self.visit, clock()
        wanted = inbox.read(visit.path(WANTED))
        if wanted and wanted["id"] != (inbox.read(visit.path(SERVED)) or [None])[0]:
            inbox.put(visit.path(SERVED), [wanted["id"], self._pack(checked=wanted["checked"])])
        elif began > self._due and not visit.parcels():
            self._pack(checked=False)
            self._due = clock() + _BETWEEN_PARCELS + 10 * (clock() - began)  # if that was slow

    def _pack(self, *, checked: bool) -> str:
        """Returns what is wrong with the clone, for its agent to mend."""
        try:
            if self.clone.is_set_up:
                self.clone.pack(self._next_folder(), self._artifacts())
            if checked:
                self.clone.check()
        except (OSError, MusterError) as error:
            return f"{describe(error)}. {error.advice if isinstance(error, Unfit) else ''}".strip()
        return ""

    def pack_the_last(self) -> dict[str, str]:
        """Returns what home is to be told of it."""
        clone, kept = self.clone, {"kept": self.visit.kept}
        if not os.path.isdir(clone.path):
            return {"unfit": "its clone was deleted"}
        try:
            if not clone.is_set_up:
                return kept
            left = clone.pack(self._next_folder(), self._artifacts(), final=True)
            clone.check()
            return kept | clone.what_stays(left)
        except (OSError, MusterError) as error:
            return kept | dict.fromkeys(("stays", "unfit"), describe(error))

    def _next_folder(self) -> str:
        number = (inbox.read(self.visit.path(PACKED)) or 0) + 1
        inbox.put(self.visit.path(PACKED), number, durable=True)
        return self.visit.path(OUT, str(number))

    def _artifacts(self) -> list[str]:
        return list((inbox.read(self.visit.path(WANTED)) or {}).get("artifacts", ()))
