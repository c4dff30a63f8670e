"""Fixing what is handed in: a commit from a worktree, or a tree from a shared folder."""

import os
import shutil
from tempfile import TemporaryDirectory
from typing import NamedTuple

from muster.git import fitness
from muster.git.commands import git, make_commit, stage, stage_from
from muster.git.omissions import sort_changes
from muster.git.own_branch import return_to_branch, take_off_target
from muster.git.repository import changed_between, lies_in, resolve, uncommitted
from muster.git.unfit import Unfit
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.seal import Omission
from muster.store.discovery import git_folder

MOST_NEW_FILES = 10_000  # in a shared folder, where each is read again for every hand-in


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
    finally:
        unfit = return_to_branch(tree)
    return unfit


def collect(tree: Worktree) -> Collected:
    """Commit what the author left. Raises `Unfit`."""
    path, space = tree.path, tree.space
    if unfit := tidy(tree):
        raise unfit
    fitness.check_state(tree)
    tree.show_hidden_changes()
    base, heads = tree.base(), tree.heads()
    changes = tree.changes(base)
    fitness.check_nested(changes)
    fitness.check_conflicts(tree, changes)

    stage(path, (change.path for change in changes.work if change.state[1] != " "))
    outputs, left_out = tree.untouched_outputs(), changes.left_out
    stage_from(path, "HEAD", left_out.keys() - outputs.keys())
    # The author may have committed these along with the work.
    for commit in {one.commit for one in outputs.values()}:
        stage_from(path, commit or base, (p for p, one in outputs.items() if one.commit == commit))
    committed = changed_between(path, base, heads[0]) if len(heads) == 1 else []
    left_out |= {one: Omission.BOARD for one in committed if lies_in(one, space.board_paths)}
    stage_from(path, base, space.board_paths)

    content = git(path, "write-tree")
    changed = changed_between(path, base, content)
    fitness.check_submodules(path, changed)
    fitness.check_markers(path, base, content)
    commit = heads[0]
    if len(heads) > 1 or content != resolve(path, "HEAD^{tree}"):
        commit = make_commit(path, content, heads, f"Task {space.subject}")
        git(path, "update-ref", "-m", "commit: handed in", "HEAD", commit, heads[0])
    git(path, "merge", "--quit")
    git(path, "update-ref", space.base_ref, base)
    tree.notes.conflicts = {}
    tree.save()
    return Collected(commit, base, changed, left_out)


def snapshot(
    top: str, board_paths: list[str], size_limit: int | None
) -> tuple[str, dict[str, Omission]]:
    """A tree of the folder as it is, and what that leaves out. The user's index is only read."""
    base = resolve(top, "HEAD") or empty_tree(top)
    work, left_out = sort_changes(top, uncommitted(top, "dirty"), base, board_paths, size_limit)
    if len(work) > MOST_NEW_FILES:
        cause = f"over {MOST_NEW_FILES:,} files are neither committed nor ignored"
        raise MusterError("too_many_files", cause)
    with TemporaryDirectory(prefix="muster-") as folder:
        index, theirs = f"{folder}/index", f"{git_folder(top)}/index"
        if os.path.exists(theirs):
            shutil.copy2(theirs, index)  # which knows the files that need no reading
        stage(top, (change.path for change in work), index)
        stage_from(top, base, left_out, index)
        return git(top, "write-tree", index=index), left_out


def empty_tree(top: str) -> str:
    return git(top, "hash-object", "-w", "-t", "tree", "--stdin")
