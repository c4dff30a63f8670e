"""The ways in which a git step ends that are nobody's crash."""

from collections.abc import Sequence

from muster.model.errors import MusterError
from muster.model.record import Obstacle
from muster.model.text import some_paths


class Unfit(MusterError):
    """The work cannot be handed in as it is. It goes back to its author."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__("unfit", cause)
        self.advice = advice


class Conflict(MusterError):
    def __init__(self, target: str | None, paths: Sequence[str]) -> None:
        super().__init__("conflict", f"conflicts with {target} in {some_paths(list(paths))}")
        self.paths = paths


class NeedsPerson(MusterError):
    """An author has moved the target, and Muster cannot safely move it back."""

    def __init__(self, cause: str, commits: set[str]) -> None:
        listed = some_paths(sorted(one[:10] for one in commits))
        super().__init__("needs_person", f"{cause} ({listed}); look at them")
        self.commits = commits


class Unreachable(MusterError):
    """Nothing can be fetched from the remote, so all that would land there waits."""

    def __init__(self, cause: str) -> None:
        super().__init__("unreachable", cause)


class Refused(MusterError):
    """The remote or its forge did not take this work."""

    def __init__(self, cause: str, not_before: float = 0) -> None:
        super().__init__("refused", cause)
        self.not_before = not_before


class MustWait(MusterError):
    """With no obstacle, the target or the task has moved, and the rules say what comes next."""

    def __init__(self, obstacle: Obstacle | None) -> None:
        text = (
            f"{obstacle.text}; {obstacle.advice}"
            if obstacle
            else "the target or the task moved meanwhile"
        )
        super().__init__("must_wait", text)
        self.obstacle = obstacle


def how_to_resolve(paths: list[str] | tuple[str, ...]) -> str:
    """For the author."""
    return (
        f"This work conflicts with the target branch in: {some_paths(paths, 50)}.\n\nThe target "
        "branch is merged into your worktree. Resolve the conflict markers in those files, keeping "
        "both sides' intent. Where git could write none, as in a binary file, write or `touch` the "
        "version to keep. Where one side deleted the file, `git add` keeps it and `git rm` deletes "
        "it."
    )
