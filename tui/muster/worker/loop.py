"""The worker: one for each board. It never asks a model anything."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from muster.agents.prompts import Mentions
from muster.delivery import opening, results
from muster.delivery.launcher import launch
from muster.model.board import Board, WorkerState
from muster.model.errors import MusterError, describe
from muster.model.identity import as_last_written
from muster.model.record import RECORD_VERSION, Run
from muster.model.settings import WORKER
from muster.model.task import BLOCKED, Task
from muster.operations import budget, mentions
from muster.operations.reconcile import reconcile
from muster.rules.board_state import BoardState
from muster.rules.dispatch import Start, awaits_retry, next_start
from muster.rules.timers import next_deadline, stop_is_due
from muster.runs.supervision import Supervisor
from muster.store import state_dir
from muster.store.files import open_lock, try_lock
from muster.store.records import save_json
from muster.store.runs import read_facts
from muster.store.store import Store
from muster.store.transaction import Stale, Transaction, transaction
from muster.store.watch import Watcher
from muster.worker import memory
from muster.worker.daemon import READY_VARIABLE
from muster.worker.hand_edits import HandEdits
from muster.worker.housekeeping import Housekeeping
from muster.worker.lookout import Lookout
from muster.worker.machines import Machines
from muster.worker.remotes import Remotes
from muster.worker.skips import Skips

_AFTER_TROUBLE = 2.0
_FOLLOW_UP = 0.5  # one change may call for another; soon, but not in the way of a hand-off
_LEAST_DISK = 20 * 2**20


class Worker:
    """Sleeps until a file changes, a run ends, a thread has news or a time is due."""

    def __init__(self, store: Store, *, until_idle: bool = False) -> None:
        self.store = store
        self.until_idle = until_idle
        self.state = WorkerState(os.getpid(), time.time(), reads=RECORD_VERSION)
        self._lock = -1
        self._stopping = False
        self._pass_wanted = True
        self._seen: Board | None = None  # as the last pass left it
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        self.supervisor = Supervisor(store, self.wake)
        self.lookout = Lookout(store, self.wake)
        self.remotes = Remotes(store, self.wake)
        self.machines = Machines(store, self.wake)
        self.skips = Skips()
        self.hand_edits = HandEdits(store)
        self.watcher = Watcher(store, self._files_changed)

    def wake(self) -> None:
        self._pass_wanted = True
        with suppress(BlockingIOError):
            os.write(self._waker, b".")

    def _files_changed(self, paths: set[str] | None) -> None:
        """Neither the worker's own writes nor a rescan that finds nothing new cost a pass."""
        with suppress(OSError, MusterError):
            board = self.store.load(paths)
            unchanged = self._seen and board.same_as(self._seen)
            if unchanged and self.watcher.polling == self.state.polling and self._holds_lock():
                return
        self.wake()

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        signal.signal(signal.SIGUSR1, lambda *_: self.wake())
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        self._take_lock()
        self._take_up_settings()
        self.store.load()
        self._try(self.hand_edits.look)  # what is there now is no change
        housekeeping = Housekeeping(self.store, self.wake, self.hand_edits)
        self.watcher.start()
        try:
            _report_ready()
            self._serve(housekeeping)
        finally:
            self.watcher.stop()
            self._try(self.hand_edits.flush)
            housekeeping.finish(idle=self.until_idle and not self._stopping)
            self.store.save_cache()
            os.close(self._lock)

    def _try(self, step: Callable[[Transaction], object]) -> None:
        with suppress(Stale, OSError, MusterError), transaction(self.store, WORKER) as tx:
            step(tx)

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self.wake()

    def _serve(self, housekeeping: Housekeeping) -> None:
        pass_at: float | None = None
        s: BoardState | None = None
        passed = 0.0  # a time before the last pass means that the clock was set back
        polls = self.lookout.look_if_due, self.remotes.visit_if_due, self.machines.try_if_due
        while not self._stopping:
            if self._pass_wanted or (pass_at and not passed <= time.time() < pass_at):
                self._pass_wanted, passed = False, time.time()
                s, pass_at = self._try_pass(housekeeping)
                if self.until_idle and s and self._is_idle(s):
                    return
            due = [moment for moment in (pass_at, housekeeping.do_what_is_due()) if moment]
            for poll in polls:
                if s and (pause := poll(s)) is not None:
                    due.append(time.time() + pause)
            # The clock may be set or the machine suspended, so no wait is long.
            self._sleep(min(60, max(0, min(due) - time.time())) if due else None)

    def _sleep(self, timeout: float | None) -> None:
        self.skips.notice(time.time())
        asleep = time.monotonic()
        if select.select([self._woken], [], [], timeout)[0]:
            os.read(self._woken, 4096)
        slept = time.monotonic() - asleep
        self.skips.notice(time.time(), slept if timeout is None else min(slept, timeout))
        if self.skips.owed:  # now, since a command may judge a lease before the next pass does
            self._try(self.skips.spare_leases)

    def _is_idle(self, s: BoardState) -> bool:
        if s.runs or self._pass_wanted or awaits_retry(s):
            return False
        if not (self.remotes.has_had_a_last_look(s) and self.machines.have_been_tried(s)):
            return False
        self.lookout.look_now(s)
        return not self._pass_wanted

    def _try_pass(self, housekeeping: Housekeeping) -> tuple[BoardState | None, float | None]:
        """One pass, and when the next is due if nothing happens before."""
        if not os.path.isdir(self.store.root):
            time.sleep(_AFTER_TROUBLE)  # a checkout may be replacing it
            if not os.path.isdir(self.store.root):
                raise MusterError("no_board", f"{self.store.root} is gone")
        if not self._holds_lock():
            self._take_lock()
        try:
            self._take_up_settings()
            tx, problems = self._pass()
        except Stale:
            return None, time.time()
        except (OSError, MusterError) as error:
            cause = describe(error)
            self._publish(problems=(f"the worker cannot go on: {cause}",))
            if self.until_idle and not self.supervisor.busy:
                raise MusterError("worker_failed", cause) from None
            return None, time.time() + _AFTER_TROUBLE
        self._publish(problems=(*problems, *housekeeping.problems), polling=self.watcher.polling)
        s = tx.state
        s.board.worker = self.state
        housekeeping.notice(s)
        due = [next_deadline(s), self.hand_edits.due()]
        if problems or self.state.low_memory or self.state.too_large:
            due.append(s.now + _AFTER_TROUBLE)
        if tx.wrote:
            due.append(time.time() + _FOLLOW_UP)
        return s, min(filter(None, due), default=None)

    def _pass(self) -> tuple[Transaction, list[str]]:
        claimed: list[tuple[Start, Run, Mentions]] = []
        try:
            with transaction(self.store, WORKER) as tx:
                self._seen = None
                self.hand_edits.look(tx)
                self.skips.spare_leases(tx)
                budget.turn_the_day(tx)
                self.supervisor.end_strays({run.id for run in tx.state.runs.values()})
                problems = reconcile(tx) if self.supervisor.ended else []
                problems += self._settle(tx)
                problems += self.remotes.take_news(tx)
                self.machines.take_news(tx)
                problems += reconcile(tx)
                problems += self._look_at_disk() + self._claim(tx, claimed)
                budget.publish(tx)
                self._seen = tx.board
        finally:
            # Outside the board's lock, since a review's prompt needs git.
            for start, run, notes in claimed:
                runner = launch(self.store, tx.state, start, run.id, notes)
                self.supervisor.watch(run, runner)
        for run in tx.state.runs.values():
            self.supervisor.watch(run)
            self.supervisor.end_if_homeless(run)
            if stop_is_due(run, tx.now):
                self.supervisor.stop(run)
        return tx, list(dict.fromkeys(problems))

    def _settle(self, tx: Transaction) -> list[str]:
        problems = []
        for key, run in list(tx.state.runs.items()):
            if run.id in self.supervisor.ended:
                result, facts = self.supervisor.ended[run.id], read_facts(self.store, run.id)
                task = tx.board.by_key.get(key)
                if task is None or key in tx.board.clashes:
                    # The record takes the result now, and the file when it can be read again.
                    task = Task(key, key, "", key, "", BLOCKED, broken=True)
                elif tx.board.is_rewound(task):
                    task = as_last_written(tx.board.record(task), task)
                elif tx.board.record(task).run != run:
                    continue  # the id has gone to another task, whose file cannot be read yet
                try:
                    results.close_run(tx, task, result, facts)
                except (OSError, MusterError) as error:
                    cause = describe(error)
                    problems.append(f"cannot record the end of task {task.id}'s run: {cause}")
                else:
                    self.supervisor.forget(run.id)
        return problems

    def _look_at_disk(self) -> list[str]:
        """Tell the rules what is free. A full disk is also worth an alert."""
        disk = os.statvfs(self.store.root)
        least = min(_LEAST_DISK, disk.f_blocks * disk.f_frsize / 20)
        self._publish(disk_full=disk.f_bavail * disk.f_frsize < least)
        return ["the disk is full, so nothing new starts"] if self.state.disk_full else []

    def _next_start(self, tx: Transaction) -> Start | None:
        """Each start leaves less memory for the next."""
        needed, free = tx.board.settings.limits.free_memory, memory.available()
        self._publish(low_memory=bool(needed and free < needed))
        tx.board.worker = replace(self.state, too_large={})
        start = next_start(tx.state)
        self._publish(too_large=memory.too_large(self.store, tx.state, free) if start else {})
        tx.board.worker = self.state
        return next_start(tx.state) if self.state.too_large else start

    def _claim(self, tx: Transaction, claimed: list[tuple[Start, Run, Mentions]]) -> list[str]:
        problems = []
        while not self._stopping and (start := self._next_start(tx)):
            run_id = opening.new_run_id(start)
            try:
                task = opening.open_run(tx, start, run_id)
            except (OSError, MusterError) as error:
                cause = describe(error)
                problems.append(f"cannot start task {start.task.id}: {cause}")
                tx.set_aside(start.task, cause)
                continue
            if task:
                notes = mentions.deliver(tx, task, start.agent) if start.agent else []
                claimed.append((start._replace(task=task), tx.state.runs[task.key], notes))
        return problems

    def _take_up_settings(self) -> None:
        accepted = state_dir.accepted_settings(self.store.root)
        if accepted is None and self.store.pinned is None:
            message = "muster.yml has not been accepted; read it, then `muster worker start`"
            raise MusterError("not_accepted", message)
        self.store.pinned = self.store.pinned if accepted is None else accepted

    def _take_lock(self) -> None:
        self.store.make_private_folder()
        lock = open_lock(self.store.private("worker.lock"))
        if not try_lock(lock, tries=25):
            message = "a worker is already running on this board; see `muster worker status`"
            raise MusterError("worker_running", message)
        if self._lock >= 0:
            os.close(self._lock)
        self._lock = lock
        save_json(self.store.private("worker.json"), self.state, durable=False)

    def _holds_lock(self) -> bool:
        """`git clean` may have removed the lock's file, and a second worker could then start."""
        try:
            return os.path.samestat(
                os.fstat(self._lock), os.stat(self.store.private("worker.lock"))
            )
        except FileNotFoundError:
            return False

    def _publish(self, **changes: object) -> None:
        state = replace(self.state, **changes)
        if state != self.state:
            for problem in set(state.problems) - set(self.state.problems):
                with suppress(OSError):
                    print(f"{time.strftime('%F %T')} {problem}", file=sys.stderr, flush=True)
            self.state = state
            with suppress(OSError):
                save_json(self.store.private("worker.json"), state, durable=False)


def _report_ready() -> None:
    """Tell `worker start` that it may return."""
    if descriptor := os.environ.pop(READY_VARIABLE, None):
        with suppress(OSError), open(int(descriptor), "wb") as pipe:
            pipe.write(b".")
