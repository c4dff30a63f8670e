"""Trees of a shared folder, written without touching the user's index."""

import os
from collections.abc import Collection, Iterator, Sized
from contextlib import contextmanager

from muster.git.commands import git, stage, stage_from
from muster.git.omissions import sort_changes
from muster.git.repository import resolve, uncommitted
from muster.model.errors import MusterError
from muster.model.seal import Omission
from muster.store.discovery import git_folder
from muster.store.files import scratch_folder

_MOST_NEW_FILES = 10_000  # each is read again for every hand-in


def snapshot(
    top: str, board_paths: list[str], size_limit: int | None
) -> tuple[str, dict[str, Omission]]:
    """A tree of the folder as it is, and what that leaves out. The user's index is only read."""
    base = resolve(top, "HEAD") or empty_tree(top)
    work, left_out = sort_changes(top, uncommitted(top, "dirty"), base, board_paths, size_limit)
    refuse_if_too_many(work)
    with copy_of_index(top) as index:
        stage(top, (change.path for change in work), index)
        stage_from(top, base, left_out, index)
        return git(top, "write-tree", index=index), left_out


def refuse_if_too_many(uncommitted_files: Sized) -> None:
    if len(uncommitted_files) > _MOST_NEW_FILES:
        cause = f"over {_MOST_NEW_FILES:,} files are neither committed nor ignored"
        raise MusterError("too_many_files", cause)


@contextmanager
def copy_of_index(checkout: str) -> Iterator[str]:
    """A copy knows which files need no reading."""
    import shutil

    with scratch_folder() as folder:
        index, theirs = f"{folder}/index", f"{git_folder(checkout)}/index"
        if os.path.exists(theirs):
            shutil.copy2(theirs, index)
        yield index


def empty_tree(top: str) -> str:
    return git(top, "hash-object", "-w", "-t", "tree", "--stdin")


def with_paths_from(top: str, tree: str, other: str, paths: Collection[str]) -> str:
    """`tree`, with these paths as `other` has them."""
    with scratch_folder() as folder:
        git(top, "read-tree", tree, index=f"{folder}/index")
        stage_from(top, other, paths, f"{folder}/index")
        return git(top, "write-tree", index=f"{folder}/index")
