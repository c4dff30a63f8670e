"""Putting a sealed commit's diff on the target, and asking git whether it is there."""

import os
from glob import escape, glob

from muster.git import worktree_notes
from muster.git.catch_up import apply_diff
from muster.git.commands import answer, git, make_commit, run_git, stage_from
from muster.git.fitness import submodules
from muster.git.repository import changed_between, contains, resolve, tip_of
from muster.git.unfit import Conflict
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree, discard
from muster.store import state_dir
from muster.store.discovery import git_folder
from muster.store.files import remove_file

_TRAILER = "Muster-Seal"


def try_merge(space: Workspace, base: str, commit: str, tip: str) -> str:
    """The merged result, checked out in the scratch worktree. Raises `Conflict`."""
    repository, scratch = space.repository, space.scratch
    discard_scratch(space)
    if space.board:
        state_dir.point_to_board(scratch, space.board)
    git(repository, "worktree", "add", "--quiet", "--force", "--detach", scratch, tip)
    conflicts = apply_diff(scratch, base, commit)
    stage_from(scratch, tip, space.board_paths)  # a seal of the first release may change them
    if conflicts := [one for one in conflicts if not one.startswith(space.board_paths)]:
        raise Conflict(space.target, conflicts)
    if contains(repository, tip, base):
        parents, message = [tip, commit], f"Merge task {space.subject}"
    else:  # the branch's history holds commits that have been dropped from the target
        parents, message = [tip], f"Task {space.subject}\n\n{_TRAILER}: {commit}"
    result = make_commit(scratch, git(scratch, "write-tree"), parents, message)
    git(scratch, "update-ref", "--no-deref", "HEAD", result)
    return result


def discard_scratch(space: Workspace) -> None:
    if os.path.lexists(space.scratch) or os.path.lexists(f"{space.scratch}.board"):
        discard(space.repository, space.scratch)
        remove_file(f"{space.scratch}.board")


def landed_as(repository: str, base: str, commit: str, tip: str) -> str | None:
    """The commit that took a sealed one into the target, if git shows one."""
    if contains(repository, tip, commit):
        onward = answer(repository, "rev-list", "--ancestry-path", "--merges", f"{commit}..{tip}")
        return onward.split()[-1] if onward else commit
    trailer = ("--fixed-strings", f"--grep={_TRAILER}: {commit}")
    return answer(repository, "rev-list", "-1", *trailer, tip, "--not", base)


def was_dropped(repository: str, base: str, commit: str, tip: str) -> bool:
    """Neither its commits nor any of its changes are there. A rebase keeps the second."""
    if not resolve(repository, f"{commit}^{{commit}}") or landed_as(repository, base, commit, tip):
        return False
    changed = set(changed_between(repository, base, commit))
    return bool(changed) and changed.isdisjoint(changed_between(repository, base, tip))


def remove_if_landed(tree: Worktree, commit: str) -> list[str]:
    """Once `commit` has landed: remove the worktree and the branch, or say what they still hold."""
    space, repository = tree.space, tree.repository
    if held := tree.differs_from(commit) or _not_handed_in(tree):
        return held
    discard(repository, tree.path)
    if tip_of(repository, space.branch):
        run_git(repository, "branch", "--quiet", "-D", "--", space.branch)
    run_git(repository, "update-ref", "-d", space.base_ref)  # the seal descends from it
    forget_first_release_target(space)
    worktree_notes.forget(tree.path)
    remove_file(f"{tree.path}.board")
    return []


def _not_handed_in(tree: Worktree) -> list[str]:
    if not tree.exists:
        return []
    found = [path for path, why in tree.changes().left_out.items() if not why.disposable]
    for name in submodules(tree.path):
        inner = f"{tree.path}/{name}"
        only_here = ("rev-list", "-1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes")
        found += [name] if git_folder(inner) and answer(inner, *only_here) else []
    return found + glob(f"{escape(tree.path)}.kept")


def first_release_target(repository: str, branch: str) -> str | None:
    ref = answer(repository, "symbolic-ref", "--quiet", _marker(branch))
    return ref and ref.removeprefix("refs/heads/")


def forget_first_release_target(space: Workspace) -> None:
    if first_release_target(space.repository, space.branch):
        run_git(space.repository, "symbolic-ref", "--delete", _marker(space.branch))


def _marker(branch: str) -> str:
    return f"refs/muster-target/{branch.removeprefix('muster/')}"
