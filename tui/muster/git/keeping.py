"""Keeping work that is given up, under a ref that Muster never moves or deletes."""

import os
from contextlib import suppress
from typing import NamedTuple

from muster.git import removal
from muster.git.collect import preview, tidy_asking_once
from muster.git.commands import failure, git, make_commit, run_git
from muster.git.repository import heads, resolve, tip_of, unfinished
from muster.git.unfit import NeedsPerson
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.seal import Omission


class Kept(NamedTuple):
    ref: str | None  # None if there was no work
    whole: bool  # the worktree holds nothing more


def keep(tree: Worktree, key: str) -> Kept:
    """Its commits, and one more of its files as they stand. Raises `NeedsPerson`, once."""
    space, top = tree.space, tree.repository
    content, tips, whole = None, [], not tree.exists
    if tree.exists:
        with suppress(OSError):
            try:
                tidy_asking_once(tree)  # which also gets it off the target
                content, whole = _files(tree)
            except NeedsPerson:
                raise
            except MusterError:
                pass  # then the worktree stays, with whatever git could not take
        tips = heads(tree.path)
        whole = whole and bool(tips)  # or HEAD is damaged, and only its reflog has its commits
    elif head := resolve(top, f"worktrees/{os.path.basename(tree.path)}/HEAD"):
        tips = [head]  # which may have been on no branch
    named = filter(None, [*tips, tip_of(top, space.branch), space.last_seal])
    tips = [tip for one in named if (tip := resolve(top, f"{one}^{{commit}}"))]
    if not tips:
        return Kept(None, whole)
    content = content or git(top, "rev-parse", f"{tips[0]}^{{tree}}")
    parents = git(top, "merge-base", "--independent", *tips).split()
    commit = parents[0]
    if parents[1:] or content != resolve(top, f"{commit}^{{tree}}"):
        commit = make_commit(top, content, parents, f"{space.message}, as it was given up")
    had = filter(None, [resolve(top, space.base_ref), space.tip()])
    is_work = git(top, "rev-list", "-1", commit, "--not", *had)
    return Kept(_new_ref(top, key, commit) if is_work else None, whole)


def _files(tree: Worktree) -> tuple[str, bool]:
    """A tree of them, and whether that is all."""
    tree.show_hidden_changes()
    now = preview(tree)
    work = tree.changes().work
    more = (
        unfinished(tree.path)
        or removal.in_no_commit(tree)
        or Omission.IGNORED in now.left_out.values()
        or any(set(one.state).isdisjoint(" ?") for one in work)  # the index has a third version
        or any(os.path.lexists(f"{tree.path}/{one.path}/.git") for one in work)  # a submodule
    )
    return now.content, not more


def _new_ref(top: str, key: str, commit: str) -> str:
    """Git makes it only if it is new. A killed git's lock costs a number."""
    folder = f"refs/muster/kept/{key}/"
    first = len(git(top, "for-each-ref", "--format=%(refname)", folder).split()) + 1
    for number in range(first, 2 * first + 20):
        made = run_git(top, "update-ref", f"{folder}{number}", commit, "")
        if made.returncode == 0:
            return f"{folder}{number}"
    raise failure(top, made.stderr)
