"""`muster ssh-gate`: all that one SSH key may do."""

import os
import shlex

from muster.cli.confined import Confined, only_verbs
from muster.cli.main import run
from muster.cli.session import Session, verb
from muster.model.errors import MusterError, UsageError

_CLOSED_OPTIONS = {
    ("doctor", "fix"): "this key may not use `doctor --fix`; ask the operator",
    # The key cannot write a file here, so any that it named would be someone else's, like .env.
    ("submit", "artifacts"): "this key may not name the server's files; send text with --note -",
    ("add", "source"): "this key may not name the server's files; send the plan with --from -",
}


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
        raise MusterError("not_allowed", f"{cause}: {only_verbs('this key')}")
    return run(words, Confined(session, words, "this key", _CLOSED_OPTIONS))
