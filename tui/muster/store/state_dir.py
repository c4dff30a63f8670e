"""What Muster keeps outside the board: what the operator has accepted, and worktrees."""

import os
from contextlib import suppress

from muster.store.files import read_bytes, read_if_there, staged, write_atomic

# Beside a worktree, under its name with these endings:
POINTER = ".board"  # lets a command that is run in it find the real board
KEPT = ".kept"  # a folder of the files that were set aside


def state_home() -> str:
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(os.path.realpath(base), "muster")


def config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def board_home(root: str) -> str:
    from hashlib import sha256

    return os.path.join(state_home(), sha256(os.fsencode(root)).hexdigest()[:16])


def accepted_path(root: str) -> str:
    return os.path.join(board_home(root), "accepted.yml")


def accepted_settings(root: str) -> bytes | None:
    return read_if_there(accepted_path(root))


def always_allowed_path(root: str) -> str:
    return os.path.join(board_home(root), "always-allowed.json")


def always_allowed(root: str) -> list[str]:
    """Raises if an edit has broken the file, so that it is not written over."""
    from muster.store.records import load_json

    return load_json(always_allowed_path(root), list[str]) or []


def make_board_home(root: str) -> None:
    os.makedirs(board_home(root), mode=0o700, exist_ok=True)  # settings may hold alert URLs


def accept_settings(root: str, source: bytes) -> None:
    make_board_home(root)
    write_atomic(accepted_path(root), source)


def first_settings(root: str) -> bytes | None:
    """What `init --yes` wrote, by which it knows a muster.yml that nobody has edited."""
    return read_if_there(os.path.join(board_home(root), "first.yml"))


def note_first_settings(root: str, source: bytes) -> None:
    make_board_home(root)
    write_atomic(os.path.join(board_home(root), "first.yml"), source)


def board_id(root: str) -> str:
    """What other machines know it by. Its path will not do: two homes may share a fleet."""
    path = os.path.join(board_home(root), "id")
    if read_if_there(path) is None:
        make_board_home(root)
        with staged(path, os.urandom(6).hex().encode()) as new, suppress(FileExistsError):
            os.link(new, path)
    return read_bytes(path).decode()


def worktrees_folder(root: str) -> str:
    return os.path.join(board_home(root), "worktrees")


def task_worktree(root: str, place_name: str) -> str:
    return os.path.join(worktrees_folder(root), f"task-{place_name}")


def point_to_board(worktree: str, root: str) -> None:
    """Each worktree has its own pointer, since a project that is moved leaves them in place."""
    make_board_home(root)
    if read_if_there(worktree + POINTER) != os.fsencode(root):
        write_atomic(worktree + POINTER, os.fsencode(root), durable=False)


def board_owning(folder: str) -> str | None:
    """The real board, if `folder` is inside one of its worktrees."""
    while (parent := os.path.dirname(folder)) != folder:
        if os.path.basename(parent) == "worktrees":
            for pointer in (folder + POINTER, os.path.join(parent, "board")):
                if os.path.isfile(pointer):
                    return os.fsdecode(read_if_there(pointer) or b"")
        folder = parent
    return None
