"""A checkout's state as git objects, so that another machine can stand where this one does."""

import json
import os
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from muster.git import fitness
from muster.git.collect import stage_work
from muster.git.commands import git, names, stage
from muster.git.omissions import Sorted, as_file
from muster.git.own_branch import has_the_branch
from muster.git.repository import current_branch, heads, unfinished, way_out_of
from muster.git.snapshot import copy_of_index, refuse_if_too_many
from muster.git.unfit import Unfit
from muster.git.worktree import Worktree
from muster.model.seal import Omission
from muster.store import artifacts
from muster.store.files import read_bytes, write_atomic

MOST_BYTES = 2**30
_SPARE_FILES, _SPARE_BYTES = 2000, 100 * 2**20  # of what git ignores


class Parcel(NamedTuple):
    head: str
    staged: str  # a tree: the index, without its conflicts
    files: str  # a tree: the folder, with what git does not track but Muster carries
    merging: str | None
    unmerged: list[str]  # as `git ls-files --unmerged` has them
    unresolved: list[str]  # the conflicts that nobody has touched

    @property
    def commits(self) -> list[str]:
        return [self.head, *filter(None, [self.merging])]

    @property
    def history(self) -> list[str]:
        """The objects that the receiver's refs and index will point to."""
        sides = (one.split()[1] for one in self.unmerged if not one.startswith("160000"))
        return [*self.commits, self.staged, *sides]

    def save(self, path: str) -> None:
        # Not msgspec, which refuses a file's name that is not UTF-8.
        write_atomic(path, json.dumps(self._asdict()).encode())


def read_parcel(path: str) -> Parcel:
    return Parcel(**json.loads(read_bytes(path)))


class Extras(NamedTuple):
    """Which files go along, beside those that a hand-in would commit."""

    artifacts: Collection[str] = ()  # relative to the workdir
    ignored: bool = False
    secrets: bool = False
    large: bool = False


def take(tree: Worktree, extras: Extras) -> tuple[Parcel, list[str]]:
    """With the large files that it had no room for. It writes only objects. Raises `Unfit`."""
    path = tree.path
    head, *merging = _heads(tree)
    base = tree.base()
    changes = tree.changes(base)
    refuse_if_too_many(changes.work)
    unmerged = names(path, "ls-files", "--unmerged")
    more, left = _chosen(tree, changes, extras)
    with copy_of_index(path) as index:
        if conflicts := "\0".join({one.partition("\t")[2] for one in unmerged}):
            remove = ("--force-remove", "-z", "--stdin")
            git(path, "update-index", *remove, stdin=conflicts, index=index)
        files = staged = git(path, "write-tree", index=index)
        if changes.work or changes.left_out or more:
            stage_work(tree, changes, base, index)
            stage(path, more, index)
            files = git(path, "write-tree", index=index)
    unresolved = fitness.unresolved(tree, changes)
    return Parcel(head, staged, files, next(iter(merging), None), unmerged, unresolved), left


def _heads(tree: Worktree) -> list[str]:
    path, branch = tree.path, tree.space.branch
    if (command := unfinished(path)) not in (None, "merge"):
        raise Unfit(f"a {command} is unfinished", f"Run {way_out_of(command or '')}.")
    found = heads(path)
    if not found or (
        branch and current_branch(path) != branch and not has_the_branch(tree, found[0])
    ):
        advice = f"Run `git checkout {branch}`, and bring your changes over to it."
        raise Unfit(f"what is checked out lacks the work on {branch}", advice)
    return found


def _chosen(tree: Worktree, changes: Sorted, extras: Extras) -> tuple[list[str], list[str]]:
    path = tree.path

    def size(name: str) -> int:
        return os.lstat(f"{path}/{name}").st_size if os.path.lexists(f"{path}/{name}") else 0

    def left_out(why: Omission) -> list[str]:
        return [name for name, one in changes.left_out.items() if one == why]

    chosen = list(_named(tree, extras.artifacts))
    chosen += left_out(Omission.SECRET) if extras.secrets else []
    room = MOST_BYTES - sum(map(size, {*chosen, *(one.path for one in changes.work)}))
    if room < 0:
        raise Unfit("its changes and artifacts are over the limit of 1 GiB", "Hand in less.")
    left = []
    for name in left_out(Omission.LARGE):
        if extras.large and size(name) <= room:
            chosen.append(name)
            room -= size(name)
        elif name not in chosen:
            left.append(name)
    room = min(room, _SPARE_BYTES)
    for name in islice(_ignored(tree), _SPARE_FILES if extras.ignored else 0):
        why = as_file(path, name, tree.space.size_limit)
        if size(name) <= room and (not why or (why == Omission.SECRET and extras.secrets)):
            chosen.append(name)
            room -= size(name)
    return [name for name in chosen if _is_file(f"{path}/{name}")], left


def _named(tree: Worktree, named: Collection[str]) -> Iterator[str]:
    """Each file, and any link on the way to it. What is missing is for the seal to refuse."""
    top, workdir = os.path.realpath(tree.path), os.path.realpath(tree.space.workdir)
    for name in islice(artifacts.files_of(workdir, named), artifacts.MOST_FILES + 1):
        path = os.path.normpath(os.path.join(workdir, name))
        found = [os.path.realpath(path)]
        while path.startswith(f"{top}/"):
            found += [path] if os.path.realpath(up := os.path.dirname(path)) == up else []
            path = os.path.dirname(path)
        yield from (os.path.relpath(one, top) for one in found if one.startswith(f"{top}/"))


def _ignored(tree: Worktree) -> Iterator[str]:
    for name in tree.authors_ignored(but=()):
        path = f"{tree.path}/{name}"
        yield name
        for parent, folders, files in () if os.path.islink(path) else os.walk(path):
            folders[:] = [] if ".git" in (*folders, *files) else sorted(folders)
            inner = () if os.path.lexists(f"{parent}/.git") else sorted(files)
            yield from (os.path.relpath(f"{parent}/{one}", tree.path) for one in inner)


def _is_file(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))
