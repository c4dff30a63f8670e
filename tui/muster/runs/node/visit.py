"""Where a node keeps one run. `attach` and the keeper speak to each other only through here."""

import os
import time

from muster.runs import birth
from muster.store import inbox, state_dir
from muster.store import run_layout as layout
from muster.store.files import safe_name

LOCK = "keeper.lock"  # held for as long as a keeper lives
TOKEN = "token"  # tells this copy of the run from any other that the engine starts
BEGUN = "begun"  # a keeper has been here, so no later one runs anything
ATTACHED = "attached"  # which `attach` is the current one
LEASE = "lease"
ORDER = "order.json"  # home's grant, with the steps
IN, OUT = "in", "out"  # home's files, and a numbered folder for each parcel that it has yet to get
PACKED = "packed"  # the number of the last
TASK = "task.md"  # the task's file, as home last sent it
ALWAYS_ALLOWED = "always-allowed.json"
WANTED, SERVED = "wanted", "served"  # a parcel, for a verb that must see the work
STOP = "stop"
OVER = "over"  # no process of the run is left
ENDED = "ended.json"
DONE = "done"  # home has all that it wants


def clock() -> float:
    """One that cannot be set, and goes on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def folder_for(board: str) -> str:
    return os.path.join(state_dir.state_home(), "node", safe_name(board))


class Visit:
    def __init__(self, board: str, run_id: str) -> None:
        self.board, self.id = board, run_id
        self.base = folder_for(board)
        self.folder = os.path.join(self.base, "visits", safe_name(run_id))
        self.run = os.path.join(self.folder, "runs", layout.away(run_id).replace("/", "%2f"))
        self.kept = os.path.join(self.base, "kept", safe_name(run_id))

    def make(self) -> None:
        os.makedirs(self.base, mode=0o700, exist_ok=True)  # an agent's `env` may hold its keys
        for folder in (self.run, self.path(IN), self.path(OUT)):
            os.makedirs(folder, exist_ok=True)
        inbox.put(self.path(TOKEN), os.urandom(8).hex(), unless_there=True, durable=True)

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def has(self, name: str) -> bool:
        return os.path.exists(self.path(name))

    def slot(self, name: str) -> str:
        """The same for each run of a task, since a conversation is resumed by its folder."""
        return os.path.join(self.base, "tasks", safe_name(name))

    def mirror(self, repository: str) -> str:
        return os.path.join(self.base, "objects", f"{safe_name(repository)}.git")

    def parcels(self) -> list[int]:
        return sorted(int(name) for name in os.listdir(self.path(OUT)) if name.isdecimal())

    def renew(self, until: float) -> None:
        inbox.put(self.path(LEASE), [birth.boot(), max(until, self.leased_until())])

    def leased_until(self) -> float:
        boot, until = inbox.read(self.path(LEASE)) or (None, 0)
        return float(until) if boot == birth.boot() else 0
