import pytest

from muster.forges.connect import Origin
from muster.git.unfit import Refused
from muster.model.settings import ForgeSettings


def origin(project, url, **forge):
    project.git("init", "-q")
    project.git("config", "remote.origin.url", url)
    return Origin(str(project.root), "origin", ForgeSettings(**forge))


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    for name in ("GITEA_TOKEN", "FORGEJO_TOKEN", "GH_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("url", "root"),
    [
        ("git@github.com:team/shop.git", "https://github.com"),
        ("ssh://git@ssh.github.com:443/team/shop.git", "https://github.com"),
        ("https://me:s3cret@GitHub.com/team/shop/", "https://github.com"),
        ("http://me:s3cret@git.example:3000/team/shop", "http://git.example:3000"),
        ("ssh://git@git.example:2222/team/shop", "https://git.example"),
        ("http://git.example:3000/gitea/team/shop.git", "http://git.example:3000/gitea"),
    ],
)
def test_the_forge_is_told_from_the_remotes_url(project, url, root):
    site = origin(project, url).site()
    assert (site.root, site.owner, site.name) == (root, "team", "shop")


@pytest.mark.parametrize(
    "url", ["/srv/git/shop.git", "../team/shop", "file:///team/shop", "vps:shop"]
)
def test_a_url_with_no_forge_asks_for_the_setting(project, url):
    with pytest.raises(Refused, match=r"set `forge\.url`"):
        origin(project, url).connect()


def test_giteas_token_goes_only_to_its_own_site(project, monkeypatch):
    with pytest.raises(Refused, match=r"git\.example is not github\.com"):
        origin(project, "https://git.example/team/shop").connect()
    monkeypatch.setenv("GITEA_TOKEN", "abc123")
    own = origin(project, "https://git.example/team/shop")
    assert own.git().access["GIT_CONFIG_KEY_0"] == "http.https://git.example/.extraHeader"
    assert own._replace(forge=None).git().access == {}
    assert origin(project, "https://github.com/team/shop").git().access == {}


def test_a_token_file_that_holds_more_is_not_sent(project):
    file = project.root / "token"
    file.write_text("token: abc123\n")
    with pytest.raises(Refused, match="and nothing else") as refused:
        origin(project, "https://git.example/team/shop", token_file=str(file)).connect()
    assert "abc123" not in refused.value.message
