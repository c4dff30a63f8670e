"""Unique lines of content. Each says whose it is, and where it may end up."""

import os
import re

WORK = "work"  # lands once it is approved
ARTIFACT = "artifact"  # git ignores it, so only Muster's copy keeps it
PRIVATE = "private"  # a secret or bulk: stays in its worktree
LATE = "late"  # added during a review: stays in its worktree, unless a later revision takes it
LITTER = "litter"  # from setup or the gate, or in an agent's copy of the board: never lands
OWN = "own"  # the operator's
TEAM = "team"  # the teammate's

MAY_LAND = (WORK, LATE)
PATTERN = "tok_[a-z]+_[0-9]+_[0-9a-f]{12}"


def new(sort: str, task: str = "0") -> str:
    return f"tok_{sort}_{task}_{os.urandom(6).hex()}"


def sort_of(token: str) -> str:
    return token.split("_")[1]


def task_of(token: str) -> str:
    return token.split("_")[2]


def in_text(text: str) -> set[str]:
    return set(re.findall(PATTERN, text))


def in_file(path: str) -> set[str]:
    with open(path, errors="replace") as file:
        return in_text(file.read())


def in_folder(folder: str) -> set[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {token for path in paths if os.path.isfile(path) for token in in_file(path)}


def append(path: str, token: str, before: str = "") -> str:
    """Nobody in the soak overwrites a token, so one that is gone was lost by Muster."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a") as file:
        file.write(f"{before}{token}\n")
    return token
