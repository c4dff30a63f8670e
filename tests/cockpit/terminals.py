"""The real cockpit in a real pty, read through a terminal emulator, or inside tmux."""

import fcntl
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
import time

import pyte

from support import MUSTER, wait_for

PATIENCE = float(os.environ.get("PATIENCE", 30))  # seconds
ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": "", "VISUAL": ""}


class _Screen(pyte.Screen):
    bells = 0

    def bell(self, *_):
        self.bells += 1


class Terminal:
    def __init__(self, command, size=(160, 45), *, controlling=True, **environment):
        """Without a `controlling` terminal, closing it sends no SIGHUP."""
        self.master, slave = os.openpty()
        self.screen = _Screen(*size)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        self.resize(*size)
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={k: v for k, v in (os.environ | ENVIRONMENT | environment).items() if v},
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None,
        )
        os.close(slave)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read(self, timeout=0.0):
        data = b""
        while select.select([self.master], [], [], 0 if data else timeout)[0]:
            try:
                chunk = os.read(self.master, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                break
            data += chunk
        self.received += data
        # The emulator would print the end of a keyboard-protocol request as text.
        self.stream.feed(re.sub(rb"\x1b\[[<>]\d*u", b"", data))
        return data

    def collect(self, seconds):
        """All that arrives in so long."""
        end, data = time.monotonic() + seconds, b""
        while (left := end - time.monotonic()) > 0:
            data += self.read(left)
        return data

    def quiet(self):
        while self.read(0.4):
            pass

    @property
    def text(self):
        self.read()
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        cells = range(self.screen.columns)
        return "\n".join("".join(row[x].data for x in cells).rstrip() for row in rows)

    def sees(self, *texts):
        deadline = time.monotonic() + PATIENCE
        while not all(map((shown := self.text).__contains__, texts)):
            assert time.monotonic() < deadline, f"never saw {texts} in\n{shown}"
            if not self.read(0.5):
                assert self.process.poll() is None, f"it ended before showing {texts}\n{shown}"

    def send(self, keys):
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def exit_status(self):
        def ended():
            if self.master is not None:
                self.read()
            return self.process.poll() is not None

        wait_for(ended, 20)
        return self.process.returncode

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.master is not None:
            self.hang_up()


def cockpit_command(project, *options):
    return [*MUSTER, "--board", str(project.board), *options]


class Tmux:
    """A server of its own, with default settings."""

    def __init__(self, command, size, **environment):
        self.socket = f"muster-test-{os.urandom(4).hex()}"
        self.environment = os.environ | {"VISUAL": "", "LC_ALL": "C.UTF-8"} | environment
        self.environment.pop("NO_COLOR", None)
        columns, rows = size
        self.run("new-session", "-d", "-x", columns, "-y", rows, f"exec {shlex.join(command)}")
        self.pid = int(self.run("display", "-p", "#{pane_pid}"))

    def run(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self.socket, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=check
        ).stdout

    @property
    def text(self):
        return self.run("capture-pane", "-p")

    def sees(self, *texts):
        try:
            wait_for(lambda: all(text in self.text for text in texts), PATIENCE)
        except AssertionError:
            raise AssertionError(f"never saw {texts} in\n{self.text}") from None

    def close(self):
        self.run("kill-server", check=False)
