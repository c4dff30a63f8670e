"""Putting a sealed commit's diff on the target, and asking git whether it is there."""

import os
import re

from muster.git.catch_up import apply_diff
from muster.git.commands import answer, git, make_commit, names, stage_from, start_of
from muster.git.messages import SEAL
from muster.git.omissions import sort_changes
from muster.git.repository import (
    changed_between,
    contains,
    lies_in,
    resolve,
    uncommitted,
)
from muster.git.unfit import Conflict
from muster.git.workspace import Workspace
from muster.git.worktree import check_out, discard
from muster.model.secrets import redact
from muster.model.text import shown_path
from muster.store import state_dir
from muster.store.files import remove_file

_MOST_SEARCHED = 2**23
_ASSIGNED = re.compile(r"(?i)(?:key|token|secret|passw)\w*\W{1,5}[\"'][^\s\"']{6,}[\"']")
_ASIDE = re.compile(r"~(HEAD|[0-9a-f]{7,} \(.*\))$")  # git's name for a file in a folder's way


def make_scratch(space: Workspace, commit: str) -> None:
    discard_scratch(space)
    if space.board:
        state_dir.point_to_board(space.scratch, space.board)
    check_out(space.repository, space.scratch, commit, "--force", "--detach")


def try_merge(space: Workspace, base: str, commit: str, tip: str, squashed: str = "") -> str:
    """The merged result, checked out in the scratch worktree. Raises `Conflict`.

    With a message in `squashed`, it is one commit.
    """
    scratch = space.scratch
    make_scratch(space, tip)
    conflicts = apply_diff(scratch, base, commit)
    stage_from(scratch, tip, space.board_paths)  # a seal of the first release may change them
    if conflicts := [one for one in conflicts if not lies_in(one, space.board_paths)]:
        raise Conflict(space.target, [_ASIDE.sub("", one) for one in conflicts])
    result = git(scratch, "write-tree")
    if dropped := _dropped_by_a_driver(scratch, base, commit, tip, result):
        raise Conflict(space.target, dropped)
    if squashed:
        parents, message = [tip], squashed
    elif _history_is_clean(space, base, commit, tip):
        parents, message = [tip, commit], f"Merge task {space.subject}"
    else:
        parents, message = [tip], f"Task {space.subject}\n\n{SEAL}: {commit}"
    result = make_commit(scratch, result, parents, message)
    git(scratch, "update-ref", "--no-deref", "HEAD", result)
    return result


def _dropped_by_a_driver(scratch: str, base: str, commit: str, tip: str, result: str) -> list[str]:
    """A merge driver such as `ours` can keep the target's file, and call that a clean merge."""
    if base == tip:  # nothing had to be merged
        return []
    changed = set(changed_between(scratch, base, commit))
    lacking = changed & set(changed_between(scratch, commit, tip))
    paths = "\0".join(lacking.difference(changed_between(scratch, tip, result)))
    fields = git(scratch, "check-attr", "-z", "--stdin", "merge", stdin=paths).split("\0")
    usual = ("unspecified", "set", "text", "union")
    return [path for path, how in zip(fields[::3], fields[2::3], strict=False) if how not in usual]


def _history_is_clean(space: Workspace, base: str, commit: str, tip: str) -> bool:
    """Whether the branch's commits can land too.

    Not if they build on one that was dropped, or hold a file that is in no diff that was reviewed.
    """
    if not contains(space.repository, tip, base) or contains(space.repository, tip, commit):
        return False
    return holds_only_its_diff(space, base, commit, tip)


def holds_only_its_diff(space: Workspace, base: str, commit: str, *known: str) -> bool:
    """Of its commits, those that no `known` one has touch no other file."""
    options = ("--no-merges", "--name-only", "--no-renames", "--format=", "--no-show-signature")
    touched = names(space.repository, "log", *options, commit, "--not", *known)
    if not set(touched) <= set(changed_between(space.repository, base, commit)):
        return False
    return not (space.remote and _may_hide_a_secret(space.repository, base, commit, known))


def _may_hide_a_secret(top: str, base: str, commit: str, known: tuple[str, ...]) -> bool:
    """Such as one that a reviewer had taken out again, and that a push would still publish."""
    plain = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
    log = ("log", "--no-merges", "--no-show-signature", "--format=%B", *plain)
    history = start_of(top, _MOST_SEARCHED, *log, commit, "--not", *known)
    reviewed = start_of(top, _MOST_SEARCHED, "diff-tree", "-p", *plain, base, commit)
    if len(history) == _MOST_SEARCHED:
        return True
    unseen = set(history.split(b"\n")) - set(reviewed.split(b"\n"))
    text = "\n".join(
        one[:1000].decode(errors="replace") for one in unseen if one[:1] not in (b"@", b"-")
    )
    return redact(text) != text or "PRIVATE KEY" in text or bool(_ASSIGNED.search(text))


def discard_scratch(space: Workspace) -> None:
    if os.path.lexists(space.scratch) or os.path.lexists(space.scratch + state_dir.POINTER):
        discard(space.repository, space.scratch)
        remove_file(space.scratch + state_dir.POINTER)


def landed_as(repository: str, base: str, commit: str, tip: str) -> str | None:
    """The commit that took a sealed one into the target, if git shows one."""
    if contains(repository, tip, commit):
        onward = answer(repository, "rev-list", "--ancestry-path", "--merges", f"{commit}..{tip}")
        return onward.split()[-1] if onward else commit
    trailer = ("--basic-regexp", f"--grep=^{SEAL}: {commit}$")
    return answer(repository, "rev-list", "-1", *trailer, tip, "--not", base)


def was_dropped(repository: str, base: str, commit: str, tip: str) -> bool:
    """Neither its commits nor any of its changes are there. A rebase keeps the second."""
    if not resolve(repository, f"{commit}^{{commit}}") or landed_as(repository, base, commit, tip):
        return False
    return none_is_there(repository, base, commit, tip)


def none_is_there(repository: str, base: str, commit: str, tip: str) -> bool:
    """Every file that it changed is as it was before, as after a reset or a revert."""
    changed = set(changed_between(repository, base, commit))
    return bool(changed) and changed.isdisjoint(changed_between(repository, base, tip))


def changed_in_scratch(space: Workspace) -> tuple[str, ...]:
    """What setup and the gate have done there, named as a worktree's outputs are."""
    work, left_out = sort_changes(space.scratch, uncommitted(space.scratch), "HEAD", (), None)
    return tuple(map(shown_path, [*(one.path for one in work), *left_out]))
