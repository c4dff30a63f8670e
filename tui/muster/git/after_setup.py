"""`setup` is meant for a new checkout. Where it runs on work that was done elsewhere, that wins."""

import os

from muster.git.commands import run_for_bytes, run_git
from muster.git.unpacking import Difference, change_files, differences
from muster.git.worktree import Worktree
from muster.store.files import scratch_folder


def put_work_back(tree: Worktree, base: str, work: str) -> None:
    """`work` is the folder as it was before. A file that holds both edits stays as it is."""
    started = {one.path: one.old for one in differences(tree.path, base, work)}
    if started:
        undoing = differences(tree.path, tree.tree_with(work, started), work)
        change_files(
            tree, [one for one in undoing if not _has_both(tree, one, started.get(one.path))]
        )


def _has_both(tree: Worktree, undoing: Difference, started: str | None) -> bool:
    """Merging the author's edit into what setup left would change nothing."""
    sides = {"setup": undoing.old, "base": started, "author": undoing.new}
    if not all(one and one.startswith("100") for one in sides.values()):
        return False
    with scratch_folder() as folder:
        texts = {}
        for name, entry in sides.items():
            texts[name] = run_for_bytes(
                tree.path, "cat-file", "blob", (entry or "").split()[1]
            ).stdout
            with open(f"{folder}/{name}", "wb") as file:
                file.write(texts[name])
        merged = run_git(tree.path, "merge-file", "-p", *(f"{folder}/{name}" for name in sides))
    return not merged.returncode and os.fsencode(merged.stdout) == texts["setup"]
