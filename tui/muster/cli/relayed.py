"""The runner's side of `relay.py`: one command, outside the sandbox, as that agent alone."""

import io
import json
import os
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress

from muster.cli.confined import Confined, Needs
from muster.cli.main import run
from muster.cli.session import Session
from muster.model.errors import MusterError
from muster.store import inbox
from muster.store.files import read_bytes

_CLOSED_OPTIONS = {
    ("doctor", "fix"): "an agent may not use `doctor --fix`; ask the operator",
    ("output", "follow"): "an agent in a sandbox may not use `output --follow`",
}


class _Unsent(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        raise Needs(needs_stdin=True)


def _carry_out(path: str, *, from_node: bool) -> int:
    asked = json.loads(read_bytes(path))
    os.unlink(path)
    words = [os.fsdecode(bytes.fromhex(word)) for word in asked["words"]]
    if from_node:
        from muster.cli.from_node import FromNode

        session: Session = FromNode(words, asked)
    else:
        session = Confined(Session(), words, "this run", _CLOSED_OPTIONS)
        with suppress(OSError):  # a sandbox may have folders of its own
            os.chdir(bytes.fromhex(asked["cwd"]))
    given = asked["stdin"]
    sys.stdin = io.TextIOWrapper(_Unsent() if given is None else io.BytesIO(bytes.fromhex(given)))
    return run(words, session)


def main(path: str, *, from_node: bool = False) -> None:
    reply: dict[str, object] = {"status": 1}
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            reply["status"] = _carry_out(path, from_node=from_node)
        except Needs as needs:
            reply |= needs.reply
        except MusterError as error:
            print(f"muster: {error.message}", file=sys.stderr)
        except Exception:  # its caller would otherwise wait for ever
            traceback.print_exc()
    reply |= {"out": out.getvalue(), "err": err.getvalue()}
    inbox.put(f"{os.path.splitext(path)[0]}.reply", reply)


if __name__ == "__main__":
    main(sys.argv[1], from_node=sys.argv[2:] == ["from-node"])
