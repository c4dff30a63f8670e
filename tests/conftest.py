import os
import signal

import pytest

from nodes import Node
from support import Project

# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def clean_environment(tmp_path_factory, monkeypatch):
    """No test sees the developer's boards, accepted settings, preferences or git identity."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(("MUSTER_", "GIT_"))]:
        monkeypatch.delenv(name)
    for name in ("COLUMNS", "LINES"):  # which would override the size of a test's terminal
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)


@pytest.fixture
def project(tmp_path):
    """A project folder with an empty board in `board/`. Its processes end with the test."""
    made = Project(tmp_path / "project")
    (made.board / "active").mkdir(parents=True)
    yield made
    made.close()


@pytest.fixture
def node(tmp_path, project):
    """Another machine for that project."""
    made = Node(tmp_path / "box")
    yield made
    project.close()  # or its worker would attach again
    made.kill()
