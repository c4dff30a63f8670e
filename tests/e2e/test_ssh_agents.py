"""The SSH recipes of docs/remote-agents.md, as they are written, through a real sshd."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.e2e

GUIDE = (Path(__file__).parents[2] / "docs/remote-agents.md").read_text()
PLAIN, GATED = re.findall(r"(?s)```sh\n(.*?)```", GUIDE)
(KEY_LINE,) = re.findall(r"(?s)```text\n(.*?)```", GUIDE)
REPORT = "40 leads, naïvely ranked: $HOME `id` 'all' \"good\""


@pytest.fixture
def agent(project, sshd, tmp_path):
    """Runs lines in a shell on the agent's machine."""
    project.settings(agents={"rex": {}, "aria": {}})
    project.write(1, "title: Find leads")
    (tmp_path / "report.md").write_text(REPORT)

    def shell(lines):
        ssh = f'ssh() {{ {shlex.join(sshd.client)} "$@"; }}\n'
        return subprocess.run(
            ["sh", "-ec", ssh + lines.replace("/srv/shop", str(project.board))],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return shell


@pytest.fixture
def gated(agent, project, sshd):
    line = KEY_LINE.replace("/usr/local/bin", str(Path(sys.executable).parent))
    line = line.replace("/srv/shop", str(project.board))
    sshd.authorized_keys.write_text(line.replace("ssh-ed25519 AAAA...", sshd.public_key))
    return agent


def assert_handed_in_by_rex(project, done):
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("1  Find leads\n")
    task = project.task(1)
    assert task["status"] == "review"
    assert (task["hand_in"]["author"], task["hand_in"]["note"]) == ("rex", REPORT)
    assert {entry["actor"] for entry in project.json("log")} == {"rex"}


def test_plain_ssh(agent, project):
    assert_handed_in_by_rex(project, agent(PLAIN))
    assert agent(PLAIN).returncode == 3


def test_plain_ssh_with_the_board_in_the_environment(agent, project):
    done = agent("ssh -o SetEnv=MUSTER_BOARD=/srv/shop vps muster next --as rex")
    assert done.returncode == 0, done.stderr
    assert project.task(1)["claimed_by"] == "rex"


def test_a_gated_key(gated, project):
    assert_handed_in_by_rex(project, gated(GATED))
    assert "rex: Found 40 leads; checking them now" in project.task(1)["body"]
    added = project.task(2)
    assert (added["title"], added["blocked_by"]) == ("Call the best ten", ["1"])
    assert REPORT in added["body"]
    for command, status in (("next", 3), ("show", 2), ("approve 1", 1), ("list --as rex", 0)):
        assert gated(f"ssh vps muster {command}").returncode == status


def test_a_gated_key_gets_no_shell_no_terminal_and_no_other_name(gated, project, tmp_path):
    mark = tmp_path / "mark"
    for command in (
        "",
        f"touch {mark}",
        f"muster list; touch {mark}",
        "MUSTER_AGENT=aria muster next",
        "muster next --as aria",
        "muster move 1 done --force",
    ):
        done = gated(f"ssh -T vps {shlex.quote(command) if command else ''}")
        assert (done.returncode, done.stdout) == (1, "")
        assert re.fullmatch(r"muster: .*this key .*\n", done.stderr)
    assert "PTY allocation request failed" in gated("ssh -tt vps muster").stderr
    assert project.json("log") == []

    assert gated(f"ssh vps 'muster note 1 $(touch {mark})'").returncode == 0
    assert f"$(touch {mark})" in project.task(1)["body"]
    assert not mark.exists()


def test_variables_that_the_server_accepts_do_not_steer_the_gate(gated, project, tmp_path):
    (tmp_path / "other/active").mkdir(parents=True)
    sent = f"SetEnv=MUSTER_AGENT=aria MUSTER_BOARD={tmp_path}/other"
    task = json.loads(gated(f"ssh -o '{sent}' vps muster next --json").stdout)
    assert (task["claimed_by"], task["path"]) == ("rex", str(project.path(1)))
