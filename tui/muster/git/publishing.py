"""Keeping a task's branch fit to be pushed to its pull request, without force."""

from collections.abc import Collection

from muster.git import landing
from muster.git.catch_up import catch_up, take_in_pull
from muster.git.collect import Collected, collect
from muster.git.commands import git, make_commit
from muster.git.remote import Remote
from muster.git.repository import contains, resolve, unfinished
from muster.git.unfit import Unfit
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.text import some_paths


def collect_for_pull(tree: Worktree, artifacts: Collection[str]) -> Collected:
    """As `collect`, with all that the pull request has, and nothing that was not handed in."""
    space = tree.space
    found = _on_top_of_pushed(tree, collect(tree, artifacts))
    if not contains(tree.path, tree.target_tip(), found.base):
        _check(catch_up(tree), space.target_name)
        found = _on_top_of_pushed(tree, collect(tree, artifacts))
    if (theirs := resolve(tree.path, space.pull_ref)) and not contains(tree.path, "HEAD", theirs):
        _check(take_in_pull(tree), "what others have pushed to its pull request")
        found = _on_top_of_pushed(tree, collect(tree, artifacts))
    return found


def _check(conflicts: list[str], other: str) -> None:
    if conflicts:
        advice = "That is merged into your worktree. Resolve the conflicts, keeping both intents."
        raise Unfit(f"it conflicts with {other} in {some_paths(conflicts)}", advice)


def _on_top_of_pushed(tree: Worktree, found: Collected) -> Collected:
    """One commit replaces the author's, if those are rewritten or hold more than the diff."""
    space, path, commit = tree.space, tree.path, found.content
    theirs = resolve(path, space.pull_ref)
    if theirs and contains(path, commit, theirs):
        git(path, "update-ref", space.had_ref, theirs)
    had = resolve(path, space.had_ref)
    if unfinished(path) or _is_fit(space, found.base, commit, had):
        return found
    parents = git(path, "merge-base", "--independent", *filter(None, [had, found.base])).split()
    parents.sort(key=lambda parent: parent != had)
    single = make_commit(path, f"{commit}^{{tree}}", parents, space.message)
    git(path, "update-ref", "-m", "commit: for its pull request", "HEAD", single, commit)
    return found._replace(content=single)


def _is_fit(space: Workspace, base: str, commit: str, had: str | None) -> bool:
    if had and not contains(space.repository, commit, had):
        return False
    return landing.holds_only_its_diff(space, base, commit, *filter(None, [base, had]))


def merged_head(remote: Remote, space: Workspace, number: int) -> str | None:
    """The forge's own ref stays at what was merged, while the branch may be gone or move on."""
    there = remote.fetch({f"refs/pull/{number}/head": space.pull_ref})
    return resolve(space.repository, space.pull_ref) if there else None


def why_not_push(space: Workspace, base: str, commit: str, tip: str) -> str | None:
    """What has happened since the seal that only a new revision can put right."""
    top = space.repository
    theirs = resolve(top, space.pull_ref)
    if theirs and contains(top, theirs, commit):
        return None
    if theirs and not contains(top, commit, theirs):
        return "Others have pushed to its pull request"
    if not contains(top, tip, base):
        return f"It builds on commits that {space.target_name} lacks"
    return None if _is_fit(space, base, commit, theirs) else "Its commits hold more than its diff"
