"""Puts home and the nodes together, and takes them apart."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from fleet import disk, namespaces, network
from fleet.node import Node
from fleet.nomad import Nomad
from fleet.openssh import OpenSsh
from fleet.system import NOMAD, Unavailable, program

_NODES = {"n1": 11, "n2": 12}


def _require_programs() -> None:
    for name in ("ip", "unshare", "pivot_root", "sshd", "ssh", "ssh-keygen"):
        program(name)
    for path in (NOMAD, disk.MUSTER):
        if not path.exists():
            raise Unavailable(f"{path} is not installed")


class Fleet:
    """Runs inside its `with` block, and keeps its files in `folder`, which must be empty or new."""

    def __init__(self, folder: Path) -> None:
        self.home_address = network.address(network.HOME)
        self.nodes: list[Node] = []
        self.env: dict[str, str] = {}  # to be laid over the caller's environment
        self._folder = Path(folder).resolve()

    def __enter__(self) -> Self:
        _require_programs()
        network.require_empty()
        namespaces.require()
        with ExitStack() as undo:
            network.add_bridge()
            undo.callback(network.remove_bridge)
            network.raise_bridge()
            commands = self._folder / "bin"
            commands.mkdir(parents=True)
            (commands / "nomad").symlink_to(NOMAD)
            self._nomad = Nomad(self._folder / "nomad", self.home_address)
            undo.callback(self._nomad.stop)
            ssh = OpenSsh(self._folder / "ssh", commands)
            for name, number in _NODES.items():
                node = Node(name, number, self._folder / name, ssh, self._nomad)
                undo.callback(node.kill)
                self.nodes.append(node)
            self._nomad.bootstrap()
            self._bring_up()
            path = f"{commands}:{os.environ.get('PATH', os.defpath)}"
            # No proxy that the caller has set can be reached from here.
            self.env = self._nomad.env | {"PATH": path, "NO_PROXY": "*", "no_proxy": "*"}
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def nomad(self, *args: str) -> str:
        """The output of the real CLI, run with the management token."""
        return self._nomad.cli(*args)

    def restore(self) -> None:
        """Undoes every fault and purges every job. Files, and what ssh started, stay."""
        self._bring_up()
        self._nomad.purge()

    def _bring_up(self) -> None:
        for node in self.nodes:
            node.heal()
            node.power_on()
        for node in self.nodes:
            node.wait_until_ready()
