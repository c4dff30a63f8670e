"""Starting a runner on a run's folder, and hearing why one has left no result."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from muster.store import run_layout as layout


def start_runner(
    folder: str, env: Mapping[str, str], first: Callable[[], object] | None = None
) -> subprocess.Popen[bytes]:
    """`first` is called in the new process. Waits for any runner that has the folder."""
    # Taken here and inherited, so there is no moment when a live runner lacks the lock. It is
    # also the runner's stderr, which keeps the last words of a runner that crashes.
    with open(os.path.join(folder, layout.LOCK), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):  # an earlier runner's pid may be anyone's by now
            os.unlink(os.path.join(folder, layout.RUNNER))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "muster.runs.runner", folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=lock,
            cwd="/",
            env=env,
            start_new_session=True,
            preexec_fn=first,
        )


def why_no_result(folder: str) -> str:
    from muster.store.activity import lines_from_the_end

    last = next(filter(None, lines_from_the_end(os.path.join(folder, layout.LOCK))), b"")
    words = last.decode(errors="replace")
    return f"its runner failed: {words}" if words else "its runner was killed"
