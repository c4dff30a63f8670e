"""Throwaway keys, each node's sshd, and an `ssh` for home that knows the nodes."""

import shlex
import shutil
import socket
from pathlib import Path

from fleet import disk
from fleet.system import program, run

PORT = 2222  # the node's user may not have 22


def _make_key(path: Path) -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)


def answers(address: str) -> bool:
    with socket.create_connection((address, PORT), timeout=1) as connection:
        return connection.recv(4) == b"SSH-"


class OpenSsh:
    def __init__(self, folder: Path, commands: Path) -> None:
        self._folder = folder
        folder.mkdir()
        _make_key(folder / "user")
        (folder / "config").write_text(f"""\
Port {PORT}
User {disk.USER}
IdentityFile "{folder}/user"
UserKnownHostsFile "{folder}/known"
GlobalKnownHostsFile none
StrictHostKeyChecking yes
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
""")
        command = shlex.join([program("ssh"), "-F", str(folder / "config")])
        (commands / "ssh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (commands / "ssh").chmod(0o755)

    def install(self, setup: Path, name: str, address: str) -> None:
        _make_key(setup / "host_key")
        shutil.copy(self._folder / "user.pub", setup / "authorized_keys")
        (setup / "sshd_config").write_text(f"""\
ListenAddress {address}:{PORT}
HostKey {disk.SETUP}/host_key
PidFile none
AuthorizedKeysFile {disk.SETUP}/authorized_keys
StrictModes no
UsePAM no
AuthenticationMethods publickey
SetEnv PATH={disk.PATH}
""")
        with (self._folder / "known").open("a") as known:
            known.write(f"[{address}]:{PORT} {(setup / 'host_key.pub').read_text()}")
        with (self._folder / "config").open("a") as config:
            config.write(f"Host {name}\nHostName {address}\n")
