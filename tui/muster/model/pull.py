"""A task's pull request, as the forge last told of it."""

from enum import StrEnum, auto

from msgspec import Struct


class PullState(StrEnum):
    OPEN = auto()
    CLOSED = auto()
    MERGED = auto()


class CheckState(StrEnum):
    PASSED = auto()
    FAILED = auto()
    PENDING = auto()
    CANCELLED = auto()  # or waiting for a person, so it says nothing of the work


class Check(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    state: CheckState
    on_target: bool = False  # it fails there too


class PullRequest(Struct, frozen=True, omit_defaults=True, gc=False):
    place: str  # the name of the place whose work it has
    number: int
    url: str
    state: PullState
    head: str
    pushed: str  # the last sealed commit that Muster put there
    revision: int = 0  # the last that it has been told of
    merged_as: str | None = None  # it counts as closed while the target lacks its work
    other_base: str = ""  # the branch that it now asks to be merged into, if that is not the target
    holds_dropped: bool = False  # commits that the target has lost, which only a squash leaves out
    checks: tuple[Check, ...] = ()  # of its head
    approved_by: tuple[str, ...] = ()
    changes_asked_by: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()  # those of the two whose review is of an earlier commit
    unsent: tuple[str, ...] = ()  # the latest comments that the author has not been given, in short
    heard: tuple[str, ...] = ()  # the comments and failed checks that the author has been given
    ignored: int = 0  # comments by people who are not known to have write access
    refused: str = ""  # why the forge would not merge it
    trouble: str = ""  # why all this may be out of date

    def checks_that(self, state: CheckState) -> list[Check]:
        return [check for check in self.checks if check.state == state]
