"""The cockpit through a real OpenSSH server, on loopback with throwaway keys."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from cockpit.terminals import Terminal, cockpit_command
from support import alive, wait_for

pytestmark = pytest.mark.e2e


@pytest.fixture
def ssh(tmp_path):
    """The start of a command line that logs in to a server of this test's own."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert sshd, "install openssh-server"
    for name in ("host", "user"):
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name]
        subprocess.run(command, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nUsePAM no\n"
        "AuthenticationMethods publickey\nDisableForwarding yes\nPermitUserRC no\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # its service would have made this
    log = tmp_path / "sshd.log"
    log.touch()
    server = subprocess.Popen([sshd, "-D", "-E", log, "-f", tmp_path / "sshd_config"])
    try:
        wait_for(lambda: "Server listening" in log.read_text() or server.poll() is not None)
        assert server.poll() is None, log.read_text()
        options = {
            "UserKnownHostsFile": tmp_path / "known",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "BatchMode": "yes",
        }
        yield [
            *("ssh", "-tt", "-F", os.devnull, "-i", str(tmp_path / "user"), "-p", str(port)),
            *(f"-o{name}={value}" for name, value in options.items()),
            f"{getpass.getuser()}@127.0.0.1",
        ]
    finally:
        server.terminate()
        server.wait()


@pytest.mark.parametrize("sighup", [True, False])
def test_a_dropped_link_ends_the_cockpit_and_the_work_goes_on(project, ssh, tmp_path, sighup):
    agent = project.script("agent", "print('on it', flush=True); wait_until('go')")
    project.settings(agents={"rex": {"command": agent}}, review="none")
    project.write(1)
    project.write(2, "depends_on: [1]")
    homes = [f"{name}={os.environ[name]}" for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")]
    pid_file = Path(tmp_path, "cockpit.pid")
    start = f"echo $$ > {pid_file}; exec {shlex.join(['env', *homes, *cockpit_command(project)])}"
    # In a session of its own, the cockpit is sent no SIGHUP.
    remote = shlex.join([*([] if sighup else ["setsid", "-w"]), "sh", "-c", start])
    screen = Terminal([*ssh, remote], (80, 24))
    try:
        screen.sees("Accept these settings?")
        screen.send("y")
        screen.sees("running", "on it")
        screen.send("cover the link\r")
        screen.sees("Noted on")
        cockpit, worker = int(pid_file.read_text()), project.store().worker_state().pid
        assert alive(cockpit)
    finally:
        screen.close()  # kills the client, with no goodbye
    wait_for(lambda: not alive(cockpit), 10)
    assert alive(worker)
    project.signal("go")
    wait_for(lambda: project.status(2) == "done")
