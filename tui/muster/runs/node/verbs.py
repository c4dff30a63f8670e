"""The node's side of an agent's `muster` commands. They go home one at a time, in order."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from muster.runs import wire
from muster.runs.node import launch
from muster.runs.node.clone import Clone
from muster.runs.node.visit import IN, ORDER, SERVED, WANTED, Visit
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import find_inside, remove_file, stamp_at


class Verbs:
    """A command stays in its file until it is answered, so a new link sends it again."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self._sent: dict[str, str] = {}  # the file of the one that is at home, by its id

    def next_message(self) -> bytes:
        if self._sent:
            return b""
        paths = inbox.files(os.path.join(self.visit.run, layout.RELAY), ".ask")
        path = min(paths, key=lambda one: (stamp_at(one) or (0, 0, 0, 0))[2], default=None)
        if path is None:
            return b""
        asked, name = inbox.read(path), os.path.basename(path).removesuffix(".ask")
        if not isinstance(asked, dict) or len(data := json.dumps(asked).encode()) > wire.LONGEST:
            self._refuse(path, "the command is too long, or cannot be read")
            return b""
        if "files" in asked:
            served, cause = inbox.read(self.visit.path(SERVED)) or (None, "")
            if served != name:
                self._want(name, asked)
            elif cause:
                self._refuse(path, f"the work cannot be sent home: {cause}")
            if served != name or cause or self.visit.parcels():
                return b""
            name += "0"
        self._sent = {name: path}
        return wire.encode("ask", data, id=name)

    def _want(self, name: str, asked: Mapping[str, Any]) -> None:
        earlier = inbox.read(self.visit.path(WANTED)) or {"id": None, "artifacts": []}
        if earlier["id"] != name:
            artifacts = [*earlier["artifacts"], *asked["files"].values()]
            wanted = {"id": name, "artifacts": artifacts, "checked": asked["checked"]}
            inbox.put(self.visit.path(WANTED), wanted)

    def take_reply(self, name: str) -> None:
        reply = inbox.read(self.visit.path(IN, layout.REPLY))
        path, order = self._sent.pop(name, None), inbox.read(self.visit.path(ORDER))
        if not (path and order and (asked := inbox.read(path))):
            remove_file(path or "")
            return
        slot = self.visit.slot(order["slot"])
        workdir = Clone(self.visit.path(IN), f"{slot}/work").space.workdir
        if (needed := reply.get("needs_work")) is None:
            for stream in ("out", "err"):
                reply[stream] = launch.as_seen_here(reply[stream], order, f"{slot}/board", workdir)
            self._answer(path, reply)
            return
        cwd = os.fsdecode(bytes.fromhex(asked["cwd"]))
        found = {typed: _within(workdir, cwd, typed) for typed in needed["artifacts"]}
        if missing := [typed for typed, name in found.items() if name is None]:
            self._refuse(path, f"there is no file {missing[0]} in the workdir, {workdir}")
        else:
            inbox.put(path, asked | {"files": found, "checked": needed["checked"]})

    def _refuse(self, path: str, cause: str) -> None:
        self._answer(path, {"status": 1, "out": "", "err": f"muster: {cause}\n"})

    def _answer(self, path: str, reply: object) -> None:
        inbox.put(f"{path.removesuffix('.ask')}.reply", reply)
        with suppress(OSError):
            os.unlink(path)


def _within(workdir: str, cwd: str, typed: str) -> str | None:
    top = os.path.realpath(workdir)
    path = find_inside(typed, (cwd, workdir), [top])
    return path and os.path.relpath(path, top)
