"""Finding programs, running them, and waiting for what they do."""

import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

REPO = Path(__file__).parents[2]
NOMAD = REPO / ".tools/nomad/bin/nomad"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class Unavailable(Exception):
    """This machine, or the way that the caller was started, cannot hold a fleet."""


def program(name: str) -> str:
    if found := shutil.which(name, path=SYSTEM_PATH):
        return found
    raise Unavailable(f"{name} is not installed")


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    """The command's output. None of the caller's variables reach it."""
    done = subprocess.run(
        command,
        env={"PATH": SYSTEM_PATH, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise RuntimeError(f"`{words}` failed: {(done.stderr + done.stdout).strip()}")
    return done.stdout


def start(*command: str | Path, log: Path) -> subprocess.Popen[bytes]:
    """Starts a command that ends when its input closes, so it cannot outlive a killed caller."""
    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            env={"PATH": SYSTEM_PATH},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            bufsize=0,
            start_new_session=True,
        )


def wait_for(
    what: str, condition: Callable[[], object], process: subprocess.Popen[bytes], log: Path
) -> None:
    """Waits for something that `process` should bring about. An OSError means not yet."""
    deadline = time.monotonic() + 90
    error = ""
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if condition():
                return
        except OSError as caught:
            error = f" ({caught})"
        time.sleep(0.05)
    raise RuntimeError(f"gave up waiting for {what}{error}:\n{log.read_text()[-4000:]}")
