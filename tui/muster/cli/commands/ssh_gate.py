"""`muster ssh-gate`: all that one SSH key may do."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from muster.cli.main import run
from muster.cli.session import REVIEWER_COMMANDS, Session, verb
from muster.model.errors import MusterError, UsageError
from muster.model.text import one_line
from muster.rules.permissions import AGENT_VERBS

# Whether the name may judge is for the reviewer's commands themselves to say.
_COMMANDS = (*AGENT_VERBS, *REVIEWER_COMMANDS)
_ONLY_VERBS = f"this key may only run `muster VERB`, with one of {', '.join(AGENT_VERBS)}"
_CLOSED_OPTIONS = {
    ("doctor", "fix"): "this key may not use `doctor --fix`; ask the operator",
    # The key cannot write a file here, so any that it named would be someone else's, like .env.
    ("submit", "artifacts"): "this key may not name the server's files; send text with --note -",
}


class _Gated(Session):
    """Judges what click has parsed, so no spelling of an option can read differently here."""

    def __init__(self, gate: Session, words: list[str]) -> None:
        super().__init__()
        self.name, self.board = gate.actor, gate.store.root
        # Compared as text: looking a path up would tell the caller what exists here.
        self._board_names = {os.path.normpath(path) for path in (self.board, gate.board) if path}
        self._asks_json = "--json" in words

    def choose(self, attribute: str, typed: str) -> None:
        if attribute == "name" and typed.lstrip("@").lower() != self.actor.lower():
            raise self._refusal(f"this key acts only as {self.actor}; leave --as out")
        if attribute == "board" and os.path.normpath(typed) not in self._board_names:
            raise self._refusal("this key works only on its own board; leave --board out")

    def admit(self, command: str, options: Mapping[str, Any]) -> None:
        if command not in _COMMANDS:
            raise self._refusal(f"`{one_line(command, 40)}` is refused: {_ONLY_VERBS}")
        for option, value in options.items():
            if value and (reason := _CLOSED_OPTIONS.get((command, option))):
                raise self._refusal(reason)

    def open_cockpit(self, *, read_only: bool = False, ascii_only: bool = False) -> None:
        raise self._refusal(f"the cockpit is refused: {_ONLY_VERBS}")

    def _refusal(self, message: str) -> MusterError:
        self.json |= self._asks_json  # parsing may not have come to it yet
        return MusterError("not_allowed", message)


@verb("ssh-gate", 'restrict,command="muster ssh-gate --as rex --board /srv/shop" ssh-ed25519 ...')
def ssh_gate(session: Session) -> int:
    """Limit an SSH key to one agent's verbs on one board.

    Make it the key's forced command in authorized_keys. It runs the `muster` command that the
    client asked for, with no shell.
    """
    # Where sshd accepts a client's variables, these are the client's word and not the operator's.
    if not session.name:
        raise UsageError("no_agent", "ssh-gate needs --as NAME in its line in authorized_keys")
    if os.environ.get("MUSTER_BOARD") and not session.board:
        message = "ssh-gate does not trust MUSTER_BOARD; put --board in its line in authorized_keys"
        raise MusterError("not_allowed", message)
    for name in [name for name in os.environ if name.startswith("MUSTER_")]:
        del os.environ[name]

    try:
        program, *words = shlex.split(os.environ.get("SSH_ORIGINAL_COMMAND", "")) or [""]
    except ValueError as error:
        raise UsageError("usage", f"cannot read the command: {str(error).lower()}") from None
    if "=" in program or os.path.basename(program) != "muster":
        session.json |= "--json" in words
        cause = "variables cannot be set" if "=" in program else "there is no shell here"
        raise MusterError("not_allowed", f"{cause}: {_ONLY_VERBS}")
    return run(words, _Gated(session, words))
