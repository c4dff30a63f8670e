"""Where alerts go, and one try at sending one there."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple
from zlib import crc32

import msgspec

from muster.model.settings import Command, Settings
from muster.operations.environment import argv_of, environment
from muster.rules.attention import Need
from muster.store.store import Store
from muster.worker.alert_text import defuse, message

TIMEOUT = 20
_PACE = 100  # characters a second: apprise pauses between the parts of a long alert


class Destination(NamedTuple):
    name: str  # it is stored, so it gives no URL away
    label: str
    command: Command | None = None
    url: str | None = None


def destinations(settings: Settings) -> list[Destination]:
    found = [
        Destination(f"{crc32(url.encode()):08x}", f"URL {number} of `notify`", url=url)
        for number, url in enumerate(dict.fromkeys(settings.notify), 1)
    ]
    if settings.notify_command:
        found.append(Destination("command", "notify_command", settings.notify_command))
    return found


class Sending:
    """One try, in a process of its own, which keeps apprise's weight and log out of the worker."""

    def __init__(self, to: Destination, needs: Sequence[Need], started: float) -> None:
        self.to = to
        self.needs = needs
        self.started = started
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, store: Store, settings: Settings, board_name: str) -> str | None:
        """What went wrong, if anything did."""
        text, only = message(self.needs), self.needs[0] if len(self.needs) == 1 else None
        variables, patience = {}, TIMEOUT
        if self.to.command:
            variables = {"MUSTER_EVENT": only.kind if only else "digest", "MUSTER_MESSAGE": text}
            argv, stdin = argv_of(self.to.command), f"{text}\n".encode()
        elif find_spec("apprise") is None:
            return "`notify` needs Muster's notify extra (apprise), which is not installed"
        else:
            url, title = os.path.expandvars(self.to.url or ""), defuse(f"Muster: {board_name}")
            argv = [sys.executable, "-P", "-m", "muster.worker.send_alert"]
            stdin = msgspec.json.encode([[url], title, text])
            patience += len(text) // _PACE
        try:
            env = environment(store, only and only.task) | variables
            failure = self._run(argv, stdin, store.workdir(settings), env, patience)
        except OSError as error:
            failure = f"could not start: {error.strerror}"
        if self.to.command:
            return failure and f"notify_command {failure}"
        return failure and f"an alert could not be sent; check {self.to.label}"

    def _run(
        self, argv: list[str], stdin: bytes, folder: str, env: dict[str, str], patience: int
    ) -> str | None:
        """Its output is dropped, since it may show a URL."""
        with subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=env,
            start_new_session=True,
        ) as process:
            self._process = process
            try:
                process.communicate(stdin, patience)
            except subprocess.TimeoutExpired:
                self.end()
                return f"took over {patience} s"
        return f"failed with exit {process.returncode}" if process.returncode else None

    def end(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
