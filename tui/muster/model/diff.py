"""A task's changes, as files, hunks and lines that comments can point into."""

from enum import StrEnum, auto
from typing import NamedTuple

from muster.model.comment import Comment


class FileState(StrEnum):
    ADDED = auto()
    DELETED = auto()
    MODIFIED = auto()
    RENAMED = auto()


class DiffLine(NamedTuple):
    sign: str  # " ", "+" or "-"
    old: int | None  # from 1
    new: int | None
    text: str  # with no newline, and not made printable


class Hunk(NamedTuple):
    heading: str  # the function that git found it in
    lines: list[DiffLine]


class FileDiff(NamedTuple):
    path: str  # from the repository's top, and safe to show
    old_path: str | None  # of a renamed file
    state: FileState
    added: int | None  # None where it is binary, or too large to compare
    removed: int | None
    hunks: list[Hunk]
    old_text: str | None  # all of it; "" if there is no such side, None if binary or too large
    new_text: str | None
    remark: str = ""  # what the hunks do not tell
    generated: bool = False
    artifact: bool = False
    digest: str = ""  # of the new content, whatever that is compared with


class PlacedComment(NamedTuple):
    comment: Comment
    path: str  # of a file in the diff that is shown
    line: int  # it belongs after this line of that diff; 0 is the file's head
    old_side: bool  # `line` is a number of the old side
    pending: bool  # the actor's own, and not yet sent with a verdict
    changed: bool  # its lines are no longer as they were


def lines_of(text: str) -> list[str]:
    """As git numbers them: only a newline ends one."""
    return text.removesuffix("\n").split("\n") if text else []
