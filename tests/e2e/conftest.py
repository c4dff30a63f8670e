import getpass
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from support import wait_for


class Sshd(NamedTuple):
    client: list[str]  # ssh, knowing one host: `vps`
    public_key: str
    authorized_keys: Path  # at first, that key with no options


@pytest.fixture
def sshd(tmp_path):
    """A real OpenSSH server on loopback, with throwaway keys and `muster` on its PATH."""
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install openssh-server"
    folder = tmp_path / "ssh"
    folder.mkdir()
    for name in ("host", "user"):
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", folder / name]
        subprocess.run(command, check=True)
    shutil.copy(folder / "user.pub", folder / "authorized_keys")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "client_config").write_text(f"""\
Host vps
HostName 127.0.0.1
Port {port}
User {getpass.getuser()}
IdentityFile {folder}/user
UserKnownHostsFile {folder}/known
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
""")
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    # AcceptEnv is a careless setting, here so that tests can show that it does no harm.
    (folder / "server_config").write_text(f"""\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
PidFile none
AuthorizedKeysFile {folder}/authorized_keys
StrictModes no
UsePAM no
AuthenticationMethods publickey
DisableForwarding yes
PermitUserRC no
AcceptEnv MUSTER_*
SetEnv HOME={folder} PATH={path} XDG_STATE_HOME={os.environ["XDG_STATE_HOME"]}
""")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # its service would have made this
    log = folder / "log"
    log.touch()
    server = subprocess.Popen([program, "-D", "-E", log, "-f", folder / "server_config"])
    try:
        wait_for(lambda: "Server listening" in log.read_text() or server.poll() is not None)
        assert server.poll() is None, log.read_text()
        client = [shutil.which("ssh"), "-F", str(folder / "client_config")]
        yield Sshd(client, (folder / "user.pub").read_text().strip(), folder / "authorized_keys")
    finally:
        server.terminate()
        server.wait()
