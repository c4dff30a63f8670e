"""What Muster asks of a forge, and the part of the answer that they all spell alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from msgspec import Struct

from muster.forges.api import Api, Declined
from muster.git.messages import Summary
from muster.model.pull import CheckState, PullState
from muster.model.settings import MergeMethod

T = TypeVar("T")
_OWN_MARK = "<!-- muster "  # its login may be the operator's, whose own comments count
_STATUSES = {
    **dict.fromkeys(("success", "skipped", "warning"), CheckState.PASSED),
    **dict.fromkeys(("failure", "error"), CheckState.FAILED),
}


class User(Struct):
    login: str = ""


class Branch(Struct):
    sha: str = ""
    ref: str = ""
    label: str = ""  # where Gitea keeps the name of one that was deleted


class Pull(Struct):
    number: int
    state: str
    html_url: str
    head: Branch
    base: Branch
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    mergeable: bool | None = None

    def is_from(self, branch: str) -> bool:
        return branch in (self.head.ref, self.head.label)

    @property
    def standing(self) -> PullState:
        if self.merged_at:
            return PullState.MERGED
        return PullState.OPEN if self.state == "open" else PullState.CLOSED


class Signed(Struct):
    id: int
    user: User | None = None  # a deleted account has none
    body: str | None = None

    @property
    def by(self) -> str:
        return self.user.login if self.user else ""


class Stance(StrEnum):
    APPROVES = auto()
    ASKS_FOR_CHANGES = auto()
    WITHDRAWN = auto()  # dismissed, so its writer's earlier reviews no longer count either
    NONE = auto()


class Lines(NamedTuple):
    path: str
    first: int  # 0 is the whole file
    last: int
    old_side: bool
    hunk: str  # of the diff, ending with those lines


class Remark(NamedTuple):
    """A review, one of its comments on lines, or a comment on the whole."""

    key: str
    by: str
    text: str
    stance: Stance = Stance.NONE  # of the review that it is, or is part of
    lines: Lines | None = None
    commit: str | None = None  # that a review is of


class CheckRun(NamedTuple):
    key: str
    name: str
    state: CheckState
    said: str = ""
    url: str = ""


class _Status(Struct):
    id: int
    context: str = ""
    state: str = ""  # GitHub's
    status: str = ""  # Gitea's
    description: str | None = None
    target_url: str | None = None


class _Permission(Struct):
    permission: str


class Forge(ABC):
    """Of one repository. Every method may raise `Refused`."""

    PAGE: tuple[str, int]

    def __init__(self, api: Api, owner: str) -> None:
        self.api, self.owner = api, owner

    @abstractmethod
    def find(self, branch: str, target: str) -> Pull | None:
        """The open one from that branch, or else the latest."""

    @abstractmethod
    def reviews(self, number: int) -> list[Remark]:
        """With their comments, oldest first, and without drafts."""

    @abstractmethod
    def merge(self, number: int, commit: str, method: MergeMethod | None, told: Summary) -> None:
        """Only if `commit` is still its head."""

    @abstractmethod
    def can_push(self) -> bool: ...

    def pull(self, number: int, branch: str) -> Pull:
        """The remote may have been pointed at another repository, whose numbers are its own."""
        found = self.api.get(f"/pulls/{number}", Pull)
        if not found.is_from(branch):
            raise Declined(f"#{number} on {self.api.host} is not this task's pull request", 404)
        return found

    def open(self, branch: str, target: str, told: Summary) -> Pull:
        fields = {"head": branch, "base": target, "title": told.subject, "body": told.description}
        return self.api.decode(self.api.call("POST", "/pulls", fields), Pull)

    def set_state(self, number: int, state: PullState) -> Pull:
        return self.api.decode(self.api.call("PATCH", f"/pulls/{number}", {"state": state}), Pull)

    def say_once(self, number: int, name: str, text: str) -> None:
        mark, path = f"{_OWN_MARK}{name} -->", f"/issues/{number}/comments"
        if not any((one.body or "").startswith(mark) for one in self.all(path, Signed)):
            self.api.call("POST", path, {"body": f"{mark}\n{text}"})

    def remarks(self, number: int) -> list[Remark]:
        comments = self.all(f"/issues/{number}/comments", Signed)
        general = [Remark(f"comment:{one.id}", one.by, one.body or "") for one in comments]
        return self.reviews(number) + [r for r in general if not r.text.startswith(_OWN_MARK)]

    def checks(self, commit: str) -> list[CheckRun]:
        statuses = sorted(self.all(f"/commits/{commit}/statuses", _Status), key=lambda one: one.id)
        return [
            CheckRun(
                f"status:{commit:.12}:{one.id}",
                one.context or "default",
                _STATUSES.get(one.state or one.status, CheckState.PENDING),
                one.description or "",
                one.target_url or "",
            )
            for one in {one.context: one for one in statuses}.values()
        ]

    def explain(self, check: CheckRun) -> str:
        """All that can be had of why it failed."""
        return check.said

    def writers(self, names: Iterable[str]) -> set[str]:
        return {name for name in set(names) if name and self._may_write(name)}

    def _may_write(self, name: str) -> bool:
        try:
            found = self.api.get(f"/collaborators/{quote(name, safe='')}/permission", _Permission)
        except Declined as error:
            if error.status != 404:
                raise
            return False
        return found.permission in ("write", "admin", "owner")

    def all(self, path: str, kind: type[T], within: str = "", **query: str) -> list[T]:
        return self.api.pages(path, kind, self.PAGE, within, **query)


def preferred(pulls: Sequence[Pull]) -> Pull | None:
    return max(pulls, key=lambda one: (one.state == "open", one.number), default=None)
