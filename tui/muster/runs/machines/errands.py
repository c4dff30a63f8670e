"""Home's heavier work for a run on a node, each piece in a process of its own.

The runner that waits for them stays small, and goes on renewing the lease.
"""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from itertools import chain

from muster.runs import wire
from muster.runs.liaison import start_verb
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from muster.runs.spec import Trip

_CUT_OFF = "home was restarted during this command; `muster show` says whether it took effect"


class Errand:
    """It may be started early, and waits on its input for what it needs."""

    def __init__(self, argv: list[str], words: str, env: Mapping[str, str]) -> None:
        self._words, self.given = words, False
        with open(words, "wb") as file:
            self.process = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=file, stderr=file, env={**os.environ, **env}
            )

    def give(self, text: str) -> None:
        assert self.process.stdin
        self.given = True
        with suppress(OSError), self.process.stdin as pipe:
            pipe.write(text.encode())

    @property
    def is_over(self) -> bool:
        return self.process.poll() is not None

    def report(self) -> tuple[list[str], str]:
        """What it printed, and the cause if it has failed."""
        with open(self._words, "rb") as file:
            lines = file.read(2**16).decode(errors="replace").splitlines()
        if not self.process.returncode:
            return lines, ""
        return lines[:-1], lines[-1] if lines else f"exit {self.process.returncode}"


class Verbs:
    """An agent's commands, one at a time. One that is sent twice is carried out once."""

    def __init__(self, folder: str, trip: Trip) -> None:
        self._folder, self._trip = os.path.join(folder, layout.RELAY), trip
        self.running: subprocess.Popen[bytes] | None = None
        self._awaited: str | None = None

    def ask(self, name: str, asked: bytes) -> None:
        if not re.fullmatch("[0-9a-f]{16,17}", name):
            raise ValueError("expected the id of a command")
        self._awaited, path = name, f"{self._folder}/{name}"
        if os.path.exists(f"{path}.begun"):
            return
        if self.running and self.running.poll() is None:
            self.running.wait()  # its caller has given up on it
        inbox.make(*os.path.split(self._folder))
        for earlier in inbox.files(self._folder, ""):
            os.unlink(earlier)
        with open(f"{path}.asked", "wb") as file:
            file.write(asked)
        inbox.put(f"{path}.begun", True)
        agent = self._trip["steps"][-1].get("env", {}).get("MUSTER_AGENT", "")
        self.running = start_verb(agent, f"{path}.asked", "from-node")

    def reply(self) -> Iterator[bytes] | None:
        """Once, when it is ready."""
        if self._awaited is None or (self.running and self.running.poll() is None):
            return None
        name, self._awaited = self._awaited, None
        path = f"{self._folder}/{name}.reply"
        inbox.put(path, {"status": 1, "out": "", "err": f"muster: {_CUT_OFF}\n"}, unless_there=True)
        return chain(wire.file_as(layout.REPLY, path), [wire.encode("reply", id=name)])
