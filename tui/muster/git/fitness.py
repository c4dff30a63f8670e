"""What keeps a worktree from being handed in. Each check raises `Unfit`, and changes nothing."""

import os
from collections.abc import Collection

from muster.git import start_point, submodules
from muster.git.commands import answer, excluding, git, names, run_git
from muster.git.omissions import Sorted
from muster.git.repository import (
    contains,
    heads,
    resolve,
    uncommitted,
    unfinished,
    unreadable,
    way_out_of,
)
from muster.git.unfit import Unfit
from muster.git.worktree import Worktree
from muster.model.seal import Omission
from muster.model.text import some_paths
from muster.store.discovery import git_folder
from muster.store.files import stamp_at

_MOST_SEARCHED = 2**22  # git needs many times a file's size to search its diff


def check_state(tree: Worktree) -> None:
    command = unfinished(tree.path)
    if command and command != "merge":  # committing is how a merge is finished
        raise Unfit(f"a {command} is unfinished in the worktree", f"Run {way_out_of(command)}.")
    if closed := unreadable(tree.path):
        raise Unfit(f"git cannot read the folder {some_paths(closed)}", "Run `chmod u+rx` on it.")
    if lost := start_point.lost(tree.space):
        advice = (
            f"If the files are as they should be, run `git reset --soft {lost:.12}`. If they went "
            f"back too, run `git merge {lost:.12}`. `git revert` is the way to undo a commit."
        )
        raise Unfit(f"the branch was reset to before its start on {tree.space.target}", advice)
    stashes = (answer(tree.path, "stash", "list", "--format=%gd %gs") or "").split("\n")
    ours = (f"WIP on {tree.space.branch}:", f"On {tree.space.branch}:")
    for name, _, subject in (line.partition(" ") for line in stashes):
        if subject.startswith(ours) and not _predates(tree, name):
            advice = f"Run `git stash pop {name}`, or `git stash drop {name}` if it is unwanted."
            raise Unfit("part of the work is in git's stash", advice)


def _predates(tree: Worktree, stash: str) -> bool:
    """An earlier task may have had a branch of this name."""
    made = stamp_at(f"{git_folder(tree.path)}/commondir")
    return int(git(tree.path, "log", "-1", "--format=%ct", stash)) < (
        made[2] // 10**9 if made else 0
    )


def unresolved(tree: Worktree, changes: Sorted) -> list[str]:
    """A conflict with no markers, as in a binary file, is resolved once its file is written."""
    path, notes, own = tree.path, tree.notes, git_folder(tree.path)
    ours = notes.brought_in and any(contains(path, one, notes.brought_in) for one in heads(path))
    listed = notes.conflicts if ours else {}
    untouched = [name for name, mark in listed.items() if mark.fits(f"{path}/{name}")]
    merged_at = stamp_at(f"{own}/MERGE_HEAD") or stamp_at(f"{own}/index")
    for change in changes.work:
        stamp = stamp_at(f"{path}/{change.path}")
        if change.is_unmerged and change.path not in listed and stamp and merged_at:
            untouched += [change.path] if stamp[3] <= merged_at[2] else []
    return [name for name in untouched if os.path.lexists(f"{path}/{name}")]


def check_conflicts(tree: Worktree, changes: Sorted) -> None:
    untouched = unresolved(tree, changes)
    if marked := [name for name in untouched if _markers(tree.path, None, name)]:
        raise _marked(marked)
    if untouched:
        in_merge = any(one.is_unmerged and one.path in untouched for one in changes.work)
        theirs = "--theirs" if in_merge else tree.space.target_name
        advice = (
            f"Git could not mark it in the file. Write the version to keep (`git checkout {theirs} "
            "FILE` takes the target's, and `touch FILE` keeps it as it is), or delete the file."
        )
        raise Unfit(f"the conflict in {some_paths(untouched)} is not resolved", advice)


