"""`setup` is meant for a new checkout. Where it runs on work that was done elsewhere, that wins."""

from muster.git.blobs import merged
from muster.git.unpacking import Difference, change_files, differences
from muster.git.worktree import Worktree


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
    sides = (undoing.old, started, undoing.new)
    ids = [one.split()[1] for one in sides if one and one.startswith("100")]
    return len(ids) == len(sides) and merged(tree.path, *ids) == ids[0]
