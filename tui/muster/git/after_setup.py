"""`setup` is meant for a new checkout. Where it runs on work that was done elsewhere, that wins."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress

from muster.git import packs
from muster.git.blobs import merged
from muster.git.parcel import Extras, Parcel, read_parcel, take
from muster.git.repository import shared_folder
from muster.git.unfit import Unfit
from muster.git.unpacking import Difference, change_files, differences, move_to
from muster.git.worktree import Worktree
from muster.model.seal import Omission
from muster.store.files import read_bytes, remove_tree, write_atomic

_SAVED = "before-setup"


def before_setup(tree: Worktree, artifacts: Collection[str], folder: str) -> None:
    """At home. The work is saved in `folder`, since no secret of it belongs in the repository."""
    extras = Extras(artifacts, ignored=True, secrets=True, large=True)
    with suppress(Unfit), _saved_objects(tree, folder):
        write_atomic(f"{folder}/{_SAVED}/base", tree.base().encode(), durable=False)
        take(tree, extras)[0].save(f"{folder}/{_SAVED}/parcel")
    tree.expect_outputs(Omission.SETUP)


def put_saved_work_back(tree: Worktree, folder: str) -> None:
    """Also after a `setup` that has failed halfway."""
    saved = f"{folder}/{_SAVED}"
    if os.path.exists(f"{saved}/parcel"):
        with _saved_objects(tree, folder):
            base = read_bytes(f"{saved}/base").decode()
            put_work_back(tree, base, read_parcel(f"{saved}/parcel"))
    remove_tree(saved)


def _saved_objects(tree: Worktree, folder: str) -> AbstractContextManager[None]:
    lender = f"{shared_folder(tree.repository)}/objects"
    return packs.quarantine(f"{folder}/{_SAVED}/objects", lender)


def put_work_back(tree: Worktree, base: str, work: Parcel) -> None:
    """Its files, its commits and its index. A file that holds both edits stays as it is."""
    if earlier := _earlier_versions(tree, base, work):
        undoing = differences(tree.path, tree.tree_with(work.files, earlier), work.files)
        change_files(
            tree, [one for one in undoing if not _has_both(tree, one, earlier.get(one.path))]
        )
        move_to(tree, work)


def _earlier_versions(tree: Worktree, base: str, work: Parcel) -> dict[str, set[str | None]]:
    """Of each file of the work: all that a checkout or a reset could take it back to."""
    found: dict[str, set[str | None]] = {}
    for origin in {base, work.head, work.staged}:
        # The author may have committed these, but they are no part of the work.
        setups = set(work.first_outputs or ()) if origin != base else set()
        for one in differences(tree.path, origin, work.files):
            if one.path not in setups:
                found.setdefault(one.path, set()).add(one.old)
    return found


def _has_both(tree: Worktree, undoing: Difference, earlier: set[str | None] | None) -> bool:
    """Merging the author's edit into what setup left would change nothing."""
    sides = [undoing.old, undoing.new, *(earlier or [None])]
    files = [one.split() for one in sides if one and one.startswith("100")]
    if len(files) < len(sides):
        return False
    (mode, blob), (authors_mode, authors), *starts = files
    return all(
        authors_mode in (mode, first_mode) and merged(tree.path, blob, first, authors) == blob
        for first_mode, first in starts
    )


def note_setup(tree: Worktree) -> None:
    tree.note_outputs()
    notes = tree.notes
    if notes.first_outputs is None:
        notes.first_outputs = sorted(notes.outputs)
    notes.set_up, notes.outputs_on_node = True, []
    tree.save()
