"""The systemd unit, with a stand-in for `systemctl` that runs its `ExecStart`."""

import os
from pathlib import Path

import pytest

from muster.worker import unit

SYSTEMCTL = """#!/bin/sh
echo "$@" >> {root}/trace
test -e {root}/no-bus && exit 1
exec </dev/null >/dev/null 2>&1
eval "$(sed -n 's/^ExecStart=//p' {file})" &
"""


@pytest.fixture
def enabled(project, monkeypatch):
    project.settings(agents={"rex": {}})
    root, wants = project.root.parent, "systemd/user/default.target.wants"
    file = Path(os.environ["XDG_CONFIG_HOME"], wants, "shop.service")
    file.parent.mkdir(parents=True)
    file.write_text(project.ok("worker", "unit"))
    (root / "bin").mkdir()
    (root / "bin/systemctl").write_text(SYSTEMCTL.format(root=root, file=file))
    (root / "bin/systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(unit, "_LINGERING", str(root))
    return file


def test_it_leaves_runners_alive_and_runs_only_accepted_settings(project):
    text = project.ok("worker", "unit")
    assert "OOMPolicy=continue" in text
    for words in ("KillMode=process", '"--accepted"', "enable-linger", str(project.board)):
        assert words in text


@pytest.mark.parametrize("reachable", [True, False])
def test_start_goes_through_the_boards_unit(project, enabled, reachable):
    project.signal("bus" if reachable else "no-bus")
    assert project.json("worker", "start")["running"]
    assert project.trace() == ["--user restart -- shop.service"]
    assert (project.board / ".muster/worker.log").exists() != reachable


def test_another_boards_unit_is_left_alone(project, enabled):
    enabled.write_text(enabled.read_text().replace('/board"', '/board2"'))
    assert "shop.service" not in project.ok("worker", "start")
    assert project.trace() == []


@pytest.mark.skipif(not os.path.exists("/proc/self/cgroup"), reason="needs Linux")
@pytest.mark.parametrize("command", [("doctor",), ("worker", "status")])
def test_what_would_end_the_worker_at_logout_is_warned_of(project, enabled, command):
    said = project.ok(*command)
    assert "runs outside" not in said
    project.signal(said.partition("enable-linger ")[2].partition("`")[0])
    assert "linger" in said and "linger" not in project.ok(*command)
    project.start_worker()
    assert "the worker runs outside shop.service" in project.ok(*command)
