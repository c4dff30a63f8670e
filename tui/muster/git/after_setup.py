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
    started = {one.path: one.old for one in differences(tree.path, base, work.files)}
    if started:
        undoing = differences(tree.path, tree.tree_with(work.files, started), work.files)
        change_files(
            tree, [one for one in undoing if not _has_both(tree, one, started.get(one.path))]
        )
        move_to(tree, work)


def _has_both(tree: Worktree, undoing: Difference, started: str | None) -> bool:
    """Merging the author's edit into what setup left would change nothing."""
    sides = (undoing.old, started, undoing.new)
    ids = [one.split()[1] for one in sides if one and one.startswith("100")]
    return len(ids) == len(sides) and merged(tree.path, *ids) == ids[0]


def note_setup(tree: Worktree) -> None:
    tree.note_outputs()
    notes = tree.notes
    if notes.first_outputs is None:
        notes.first_outputs = sorted(notes.outputs)
    notes.set_up = True
    tree.save()
