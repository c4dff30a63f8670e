"""A checkout's state as git objects, so that another machine can stand where this one does."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from muster.git import fitness
from muster.git.blobs import SUBMODULE
from muster.git.collect import stage_work
from muster.git.commands import git, names, stage
from muster.git.omissions import Sorted, as_file
from muster.git.own_branch import has_the_branch
from muster.git.repository import current_branch, heads, holds, unfinished, way_out_of
from muster.git.snapshot import copy_of_index, refuse_if_too_many
from muster.git.unfit import Unfit
from muster.git.worktree import Worktree
from muster.model.seal import Omission
from muster.model.text import some_paths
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
    first_outputs: list[str] | None = None  # as in a worktree's notes
    outputs: list[str] | None = None  # the files in which it leaves out what `setup` did

    @property
    def commits(self) -> list[str]:
        return [self.head, *filter(None, [self.merging])]

    @property
    def history(self) -> list[str]:
        """The objects that the receiver's refs and index will point to."""
        sides = (one.split()[1] for one in self.unmerged if not one.startswith(SUBMODULE))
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
    since: str | None = None  # the `files` of the last parcel


def take(tree: Worktree, extras: Extras) -> tuple[Parcel, dict[str, Omission]]:
    """With what it leaves of the author's. It writes only objects. Raises `Unfit`."""
    path = tree.path
    head, *merging = _heads(tree)
    base = tree.base()
    changes = tree.changes(base)
    refuse_if_too_many(changes.work)
    unmerged = names(path, "ls-files", "--unmerged")
    more, left = _chosen(tree, changes, extras)
    outputs = [name for name, why in changes.left_out.items() if why == Omission.SETUP]
    with copy_of_index(path) as index:
        if conflicts := "\0".join({one.partition("\t")[2] for one in unmerged}):
            remove = ("--force-remove", "-z", "--stdin")
            git(path, "update-index", *remove, stdin=conflicts, index=index)
        files = staged = git(path, "write-tree", index=index)
        if changes.work or changes.left_out or more or tree.notes.outputs:
            outputs += stage_work(tree, changes, base, index)
            stage(path, more, index)
            files = git(path, "write-tree", index=index)
            _refuse_if_passed_over(path, changes, index)
    parcel = Parcel(
        head,
        staged,
        files,
        merging=next(iter(merging), None),
        unmerged=unmerged,
        unresolved=fitness.unresolved(tree, changes),
        first_outputs=tree.notes.first_outputs,
        outputs=sorted(outputs),
    )
    return parcel, left


def _refuse_if_passed_over(path: str, changes: Sorted, index: str) -> None:
    """Git only warns of a name that it will not store, such as `git~1`."""
    if new := {one.path for one in changes.work if one.state == "??"}:
        new.difference_update(git(path, "ls-files", "-z", index=index).split("\0"))
    if there := sorted(name for name in new if os.path.lexists(f"{path}/{name}")):
        raise Unfit(f"git does not take the name {some_paths(there)}", "Rename it.")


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


def _chosen(
    tree: Worktree, changes: Sorted, extras: Extras
) -> tuple[list[str], dict[str, Omission]]:
    path = tree.path

    def size(files: Iterable[str]) -> int:
        return sum(os.lstat(f"{path}/{one}").st_size for one in files if is_file(f"{path}/{one}"))

    chosen, left = list(_named(tree, extras.artifacts)), dict[str, Omission]()
    room = MOST_BYTES - size({*chosen, *(one.path for one in changes.work)})
    if room < 0:
        raise Unfit("its changes and artifacts are over the limit of 1 GiB", "Hand in less.")
    for name, why in changes.left_out.items():
        if name in chosen or why.disposable or why == Omission.BOARD:
            continue
        is_wanted = why == Omission.SECRET and extras.secrets
        if why == Omission.LARGE:  # once it has travelled, leaving it out would delete it there
            is_wanted = extras.large or bool(extras.since and holds(path, extras.since, name))
        if is_wanted and size([name]) <= room:
            chosen.append(name)
            room -= size([name])
        else:
            left[name] = why
    room, places = min(room, _SPARE_BYTES), _SPARE_FILES
    for name in tree.authors_ignored(but=chosen) if extras.ignored else ():
        files = list(islice(_files_in(path, name), places + 1))
        if len(files) > places or size(files) > room:  # half of a folder is worse than none
            left[name] = Omission.IGNORED
            continue
        chosen += (one for one in files if extras.secrets or not as_file(path, one, None))
        room, places = room - size(files), places - len(files)
    return [name for name in chosen if is_file(f"{path}/{name}")], left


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


def _files_in(top: str, name: str) -> Iterator[str]:
    """Without any repository in it, which git cannot carry."""
    path = f"{top}/{name}"
    if is_file(path):
        yield name
        return
    for parent, folders, files in os.walk(path):
        if ".git" in (*folders, *files):
            folders.clear()
            continue
        links = (one for one in folders if os.path.islink(f"{parent}/{one}"))
        yield from (os.path.relpath(f"{parent}/{one}", top) for one in (*files, *links))


def is_file(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))
