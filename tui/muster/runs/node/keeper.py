"""The process that has a run on a node. It outlives any link, and does nothing until it is granted.

An engine may start a second one, here or elsewhere. Home grants only the first that it meets, and
one that finds that another has been here only reports what became of that.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from glob import escape, glob
from typing import Any

from muster.git import commands
from muster.model.errors import MusterError, describe
from muster.runs import processes
from muster.runs.child import adopt_orphans
from muster.runs.node import launch, mirror
from muster.runs.node import visit as files
from muster.runs.node.clone import Clone
from muster.runs.node.outbox import Outbox
from muster.runs.node.slot import Slot
from muster.runs.node.visit import Visit, clock
from muster.runs.node.warden import STOPPED, Warden
from muster.runs.starting import why_no_result
from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import is_locked, open_lock, remove_file, remove_tree, try_lock

_POLL = 0.02
_UNHEARD = 600  # so long it waits for a grant, or for home to fetch its result
_FOR_A_RESULT_IN_NOMAD = 86400  # where nothing can attach once the job has ended
_AFTER_A_SIGNAL = 18  # within the job's KillTimeout
_FORGOTTEN = 7 * 86400
Ended = dict[str, Any]  # a runner's result, with what only the keeper knows


def take_lock(visit: Visit) -> int | None:
    """None if a keeper lives."""
    visit.make()
    lock = open_lock(visit.path(files.LOCK))
    if try_lock(lock, tries=5):
        return lock
    os.close(lock)
    return None


def end_orphans(board: str) -> None:
    """What a keeper and its runner left when both were killed, should home have given them up."""
    for child in glob(f"{escape(files.folder_for(board))}/visits/*/runs/*/{layout.CHILD}"):
        run, visit = child.rpartition("/")[0], child.rsplit("/", 3)[0]
        if not (os.path.exists(f"{visit}/{files.OVER}") or is_locked(f"{visit}/{files.LOCK}")):
            processes.end_all(partial(processes.of_run, run))


class Keeper:
    """Its caller has taken the lock."""

    def __init__(self, visit: Visit, *, is_job: bool) -> None:
        self.visit, self.warden = visit, Warden(visit)
        self._lingers = _FOR_A_RESULT_IN_NOMAD if is_job else _UNHEARD
        self._born, self._ends_at = clock(), float("inf")
        self._slot: Slot | None = None
        self._mirror = ""

    def keep(self) -> None:
        visit, commands.patience = self.visit, None
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        adopt_orphans()
        first = inbox.put(visit.path(files.BEGUN), os.getpid(), unless_there=True, durable=True)
        if not visit.has(files.ENDED):
            ended = self._run() if first else self._recover()
            inbox.put(visit.path(files.OVER), True)
            inbox.put(visit.path(files.ENDED), ended, durable=True)
        self._leave()
        while not (
            visit.has(files.DONE) or clock() > self._ends_at or self._unheard(self._lingers)
        ):
            time.sleep(5 * _POLL)
        self._clean_up()

    def _on_signal(self, *_: object) -> None:
        """As when Nomad drains the node. Home is still owed the result."""
        self._ends_at = min(self._ends_at, clock() + (_AFTER_A_SIGNAL if self._slot else 0))
        self.warden.end("the node has ended it")

    def _unheard(self, seconds: float) -> bool:
        return clock() > max(self._born, self.visit.leased_until()) + seconds

    def _run(self) -> Ended:
        visit, warden = self.visit, self.warden
        while not (visit.has(files.ORDER) and clock() < visit.leased_until()):
            if warden.cause or visit.has(files.STOP) or visit.has(files.DONE):
                return {"unstarted": warden.cause or STOPPED}
            if self._unheard(_UNHEARD):
                self._lingers = 0
                return {"unstarted": "home did not grant it in time"}
            time.sleep(_POLL)
        order = inbox.read(visit.path(files.ORDER))
        warden.watch(order["lease"])
        self._slot, self._mirror = Slot(visit, order["slot"]), visit.mirror(order["repository"])
        try:
            clone, runner = self._start(order, self._slot)
        except (OSError, MusterError) as error:
            warden.finish(clean=True)
            mirror.mend(self._mirror)  # which may be what is broken
            return {"unstarted": describe(error), "unreachable": True}
        if clone is None or runner is None:
            warden.finish(clean=True)
            return {"unstarted": warden.cause or "its lease lapsed before it began"}
        self._attend(order, self._slot, clone, runner)
        return self._wind_up(order, clone)

    def _start(
        self, order: launch.Order, slot: Slot
    ) -> tuple[Clone | None, subprocess.Popen[bytes] | None]:
        visit, warden = self.visit, self.warden
        if not slot.take(lambda: warden.cause, returns=order["returns"]):
            return None, None
        clone = Clone(visit.path(files.IN), slot.work)
        clone.make(self._mirror, returns=order["returns"])
        launch.prepare(visit, order, slot, clone)
        return clone, warden.start(lambda: launch.start(visit, order, slot))

    def _attend(
        self, order: launch.Order, slot: Slot, clone: Clone, runner: subprocess.Popen[bytes]
    ) -> None:
        outbox, task_file = Outbox(self.visit, clone), order["files"][order["task_file"]]
        while runner.poll() is None:
            time.sleep(_POLL)
            with suppress(OSError):  # a full disk must not end the run
                if self.visit.has(files.TASK):
                    os.replace(self.visit.path(files.TASK), f"{slot.board}/{task_file}")
                if order["returns"] and not self.warden.cause:
                    outbox.pack_if_due()

    def _recover(self) -> Ended:
        self.warden.end("the node was restarted, or Muster was killed there")
        order = inbox.read(self.visit.path(files.ORDER))
        if not (order and os.path.exists(os.path.join(self.visit.run, layout.LOCK))):
            return {"unstarted": self.warden.cause}
        self._slot, self._mirror = Slot(self.visit, order["slot"]), ""
        if self._slot.take_back() or not order["returns"]:
            return self._wind_up(order, Clone(self.visit.path(files.IN), self._slot.work))
        self.warden.finish(clean=False)
        return {"lost": self.warden.cause}

    def _wind_up(self, order: launch.Order, clone: Clone) -> Ended:
        visit, warden = self.visit, self.warden
        ended: Ended = inbox.read(os.path.join(visit.run, layout.RESULT)) or {}
        warden.finish(clean=bool(ended.get("clean")))
        inbox.put(visit.path(files.OVER), True)
        if warden.cause and not ended.get("ok") and ended.get("stopped", True):
            ended |= {"stopped": True} if warden.cause == STOPPED else {"lost": warden.cause}
        elif not ended:
            ended["cause"] = why_no_result(visit.run)
        return ended | Outbox(visit, clone).pack_the_last() if order["returns"] else ended

    def _leave(self) -> None:
        visit, slot = self.visit, self._slot
        for path in (visit.path(files.ORDER), os.path.join(visit.run, layout.SPEC)):
            remove_file(path)
        if slot is None:
            return
        with suppress(OSError, MusterError):
            if self._mirror and visit.has(files.PACKED):
                head = Clone(visit.path(files.IN), slot.work).last().head
                mirror.keep_commit(self._mirror, slot.work, head)
        with suppress(OSError):
            slot.leave()

    def _clean_up(self) -> None:
        visit = self.visit
        done = inbox.read(visit.path(files.DONE))
        began = os.path.exists(os.path.join(visit.run, layout.LOCK))
        if (done and done["whole"]) or not began:
            remove_tree(visit.kept)
        if done or not began:
            remove_tree(visit.folder)
        with suppress(OSError, MusterError):
            for old in os.scandir(os.path.dirname(visit.folder)):
                forgotten = old.stat().st_mtime < time.time() - _FORGOTTEN
                if forgotten and not is_locked(os.path.join(old.path, files.LOCK)):
                    remove_tree(old.path)
            if self._mirror:
                mirror.tidy(self._mirror)
