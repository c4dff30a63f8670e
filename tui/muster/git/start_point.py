"""The commit that a worktree's diff is taken from, whoever has rewritten what since."""

from itertools import pairwise, takewhile

from muster.git.commands import answer, git, make_commit
from muster.git.reflog import made_in, moves
from muster.git.repository import contains, heads, resolve, tracking_ref, unfinished
from muster.git.workspace import Workspace


def base(space: Workspace) -> str | None:
    """The newest of the target's commits that the work builds on, even if it was dropped."""
    path, tip = space.worktree, space.tip()
    tops, noted = heads(path), resolve(path, space.base_ref)
    if tops == [noted] == [tip]:  # nothing has been committed on either side
        return noted
    shared = answer(path, "merge-base", tip, *tops) if tip else None
    if tip and noted and (dropped := _taken_in_and_dropped(space, tops, tip, noted)):
        noted = dropped
    if noted and any(contains(path, head, noted) for head in tops):
        return shared if shared and contains(path, shared, noted) else noted
    return (tip and noted and tops and _replayed(path, noted, tip)) or shared or noted


def _taken_in_and_dropped(space: Workspace, tops: list[str], tip: str, noted: str) -> str | None:
    """The author merged the target or rebased on it, and then it was rewritten.

    With a remote, the same goes for the operator's own branch, which may never be pushed.
    """
    path, refs = space.worktree, [f"refs/heads/{space.target}"]
    refs += [tracking_ref(space.remote, space.target)] if space.remote else []
    been = {one.commit for ref in refs for one in moves(path, ref)}
    pushed = filter(None, [resolve(path, space.had_ref) if space.pull_refs else None])
    own = git(path, "rev-list", "--topo-order", *tops, "--not", tip, noted, *pushed).split()
    if found := [one for one in own if one in been]:
        made = {*made_in(path), space.last_seal}
        return next((one for one in found if one not in made), None)
    return None


def _replayed(path: str, noted: str, tip: str) -> str | None:
    """A plain rebase onto the rewritten target first makes copies of the dropped commits."""
    options = ("--reverse", "--topo-order", "--cherry-mark", "--right-only")
    marked = git(path, "rev-list", *options, f"{noted}...HEAD", "--not", tip).split()
    copies = list(takewhile(lambda one: one.startswith("="), marked))
    return copies[-1][1:] if copies else None


def lost(space: Workspace) -> str | None:
    """The target's commit that the author has reset the branch to behind.

    Nothing says whether the files still build on it, so no diff of them could be trusted.
    """
    path, tip = space.worktree, space.tip()
    noted = resolve(path, space.base_ref)
    if not (noted and tip) or any(h == noted or contains(path, h, noted) for h in heads(path)):
        return None
    had_it = not git(path, "rev-list", "-1", noted, "--not", *{one.commit for one in moves(path)})
    return noted if had_it and contains(path, tip, noted) else None


def undo_amend(space: Workspace) -> None:
    """An amended commit of the target's would pass for work, and hide the author's edits to it."""
    path = space.worktree
    for move, (replaced, _, _) in pairwise(moves(path)):
        if not move.what.startswith("commit") or unfinished(path):
            return
        if not move.what.startswith("commit (amend)") or contains(path, "HEAD", replaced):
            continue
        tip = space.tip()
        if replaced == resolve(path, space.base_ref) or (tip and contains(path, tip, replaced)):
            commit = make_commit(path, "HEAD^{tree}", [replaced], space.message)
            git(path, "update-ref", "-m", "commit: on top of what was amended", "HEAD", commit)
            return
