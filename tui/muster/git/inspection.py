"""Checking a parcel from a machine that is not trusted, before any of it enters the repository."""

import json
import os
import re
import resource
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec

from muster.git import packs
from muster.git.blobs import SUBMODULE
from muster.git.commands import answer, git, start_of
from muster.git.parcel import MOST_BYTES, Parcel
from muster.git.unpacking import LONGEST_LISTING, Difference, differences
from muster.git.workspace import Workspace
from muster.model.errors import MusterError
from muster.model.text import shown_path
from muster.store.files import read_bytes

_MOST_MEMORY = 384 * 2**20
_ENTRY = rf"(?s)(?:100644|100755|120000|160000) (?:{packs.OBJECT_ID}) [123]\t(.+)"


def _refusal(cause: str) -> MusterError:
    return MusterError("bad_parcel", cause)


def read_untrusted(path: str) -> Parcel:
    try:
        listed = json.loads(read_bytes(path, LONGEST_LISTING))
        parcel = msgspec.convert([listed[name] for name in Parcel._fields], Parcel)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        raise _refusal("its list of contents cannot be read") from None
    for entry in parcel.unmerged:
        parts = found[1].lower().split("/") if (found := re.fullmatch(_ENTRY, entry)) else [""]
        if "\0" in entry or {"", ".", "..", ".git"}.intersection(parts):
            raise _refusal(f"it lists a conflict in no plain path: {shown_path(entry[:200])}")
    if not all(re.fullmatch(packs.OBJECT_ID, one) for one in (*parcel.history, parcel.files)):
        raise _refusal("it names something other than an object")
    return parcel


@contextmanager
def _in_bounded_memory() -> Iterator[None]:
    """A few objects can stand for a billion files, which git lists in memory before it prints."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    least = min(one for one in (*before, _MOST_MEMORY) if one != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (least, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@_in_bounded_memory()
def admit(space: Workspace, parcel: Parcel, before: Parcel, pack_file: str) -> list[Difference]:
    """Call in quarantine. Returns what has changed in the folder since `before`."""
    top = space.worktree
    # `--strict` also refuses a path through `..` or `.git`.
    packs.read(top, pack_file, "--strict", f"--max-input-size={MOST_BYTES}")
    ids = [parcel.files, *parcel.history]
    kinds = ["tree", *(["commit"] * len(parcel.commits)), "tree"]
    kinds += ["blob"] * (len(ids) - len(kinds))
    if _facts(top, ids, "objecttype") != kinds:
        raise _refusal("it lacks an object that it names")
    changes = _within_limits(top, before.files, parcel.files)
    if parcel.staged != before.staged:
        _within_limits(top, before.staged, parcel.staged)
    if parcel.commits != before.commits:
        _within_limits(top, before.head, parcel.head)
        log = ("log", "--raw", "--no-renames", "--no-show-signature", *parcel.commits)
        if len(start_of(top, LONGEST_LISTING, *log, "--not", *before.commits)) == LONGEST_LISTING:
            raise _refusal("its commits change too many files")
    # Artifacts are read from wherever the workdir leads.
    for tree in (parcel.files, parcel.staged, parcel.head) if space.subfolder != "." else ():
        folder = space.subfolder
        while folder:
            if answer(top, "cat-file", "-t", f"{tree}:{folder}") == "blob":
                raise _refusal(f"it puts a file or a link in the place of {shown_path(folder)}")
            folder = os.path.dirname(folder)
    return changes


def _within_limits(top: str, old: str, new: str) -> list[Difference]:
    changes = differences(top, old, new)
    if size_of(top, changes) > MOST_BYTES:
        raise _refusal("its files are over the limit of 1 GiB")
    return changes


def size_of(top: str, changes: Collection[Difference]) -> int:
    blobs = [one.new.split()[1] for one in changes if one.new and not one.new.startswith(SUBMODULE)]
    if not all(map(str.isdecimal, sizes := _facts(top, blobs, "objectsize"))):
        raise _refusal("it lacks an object that it names")
    return sum(map(int, sizes))


def _facts(top: str, ids: Collection[str], which: str) -> list[str]:
    asked = "".join(f"{one}\n" for one in ids)
    return git(top, "cat-file", f"--batch-check=%({which})", stdin=asked).split("\n") if ids else []
