"""From settings and a remote's URL to its forge, and to what lets git in."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from muster.git.remote import Remote, url_of
from muster.git.unfit import Refused, Unreachable
from muster.git.workspace import Workspace
from muster.model.errors import describe
from muster.model.secrets import GITEA_TOKENS
from muster.model.settings import ForgeSettings, Settings
from muster.store import state_dir
from muster.store.files import read_bytes, safe_name

if TYPE_CHECKING:
    from muster.forges.forge import Forge

_BRIEFLY = 5.0
_OVER_SSH = re.compile(
    r"(?:ssh://(?:[^/]+@)?([\w.-]+)(?::\d+)?/|(?:[^/]+@)?([\w.-]+):(?!//)/?)(.+)"
)


class Site(NamedTuple):
    root: str  # with any folder that it is served from
    host: str
    owner: str
    name: str


class Origin(NamedTuple):
    """A scope's remote. `forge` is None unless it is named, or work lands by pull request."""

    repository: str
    remote: str
    forge: ForgeSettings | None

    @classmethod
    def of(cls, repository: str, settings: Settings, space: Workspace | None = None) -> "Origin":
        is_used = (space or settings).land == "pull_request" or settings.forge != ForgeSettings()
        return cls(repository, settings.remote or "", settings.forge if is_used else None)

    def git(self) -> Remote:
        """Gitea's token also serves git over HTTP. In a variable, it is on no command line."""
        with suppress(Refused):
            if self.forge and self.kind() != "github":
                number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
                access = {
                    "GIT_CONFIG_COUNT": str(number + 1),
                    f"GIT_CONFIG_KEY_{number}": f"http.{self.site().root}/.extraHeader",
                    f"GIT_CONFIG_VALUE_{number}": f"Authorization: token {self.token()}",
                }
                return Remote(self.repository, self.remote, access)
        return Remote(self.repository, self.remote)

    def try_to_fetch(self, branch: str, also: Mapping[str, str] | None = None) -> str | None:
        """For whoever can go on with what was last fetched. Returns why it failed."""
        try:
            self.git()._replace(patience=_BRIEFLY).fetch_branch(branch, also)
        except Unreachable as error:
            return error.message
        return None

    def connect(self) -> "Forge":
        """Raises `Refused` with what is missing. It sends nothing yet."""
        from muster.forges.api import Api

        site = self.site()
        path = f"{quote(site.owner)}/{quote(site.name)}"
        pause_file = os.path.join(state_dir.state_home(), f"rate-{safe_name(site.host)}.json")
        if self.kind() == "github":
            from muster.forges.github import GitHub, through_gh

            return GitHub(Api(site.host, through_gh(site.host, path), pause_file), site.owner)
        from muster.forges.gitea import Gitea, over_http

        token = self.token()
        return Gitea(
            Api(site.host, over_http(site.root, path, token), pause_file, token), site.owner
        )

    def site(self) -> Site:
        url = (self.forge and self.forge.url) or url_of(self.repository, self.remote) or ""
        if ssh := _OVER_SSH.fullmatch(url):
            url = f"https://{(ssh[1] or ssh[2]).replace('ssh.github.com', 'github.com')}/{ssh[3]}"
        with suppress(ValueError):
            parts = urlsplit(url)
            *folder, owner, name = parts.path.strip("/").removesuffix(".git").split("/")
            host = parts.netloc.rpartition("@")[2].lower()
            if parts.scheme in ("http", "https") and host:
                root = "/".join([f"{parts.scheme}://{host}", *folder])
                return Site(root, host, unquote(owner), unquote(name))
        raise Refused(f"the URL of {self.remote} names no forge; set `forge.url`")

    def kind(self) -> str:
        forge, host = self.forge or ForgeSettings(), self.site().host
        if forge.kind:
            return forge.kind
        if host in ("github.com", os.environ.get("GH_HOST")):
            return "github"
        if forge.token_file or any(map(os.environ.get, GITEA_TOKENS)):
            return "gitea"
        ways = "give Gitea's or Forgejo's token in `forge.token_file`, or set `forge.kind: github`"
        raise Refused(f"{host} is not github.com; {ways}")

    def token(self) -> str:
        names = GITEA_TOKENS[::-1] if self.kind() == "forgejo" else GITEA_TOKENS
        where, token = names[0], next(filter(None, map(os.environ.get, names)), "")
        if self.forge and self.forge.token_file:
            where = os.path.expanduser(self.forge.token_file)
            try:
                token = read_bytes(where, 4096).decode("utf-8-sig", "replace")
            except OSError as error:
                raise Refused(f"forge.token_file: {describe(error)}") from None
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise Refused(f"{where} must hold a token for {self.site().host}, and nothing else")
        return token.strip()
