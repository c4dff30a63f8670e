"""One connection to `muster node attach`, over whatever channel its engine has."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from contextlib import suppress

from muster import __version__
from muster.agents.events import as_cause
from muster.model.text import printable
from muster.runs import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Protocol

    from muster.runs.wire import Message

    class Channel(Protocol):
        """Reading and writing raise `Down`."""

        def read(self, timeout: float, bells: Sequence[int]) -> bytes:
            """Nothing if a bell rings first."""

        def write(self, data: bytes, patience: float) -> None: ...

        def close(self) -> None: ...


_MOST_NOISE = 2**16


class Down(Exception):
    """There is no link, for the reason given. With `lasting`, trying again at once is no use.

    With `is_the_runs`, the machine is sound but cannot serve this run.
    """

    def __init__(self, cause: str, *, lasting: bool = False, is_the_runs: bool = False) -> None:
        super().__init__(as_cause(printable(cause)))
        self.lasting, self.is_the_runs = lasting, is_the_runs


def last_words(said: bytes) -> str:
    lines = said.decode(errors="replace").replace("\r", "\n").strip().split("\n")
    return lines[-1].strip()


class Program:
    """A channel that is a program's standard input and output."""

    def __init__(self, argv: list[str]) -> None:
        # With the run's mark, a shared ssh connection would be ended with this one run.
        env = {name: value for name, value in os.environ.items() if not name.startswith("MUSTER_")}
        pipe, self._name, self._said = subprocess.PIPE, argv[0], b""
        try:
            self.process = process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
            )
        except OSError as error:
            raise Down(f"cannot run {argv[0]}: {error.strerror}", lasting=True) from None
        assert process.stdin and process.stdout and process.stderr
        self._pipes = (process.stdin, process.stdout, process.stderr)
        self._in, self._out, self._err = (one.fileno() for one in self._pipes)
        self._errors = [self._err]  # until it is closed
        os.set_blocking(self._in, False)

    def read(self, timeout: float, bells: Sequence[int]) -> bytes:
        ready = select.select([self._out, *self._errors, *bells], [], [], timeout)[0]
        if self._err in ready:
            self._hear_errors()
        if self._out not in ready:
            return b""
        if data := os.read(self._out, wire.CHUNK):
            return data
        raise self._ended()

    def write(self, data: bytes, patience: float) -> None:
        while data:
            if not select.select([], [self._in], [], patience)[1]:
                raise Down("it has stopped listening")
            try:
                data = data[os.write(self._in, data) :]
            except BlockingIOError:
                continue
            except OSError:
                raise self._ended() from None

    def _hear_errors(self) -> None:
        data = os.read(self._err, wire.CHUNK)
        self._said, self._errors = (self._said + data)[-4000:], self._errors if data else []

    def _ended(self) -> Down:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        if self._errors and select.select(self._errors, [], [], 0)[0]:
            self._hear_errors()
        status = self.process.returncode
        words = last_words(self._said) or f"{self._name} ended with status {status}"
        return Down(explained(words), lasting=status in (2, 126, 127))

    def close(self) -> None:
        if self.process.poll() is None:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):  # one that `sudo` runs is not ours to kill
            self.process.wait(5)


def explained(words: str) -> str:
    """What a shell, or an earlier Muster, says on the node."""
    if "no command 'node'" in words:
        return "its Muster is too old; install this version there"
    if ("muster" in words or "exec: " in words) and ("not found" in words or "No such" in words):
        return f"{words}; install Muster there, or give its path as the machine's `muster`"
    return words


class Link:
    def __init__(self, channel: Channel, patience: float) -> None:
        self.channel, self.patience = channel, patience
        self.heard = time.monotonic()
        self._decoder = wire.Decoder()
        self._noise: bytes | None = b""  # None once the greeting has come
        self._queue: list[Iterator[bytes]] = []

    def send(self, kind: str, data: bytes = b"", /, **fields: object) -> None:
        self.channel.write(wire.encode(kind, data, **fields), self.patience)

    def queue(self, messages: Iterator[bytes]) -> None:
        """They go one at a time, so that a long file holds up no renewal of the lease."""
        self._queue.append(messages)

    def listen(self, timeout: float, bells: Sequence[int] = ()) -> list[Message]:
        """Raises `Down`, or ValueError for what is no message."""
        while self._queue and (message := next(self._queue[0], None)) is None:
            self._queue.pop(0)
        if self._queue and message:
            self.channel.write(message, self.patience)
        if data := self.channel.read(0 if self._queue else timeout, bells):
            self.heard = time.monotonic()
        elif time.monotonic() - self.heard > self.patience:
            noise = last_words(self._noise or b"")
            raise Down(f"no answer for {self.patience:.0f}s" + (noise and f", after: {noise}"))
        if self._noise is not None:
            self._noise, greeted, data = (self._noise + data).partition(wire.GREETING)
            if not greeted and len(self._noise) > _MOST_NOISE:
                raise Down("what answers there is not Muster", lasting=True)
            self._noise = None if greeted else self._noise
        return self._decoder.feed(data)

    def close(self) -> None:
        self.channel.close()


def check_version(hello: Message, *, exactly: bool = True) -> None:
    """A run that is under way when one side is upgraded needs only the same protocol."""
    theirs = hello.get("version")
    if hello.get("protocol") != wire.PROTOCOL or (exactly and theirs != __version__):
        cause = f"it has Muster {str(theirs)[:20]} (protocol {str(hello.get('protocol'))[:9]})"
        ours = f"{__version__} (protocol {wire.PROTOCOL})"
        raise Down(f"{cause}, and home has {ours}; install the same on both", lasting=True)
