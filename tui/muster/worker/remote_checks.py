"""What would stop work from landing on the team's repository. It only reads there."""

import os
from collections.abc import Iterator

from muster.forges.connect import Origin
from muster.git.workspace import target_of
from muster.model.errors import MusterError, describe
from muster.model.settings import Scope, Settings, scopes_of
from muster.operations.doctor import Finding
from muster.rules.remotes import pushes
from muster.store.store import Store


def check_remotes(store: Store, settings: Settings) -> list[Finding]:
    scopes = scopes_of(settings).values()
    found = dict[object, list[Finding]]()
    for scope in filter(pushes, scopes):
        if (top := store.repository(scope)) and (target := target_of(store, scope)):
            key = (Origin.of(top, scope), target)
            if key not in found:
                found[key] = list(_check(store, scope, *key))
    unused = any(scope.remote or scope.land != "merge" for scope in scopes)
    if unused and all(scope.workspace == "shared" for scope in scopes):
        text = "muster.yml: `land` and `remote` do nothing without `workspace: worktree`"
        found[None] = [Finding(text)]
    return [finding for findings in found.values() for finding in findings]


def _check(store: Store, scope: Scope, origin: Origin, target: str) -> Iterator[Finding]:
    at = f"muster.yml: projects.{scope.project}." if scope.project else "muster.yml: "
    if not store.settings_accepted():  # they say where a token is sent
        text = f"{at}remote: not tried, until `muster worker reload` has accepted these settings"
        yield Finding(text, warning=True)
        return
    try:
        if origin.git().fetch_branch(target) is None:
            advice = f"`git push {origin.remote} {target}` makes it"
            yield Finding(f"{at}remote: {origin.remote} has no branch {target}; {advice}")
    except (MusterError, OSError) as error:
        yield Finding(f"{at}remote: {origin.remote} is out of reach: {describe(error)}")
    if origin.forge is None:
        return
    try:
        if not origin.connect().can_push():
            yield Finding(f"{at}forge: this login may not write to the repository")
    except (MusterError, OSError) as error:
        yield Finding(f"{at}forge: {describe(error)}")
    token_file = os.path.realpath(os.path.expanduser(origin.forge.token_file or "/"))
    if token_file.startswith(f"{origin.repository}/"):
        yield Finding(f"{at}forge.token_file: it lies in the repository, and could be committed")
