"""Making a checkout stand as a parcel says. Git writes the files, so no link leads out of it."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from muster.git.blobs import SUBMODULE
from muster.git.commands import git, names, stage, start_of
from muster.git.parcel import Parcel, is_file
from muster.git.repository import current_branch, folders_of, resolve
from muster.git.snapshot import empty_tree
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.store.discovery import git_folder
from muster.store.files import remove_file, scratch_folder, write_atomic
from muster.store.fingerprints import fingerprint
from muster.store.inbox import sync

_ABSENT = "000000"
LONGEST_LISTING = 2**24  # about 100,000 files


class Difference(NamedTuple):
    """Each side is a mode and an id, as an index has them, or None."""

    path: str
    old: str | None
    new: str | None


def differences(top: str, old: str, new: str) -> list[Difference]:
    listed = start_of(top, LONGEST_LISTING, "diff-tree", "-r", "-z", "--no-renames", old, new)
    if len(listed) == LONGEST_LISTING:
        raise MusterError("too_many_files", "it changes too many files")
    fields, found = os.fsdecode(listed).split("\0"), []
    for facts, path in zip(fields[::2], fields[1::2], strict=False):
        modes, ids = facts[1:].split()[:2], facts.split()[2:4]
        sides = (None if m == _ABSENT else f"{m} {i}" for m, i in zip(modes, ids, strict=True))
        found.append(Difference(path, *sides))
    return found


def change_files(tree: Worktree, changes: Collection[Difference]) -> list[str]:
    """Returns what somebody else had written there, and is now set aside."""
    path = tree.path
    files = [one for one in changes if SUBMODULE not in f"{one.old} {one.new}".split()]
    if not files:
        return []
    with scratch_folder() as folder:
        theirs = _in_the_way(tree, files, f"{folder}/now")
        for name in theirs:
            tree.set_aside(name, f"{name}.{os.urandom(3).hex()}")
    try:
        _write(path, files)
    except MusterError:  # as on a full disk: half of a file must not pass for work
        _write(path, [Difference(one.path, one.new, None) for one in files if one.new])
        _write(path, [Difference(one.path, None, one.old) for one in files if one.old])
        raise
    for one in files:  # the sender deletes its copy on the strength of these
        if one.new and one.new.startswith("100"):
            sync(f"{path}/{one.path}")
    return theirs


def _write(path: str, changes: Collection[Difference]) -> None:
    with scratch_folder() as folder:
        if gone := [f"{one.old}\t{one.path}" for one in changes if not one.new]:
            _enter(path, gone, f"{folder}/gone")
            git(path, "read-tree", "--reset", "-u", empty_tree(path), index=f"{folder}/gone")
        if new := [f"{one.new}\t{one.path}" for one in changes if one.new]:
            _enter(path, new, f"{folder}/new")
            git(path, "checkout-index", "--force", "--all", index=f"{folder}/new")


def _in_the_way(tree: Worktree, changes: Collection[Difference], index: str) -> list[str]:
    top = os.path.realpath(tree.path)
    known = {one.path: {_id(one.old), _id(one.new)} for one in changes}
    above = {folder for one in changes if one.new for folder in folders_of(one.path)}
    there, found = list[str](), list[str]()
    for name in sorted(known.keys() | above):
        full = f"{top}/{name}"
        if os.path.realpath(up := os.path.dirname(full)) != up or not os.path.lexists(full):
            continue
        if os.path.islink(full) or not os.path.isdir(full):
            (there if name in known else found).append(name)
        elif name not in above:
            inner = (f"{parent}/{one}" for parent, _, files in os.walk(full) for one in files)
            found += [name] if any(os.path.relpath(one, top) not in known for one in inner) else []
    if not there:
        return found
    stage(top, there, index)
    outputs = tree.untouched_outputs()
    for entry in git(top, "ls-files", "-z", "--stage", index=index).split("\0"):
        facts, _, name = entry.partition("\t")
        if name and _id(facts) not in known[name] and name not in outputs:
            found.append(name)
    return found


def _id(entry: str | None) -> str | None:
    return entry and entry.split()[1]


def _enter(path: str, entries: Iterable[str], index: str | None = None) -> None:
    listed = "".join(f"{one}\0" for one in entries)
    git(path, "update-index", "-z", "--index-info", stdin=listed, index=index)


def unstaged(top: str, parcel: Parcel) -> list[Difference]:
    return differences(top, parcel.staged, parcel.files) if parcel.files != parcel.staged else []


def moved_submodules(not_staged: Iterable[Difference]) -> list[Difference]:
    """Here no folder could show that they were moved, so they are staged."""
    return [one for one in not_staged if one.new and one.new.startswith(SUBMODULE)]


def only_staged(top: str, not_staged: Iterable[Difference]) -> list[Difference]:
    """Such as a file of setup's that was committed. One of that name here would pass for work."""
    return [one for one in not_staged if not one.new and is_file(f"{top}/{one.path}")]


def move_to(tree: Worktree, parcel: Parcel, submodules: Collection[Difference] = ()) -> None:
    """The branch, the index and a merge under way, once the files are in place."""
    path, ref = tree.path, f"refs/heads/{tree.space.branch}"
    if tree.space.branch and current_branch(path) != tree.space.branch:
        git(path, "symbolic-ref", "HEAD", ref)
    if resolve(path, "HEAD") != parcel.head:
        # Logged as a reset: a commit that was "made here" could be taken off the target.
        detached = () if tree.space.branch else ("--no-deref",)
        git(path, "update-ref", *detached, "-m", "reset: carried over", "HEAD", parcel.head)
    merge_head = f"{git_folder(path)}/MERGE_HEAD"
    if parcel.merging:
        write_atomic(merge_head, f"{parcel.merging}\n".encode())
    else:
        remove_file(merge_head)
    git(path, "read-tree", "--reset", parcel.staged)
    if entries := [*(f"{one.new}\t{one.path}" for one in submodules), *parcel.unmerged]:
        _enter(path, entries)
    if parcel.unmerged or parcel.unresolved or tree.notes.conflicts:
        _note_conflicts(tree, parcel)
    if tree.notes.first_outputs is None and parcel.first_outputs is not None:
        tree.notes.first_outputs = parcel.first_outputs
        tree.save()


def _note_conflicts(tree: Worktree, parcel: Parcel) -> None:
    """So that `fitness.unresolved` finds here what it found there."""
    path, top = tree.path, os.path.realpath(tree.path)
    stages: dict[str, set[str]] = {}
    for facts, _, name in (one.partition("\t") for one in names(path, "ls-files", "--unmerged")):
        stages.setdefault(name, set()).add(facts[-1])
    tracked = set(names(path, "ls-files")).intersection(parcel.unresolved)
    both = [name for name in tracked if stages.get(name, {"2", "3"}) >= {"2", "3"}]
    tree.notes.brought_in = parcel.head
    tree.notes.conflicts = {one: fingerprint(f"{path}/{one}", by_content=False) for one in both}
    tree.save()
    for name in stages.keys() - tracked:
        if os.path.realpath(full := f"{top}/{name}") == full and os.path.isfile(full):
            os.utime(full)
