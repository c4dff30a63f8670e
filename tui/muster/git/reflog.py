"""Where a ref has been. It is the only witness of what an author did with git."""

import re
from typing import NamedTuple

from muster.git.commands import answer

_MOVES = ("checkout:", "reset:", "rebase (start)", "rebase (finish)", "rebase (abort)", "Branch:")
_FAST_FORWARD = re.compile(r"(?i)fast-forward(?: \(no commit created.*\))?$")


class Move(NamedTuple):
    commit: str
    at: int
    what: str


def moves(folder: str, ref: str = "HEAD") -> list[Move]:
    """The newest first."""
    options = ("-g", "-1000", "--date=unix", "--no-show-signature", "--format=%H %gd %gs")
    rows = (
        one.split(" ", 2) for one in (answer(folder, "log", *options, ref, "--") or "").split("\n")
    )
    return [Move(row[0], int(row[1].rpartition("{")[2][:-1]), row[2]) for row in rows if row[0]]


def made_in(worktree: str) -> set[str]:
    return {
        commit
        for commit, _, what in moves(worktree)
        if what and not what.startswith(_MOVES) and not _FAST_FORWARD.search(what)
    }
