"""Removing a task's worktree and branch, and finding what would be lost with them."""

import os
import re
from collections.abc import Collection

from muster.git import locks, submodules, worktree_notes
from muster.git.commands import answer, run_git
from muster.git.reflog import moves
from muster.git.repository import (
    tip_of,
    unreadable,
)
from muster.git.workspace import forget_first_release_target
from muster.git.worktree import Worktree, discard
from muster.model.record import HandIn
from muster.model.seal import Omission
from muster.model.text import shown_path
from muster.store import state_dir
from muster.store.files import remove_file


def remove_if_landed(tree: Worktree, handed: HandIn, gates: Collection[str]) -> list[str]:
    """Once the hand-in has landed: remove the worktree and the branch, or say what they still hold.

    `gates` is what the gate also changed in the scratch worktree, where nobody else was at work.
    """
    held = tree.differs_from(handed.commit or "") or _not_handed_in(tree, handed, gates)
    if not held:
        remove(tree)
    return held


def remove(tree: Worktree) -> None:
    """The worktree and its branch, once a commit under another ref has all that they hold."""
    space, repository = tree.space, tree.repository
    discard(repository, tree.path)
    if tip_of(repository, space.branch):
        run_git(repository, "branch", "--quiet", "-D", "--", space.branch)
    run_git(repository, "update-ref", "-d", space.base_ref)  # that commit descends from it
    for ref in (space.pull_ref, space.had_ref, space.offered_ref) if space.pull_refs else ():
        run_git(repository, "update-ref", "-d", ref)
    forget_first_release_target(space)
    worktree_notes.forget(tree.path)
    remove_file(tree.path + state_dir.POINTER)


def _not_handed_in(tree: Worktree, handed: HandIn, gates: Collection[str]) -> list[str]:
    if not tree.exists:
        return []
    found = in_no_commit(tree, gates)
    if handed.is_empty and handed.seal:  # then an ignored file may well be the work itself
        found += [one.path for one in handed.seal.left_out if one.why == Omission.IGNORED]
    return found


def in_no_commit(tree: Worktree, gates: Collection[str] = ()) -> list[str]:
    """What would be lost with the worktree, even after its work has been committed."""
    found = unreadable(tree.path) + abandoned_commits(tree.path)
    for path, why in tree.changes().left_out.items():
        unproven = why == Omission.GATE and shown_path(path) not in gates
        found += [path] if unproven or not why.disposable else []
    if locks.is_in_use(tree.path, "index.lock", "COMMIT_EDITMSG"):
        found.append("a git command at work")
    found += submodules.with_unpushed_work(tree.path)
    return [*found, tree.kept] if os.path.lexists(tree.kept) else found


def abandoned_commits(worktree: str) -> list[str]:
    """Those that were made on a detached HEAD and left there. Only its reflog still has them."""
    log = "\n".join(one.what for one in moves(worktree))
    left = re.findall(r"(?m)^checkout: moving from ([0-9a-f]{40,}) to ", log)
    lost = left and answer(worktree, "rev-list", "--abbrev-commit", *left, "--not", "--all")
    return [f"commit {one}" for one in (lost or "").split()]
