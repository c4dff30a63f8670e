"""Trying each machine now and then, on a thread, so that no task is used to find out."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from muster.model.errors import MusterError, describe
from muster.model.settings import Machine
from muster.operations import machine_news
from muster.rules import machines
from muster.rules.board_state import BoardState
from muster.store import state_dir
from muster.store.store import Store
from muster.store.transaction import Transaction

_WHILE_UP = 10  # times `poll_every`


class _Check:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.began = machine, time.time()
        self.ended: float | None = None  # by the monotonic clock
        self.trouble: str | None = None
        self.heard = False


class Machines:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store, self.wake = store, wake
        self._checks: dict[str, _Check] = {}

    def try_if_due(self, s: BoardState) -> float | None:
        """Returns in how many seconds to ask again."""
        settings, waits = s.board.settings, []
        for name in machines.in_use(settings):
            last, machine = self._checks.get(name), settings.machines[name]
            if last and last.machine == machine:
                if last.ended is None or not last.heard:
                    continue
                outage = s.board.control.machines.get(name)
                pause = settings.poll_every * (1 if outage else _WHILE_UP)
                # One that answers but has failed a run since is left alone for as long.
                since_failure = time.time() - outage.since if outage else pause
                wait = pause - min(time.monotonic() - last.ended, abs(since_failure))
                if wait > 0:
                    waits.append(wait)
                    continue
            self._checks[name] = check = _Check(machine)
            threading.Thread(target=self._try, args=(name, check), daemon=True).start()
        return min(waits, default=None)

    def have_been_tried(self, s: BoardState) -> bool:
        """For a worker that ends once it is idle."""
        checks = map(self._checks.get, machines.in_use(s.board.settings))
        return all(check and check.heard for check in checks)

    def _try(self, name: str, check: _Check) -> None:
        from muster.runs.machines import probe

        try:
            board = state_dir.board_id(self.store.root)
            check.trouble = probe.why_unreachable(name, check.machine, board)
            if check.machine.nomad and not check.trouble:
                with suppress(MusterError):
                    probe.sweep(name, check.machine, board, self._open_runs)
        except OSError as error:
            check.trouble = describe(error)
        finally:
            check.ended = time.monotonic()
            self.wake()

    def _open_runs(self) -> list[str]:
        return [run.id for run in BoardState(self.store.load(), time.time()).runs.values()]

    def take_news(self, tx: Transaction) -> None:
        in_use = machines.in_use(tx.board.settings)
        for name in tx.board.control.machines.keys() - set(in_use):
            machine_news.forget(tx, name)
        for name, check in self._checks.items():
            if check.ended is not None and not check.heard:
                known = tx.board.control.machines.get(name)
                if name in in_use and not (known and check.began < known.since <= tx.now):
                    machine_news.note_reach(tx, name, check.trouble)
                check.heard = True
