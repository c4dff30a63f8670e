"""The git soak's project, with a bare origin and the teammate's clone of it."""

import shlex
import sys

from soak.git_ import project
from soak.git_.repository import TARGET, Repository, origin
from soak.git_.team.cues import CUES
from soak.site import Site

LINK = "link-to-origin"  # Muster's only way there, which the teammate takes away
CLONE = "teammate"
_AGENTS = "soak.git_.team.agent"


def build(site: Site, dealt: dict[str, str]) -> None:
    # `git_history` goes by even seeds, so four seeds in a row have every pairing.
    land = "squash" if site.seed % 4 in (1, 2) else "merge"
    project.build(site, dealt, _AGENTS, remote="origin", poll_every="1s", land=land)
    (site.folder / CUES).mkdir()
    git, shared = Repository(site.project), origin(site.folder)
    git("init", "-q", "--bare", "-b", TARGET, shared.path)
    shared("config", "core.logAllRefUpdates", "true")  # it takes a forced push, and this shows it
    shared("config", "receive.autogc", "false")
    (site.folder / LINK).symlink_to(shared.path)
    git("remote", "add", "origin", str(site.folder / LINK))
    git("push", "-qu", "origin", TARGET)
    git("clone", "-q", "-c", "maintenance.auto=false", shared.path, str(site.folder / CLONE))
    hook = site.project / ".git" / "hooks" / "pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -S -m {_AGENTS} pre_push\n")
    hook.chmod(0o755)
