"""Small questions about a repository and its checkouts. Nothing here changes one."""

import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from muster.git.commands import answer, excluding, git, names, run_git, succeeds
from muster.store.discovery import git_folder

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
    "MERGE_HEAD": "merge",
}


class Checkout(NamedTuple):
    path: str
    branch: str | None


class Change(NamedTuple):
    state: str  # as `git status --porcelain` has it
    path: str  # a nested repository's ends with a slash

    @property
    def is_new(self) -> bool:
        return self.state in ("??", "A ", " A", "AM", "AT")

    @property
    def is_unmerged(self) -> bool:
        return "U" in self.state or self.state in ("AA", "DD")


def shared_folder(checkout: str) -> str:
    """The git folder that all of a repository's checkouts have in common."""
    return _shared_folder(checkout, git_folder(checkout))


@lru_cache
def _shared_folder(checkout: str, _own_folder: str | None) -> str:
    """`_own_folder` is only in the cache's key: another checkout may come to lie at that path."""
    return os.path.realpath(os.path.join(checkout, git(checkout, "rev-parse", "--git-common-dir")))


def resolve(folder: str, name: str) -> str | None:
    return answer(folder, "rev-parse", "--verify", "--quiet", name)


def heads(checkout: str) -> list[str]:
    """The parents of a commit that is made now."""
    refs = ("HEAD", "MERGE_HEAD") if unfinished(checkout) else ("HEAD",)
    return [one for name in refs if (one := resolve(checkout, name))]


def tip_of(folder: str, branch: str | None) -> str | None:
    return resolve(folder, f"refs/heads/{branch}") if branch else None


def tracking_ref(remote: str, branch: str | None) -> str:
    return f"refs/remotes/{remote}/{branch}"


def target_tip(folder: str, remote: str | None, target: str | None) -> str | None:
    """What work starts from and lands on: with a remote, its branch as last fetched."""
    fetched = remote and target and resolve(folder, tracking_ref(remote, target))
    return fetched or tip_of(folder, target)


def real_branch(folder: str, name: str) -> str:
    """An old name may be kept as an alias, but git lists checkouts by the branch behind it."""
    ref = answer(folder, "symbolic-ref", "--quiet", f"refs/heads/{name}")
    return ref.removeprefix("refs/heads/") if ref else name


def renamed_to(folder: str, branch: str) -> str | None:
    """The branch that `git branch -m` has made of this one."""
    sign = f"--grep-reflog=Branch: renamed refs/heads/{branch} to "
    found = answer(folder, "log", "-g", "-1", "--branches", "--fixed-strings", sign, "--format=%gD")
    return found and found.rpartition("@{")[0].removeprefix("refs/heads/")


def current_branch(checkout: str) -> str | None:
    ref = answer(checkout, "symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def contains(folder: str, later: str, earlier: str) -> bool:
    return succeeds(folder, "merge-base", "--is-ancestor", earlier, later)


def holds(folder: str, tree: str, path: str) -> bool:
    return resolve(folder, f"{tree}:{path}") is not None


def changed_between(folder: str, old: str, new: str, but: Iterable[str] = ()) -> list[str]:
    options = ("-r", "--name-only", "--no-renames", "--ignore-submodules=none")
    return names(folder, "diff-tree", *options, old, new, "--", *excluding(but))


def left_behind(checkout: str, old: str, new: str) -> set[str]:
    """The files that differ between two commits, if its index still has them all as in `old`."""
    touched = set(changed_between(checkout, old, new))
    differing = names(checkout, "diff-index", "--cached", "--name-only", old)
    return touched if touched.isdisjoint(differing) else set()


def uncommitted(checkout: str, submodules: str = "none") -> list[Change]:
    """Whatever the user's settings for `git status` would hide."""
    options = ("--no-renames", "--untracked-files=all", f"--ignore-submodules={submodules}")
    return [Change(one[:2], one[3:]) for one in names(checkout, "status", "--porcelain", *options)]


def ignored(checkout: str) -> list[str]:
    """A folder that is ignored whole is named once."""
    listed = names(
        checkout, "status", "--porcelain", "--ignored=matching", "-unormal", "--no-renames"
    )
    return [one[3:].rstrip("/") for one in listed if one.startswith("!!")]


def unreadable(checkout: str) -> list[str]:
    """The folders that git passes over with no more than a warning."""
    warnings = run_git(checkout, "ls-files", "--others", "--exclude-standard").stderr
    return re.findall(r"could not open directory '(.*)/'", warnings)


def unfinished(checkout: str) -> str | None:
    """The git command that has stopped halfway there, if one has."""
    folder = git_folder(checkout)
    found = (name for sign, name in _UNFINISHED.items() if os.path.exists(f"{folder}/{sign}"))
    return next(found, None) if folder else None


def way_out_of(command: str) -> str:
    if command == "bisect":
        return "`git bisect reset`"
    return f"`git {command} --continue` or `git {command} --abort`"


def checkouts(repository: str) -> list[Checkout]:
    """Also those whose folder is gone."""
    found = []
    for block in (answer(repository, "worktree", "list", "--porcelain") or "").split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
        if "worktree" in facts:
            branch = facts.get("branch", "").removeprefix("refs/heads/")
            found.append(Checkout(facts["worktree"], branch or None))
    return found


def checkout_of(repository: str, branch: str) -> str | None:
    if current_branch(repository) == branch:
        return repository  # for a submodule, git lists its own folder instead
    there = (one.path for one in checkouts(repository) if one.branch == branch)
    return next(filter(os.path.isdir, there), None)


def folders_of(path: str) -> list[str]:
    """`a/b/c` lies in `a` and `a/b`."""
    return [path[:cut] for cut, letter in enumerate(path) if letter == "/"]


def lies_in(path: str, places: Collection[str]) -> bool:
    return path in places or any(folder in places for folder in folders_of(path))
