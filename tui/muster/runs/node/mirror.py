"""The objects that a node keeps of a repository, so that only new ones travel.

It has no refs, so no run can move another's. Nothing is ever pruned, as clones borrow from it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob

from muster.git import packs
from muster.git.commands import git, run_git, succeeds
from muster.model.errors import MusterError
from muster.store import inbox
from muster.store.files import locked, read_if_there, remove_file, write_atomic

_MOST_NAMED, _MOST_PACKS = 200, 50


def had(mirror: str) -> list[str]:
    """The latest commits and tags that it has, with all that they lead to."""
    return list(inbox.read(f"{mirror}/had.json") or ())


def mend(mirror: str) -> None:
    """After a power cut, say. What is sound stays, as other clones borrow it."""
    with suppress(OSError, MusterError), locked(mirror):
        for name in ("had.json", "HEAD", "config"):  # so home sends it all again
            remove_file(f"{mirror}/{name}")
        for index in inbox.files(f"{mirror}/objects/pack", ".idx"):
            formats = (f"--object-format={one}" for one in ("sha1", "sha256"))
            if not any(succeeds("/", "verify-pack", one, index) for one in formats):
                for path in glob(f"{escape(index.removesuffix('idx'))}*"):
                    remove_file(path)


def take_in(mirror: str, object_format: str, pack: str, tips: Iterable[str], shallow: str) -> str:
    """Returns where its history is cut off, as git's `shallow` file has it."""
    os.makedirs(mirror, exist_ok=True)
    with locked(mirror):
        if not os.path.exists(f"{mirror}/HEAD"):
            git(mirror, "init", "-q", "--bare", "--template=", f"--object-format={object_format}")
        packs.read(mirror, pack)
        cuts = {*shallow.split(), *(read_if_there(f"{mirror}/cuts") or b"").decode().split()}
        if listed := "".join(f"{one}\n" for one in sorted(cuts)):
            write_atomic(f"{mirror}/cuts", listed.encode())
        _note(mirror, tips)
    return listed


def keep_commit(mirror: str, clone: str, commit: str) -> None:
    """One that was made here, and would otherwise be sent back."""
    with locked(mirror):
        packs.copy(clone, f"{mirror}/objects", [commit], packs.among(clone, had(mirror)))
        _note(mirror, [commit])


def _note(mirror: str, tips: Iterable[str]) -> None:
    inbox.put(f"{mirror}/had.json", list(dict.fromkeys([*tips, *had(mirror)]))[:_MOST_NAMED])


def tidy(mirror: str) -> None:
    if len(inbox.files(f"{mirror}/objects/pack", ".pack")) > _MOST_PACKS:
        with locked(mirror):
            options = ("--git-dir=.", "-c", "repack.writeBitmaps=false")
            run_git(mirror, *options, "repack", "-qd", "--geometric=2")
