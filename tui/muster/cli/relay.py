"""`muster` in a sandbox or on a node, out of the board's reach: the run's runner carries it out."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

from muster.store import inbox
from muster.store import run_layout as layout
from muster.store.files import is_locked, read_bytes

_MOST_INPUT = 2**20


def through_runner(relay: str, words: list[str]) -> int:
    on_a_node = "MUSTER_MACHINE" in os.environ  # which has no board to serve
    if _verb(words) == "mcp" and not on_a_node:  # a CLI starts its MCP servers outside the sandbox
        from muster.cli.main import run
        from muster.cli.session import Session

        return run(words, Session())
    try:
        reply = _ask(relay, words, None)
        if reply and reply.get("needs_stdin"):  # only then, as an idle one would never end
            reply = _ask(relay, words, sys.stdin.buffer.read(_MOST_INPUT))
        elif reply and (name := reply.get("needs_file")):
            try:
                data = read_bytes(os.path.expanduser(name), _MOST_INPUT)
            except OSError as error:
                print(f"muster: {name}: {error.strerror}", file=sys.stderr)
                return 1
            reply = _ask(relay, words, data)
    except OSError as error:
        print(f"muster: cannot reach this run's runner: {error.strerror}", file=sys.stderr)
        return 1
    if reply is None:
        print("muster: this run has ended", file=sys.stderr)
        return 1
    with suppress(BrokenPipeError):
        print(reply["out"], end="", flush=True)
    sys.stderr.write(reply["err"])
    return int(reply["status"])


def _verb(words: list[str]) -> str:
    for before, word in zip(["", *words], words, strict=False):
        if not word.startswith("-") and before not in ("--as", "--board"):
            return word
    return ""


def _ask(relay: str, words: list[str], stdin: bytes | None) -> Any:
    """The reply, or None once the runner is gone. Bytes go as hex, as they need not be text."""
    folder, path = os.path.dirname(relay), os.path.join(relay, os.urandom(8).hex())
    asked = {
        "words": [os.fsencode(word).hex() for word in words],
        "cwd": os.getcwdb().hex(),
        "stdin": None if stdin is None else stdin.hex(),
    }
    inbox.put(f"{path}.ask", asked)
    inbox.ring(folder)
    while not os.path.exists(f"{path}.reply") and is_locked(os.path.join(folder, layout.LOCK)):
        time.sleep(0.02)
    reply = inbox.read(f"{path}.reply")
    with suppress(OSError):
        os.unlink(f"{path}.reply" if reply else f"{path}.ask")
    return reply
