"""The cockpit through a real OpenSSH server, on loopback with throwaway keys."""

import os
import shlex
from pathlib import Path

import pytest

from cockpit.terminals import Terminal, cockpit_command
from support import alive, wait_for

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("sighup", [True, False])
def test_a_dropped_link_ends_the_cockpit_and_the_work_goes_on(project, sshd, tmp_path, sighup):
    agent = project.script("agent", "print('on it', flush=True); wait_until('go')")
    project.settings(agents={"rex": {"command": agent}}, review="none")
    project.write(1)
    project.write(2, "depends_on: [1]")
    homes = [f"{name}={os.environ[name]}" for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")]
    pid_file = Path(tmp_path, "cockpit.pid")
    start = f"echo $$ > {pid_file}; exec {shlex.join(['env', *homes, *cockpit_command(project)])}"
    # In a session of its own, the cockpit is sent no SIGHUP.
    remote = shlex.join([*([] if sighup else ["setsid", "-w"]), "sh", "-c", start])
    screen = Terminal([*sshd.client, "-tt", "vps", remote], (80, 24))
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
