"""The teammate's clone, and the commits that it pushes."""

from collections.abc import Callable

from soak.git_ import tokens
from soak.git_.repository import TARGET, Repository
from soak.git_.team.agent import BREAKAGE
from soak.git_.team.project import CLONE
from soak.site import Site
from soak.storm import Stuck

_TRIES = 20


class Clone(Repository):
    def __init__(self, site: Site) -> None:
        super().__init__(site.folder / CLONE)
        self.site = site

    def push_token(self, path: str = "", before: str = "") -> str:
        token = tokens.new(tokens.TEAM)
        path = f"{self.path}/{path or f'team/{token[-12:]}.txt'}"
        self._push(lambda: tokens.append(path, token, before), token)
        return token

    def break_main(self) -> str:
        return self.push_token(BREAKAGE)

    def mend_main(self) -> None:
        self._push(lambda: self("rm", "-q", BREAKAGE), "")

    def _push(self, change: Callable[[], object], token: str) -> None:
        for _ in range(_TRIES):  # Muster wins some races too
            self("fetch", "-q")
            self("reset", "-q", "--hard", f"origin/{TARGET}")
            change()
            self("add", "-A")
            self("commit", "-qm", "The teammate's")
            if not (done := self.run("push", "-q", "origin", TARGET)).returncode:
                self.site.record("pushed", detail=f"{self('rev-parse', 'HEAD')} {token}")
                self.site.count("teammate: commits")
                return
        raise Stuck(f"the teammate cannot push: {done.stderr}")
