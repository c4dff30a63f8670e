"""Finding the board: `--board`, then MUSTER_BOARD, then upwards from the current folder."""

import os

from muster.model.errors import MusterError
from muster.store.dialects.registry import boards_under, is_board
from muster.store.files import read_bytes
from muster.store.home import board_owning

_INSIDE_A_BOARD = ("tasks", "active", "completed")


def find_board(given: str | None = None) -> str:
    given = given or os.environ.get("MUSTER_BOARD")
    start = os.path.realpath(os.path.expanduser(given) if given else os.getcwd())
    if real := board_owning(start):
        return real
    if given:
        if found := board_in(start):
            return found
        cause = "holds no board" if os.path.isdir(start) else "is not a folder"
        raise MusterError("no_board", f"{given} {cause}; `muster init {given}` makes one")
    for folder in _upwards(_in_main_checkout(start)) + _upwards(start):
        if found := board_in(folder):
            return found
    message = "no board here or above; make one with `muster init`, or try `muster demo`"
    raise MusterError("no_board", message)


def board_in(folder: str) -> str | None:
    """The board that a folder is, is part of, or keeps in one of the usual places."""
    if os.path.isfile(os.path.join(folder, "muster.yml")):
        return folder
    parent, name = os.path.split(folder)
    # One board must have one root, or two commands would take two locks.
    places = [parent] if name in _INSIDE_A_BOARD else []
    for place in [*places, *boards_under(folder), folder]:
        try:
            if is_board(place):
                return os.path.realpath(place)
        except OSError:
            continue  # not ours to read
    return None


def git_root(folder: str) -> str | None:
    return next((up for up in _upwards(folder) if os.path.exists(f"{up}/.git")), None)


def _upwards(folder: str | None) -> list[str]:
    found: list[str] = []
    while folder and folder not in found:
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def _in_main_checkout(folder: str) -> str | None:
    """The same place in the main checkout, from a linked worktree: its board is only a copy."""
    top = git_root(folder)
    if top is None or not os.path.isfile(f"{top}/.git"):
        return None
    git_dir = os.fsdecode(read_bytes(f"{top}/.git", 4096)).removeprefix("gitdir:").strip()
    main, linked, _ = os.path.realpath(os.path.join(top, git_dir)).rpartition("/.git/worktrees/")
    return os.path.normpath(os.path.join(main, os.path.relpath(folder, top))) if linked else None
