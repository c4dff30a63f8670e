"""Finding the board: `--board`, then MUSTER_BOARD, then upwards from the current folder."""

import os
from contextlib import suppress
from itertools import takewhile

from muster.model.errors import MusterError
from muster.store.dialects.plain import TOP_FOLDERS, Plain
from muster.store.dialects.registry import boards_under, dialect_at, is_board, tool_at
from muster.store.files import read_bytes
from muster.store.state_dir import board_owning

_OWNER_DEPTH = 7


def find_board(given: str | None = None) -> str:
    source = "--board" if given else "MUSTER_BOARD"
    given = given or os.environ.get("MUSTER_BOARD")
    start = os.path.realpath(os.path.expanduser(given) if given else os.getcwd())
    if real := board_owning(start):
        return real
    if given:
        if found := board_in(start):
            return found
        cause = "holds no board" if os.path.isdir(start) else "is not a folder"
        raise MusterError("no_board", f"{source}: {given} {cause}; `muster init {given}` makes one")
    for folder in _upwards(_in_main_checkout(start)) + _upwards(start):
        if found := board_in(folder):
            return found
    message = "no board here or above; make one with `muster init`, or try `muster demo`"
    raise MusterError("no_board", message)


def board_in(folder: str) -> str | None:
    """The board that a folder is, is part of, or keeps in one of the usual places."""
    if _has_settings(folder):
        return _settled(folder)
    if tool_at(folder):
        return folder
    kept = [place for place in boards_under(folder) if _is_board(place)] or _phase(folder)
    if kept:
        return os.path.realpath(next(filter(_has_settings, kept), kept[0]))
    if _has_settings(tasks := os.path.join(folder, "tasks")):
        return _settled(tasks)
    if owner := _owner(folder):
        return owner
    return folder if _is_board(folder) else None


def _is_board(place: str) -> bool:
    try:
        return is_board(place)
    except OSError:
        return False  # not ours to read


def _has_settings(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "muster.yml"))


def _settled(folder: str) -> str:
    """A folder with muster.yml is a board, unless the file only lies next to one."""
    if tool_at(folder) or Plain(folder, {}).folders():
        return folder
    parent, name = os.path.split(folder)
    meant = parent if name in TOP_FOLDERS else next(filter(_is_board, boards_under(folder)), None)
    if meant and (name not in TOP_FOLDERS or any(n.endswith(".md") for n in os.listdir(folder))):
        message = f"{folder}/muster.yml is not in the board's folder; move it to {meant}"
        raise MusterError("no_board", message)
    return folder


def _phase(project: str) -> list[str]:
    """Batty once kept a board for each phase of the work."""
    found: list[str] = []
    for folder in (f"{project}/.batty/kanban", f"{project}/kanban"):
        with suppress(OSError):
            found += filter(tool_at, sorted(f"{folder}/{name}" for name in os.listdir(folder)))
    if len(found) > 1 and not any(map(_has_settings, found)):
        names = ", ".join(os.path.relpath(place, project) for place in found)
        raise MusterError("no_board", f"{project} has several boards ({names}); use --board")
    return found


def _owner(folder: str) -> str | None:
    """The board that reads this folder. With two roots, two commands would take two locks."""
    owner, top = None, git_root(folder)
    for above in _upwards(os.path.dirname(folder))[:_OWNER_DEPTH]:
        inside = os.path.relpath(folder, above)
        if top and not f"{above}/".startswith(f"{top}/"):
            break
        if tool_at(above):
            folders = dialect_at(above, {}).folders()
            return above if any(f"{f}/".startswith(f"{inside}/") for f in folders) else owner
        # Without git to say where the project ends, ~/tasks/shop may be a project of its own.
        deep = inside.startswith("tasks/") and (top or set(inside.split("/")) <= {*TOP_FOLDERS})
        if (inside in TOP_FOLDERS or deep) and _is_board(above):
            owner = above
        if _has_settings(above):
            return above if owner else None
    return owner


def git_root(folder: str) -> str | None:
    """Never the home folder or above it: a repository there holds dotfiles, not this project.

    Nor one that git itself is told not to look in.
    """
    ceilings = set(os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)) - {folder}
    ceilings.add(os.path.realpath(os.path.expanduser("~")))
    below = takewhile(lambda up: up not in ceilings, _upwards(folder))
    return next(filter(git_folder, below), None)


def git_folder(top: str) -> str | None:
    """Git's own folder for the checkout at `top`. Sandboxes leave empty ones, which are none."""
    folder = f"{top}/.git"
    if os.path.isfile(folder):
        with suppress(OSError):
            named = os.fsdecode(read_bytes(folder, 4096)).removeprefix("gitdir:").strip()
            folder = os.path.realpath(os.path.join(top, named))
    return folder if os.path.isfile(f"{folder}/HEAD") else None


def _upwards(folder: str | None) -> list[str]:
    found: list[str] = []
    while folder and folder not in found:
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def _in_main_checkout(folder: str) -> str | None:
    """The same place in the main checkout, from a linked worktree: its board is only a copy."""
    top = git_root(folder)
    if top is None:
        return None
    main, linked, _ = (git_folder(top) or "").rpartition("/.git/worktrees/")
    return os.path.normpath(os.path.join(main, os.path.relpath(folder, top))) if linked else None
