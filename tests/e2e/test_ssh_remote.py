"""An origin behind a real sshd, with a worker that was started from a terminal."""

import pty
import shlex
import subprocess
from pathlib import Path

import pytest

from repositories import why
from support import MUSTER, wait_for
from teams import Team

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("question", ["host key", "passphrase"])
def test_ssh_asks_nobody_and_landing_goes_on_once_it_need_not(project, sshd, question):
    team, config = Team(project), Path(sshd.client[-1])
    config.write_text(config.read_text().replace("BatchMode yes", ""))
    project.git("config", "core.sshCommand", shlex.join(sshd.client))
    project.git("remote", "set-url", "origin", f"vps:{team.origin}")
    known, key = config.with_name("known"), config.with_name("user")
    spoiled = known if question == "host key" else key
    sound = spoiled.read_bytes()
    if question == "host key":
        known.write_text("")
    else:
        subprocess.run(["ssh-keygen", "-qp", "-P", "", "-N", "a phrase", "-f", key], check=True)

    terminal, its_end = pty.openpty()
    command = ["setsid", "--ctty", *MUSTER, "--board", project.board, "worker", "run"]
    with open(terminal), open(its_end) as stdin, subprocess.Popen(command, stdin=stdin) as worker:
        try:
            wait_for(lambda: why(project) == "remote")
            said = "Host key verification failed" if question == "host key" else "Permission denied"
            assert said in project.task(1)["why"]
            spoiled.write_bytes(sound)
            wait_for(lambda: project.status(1) == "done")
        finally:
            worker.terminate()
    assert (team.files(), project.task(1)["attempts"]) == (["file-1", "shared.txt"], 0)
