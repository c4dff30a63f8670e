"""How far each target branch is from the team's, as that was last fetched."""

from contextlib import suppress
from typing import NamedTuple

from muster.git.commands import answer
from muster.git.repository import tracking_ref
from muster.git.workspace import target_of
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.store.store import Store


class Distance(NamedTuple):
    project: str | None
    branch: str
    remote: str
    ahead: int
    behind: int
    pushes: bool  # whether Muster lands there

    def __str__(self) -> str:
        theirs = f"{self.remote}/{self.branch}"
        ours = f"{self.branch} of {self.project}" if self.project else self.branch
        if not (self.ahead or self.behind):
            return f"{ours} is level with {theirs}"
        text = f"{ours} is {self.ahead} ahead of {theirs} and {self.behind} behind"
        if not self.pushes:
            return f"{text}; Muster does not push unless `remote` is set"
        return text + (
            "; Muster neither pushes those commits nor builds on them" if self.ahead else ""
        )


def distances(store: Store, board: Board) -> list[Distance]:
    """With no `remote`, from the one that the branch itself follows."""
    found: dict[object, Distance | None] = {}
    for scope in board.scopes.values():
        if scope.workspace != "worktree" or not (top := store.repository(scope)):
            continue
        with suppress(MusterError, OSError):
            if (target := target_of(store, scope)) and (top, target, scope.remote) not in found:
                remote = scope.remote or answer(top, "config", f"branch.{target}.remote") or ""
                both = f"refs/heads/{target}...{tracking_ref(remote, target)}"
                counts = remote and answer(top, "rev-list", "--left-right", "--count", both, "--")
                ahead, behind = map(int, (counts or "0 0").split())
                distance = Distance(
                    scope.project, target, remote, ahead, behind, bool(scope.remote)
                )
                found[top, target, scope.remote] = distance if counts else None
    return [one for one in found.values() if one]
