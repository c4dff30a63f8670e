"""Bringing the operator's own target branch up to the remote's, where that is safe."""

from muster.git.advance import advance
from muster.git.commands import answer, make_commit
from muster.git.repository import changed_between, contains, lies_in, tip_of
from muster.git.snapshot import with_paths_from
from muster.git.unfit import MustWait
from muster.git.workspace import Workspace


def follow_remote(space: Workspace, *, commits_board: bool) -> str | None:
    """Says why, if it stays behind. The work has landed, so nothing waits for this."""
    top, target = space.repository, space.target or ""
    ours, theirs = tip_of(top, target), space.tip()
    if not (ours and theirs) or contains(top, ours, theirs):
        return None
    new = theirs if contains(top, theirs, ours) else None
    if new is None and commits_board:
        new = _joined_with_board(space, ours, theirs)
    if new is None:
        return f"it has commits that {space.target_name} lacks"
    try:
        advance(top, target, ours, new, f"muster: follow {space.target_name}")
    except MustWait as wait:
        return wait.obstacle.advice if wait.obstacle else "it moved meanwhile"
    return None


def _joined_with_board(space: Workspace, ours: str, theirs: str) -> str | None:
    """`git_history` keeps the branch ahead for good, by commits that change only the board."""
    top = space.repository
    if not (fork := answer(top, "merge-base", ours, theirs)):
        return None
    own = changed_between(top, fork, ours)
    if not all(lies_in(path, space.board_paths) for path in own):
        return None
    if set(own) & set(changed_between(top, fork, theirs)) & set(changed_between(top, ours, theirs)):
        return None
    tree = with_paths_from(top, theirs, ours, own)
    return make_commit(top, tree, [ours, theirs], f"Merge {space.target_name}")
