"""Telling the operator what needs them, once each, without ever holding up the worker."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from muster.model.reasons import NeedKind
from muster.model.settings import Settings
from muster.rules import asking
from muster.rules.attention import Need, needs
from muster.rules.board_state import BoardState
from muster.store.store import Store
from muster.worker.alert_ledger import Ledger
from muster.worker.destinations import TIMEOUT, Destination, Sending, destinations

_ONE_BY_ONE = 5  # more at once than this go as one message
_SETTLING = 3  # a file that is being typed or checked out is often broken for a moment
_DELAYS = (1, 10, 60, 300, 900, 3600)  # after each failure; the last repeats
_SLOW = 3  # a destination gets one alert at a time, unless that takes longer than this
_AT_ONCE = 3


class _Retry(NamedTuple):
    failures: int = 0
    at: float = 0


class Alerts:
    """The worker says what is needed, and a thread sends whatever the ledger still owes of that."""

    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store = store
        self.wake = wake
        self._changed = threading.Condition()  # guards all that follows
        self._ledger = Ledger(store.private("alerts.json"))
        self._settings, self._board_name = Settings(), ""
        self._needs: list[Need] = []
        self._destinations: dict[str, Destination] = {}
        self._sending: list[Sending] = []
        self._retries: dict[tuple[str, str], _Retry] = {}  # by destination and need
        self._most_tries: int | None = None  # set when the worker ends
        self._problems: dict[str, str] = {}  # by destination
        self._own_problems: set[str] = set()  # no alert is sent about these
        threading.Thread(target=self._dispatch, name="alerts", daemon=True).start()

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(self._problems.copy().values()))

    def check(self, s: BoardState) -> float | None:
        """Send what is new. Returns when to look again, if something was put off."""
        found = {one.name: one for one in destinations(s.board.settings)}
        current = {need.key: _whole(s, need) for need in needs(s)} if found else {}
        with self._changed:
            self._settings, self._board_name = s.board.settings, s.board.name
            self._destinations = found
            real = [need for need in current.values() if need.text not in self._own_problems]
            self._needs = [n for n in real if self._ledger.knows(n) or not _is_early(s, n)]
            if found:
                self._ledger.update(s, self._needs, found)
            self._retries = {k: v for k, v in self._retries.items() if k[1] in current}
            for name in self._problems.keys() - found.keys():
                self._set_problem(name, None)
            self._changed.notify_all()
            return s.now + _SETTLING if len(self._needs) < len(real) else None

    def finish(self, *, try_again: bool) -> None:
        """Wait a little for what is owed. The next worker sends the rest."""
        with self._changed:
            self._most_tries, soon = 2 if try_again else 1, monotonic() + _DELAYS[0]
            self._retries = {key: _Retry(1, min(r.at, soon)) for key, r in self._retries.items()}
            self._changed.notify_all()
            self._changed.wait_for(self._is_idle, 2 * TIMEOUT + 5 if try_again else TIMEOUT / 2)
            self._most_tries = 0
            for sending in self._sending:
                sending.end()

    def _is_idle(self) -> bool:
        return not self._sending and not any(map(self._waiting, self._destinations))

    def _waiting(self, name: str) -> list[tuple[Need, float]]:
        """What a destination is owed, each with the time of its next try. First tries lead."""
        under_way = {n.key for one in self._sending if one.to.name == name for n in one.needs}
        owed = (n for n in self._needs if self._ledger.owes(n, name) and n.key not in under_way)
        tried = [(need, self._retries.get((name, need.key), _Retry())) for need in owed]
        return [
            (need, retry.at)
            for need, retry in sorted(tried, key=lambda pair: pair[1].failures)
            if self._most_tries is None or retry.failures < self._most_tries
        ]

    def _dispatch(self) -> None:
        with self._changed:
            while True:
                waits = [self._serve(to, monotonic()) for to in self._destinations.values()]
                self._changed.wait(min((one for one in waits if one is not None), default=None))

    def _serve(self, to: Destination, now: float) -> float | None:
        """Start a try if one is due. Returns how long until one may be."""
        waiting = self._waiting(to.name)
        busy = [one.started + _SLOW for one in self._sending if one.to.name == to.name]
        if not waiting or len(busy) >= _AT_ONCE:
            return None
        if (start := max([min(at for _, at in waiting), *busy])) > now:
            return start - now
        due = [need for need, at in waiting if at <= now]
        if urgent := [need for need in due if need.kind == NeedKind.URGENT]:
            due = urgent[:1]
        sending = Sending(to, due if len(due) > _ONE_BY_ONE else due[:1], now)
        self._sending.append(sending)
        threading.Thread(target=self._send, args=(sending,), daemon=True).start()
        return _SLOW

    def _send(self, sending: Sending) -> None:
        name = sending.to.name
        problem: str | None = f"an alert could not be sent to {sending.to.label}"
        try:
            problem = sending.run(self.store, self._settings, self._board_name)
        finally:
            with self._changed:
                self._sending.remove(sending)
                if problem:
                    self._put_off(name, sending)
                else:
                    self._ledger.note_sent(sending.needs, name, self._destinations)
                    self._hurry(name, sending)
                self._set_problem(name, problem)
                self._changed.notify_all()

    def _put_off(self, name: str, sending: Sending) -> None:
        now = monotonic()
        for need in sending.needs:
            failures = self._retries.get((name, need.key), _Retry()).failures
            delay = _DELAYS[0 if self._most_tries else min(failures, len(_DELAYS) - 1)]
            self._retries[name, need.key] = _Retry(failures + 1, now + delay)

    def _hurry(self, name: str, sent: Sending) -> None:
        """The destination works again, so what else it missed need wait no longer."""
        for need in sent.needs:
            self._retries.pop((name, need.key), None)
        self._retries |= {k: r._replace(at=0) for k, r in self._retries.items() if k[0] == name}

    def _set_problem(self, name: str, problem: str | None) -> None:
        before = self._problems.get(name)
        if problem:
            self._problems[name] = problem
            self._own_problems.add(problem)
        else:
            self._problems.pop(name, None)
        if problem != before:
            self.wake()


def _is_early(s: BoardState, need: Need) -> bool:
    about_file = need.kind in (NeedKind.BROKEN, NeedKind.REWOUND)
    return bool(about_file and need.task and 0 <= s.now - need.task.modified < _SETTLING)


def _whole(s: BoardState, need: Need) -> Need:
    """A task's file has only the start of a long question."""
    task = need.task
    if need.kind != NeedKind.QUESTION or need.request or not (task and task.hold):
        return need
    question = asking.held_question(task, s.board.record(task)) or task.hold
    return need._replace(text=need.text.replace(task.hold, question, 1))
