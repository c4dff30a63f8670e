"""One machine, with its power switch and its cable."""

import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from fleet import disk, namespaces, network, openssh, system
from fleet.nomad import Nomad

_BOOT = Path(__file__).with_name("boot.sh")


class Node:
    def __init__(
        self, name: str, number: int, folder: Path, ssh: openssh.OpenSsh, nomad: Nomad
    ) -> None:
        self.name = name
        self.address = network.address(number)
        self.home = folder / "home"
        self.inside_home = disk.HOME
        self.log = folder / "log"  # of sshd and the Nomad client, over all boots
        self._disk = folder
        self._nomad = nomad
        self._cable = network.Cable(number)
        self._unshare: subprocess.Popen[bytes] | None = None
        self._log_at_boot = 0
        disk.format_disk(folder, name)
        ssh.install(folder / "setup", name, self.address)
        nomad.install(folder / "setup", name, self.address)
        self.log.touch()

    def __repr__(self) -> str:
        return f"<Node {self.name}>"

    def cut(self) -> None:
        """Loses every packet, and tells neither end."""
        if self._first_process():
            self._cable.cut()

    def heal(self) -> None:
        if self._first_process():
            self._cable.heal()

    def kill(self) -> None:
        """A power cut. Returns when every process is gone."""
        if not self._unshare:
            return
        # The cable goes first, or the kernel would politely close the node's connections.
        self._cable.remove()
        if first := self._first_process():
            with suppress(psutil.NoSuchProcess):
                first.kill()
        # The first process of a pid namespace is the last to be reaped.
        self._unshare.communicate()
        self._unshare = None

    def boot(self) -> None:
        """Starts it, if it is off, with a whole cable. Returns when it can take work."""
        if self.power_on():
            self.wait_until_ready()

    def power_on(self) -> bool:
        """The first half of `boot`, so that nodes can boot together. False if it was on."""
        if self._first_process():
            return False
        self.kill()  # in case it went down by itself
        self._log_at_boot = self.log.stat().st_size
        settings = (self.name, self.address, str(namespaces.UID), self._disk)
        daemons = (system.program("sshd"), system.NOMAD)
        self._unshare = system.start(
            *namespaces.unshare(), "sh", _BOOT, *settings, *daemons, *disk.software(), log=self.log
        )
        self._wait("namespaces", self._first_process)
        self._cable.lay(self._unshare.pid)
        assert self._unshare.stdin
        self._unshare.stdin.write(b"\n")
        return True

    def wait_until_ready(self) -> None:
        # Until it has registered, the server would speak of the last boot.
        self._wait("registration", lambda: self._has_logged(b"node registration complete"))
        self._wait("sshd", lambda: openssh.answers(self.address))
        self._wait("Nomad client", lambda: self._nomad.is_ready(self.name))

    def processes(self) -> list[psutil.Process]:
        """All that runs in it, under the pids that home sees."""
        first = self._first_process()
        return [first, *first.children(recursive=True)] if first else []

    def _first_process(self) -> psutil.Process | None:
        if not self._unshare or self._unshare.poll() is not None:
            return None
        return next(iter(psutil.Process(self._unshare.pid).children()), None)

    def _has_logged(self, words: bytes) -> bool:
        return words in self.log.read_bytes()[self._log_at_boot :]

    def _wait(self, what: str, condition: Callable[[], object]) -> None:
        assert self._unshare, f"{self.name} is off"
        system.wait_for(f"{self.name}'s {what}", condition, self._unshare, self.log)
