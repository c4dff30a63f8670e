"""Undoing what an author has done to the target from its worktree."""

from itertools import pairwise

from muster.git.checkout import let_git_finish
from muster.git.commands import git
from muster.git.own_branch import detach
from muster.git.reflog import Move, made_in, moves
from muster.git.repository import (
    checkout_of,
    contains,
    current_branch,
    left_behind,
    real_branch,
    tip_of,
    unfinished,
)
from muster.git.unfit import NeedsPerson
from muster.git.worktree import Worktree

_TAKEN_OFF, _PUT_BACK = "was committed here unreviewed", "had taken these commits off"


def take_off_target(tree: Worktree) -> None:
    """Commits that were made here have not been reviewed, however they got on the target."""
    path, target = tree.path, tree.space.target
    made = made_in(path) - set(tree.notes.excused)
    if not (made and target and (tip := tip_of(path, target))):
        return
    sealed = (f"--glob=refs/muster/{tree.space.name}/[0-9]*", *filter(None, [tree.space.last_seal]))
    strays = made & _listed(path, *made, "--not", *sealed) - _listed(path, *made, "--not", tip)
    if not strays:
        return
    earlier = (one.commit for one in moves(path, f"refs/heads/{target}")[:50])
    before = next((one for one in earlier if not any(contains(path, one, s) for s in strays)), None)
    only_ours = before and not _listed(path, tip, "--not", before, *sealed) - made
    if not (before and only_ours and contains(path, "HEAD", tip) and _can_move(tree, tip, before)):
        raise NeedsPerson(f"unreviewed commits from its worktree are on {target}", strays)
    _move_target(tree, tip, before, _TAKEN_OFF)


def put_back_on_target(tree: Worktree) -> None:
    """What the author dropped from the target, by a reset or a rebase with it checked out."""
    path, target, authors = tree.path, tree.space.target, _while_on_target(tree)
    if not (authors and (tip := tip_of(path, target))):
        return
    done, ours = _message(tree, _PUT_BACK), _message(tree, _TAKEN_OFF)
    log, before, untouched_since = moves(path, f"refs/heads/{target}"), None, True
    undone_at = next((move.at for move in log if move.what == done), 0)
    authors = [move for move in authors if move.at > undone_at]
    for move, previous in pairwise(log):
        if not any(_is_same(move, one) for one in authors):
            if before:
                break
            untouched_since &= move.what == ours
        elif before or not contains(path, move.commit, previous.commit):
            before = previous.commit
    if before is None:
        return
    if dropped := _listed(path, before, "--not", tip) - made_in(path) - set(tree.notes.excused):
        if not (untouched_since and _can_move(tree, tip, before)):
            cause = (
                f"its agent took commits off {target}, which `git merge {before:.10}` brings back"
            )
            raise NeedsPerson(cause, dropped)
        _move_target(tree, tip, before, _PUT_BACK)


def _while_on_target(tree: Worktree) -> list[Move]:
    found, on_target = [], False
    for move in reversed(moves(tree.path)):
        if move.what.startswith(("checkout:", "rebase (finish)")):
            name = move.what.rpartition(" to ")[2].removeprefix("refs/heads/")
            on_target = " to " in move.what and real_branch(tree.path, name) == tree.space.target
        found += [move] if on_target else []
    return found


def _is_same(of_target: Move, of_head: Move) -> bool:
    """Git logs a command alike for both, but for `checkout -B` and a rebase."""
    forced = of_target.what.startswith("branch: Reset") and of_head.what.startswith("checkout:")
    rebased = all(one.what.startswith("rebase (finish)") for one in (of_target, of_head))
    together = of_target.commit == of_head.commit and abs(of_target.at - of_head.at) <= 2
    return together and (forced or rebased or of_target.what == of_head.what)


def _can_move(tree: Worktree, tip: str, to: str) -> bool:
    """Another checkout of the target must never have followed it to where it is now."""
    holder = checkout_of(tree.repository, tree.space.target or "")
    if holder is None or holder == tree.path:
        return not unfinished(tree.path)
    return bool(left_behind(holder, to, tip)) and not unfinished(tree.path)


def _move_target(tree: Worktree, tip: str, to: str, why: str) -> None:
    """While the worktree still has the target, nobody else can check it out as it is."""
    ref = f"refs/heads/{tree.space.target}"
    git(tree.repository, "update-ref", "-m", _message(tree, why), ref, to, tip)
    if current_branch(tree.path) == tree.space.target:
        let_git_finish(tree.repository)  # a switch that has read the old tip must still be refused
        detach(tree.path, tip)


def _message(tree: Worktree, why: str) -> str:
    return f"muster: task {tree.space.task_id} {why}"


def _listed(path: str, *revisions: str) -> set[str]:
    return set(git(path, "rev-list", *revisions).split())
