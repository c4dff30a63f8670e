"""Getting a worktree back on its task's branch, and its author's commits off the target."""

from itertools import pairwise

from muster.git.checkout import let_git_finish
from muster.git.commands import answer, git, make_commit
from muster.git.repository import checkout_of, contains, current_branch, resolve, tip_of, unfinished
from muster.git.unfit import NeedsPerson, Unfit
from muster.git.worktree import Worktree

_MOVES = ("checkout:", "reset:", "rebase (start)", "rebase (finish)", "rebase (abort)", "Branch:")


def return_to_branch(tree: Worktree) -> Unfit | None:
    """No file changes. If that would leave commits of the task's behind, it says so instead."""
    space, path = tree.space, tree.path
    on, head = current_branch(path), resolve(path, "HEAD")
    if on == space.branch and head:
        return None
    own = tip_of(path, space.branch)
    if unfinished(path) not in (None, "merge"):
        return None
    if head is None and on == space.branch:  # the branch was deleted from under it
        start = space.last_seal or resolve(path, space.base_ref) or tree.target_tip()
        git(path, "update-ref", f"refs/heads/{space.branch}", start, "")
        return None
    base = resolve(path, space.base_ref)
    if head and (own in (None, base) or contains(path, head, own or "")):
        git(path, "update-ref", f"refs/heads/{space.branch}", head)
        git(path, "symbolic-ref", "HEAD", f"refs/heads/{space.branch}")
        return None
    if head and on == space.target:  # nothing could be merged while it is checked out here
        _detach(path, head)
    cause = f"the worktree is on {on or 'no branch'}, which lacks the work on {space.branch}"
    return Unfit(cause, f"Run `git checkout {space.branch}`, and bring your changes over to it.")


def undo_amend(tree: Worktree) -> None:
    """An amended commit of the target's would pass for work, and hide the author's edits to it."""
    path, tip = tree.path, tip_of(tree.repository, tree.space.target)
    log = answer(path, "log", "-g", "--format=%H %gs", "HEAD") or ""
    entries = [line.partition(" ")[::2] for line in log.split("\n")]
    for (_, what), (replaced, _) in pairwise(entries):
        if not what.startswith("commit") or unfinished(path):
            return
        if not what.startswith("commit (amend)") or contains(path, "HEAD", replaced):
            continue
        if replaced == resolve(path, tree.space.base_ref) or (
            tip and contains(path, tip, replaced)
        ):
            commit = make_commit(path, "HEAD^{tree}", [replaced], f"Task {tree.space.subject}")
            git(path, "update-ref", "-m", "commit: on top of what was amended", "HEAD", commit)
            return


def take_off_target(tree: Worktree) -> None:
    """Commits that were made here have not been reviewed, however they got on the target."""
    path, target = tree.path, tree.space.target
    tip = tip_of(path, target)
    made = _made_here(tree) - set(tree.notes.excused)
    if not (tip and made and target):
        return
    sealed = (f"--glob=refs/muster/{tree.space.name}/[0-9]*", *filter(None, [tree.space.last_seal]))
    strays = made & _listed(path, *made, "--not", *sealed) - _listed(path, *made, "--not", tip)
    if not strays:
        return
    earlier = (
        answer(path, "log", "-g", "-50", "--format=%H", f"refs/heads/{target}") or ""
    ).split()
    before = next((one for one in earlier if not any(contains(path, one, s) for s in strays)), None)
    only_ours = before and not _listed(path, tip, "--not", before, *sealed) - made
    holder = checkout_of(tree.repository, target)
    safe = holder in (None, path) and contains(path, "HEAD", tip) and not unfinished(path)
    if not (before and only_ours and safe):
        raise NeedsPerson(target, strays)
    # While the worktree still has the target, nobody else can check it out as it is.
    message = f"muster: task {tree.space.task_id} was committed here unreviewed"
    git(tree.repository, "update-ref", "-m", message, f"refs/heads/{target}", before, tip)
    if holder:
        let_git_finish(tree.repository)  # a switch that has read the old tip must still be refused
        _detach(path, tip)


def _detach(path: str, commit: str) -> None:
    git(path, "update-ref", "--no-deref", "-m", "checkout: off the target", "HEAD", commit)


def _made_here(tree: Worktree) -> set[str]:
    log = answer(tree.path, "log", "-g", "--format=%H %gs", "HEAD") or ""
    entries = (line.partition(" ") for line in log.split("\n"))
    return {
        commit
        for commit, _, what in entries
        if what and not what.startswith(_MOVES) and not what.lower().endswith("fast-forward")
    }


def _listed(path: str, *revisions: str) -> set[str]:
    return set(git(path, "rev-list", *revisions).split())
