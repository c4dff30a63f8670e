"""The runner's side of `relay.py`: one command, outside the sandbox, as that agent alone."""

import io
import json
import os
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout

from muster.cli.confined import Confined
from muster.cli.main import run
from muster.cli.session import Session
from muster.store import inbox
from muster.store.files import read_bytes

_CLOSED_OPTIONS = {
    ("doctor", "fix"): "an agent may not use `doctor --fix`; ask the operator",
    ("output", "follow"): "an agent in a sandbox may not use `output --follow`",
}


def _carry_out(path: str) -> int:
    asked = json.loads(read_bytes(path))
    os.unlink(path)
    words = list(map(str, asked["words"]))
    session = Confined(Session(), words, "this run", _CLOSED_OPTIONS)
    if os.path.isdir(asked["cwd"]):  # a sandbox may have folders of its own
        os.chdir(asked["cwd"])
    sys.stdin = io.TextIOWrapper(io.BytesIO(bytes.fromhex(asked["stdin"])))
    return run(words, session)


def main(path: str) -> None:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            status = _carry_out(path)
        except Exception:  # its caller would otherwise wait for ever
            traceback.print_exc()
            status = 1
    reply = {"status": status, "out": out.getvalue(), "err": err.getvalue()}
    inbox.put(f"{os.path.splitext(path)[0]}.reply", reply)


if __name__ == "__main__":
    main(sys.argv[1])
