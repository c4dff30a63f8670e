"""The target as it would be without a task that has landed. Only objects are written."""

from muster.git.commands import answer, git
from muster.git.landing import landed_as
from muster.git.messages import SEAL
from muster.git.replay import Replayed, replay
from muster.git.repository import contains, resolve
from muster.model.record import HandIn


def landed_commit(top: str, handed: HandIn, tip: str) -> str | None:
    """The first release did not note it."""
    if handed.landed or not handed.commit or handed.is_empty:
        return handed.landed
    return landed_as(top, handed.base or handed.commit, handed.commit, tip)


def without(top: str, span: tuple[str, str], tip: str) -> Replayed:
    tree, conflicts = replay(top, span[1], span[0], tip)
    return Replayed(git(top, "rev-parse", f"{tree}^{{tree}}"), conflicts)


def span_of(top: str, handed: HandIn, landed: str, head: str | None) -> tuple[str, str] | None:
    """Two commits that differ by just what the task brought. `head` is its pull request's."""
    sealed = handed.commit and resolve(top, f"{handed.commit}^{{commit}}")
    before, merged = resolve(top, f"{landed}^1"), resolve(top, f"{landed}^2")
    if sealed and before and merged and landed not in (sealed, head):
        if contains(top, merged, sealed) and not contains(top, before, sealed):
            return before, landed
    elif before and f"{SEAL}: {sealed}" in git(top, "cat-file", "commit", landed).split("\n"):
        return before, landed
    if head and resolve(top, f"{head}^{{commit}}"):  # squashed or rebased by the forge
        fork = answer(top, "merge-base", head, landed)
        if start := fork if fork != head else handed.base:
            return start, head
    return (handed.base, sealed) if handed.base and sealed else None
