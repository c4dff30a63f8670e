from contextlib import ExitStack

import pytest

from e2e.machines.journal import Journal
from fleet import Fleet, Unavailable


@pytest.fixture(scope="session")
def running_fleet(tmp_path_factory):
    with ExitStack() as stack:
        try:
            made = stack.enter_context(Fleet(tmp_path_factory.mktemp("fleet")))
        except Unavailable as reason:
            pytest.skip(str(reason))
        yield made


@pytest.fixture
def fleet(running_fleet):
    """Two nodes that are on and in reach, and no jobs. Their files last from test to test."""
    yield running_fleet
    running_fleet.restore()


@pytest.fixture
def home(fleet, project, monkeypatch):
    """A project whose commands and worker can reach the nodes."""
    for name, value in fleet.env.items():
        monkeypatch.setenv(name, value)
    yield project
    print(project.run("log").out, project.run("output", 1).out)
    project.close()


@pytest.fixture
def journal(fleet):
    made = Journal(fleet)
    yield made
    made.signal("go")
