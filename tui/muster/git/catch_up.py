"""Bringing the target, or a teammate's commits, into a task's worktree."""

import os

from muster.git import start_point, submodules
from muster.git.commands import (
    NO_HOOKS,
    answer,
    failure,
    git,
    identity,
    make_commit,
    names,
    run_git,
    stage_from,
)
from muster.git.pull_branch import standing_of
from muster.git.replay import replay
from muster.git.repository import (
    changed_between,
    contains,
    current_branch,
    holds,
    lies_in,
    resolve,
    uncommitted,
    unfinished,
)
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.seal import Omission
from muster.store.files import remove_file
from muster.store.fingerprints import fingerprint

# Each overrules a setting of the user's that would stop the merge, or hide its conflicts.
_PLAIN_MERGE = (
    "--strategy=ort --ff --commit --no-squash --no-edit --no-autostash --no-verify-signatures"
)


def catch_up(tree: Worktree) -> list[str]:
    """Only if nothing there is unfinished. Conflicts stay in the files, for the author."""
    if not _is_at_rest(tree):
        return []
    tip, base = tree.target_tip(), tree.base()
    rewritten = tip != base and not contains(tree.path, tip, base)
    if contains(tree.path, "HEAD", tip) and not rewritten:
        return []
    return _bring_in(tree, tip, base, new_base=tip, rewritten=rewritten)


def take_back(tree: Worktree, sealed: str, base: str) -> None:
    """If catching up for rework is all that has happened since the seal, go back to that."""
    path = tree.path
    head = tree.exists and resolve(path, "HEAD")
    if not head or head == sealed or not _is_at_rest(tree):
        return
    if not tree.changes().work and changes_nothing(path, sealed, tree.base(), head):
        git(path, "update-ref", tree.space.base_ref, base)  # first, as it may be behind the branch
        run_git(path, *NO_HOOKS, "reset", "--quiet", "--keep", sealed)


def take_in_pull(tree: Worktree) -> list[str]:
    """The same for what others have pushed to the task's pull request."""
    path, space = tree.path, tree.space
    standing = standing_of(space, git(path, "rev-parse", "HEAD")) if space.pull_refs else None
    if not (standing and standing.lacks and _is_at_rest(tree)) or tree.changes().work:
        return []
    git(path, "update-ref", space.offered_ref, theirs := standing.to_merge(space))
    return _bring_in(tree, theirs, base := tree.base(), new_base=base, rewritten=False)


def _is_at_rest(tree: Worktree) -> bool:
    path, space = tree.path, tree.space
    return not (unfinished(path) or current_branch(path) != space.branch or start_point.lost(space))


def _bring_in(tree: Worktree, tip: str, base: str, *, new_base: str, rewritten: bool) -> list[str]:
    path, space = tree.path, tree.space
    head, (work, left_out) = git(path, "rev-parse", "HEAD"), tree.changes()
    if work:
        return []
    if (clean := _commit_without_outputs(tree, head, base)) != head:
        head, left_out = clean, tree.changes().left_out
    _clear_the_way(tree, left_out, changed_between(path, head, tip))
    tree.notes.updating = [head, tip, base]
    tree.save()
    # Git would leave these as they are, and they would then pass for the author's change.
    moved_on = submodules.checked_out(path, set(changed_between(path, base, tip)))
    try:
        for name in moved_on:
            submodules.put_away(tree, name)
        if rewritten:  # a merge would bring back what was dropped, so only the task's diff goes on
            git(path, *NO_HOOKS, "reset", "--quiet", "--keep", tip)
            conflicts = apply_diff(path, base, head)
        else:
            conflicts = _merge(path, space, tip)
    except BaseException:
        tree.undo_update()
        raise
    git(path, "update-ref", space.base_ref, new_base)
    if rewritten and not conflicts and changed_between(path, tip, new := git(path, "write-tree")):
        commit = make_commit(path, new, [tip], space.message)
        git(path, "update-ref", "-m", "commit: moved to the rewritten target", "HEAD", commit)
    for name in moved_on:
        submodules.check_out_again(tree, name)
    # Where only one side has the file, `git add` is a decision. Where both do, it may be a habit.
    both = (one.path for one in uncommitted(path) if one.state in ("UU", "AA"))
    tree.notes.updating, tree.notes.brought_in = [], tip
    tree.notes.conflicts = {one: fingerprint(f"{path}/{one}", by_content=False) for one in both}
    tree.save()
    return conflicts


def _commit_without_outputs(tree: Worktree, head: str, base: str) -> str:
    """Once they have been merged with the target, they could no longer be told from work."""
    path = tree.path
    stage_from(path, "HEAD", [one.path for one in uncommitted(path) if one.state[0] not in " ?"])
    tree.stage_without_outputs(base)
    content = git(path, "write-tree")
    if content == resolve(path, "HEAD^{tree}"):
        return head
    commit = make_commit(path, content, [head], tree.space.message)
    why = "commit: without what setup and the gate left"
    git(path, "update-ref", "-m", why, "HEAD", commit, head)
    return commit


def _clear_the_way(tree: Worktree, left_out: dict[str, Omission], incoming: list[str]) -> None:
    """Git refuses to merge over a change, so those that were never to land give way to it."""
    path = tree.path
    for name in incoming:
        if not lies_in(name, left_out):
            continue
        why = left_out.get(name)
        if os.path.isfile(f"{path}/{name}") and not (why and why.disposable):
            tree.set_aside(name, name)
        tree.notes.outputs.pop(name, None)
        if holds(path, "HEAD", name):
            git(path, "checkout-index", "--force", "--index", "--", name)
        elif not os.path.isdir(f"{path}/{name}"):
            remove_file(f"{path}/{name}")


def _merge(path: str, space: Workspace, tip: str) -> list[str]:
    options = (*NO_HOOKS, *identity(path), "-c", f"branch.{space.branch}.mergeOptions=")
    how = (*_PLAIN_MERGE.split(), "--no-gpg-sign", "-m", f"{space.message}: merge {tip:.10}")
    merged = run_git(path, *options, "merge", *how, tip)
    conflicts = unmerged(path)
    if merged.returncode and not (conflicts and resolve(path, "MERGE_HEAD")):
        raise failure(path, merged.stderr or merged.stdout)
    return conflicts


def apply_diff(checkout: str, base: str, commit: str) -> list[str]:
    """Put what changed from `base` to `commit`, and nothing else, in the index and the files.

    Returns the paths that conflict.
    """
    change = make_commit(checkout, f"{commit}^{{tree}}", [base], "The task's work")
    options = (*NO_HOOKS, *identity(checkout))
    picked = run_git(checkout, *options, "cherry-pick", "--strategy=ort", "--no-commit", change)
    conflicts = unmerged(checkout)
    if picked.returncode and not conflicts:
        raise failure(checkout, picked.stderr or picked.stdout)
    return conflicts


def unmerged(checkout: str) -> list[str]:
    return sorted({one.partition("\t")[2] for one in names(checkout, "ls-files", "--unmerged")})


def changes_nothing(top: str, earlier: str, base: str, commit: str) -> bool:
    """Whether `commit`, built on `base`, differs from `earlier` only by the target's work."""
    fork = answer(top, "merge-base", earlier, base)
    before = fork and replay(top, fork, earlier, base)
    return bool(before and not (before.conflicts or changed_between(top, before.tree, commit)))
