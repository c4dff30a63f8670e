import os
import tempfile
from pathlib import Path

import pytest

import mock_github
from e2e.forges.gitea_server import running_gitea
from support import wait_for
from teams import Team

_GH = Path(__file__).parents[3] / ".tools/gh/bin/gh"
# It counts its runs in its file, and keeps each prompt.
WORK = 'cat > {root}/../prompt-$MUSTER_TASK; echo "run $(date +%N)" >> file-$MUSTER_TASK'


@pytest.fixture(autouse=True)
def no_route(monkeypatch):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "run these through tools/scripts/no_route.sh"
    for name in [name for name in os.environ if name.upper().endswith(("_PROXY", "_TOKEN"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server


def _team(project, command=WORK, **settings):
    settings = {
        "land": "pull_request",
        "gate": "test ! -e broken",
        "poll_every": "200ms",
    } | settings
    return Team(project, command.replace("{root}", str(project.root)), **settings)


@pytest.fixture
def on_gitea(project, gitea, monkeypatch):
    def make(command=WORK, repository=None, **settings):
        hub = gitea.new_repository(**repository or {})
        team = _team(project, command, url=hub.mates_url, **settings)
        wait_for(lambda: not hub.call("mate", "GET", "")["empty"])
        project.git("remote", "set-url", "origin", hub.url)  # so only Muster's token lets it in
        monkeypatch.setenv("GITEA_TOKEN", gitea.tokens["bot"])
        team.hub, team.token = hub, gitea.tokens["bot"]
        return team

    return make


@pytest.fixture
def on_github(project, monkeypatch):
    """The real `gh`, with a home of its own, and all its requests led to the mock's socket."""
    assert _GH.exists(), "run `make e2e`"
    with tempfile.TemporaryDirectory() as short:  # a socket's path has a limit
        home = Path(short)
        (home / "config.yml").write_text(f"http_unix_socket: {home}/socket\n")
        (home / "gh").symlink_to(_GH)
        variables = {"GH_CONFIG_DIR": short, "HOME": short, "GH_HOST": mock_github.HOST}
        variables |= {
            "GH_ENTERPRISE_TOKEN": mock_github.TOKEN,
            "PATH": f"{short}:{os.environ['PATH']}",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        hub = mock_github.MockGitHub(project.root.parent / "origin.git", home / "socket")

        def make(command=WORK, **settings):
            team = _team(project, command, **settings)
            url = f"git@{mock_github.HOST}:team/shop.git"
            project.git("config", f"url.{team.origin}.insteadOf", url)
            project.git("remote", "set-url", "origin", url)
            team.hub, team.token = hub, mock_github.TOKEN
            return team

        yield make
        hub.close()


@pytest.fixture(params=["gitea", "github"])
def on_forge(request):
    return request.getfixturevalue(f"on_{request.param}")
