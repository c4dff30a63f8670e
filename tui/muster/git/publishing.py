"""Keeping a task's branch fit to be pushed to its pull request, without force."""

from collections.abc import Collection

from muster.git import landing
from muster.git.catch_up import catch_up, take_in_pull
from muster.git.collect import Collected, collect
from muster.git.commands import git, make_commit
from muster.git.pull_branch import dropped_from_target, standing_of
from muster.git.remote import Remote
from muster.git.repository import contains, resolve
from muster.git.unfit import Unfit
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.text import some_paths
from muster.rules.remotes import OTHERS_PUSHED


def collect_for_pull(tree: Worktree, artifacts: Collection[str]) -> Collected:
    """As `collect`, with all that the pull request has, and nothing that was not handed in."""
    space = tree.space
    found = _on_top_of_pushed(tree, collect(tree, artifacts))
    if not contains(tree.path, tree.target_tip(), found.base):
        _check(catch_up(tree), space.target_name)
        found = _on_top_of_pushed(tree, collect(tree, artifacts))
    if standing_of(space, found.content).lacks:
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
    standing = standing_of(space, commit)
    had = standing.had if standing.lacks else standing.theirs
    dropped = standing.had and had and not contains(path, had, standing.had)  # by a teammate
    if dropped or not _is_fit(space, found.base, commit, had):
        parents = git(path, "merge-base", "--independent", *filter(None, [had, found.base])).split()
        parents.sort(key=lambda parent: parent != had)
        single = make_commit(path, f"{commit}^{{tree}}", parents, space.message)
        git(path, "update-ref", "-m", "commit: for its pull request", "HEAD", single, commit)
        found = found._replace(content=single)
    git(path, "update-ref", *((space.had_ref, had) if had else ("-d", space.had_ref)))
    git(path, "update-ref", "-d", space.offered_ref)
    return found


def _is_fit(space: Workspace, base: str, commit: str, had: str | None) -> bool:
    top = space.repository
    if had and not contains(top, commit, had):
        return False
    unpublished = (
        one for one in dropped_from_target(space, commit) if not contains(top, base, one)
    )
    if any(not (had and contains(top, had, one)) for one in unpublished):
        return False
    known = [one for one in (base, had) if one]
    subjects = git(
        space.repository, "rev-list", "--format=%s", "--no-commit-header", commit, "--not", *known
    )
    is_musters = "\n" not in subjects and subjects.startswith(f"Task {space.task_id}: ")
    return is_musters or landing.holds_only_its_diff(space, base, commit, *known)


def merged_head(remote: Remote, space: Workspace, number: int) -> str | None:
    """The forge's own ref stays at what was merged, while the branch may be gone or move on."""
    kept = f"refs/muster/{space.name}/merged"  # for a revert
    there = remote.fetch({f"refs/pull/{number}/head": kept})
    return resolve(space.repository, kept) if there else None


def why_not_push(space: Workspace, base: str, commit: str, tip: str) -> str | None:
    """What has happened since the seal that only a new revision can put right."""
    theirs, had, lacks = standing_of(space, commit)
    if gone := why_base_is_gone(space, base, tip):
        return gone
    if theirs and contains(space.repository, theirs, commit):
        return None
    if lacks:
        return OTHERS_PUSHED
    return None if _is_fit(space, base, commit, had) else "Its commits hold more than its diff"


def why_base_is_gone(space: Workspace, base: str | None, tip: str | None) -> str | None:
    """A forge merges all of a branch, and so also the commits that it was begun on."""
    gone = base and tip and not contains(space.repository, tip, base)
    return f"It builds on commits that {space.target_name} lacks" if gone else None
