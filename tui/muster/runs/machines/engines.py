"""What places a run and opens a channel to it. Muster itself schedules no machines."""

from __future__ import annotations

import shlex

from muster.runs.machines.link import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from muster.runs.machines.link import Channel, Down
    from muster.runs.spec import Trip

# The user's config is left to say all else. A run must never be the master of a shared connection,
# which would end with it.
_SSH = (
    *("ssh", "-T", "-a", "-x", "-oBatchMode=yes", "-oConnectTimeout=10", "-oControlMaster=no"),
    *("-oServerAliveInterval=10", "-oServerAliveCountMax=3", "-oClearAllForwardings=yes"),
    "-oRemoteCommand=none",
)


class Unplaced(Exception):
    """It has no node yet. With a text, none can be found for now."""


class Engine:
    """As it stands here, a prefix that runs a command on one machine: `ssh`, or the operator's."""

    starts_keeper = False  # if not, attaching does

    def __init__(self, name: str, machine: Mapping[str, Any]) -> None:
        self.name, self.machine = name, machine

    def place(self, trip: Trip) -> tuple[str, str]:
        """An address for `open`, and the node's name. Raises `Unplaced` or `Down`."""
        return self.name, self.name

    def shun(self, node: str, cause: Down) -> bool:
        """That node could not start the run. True if `place` will look for another."""
        return False

    def open(self, address: str) -> Channel:
        host, prefix = self.machine["ssh"], self.machine["command"]
        if host:
            return Program([*_SSH, "--", host, shlex.join(self.muster("node", "attach"))])
        if isinstance(prefix, str):
            prefix = ["/bin/sh", "-c", f'{prefix.strip()} "$@"', "sh"]
        return Program([*prefix, self.machine["muster"], "node", "attach"])

    def release(self, trip: Trip) -> None:
        """Once the run is over, or is given up. Raises `Down`."""

    def muster(self, *words: str) -> list[str]:
        """Without a login shell, nothing has put the folder of pipx and uv on the PATH."""
        program = self.machine["muster"]
        home = "~/" if program.startswith("~/") else ""
        command = home + shlex.join([program.removeprefix(home), *words])
        return ["/bin/sh", "-c", f'PATH="$PATH:$HOME/.local/bin"; export PATH; exec {command}']


def engine_for(name: str, machine: Mapping[str, Any], env: Mapping[str, str]) -> Engine:
    """`machine` has the fields of `settings.Machine`."""
    if not machine["nomad"]:
        return Engine(name, machine)
    from muster.runs.machines.nomad import Nomad

    return Nomad(name, machine, env)
