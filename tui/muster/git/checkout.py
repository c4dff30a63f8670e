"""What a merge has to wait for in the operator's checkout."""

import os
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress

from muster.git.commands import answer, is_ours, names
from muster.git.repository import (
    checkout_of,
    checkouts,
    folders_of,
    lies_in,
    shared_folder,
    uncommitted,
    unfinished,
    way_out_of,
)
from muster.model.reasons import Reason
from muster.model.record import Obstacle
from muster.model.text import shown_path, some_paths
from muster.store import state_dir
from muster.store.discovery import git_folder
from muster.store.files import read_if_there

_WILL_RETURN_TO = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_A_COMMAND = 3.0  # one that takes longer is likely to be waiting in a pager
_PASSING = 1.0  # an editor's or a prompt's `git status` holds the index for less than this


def in_the_way(
    repository: str, target: str, touched: Iterable[str], *, have_lock: bool = False
) -> Obstacle | None:
    others = [one.path for one in checkouts(repository) if _is_using(one.path, one.branch, target)]
    for path in dict.fromkeys([repository, *others]):
        where = "your checkout" if path == repository else shown_path(path)
        if path != repository and state_dir.board_owning(path):
            advice = f"{target} is checked out in {where}; that is undone when its task's run ends"
            return Obstacle(Reason.CHECKOUT_BUSY, "merge waits for another task", advice)
        if command := unfinished(path):
            advice = f"finish the {command} in {where}: {way_out_of(command)}"
            return Obstacle(Reason.CHECKOUT_BUSY, f"merge waits for your {command}", advice)
    checkout = checkout_of(repository, target)
    shared = shared_folder(repository)
    locks = [f"{shared}/refs/heads/{target}.lock"]
    if checkout:
        own = git_folder(checkout)
        locks += [f"{own}/HEAD.lock", *([] if have_lock else [f"{own}/index.lock"])]
    if lock := next(filter(stays, locks), None):
        return locked_out(lock)
    return _in_the_files(checkout, set(touched)) if checkout else None


def _in_the_files(checkout: str, touched: set[str]) -> Obstacle | None:
    folders = sorted({folder for path in touched for folder in folders_of(path)})
    if inner := [one for one in folders if _is_another_repository(checkout, one)]:
        advice = (
            f"it would write over the repository in {some_paths(inner)}; move that away, or if it "
            "is a submodule, `git submodule deinit` it"
        )
        paths = tuple(shown_path(f"{one}/.git") for one in inner)
        return Obstacle(Reason.OVERLAP, "merge waits for a nested repository", advice, paths)
    written = {_nearest_folder(f"{checkout}/{path}"): path for path in sorted(touched)}
    if closed := sorted(one for one in written if not os.access(one, os.W_OK | os.X_OK)):
        paths = tuple(shown_path(written[one]) for one in closed[:20])
        advice = f"it must write in {some_paths(closed)}; put that right with `chmod` or `chown`"
        return Obstacle(Reason.OVERLAP, "merge waits for a read-only folder", advice, paths)
    if overlap := _overlap(checkout, touched):
        paths = tuple(map(shown_path, overlap[:20]))
        advice = f"commit your uncommitted changes to {some_paths(overlap, 20)}, or move them away"
        # A stash of everything would rewind a tracked board, and one through a link fails.
        if not any(os.path.islink(f"{checkout}/{path}") for path in overlap):
            advice += f", or stash those alone: `git stash push --all -- {shlex.join(paths)}`"
        return Obstacle(Reason.OVERLAP, "merge waits for your edits", advice, paths)
    return None


def _is_another_repository(checkout: str, folder: str) -> bool:
    """Not if the project tracks that folder's files all the same."""
    has_git = os.path.lexists(f"{checkout}/{folder}/.git")
    return has_git and answer(checkout, "cat-file", "-t", f"HEAD:{folder}") != "tree"


def _nearest_folder(path: str) -> str:
    folder = os.path.dirname(path)
    return (
        folder if os.path.isdir(folder) and not os.path.islink(folder) else _nearest_folder(folder)
    )


def _is_using(path: str, branch: str | None, target: str) -> bool:
    folder = git_folder(path)
    signs = (read_if_there(f"{folder}/{name}") or b"" for name in _WILL_RETURN_TO)
    returning = (os.fsdecode(sign).strip().removeprefix("refs/heads/") for sign in signs)
    return folder is not None and target in (branch, *returning)


def stays(lock: str) -> bool:
    deadline = time.monotonic() + _PASSING
    with suppress(FileNotFoundError):
        while time.time() - os.stat(lock).st_mtime < _PASSING and time.monotonic() < deadline:
            time.sleep(0.02)
        return True
    return False


def locked_out(lock: str) -> Obstacle:
    advice = f"if no git command is running, a killed one left {shown_path(lock)}; delete it"
    return Obstacle(Reason.CHECKOUT_BUSY, f"merge waits for {os.path.basename(lock)}", advice)


def _overlap(checkout: str, touched: set[str]) -> list[str]:
    """Ignored files count too, which git itself would write over."""
    above = {folder for path in touched for folder in folders_of(path)}
    dirty = {change.path.rstrip("/") for change in uncommitted(checkout, "all")}
    found = {path for path in dirty if path in above or lies_in(path, touched)}
    there = [path for path in touched if os.path.lexists(f"{checkout}/{path}")]
    there += [path for path in above if _is_file_or_link(f"{checkout}/{path}")]
    for start in range(0, len(there), 500):
        specs = [f":(literal){path}" for path in there[start : start + 500]]
        found.update(_hidden_edits(checkout, specs))
        found.update(names(checkout, "ls-files", "--others", "--", *specs))
    return sorted(path for path in found if found.isdisjoint(folders_of(path)))


def _is_file_or_link(path: str) -> bool:
    return os.path.isfile(path) or os.path.islink(path)


def _hidden_edits(checkout: str, specs: list[str]) -> list[str]:
    """To files marked `--skip-worktree` or `--assume-unchanged`."""
    entries = (one.partition("\t") for one in names(checkout, "ls-files", "-v", "-s", "--", *specs))
    return [
        path
        for facts, _, path in entries
        if facts[0] in "hsS"
        and answer(checkout, "hash-object", "--", path) not in (None, facts.split()[2])
    ]


def let_git_finish(checkout: str) -> None:
    """A switch, a stash or a rebase works in several steps, and trusts what it read first."""
    deadline = time.monotonic() + _A_COMMAND
    while time.monotonic() < deadline and _git_runs_in(checkout):
        time.sleep(0.02)


def _git_runs_in(checkout: str) -> bool:
    import psutil

    for one in psutil.process_iter():
        with suppress(psutil.Error):
            if one.name() == "git" and one.cwd() == checkout and not is_ours(one.cmdline()):
                return True
    return False
