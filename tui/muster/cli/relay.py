"""`muster` inside a sandbox that cannot write to the board: the run's runner carries it out."""

import os
import sys
import time
from contextlib import suppress

from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import is_locked

_MOST_INPUT = 2**20


def through_runner(relay: str, words: list[str]) -> int:
    folder, path = os.path.dirname(relay), os.path.join(relay, os.urandom(8).hex())
    reads = any(word == "-" or word.endswith("=-") for word in words)
    given = sys.stdin.buffer.read(_MOST_INPUT).hex() if reads else ""
    try:
        inbox.put(f"{path}.ask", {"words": words, "cwd": os.getcwd(), "stdin": given})
    except OSError as error:
        print(f"muster: cannot reach this run's runner: {error.strerror}", file=sys.stderr)
        return 1
    inbox.ring(folder)
    while (reply := inbox.read(f"{path}.reply")) is None:
        if not is_locked(os.path.join(folder, layout.LOCK)):
            print("muster: this run has ended", file=sys.stderr)
            return 1
        time.sleep(0.02)
    with suppress(OSError):
        os.unlink(f"{path}.reply")
    sys.stdout.write(reply["out"])
    sys.stderr.write(reply["err"])
    return int(reply["status"])
