"""How a task's work stands to its pull request's branch, which others may extend or rewrite."""

from typing import NamedTuple

from muster.git.commands import make_commit
from muster.git.repository import contains, resolve
from muster.git.workspace import Workspace


class Standing(NamedTuple):
    theirs: str | None  # the branch's tip; None if the remote has no such branch
    had: str | None  # the branch as it was when the work last took it in, or was pushed to it
    lacks: bool  # others have done something there since

    def to_merge(self, space: Workspace) -> str:
        """If they rewrote it, a commit that says so, as a merge would keep what they dropped."""
        assert self.theirs
        top, theirs = space.repository, self.theirs
        if self.had is None or contains(top, theirs, self.had):
            return theirs
        return make_commit(top, f"{theirs}^{{tree}}", [self.had, theirs], space.message)


def standing_of(space: Workspace, commit: str) -> Standing:
    top = space.repository
    theirs, had = resolve(top, space.pull_ref), resolve(top, space.had_ref)
    if theirs is None:
        return Standing(None, None, lacks=False)
    if (offered := resolve(top, space.offered_ref)) and contains(top, commit, offered):
        had = offered
    if had is None or contains(top, theirs, had):
        return Standing(theirs, had, lacks=theirs != had and not contains(top, commit, theirs))
    same = resolve(top, f"{had}^{{tree}}") == resolve(top, f"{theirs}^{{tree}}")
    return Standing(theirs, had, lacks=not (same and resolve(top, f"{had}^2") == theirs))


def dropped_from_target(space: Workspace, commit: str) -> list[str]:
    """The commits that earlier revisions began on, which it still holds and the target does not."""
    top, tip = space.repository, space.tip() or ""
    return [b for b in space.bases if contains(top, commit, b) and not contains(top, tip, b)]
