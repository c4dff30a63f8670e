"""Telling the operator what needs them, once each, without ever holding up the worker."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from queue import SimpleQueue
from typing import NamedTuple

import msgspec

from muster.model.errors import MusterError
from muster.model.reasons import NeedKind
from muster.model.secrets import redact
from muster.model.settings import Settings
from muster.model.text import one_line
from muster.operations.environment import argv_of, environment
from muster.rules.attention import Need, needs
from muster.rules.board_state import BoardState
from muster.store.records import load_json, save_json
from muster.store.store import Store

_TIMEOUT = 20
_ONE_BY_ONE = 5  # more at once than this go as one message
_SETTLING = 3  # a file that is being typed or checked out is often broken for a moment


class Alert(NamedTuple):
    title: str
    text: str
    need: Need | None  # None for a digest


def defuse(text: str) -> str:
    """Text that can neither ping anyone nor form a link with a label, in any chat service."""
    text = one_line(text, 500).translate(str.maketrans("<>", "‹›")).replace("](", "] (")
    return re.sub(r"&(?=#?\w+;)", "& ", text).replace("@", "@\u200b")


class Alerts:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self.store = store
        self.wake = wake
        self.problem: str | None = None
        self._file = store.private("alerts.json")
        self._sent: set[str] = set()
        with suppress(MusterError):
            self._sent = set(load_json(self._file, list[str]) or ())
        self._queue: SimpleQueue[tuple[Settings, Alert] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def check(self, s: BoardState) -> float | None:
        """Send what is new. Returns when to look again, if something was put off."""
        settings = s.board.settings
        if not (settings.notify or settings.notify_command):
            self.problem = None
            return None
        current = [need for need in needs(s) if need.text != self.problem]
        early = [
            need
            for need in current
            if need.kind in (NeedKind.BROKEN, NeedKind.REWOUND)
            and need.task
            and 0 <= s.now - need.task.modified < _SETTLING
        ]
        new = [need for need in current if need.key not in self._sent and need not in early]
        sent = {need.key for need in current if need.key in self._sent or need in new}
        if sent != self._sent:
            self._sent = sent
            with suppress(OSError):  # a full disk is worth an alert, not a reason to skip one
                save_json(self._file, sorted(sent))
        title = defuse(f"Muster: {s.board.name}")
        lines = [_line(need) for need in new]
        if len(new) > _ONE_BY_ONE:
            digest = "\n".join([f"{len(new)} things need you:", *lines[:20]])
            self._queue.put((settings, Alert(title, digest, None)))
        else:
            for line, need in zip(lines, new, strict=True):
                self._queue.put((settings, Alert(title, line, need)))
        return s.now + _SETTLING if early else None

    def finish(self, patience: float) -> None:
        self._queue.put(None)
        self._thread.join(patience)

    def _deliver(self) -> None:
        while item := self._queue.get():
            settings, alert = item
            failures = [self._run_command(settings, alert), self._send_to_urls(settings, alert)]
            problem = next(filter(None, failures), None)
            if problem != self.problem:
                self.problem = problem
                self.wake()

    def _run_command(self, settings: Settings, alert: Alert) -> str | None:
        if settings.notify_command is None:
            return None
        need = alert.need
        variables = {"MUSTER_EVENT": need.kind if need else "digest", "MUSTER_MESSAGE": alert.text}
        argv = argv_of(settings.notify_command)
        failure = self._run(settings, argv, f"{alert.text}\n".encode(), alert, variables)
        return failure and f"notify_command {failure}"

    def _send_to_urls(self, settings: Settings, alert: Alert) -> str | None:
        """In a process of its own, which keeps apprise's weight and its log out of the worker."""
        if not settings.notify:
            return None
        if find_spec("apprise") is None:
            return "`notify` needs Muster's notify extra (apprise), which is not installed"
        urls = [os.path.expandvars(url) for url in settings.notify]
        argv = [sys.executable, "-P", "-m", "muster.worker.send_alert"]
        failure = self._run(
            settings, argv, msgspec.json.encode([urls, alert.title, alert.text]), alert, {}
        )
        return failure and "an alert could not be sent; check the `notify` URLs"

    def _run(
        self,
        settings: Settings,
        argv: list[str],
        stdin: bytes,
        alert: Alert,
        variables: dict[str, str],
    ) -> str | None:
        """Its output is dropped, since it may show a URL."""
        try:
            with subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.store.workdir(settings),
                env=environment(self.store, alert.need.task if alert.need else None) | variables,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(stdin, _TIMEOUT)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    return f"took over {_TIMEOUT} s"
        except OSError as error:
            return f"could not start: {error.strerror}"
        return f"failed with exit {process.returncode}" if process.returncode else None


def _line(need: Need) -> str:
    task = need.task
    text = redact(need.text[:2000]) if need.request else need.text
    return defuse(f"Task {task.id} ({task.title}): {text}" if task else text)
