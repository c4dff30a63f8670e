"""Committing what an author has left in a worktree."""

import os
from collections.abc import Collection
from typing import NamedTuple

from muster.git import blobs, fitness, start_point
from muster.git.commands import git, make_commit, stage, stage_from
from muster.git.omissions import Sorted
from muster.git.own_branch import return_to_branch
from muster.git.repository import changed_between, heads, resolve
from muster.git.snapshot import copy_of_index, refuse_if_too_many
from muster.git.target_guard import put_back_on_target, take_off_target
from muster.git.unfit import NeedsPerson, Unfit
from muster.git.worktree import Worktree
from muster.git.worktree_notes import Output
from muster.model.seal import Omission
from muster.store.fingerprints import fingerprint


class Collected(NamedTuple):
    content: str  # a commit or a tree
    base: str
    changed: list[str]
    left_out: dict[str, Omission]


def tidy(tree: Worktree, until: float | None = None) -> Unfit | None:
    """Put right what the last process there left. Returns what only its author can."""
    tree.open()
    tree.undo_update()
    tree.note_outputs(until)
    try:
        take_off_target(tree)
        put_back_on_target(tree)
    finally:
        unfit = return_to_branch(tree)
    if not unfit:
        start_point.undo_amend(tree.space)
    return unfit


def tidy_asking_once(tree: Worktree, until: float | None = None) -> None:
    """Raises `NeedsPerson`, but only once for each stray commit."""
    try:
        tidy(tree, until)
    except NeedsPerson as stray:
        tree.notes.excused += stray.commits
        tree.save()
        raise


def collect(tree: Worktree, artifacts: Collection[str] = ()) -> Collected:
    """Commit what the author left. Raises `Unfit`."""
    path, space = tree.path, tree.space
    if unfit := tidy(tree):
        raise unfit
    fitness.check_state(tree)
    tree.show_hidden_changes()
    base, parents = tree.base(), heads(path)
    changes = tree.changes(base)
    fitness.check_omissions(changes)
    fitness.check_conflicts(tree, changes)
    fitness.check_stale_submodules(tree, changes, base)

    outputs = tree.untouched_outputs()
    shared = stage_work(tree, changes, base)
    content = git(path, "write-tree")
    changed = changed_between(path, base, content)
    fitness.check_submodules(path, changed)
    fitness.check_markers(path, base, content, changed)
    commit = parents[0]
    if len(parents) > 1 or content != resolve(path, "HEAD^{tree}"):
        commit = make_commit(path, content, parents, space.message)
        git(path, "update-ref", "-m", "commit: handed in", "HEAD", commit, parents[0])
    git(path, "merge", "--quit")
    git(path, "update-ref", space.base_ref, base)
    tree.notes.conflicts, tree.notes.outputs = {}, outputs
    for name in shared:
        blob = git(path, "hash-object", "-w", "--", name)
        outputs[name] = Output(Omission.SETUP, fingerprint(f"{path}/{name}"), commit, blob)
    tree.save()
    return Collected(
        commit, base, changed, _out_of_sight(tree, artifacts) | tree.changes().left_out
    )


def preview(tree: Worktree, artifacts: Collection[str] = ()) -> Collected:
    """The tree that `collect` would commit now. It writes only objects: an agent is at work."""
    path, base = tree.path, tree.base()
    changes = tree.changes(base)
    if tree.notes.maker == Omission.SETUP:  # still running, so its changes are not yet noted
        changes.work[:] = [one for one in changes.work if one.path in tree.notes.before]
    refuse_if_too_many(changes.work)
    with copy_of_index(path) as index:
        stage_work(tree, changes, base, index)
        content = git(path, "write-tree", index=index)
    return Collected(content, base, [], _out_of_sight(tree, artifacts) | changes.left_out)


def _out_of_sight(tree: Worktree, artifacts: Collection[str]) -> dict[str, Omission]:
    """What is left out, though `git status` shows no sign of it here."""
    named = [os.path.normpath(os.path.join(tree.space.subfolder, one)) for one in artifacts]
    on_node = dict.fromkeys(tree.notes.outputs_on_node, Omission.SETUP)
    return on_node | dict.fromkeys(tree.authors_ignored(but=named), Omission.IGNORED)


def stage_work(tree: Worktree, changes: Sorted, base: str, index: str | None = None) -> list[str]:
    """Returns the files that also hold an edit of setup's, which stays out."""
    path, outputs = tree.path, tree.untouched_outputs()
    stage(path, (change.path for change in changes.work if change.state[1] != " "), index)
    stage_from(path, "HEAD", changes.left_out.keys() - outputs.keys(), index)
    tree.stage_without_outputs(base, index)
    edited = tree.notes.outputs.keys() - outputs.keys()
    shared = [name for name in edited if _unmix(tree, name, base, index)]
    stage_from(path, base, tree.space.board_paths, index)
    return shared


def _unmix(tree: Worktree, name: str, base: str, index: str | None) -> bool:
    """Stage the author's edit of a file without setup's. False if git cannot part the two."""
    path, output = tree.path, tree.notes.outputs[name]
    entry = git(path, "ls-files", "--stage", "--", f":(literal){name}", index=index)
    if not (output.blob and entry and entry.startswith("100")):
        return False
    mode, mixed = entry.split()[:2]
    parted = blobs.merged(path, mixed, output.blob, f"{output.commit or base}:{name}")
    if parted is None:
        return False
    git(path, "update-index", "--cacheinfo", f"{mode},{parted},{name}", index=index)
    return parted != mixed
