"""The folder in which a node works on a task. One run has it at a time."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from muster.runs import processes
from muster.runs.node.visit import STOP, Visit
from muster.store import inbox
from muster.store.files import open_lock, remove_file, remove_tree, stamp_at, try_lock


class Slot:
    def __init__(self, visit: Visit, name: str) -> None:
        self.visit, self.folder = visit, visit.slot(name)
        self.work, self.board = f"{self.folder}/work", f"{self.folder}/board"
        self._lock = -1

    def _owner(self) -> tuple[Visit, bool] | None:
        """And whether its clone may hold work."""
        noted = inbox.read(f"{self.folder}/owner")
        return (Visit(self.visit.board, noted[0]), noted[1]) if noted else None

    def _try_lock(self) -> bool:
        os.makedirs(os.path.dirname(self.folder), exist_ok=True)
        if self._lock < 0:
            self._lock = open_lock(f"{self.folder}.lock")
        if not try_lock(self._lock):
            return False
        if (stamp_at(f"{self.folder}.lock") or (None,))[0] == os.fstat(self._lock).st_ino:
            return True
        self._unlock()  # its last holder has removed it
        return self._try_lock()

    def take(self, given_up: Callable[[], object], *, returns: bool) -> bool:
        """Home has granted a newer run, so any that is still here, as after a freeze, must end."""
        while not self._try_lock():
            if given_up():
                return False
            if owner := self._owner():
                with suppress(OSError):
                    inbox.put(owner[0].path(STOP), True)
            time.sleep(0.02)
        self._clear()
        os.mkdir(self.folder)
        inbox.put(f"{self.folder}/owner", [self.visit.id, returns])
        return True

    def take_back(self) -> bool:
        """After the run's first keeper has died."""
        owner = self._try_lock() and self._owner()
        if not (mine := bool(owner and owner[0].id == self.visit.id)):
            self._unlock()
        return mine

    def _clear(self) -> None:
        owner, may_hold_work = self._owner() or (self.visit, True)
        if owner.id != self.visit.id:
            processes.end_all(lambda: processes.of_run(owner.run))
        if may_hold_work and os.path.isdir(self.work) and not os.path.exists(owner.kept):
            os.makedirs(os.path.dirname(owner.kept), exist_ok=True)
            os.rename(self.work, owner.kept)
        remove_tree(self.folder)

    def leave(self) -> None:
        """A clone that may hold work is kept until home says that it has it all."""
        if self._lock >= 0 and (owner := self._owner()) and owner[0].id == self.visit.id:
            self._clear()
            remove_file(f"{self.folder}.lock")
        self._unlock()

    def _unlock(self) -> None:
        if self._lock >= 0:
            os.close(self._lock)
            self._lock = -1