def check_markers(path: str, base: str, tree: str, changed: Collection[str]) -> None:
    """Staged or committed, they are no more resolved than before."""
    options = ("-r", "--name-only", "--no-renames", "--diff-filter=d", "-G^(<{7}|>{7})")
    stamps = ((one, stamp_at(f"{path}/{one}")) for one in changed)
    huge = (one for one, stamp in stamps if stamp and stamp[1] > _MOST_SEARCHED)
    suspects = names(path, "diff-tree", *options, base, tree, "--", *excluding(huge))
    if marked := [one for one in suspects if _markers(path, tree, one) > _markers(path, base, one)]:
        raise _marked(marked)


def _markers(path: str, tree: str | None, name: str) -> int:
    size = git(path, "check-attr", "conflict-marker-size", "--", name).rpartition(" ")[2]
    size = size if size.isdecimal() else "7"
    pattern = f"^(<{{{size}}}|>{{{size}}}) "
    where = [tree] if tree else []
    found = run_git(
        path, "--literal-pathspecs", "grep", "-IEch", "--no-color", pattern, *where, "--", name
    )
    return int(found.stdout.split()[-1].rpartition(":")[2]) if found.stdout.strip() else 0


def _marked(paths: list[str]) -> Unfit:
    advice = (
        "Resolve them, keeping both sides' intent. If a file is meant to show such lines, give it "
        "`conflict-marker-size=32` in .gitattributes."
    )
    return Unfit(f"conflict markers are left in {some_paths(paths)}", advice)


def check_omissions(changes: Sorted) -> None:
    """Those that are likely to be work."""
    if closed := [path for path, why in changes.left_out.items() if why == Omission.UNREADABLE]:
        raise Unfit(f"git cannot read {some_paths(closed)}", "Run `chmod u+r` on it.")
    if nested := [path for path, why in changes.left_out.items() if why == Omission.REPOSITORY]:
        raise _nested(nested)


def _nested(paths: list[str]) -> Unfit:
    advice = (
        "Git would record a pointer to it, and none of its files. Delete its `.git` (and run `git "
        "rm --cached` on it if it was added), or make it a submodule with a remote, or ignore it."
    )
    return Unfit(f"{some_paths(paths)} is a git repository of its own", advice)


def check_submodules(path: str, changed: Collection[str]) -> None:
    """Only a pointer lands, so what it points to must exist somewhere other than here."""
    listed = answer(path, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
    declared = {entry.partition("\n")[2] for entry in listed.split("\0")}
    for name, commit in submodules.pointers(path).items():
        inner = f"{path}/{name}"
        if name in changed and name not in declared:
            raise _nested([name])
        if git_folder(inner) is None:
            if os.path.isdir(inner) and os.listdir(inner):
                advice = "Git sees no file there. Move them, and run `git submodule update --init`."
                raise Unfit(f"files were put in the empty submodule {some_paths([name])}", advice)
        elif dirt := [f"{name}/{one.path}" for one in uncommitted(inner)]:
            advice = "Commit and push them in the submodule, or undo them."
            raise Unfit(f"a submodule has uncommitted changes: {some_paths(dirt)}", advice)
        if name in changed and submodules.exists_only_here(path, commit):
            advice = "Push it to the submodule's remote, or go back to a commit that is there."
            raise Unfit(f"a commit in the submodule {some_paths([name])} exists only here", advice)


def check_stale_submodules(tree: Worktree, changes: Sorted, base: str) -> None:
    """A merge moves the pointer but not the files, which would then undo the target's change."""
    path, unstaged = tree.path, {one.path for one in changes.work if one.state == " M"}
    for name in submodules.checked_out(path, unstaged):
        started_on = resolve(path, f"{tree.space.base_ref}:{name}")
        if resolve(f"{path}/{name}", "HEAD") == started_on != resolve(path, f"{base}:{name}"):
            advice = "Run `git submodule update`, or `git add` it if that is meant."
            raise Unfit(f"the submodule {some_paths([name])} is behind the target's", advice)
