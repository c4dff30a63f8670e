"""What a hand-in fixes, and where the work for it is done."""

from enum import StrEnum, auto

from msgspec import Struct


class Omission(StrEnum):
    """Why a changed file is no part of a hand-in."""

    SECRET = auto()
    BULK = auto()
    LARGE = auto()
    UNREADABLE = auto()
    BOARD = auto()
    REPOSITORY = auto()
    IGNORED = auto()
    SETUP = auto()
    GATE = auto()
    REVIEW = auto()  # only in stored seals, from when reviewers worked in the author's folder
    CACHE = auto()

    @property
    def disposable(self) -> bool:
        return self in (Omission.IGNORED, Omission.SETUP, Omission.GATE, Omission.CACHE)


_WORDS = {
    Omission.SECRET: "{} (looks like a secret)",
    Omission.BULK: "{} (installed packages or build output)",
    Omission.LARGE: "{} (a new file over limits.file_size)",
    Omission.UNREADABLE: "{} (cannot be read)",
    Omission.BOARD: "{} (a copy of the board's own file)",
    Omission.REPOSITORY: "{} (a repository of its own)",
    Omission.IGNORED: "{} (ignored by git)",
    Omission.SETUP: "what setup did to {}",
    Omission.GATE: "what was done to {} while the gate ran",
    Omission.REVIEW: "{} (made during a review)",
    Omission.CACHE: "{} (a cache)",
}


class LeftOut(Struct, frozen=True, gc=False):
    path: str
    why: Omission

    def __str__(self) -> str:
        return _WORDS[self.why].format(self.path)


class Seal(Struct, frozen=True, omit_defaults=True, gc=False):
    """Goes with a hand-in's `commit` and `base`."""

    name: str  # of its ref under refs/muster/, and of its artifacts' folder
    tree: str | None = None  # in a shared folder, in place of a commit
    empty: bool = False  # git shows no change
    mixed: bool = False  # other tasks were worked on in the same folder meanwhile
    left_out: tuple[LeftOut, ...] = ()  # the first of them
    more_left_out: int = 0
    trouble: str | None = None  # why a shared folder's changes could not be taken


class Place(Struct, frozen=True, omit_defaults=True, gc=False):
    """One pass of a task from its first claim to done. The name is never used again."""

    name: str
    began: float
    branch: str | None = None  # these three are None in a shared folder
    worktree: str | None = None
    target: str | None = None
