"""The namespaces that make a node, and whether this machine allows them."""

import os

from fleet.system import Unavailable, run

# The node's one user, who is the caller under another number. As root, Nomad's clients would
# need this machine's cgroups, and would share them.
UID = 1000


def unshare() -> list[str]:
    """Runs a command as a node's first process, with the right to mount."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *user, "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child"]


def require() -> None:
    trial = f"ip link add type veth && unshare --map-user={UID} --map-group={UID} true"
    try:
        run(*unshare(), "--mount-proc", "sh", "-c", trial)
    except RuntimeError as error:
        raise Unavailable(f"cannot make namespaces and veths: {error}") from None
