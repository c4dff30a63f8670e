"""Getting a worktree back on its task's branch."""

from muster.git.commands import git
from muster.git.repository import contains, current_branch, resolve, tip_of, unfinished
from muster.git.unfit import Unfit
from muster.git.worktree import Worktree


def return_to_branch(tree: Worktree) -> Unfit | None:
    """No file changes. If that would leave commits of the task's behind, it says so instead."""
    space, path = tree.space, tree.path
    on, head = current_branch(path), resolve(path, "HEAD")
    if on == space.branch and head:
        return None
    if unfinished(path) not in (None, "merge"):
        return None
    if head is None and on == space.branch:  # the branch was deleted from under it
        start = space.last_seal or resolve(path, space.base_ref) or tree.target_tip()
        git(path, "update-ref", f"refs/heads/{space.branch}", start, "")
        return None
    if head and has_the_branch(tree, head):
        git(path, "update-ref", f"refs/heads/{space.branch}", head)
        git(
            path,
            "symbolic-ref",
            "-m",
            "checkout: back on its branch",
            "HEAD",
            f"refs/heads/{space.branch}",
        )
        return None
    if head and on == space.target:  # nothing could be merged while it is checked out here
        detach(path, head)
    cause = f"the worktree is on {on or 'no branch'}, which lacks the work on {space.branch}"
    return Unfit(cause, f"Run `git checkout {space.branch}`, and bring your changes over to it.")


def has_the_branch(tree: Worktree, head: str) -> bool:
    """Whether no commit of the task's would be left behind, if the branch were moved there."""
    own = tip_of(tree.path, tree.space.branch)
    started_on = resolve(tree.path, tree.space.base_ref)
    return own is None or own == started_on or contains(tree.path, head, own)


def detach(path: str, commit: str) -> None:
    git(path, "update-ref", "--no-deref", "-m", "checkout: off the target", "HEAD", commit)
