"""Gitea and Forgejo, through their HTTP API."""

import time
from collections.abc import Iterable
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from msgspec import Struct, field

from muster.forges.api import PATIENCE, REPLY_LIMIT, Api, Declined, Reply, Transport
from muster.forges.forge import Forge, Lines, Pull, Remark, Signed, Stance, User, preferred
from muster.git.messages import Summary
from muster.git.unfit import Refused
from muster.model.settings import MergeMethod

_STANCES = {
    "APPROVED": Stance.APPROVES,
    "REQUEST_CHANGES": Stance.ASKS_FOR_CHANGES,
    "COMMENT": Stance.NONE,
}
_WHILE_IT_CHECKS = 20  # seconds


class _Review(Signed):
    state: str = ""
    commit_id: str = ""
    dismissed: bool = False
    official: bool = False
    comments_count: int = 0


class _LineComment(Signed):
    path: str = ""
    diff_hunk: str = ""
    position: int = 0
    original_position: int = 0  # on the old side
    resolver: User | None = None


class _Repository(Struct):
    owner: User = field(default_factory=User)
    permissions: dict[str, bool] = {}
    default_merge_style: str = "merge"
    default_delete_branch_after_merge: bool = False
    allow_squash_merge: bool = False


class Gitea(Forge):
    PAGE = ("limit", 50)

    def __init__(self, api: Api, owner: str) -> None:
        super().__init__(api, owner)
        self._official: set[str] = set()  # in the pull request whose reviews were read last

    def can_push(self) -> bool:
        return self.api.get("", _Repository).permissions.get("push", False)

    def find(self, branch: str, target: str) -> Pull | None:
        """Asked by its branches, Gitea gives the first that there ever was."""
        try:
            first = self.api.get(f"/pulls/{quote(target, safe='')}/{quote(branch)}", Pull)
        except Declined as error:
            if error.status != 404:
                raise
            first = None
        if first and first.state == "open":
            return first
        others = (one for one in self.all("/pulls", Pull, state="open") if one.is_from(branch))
        return preferred([*filter(None, [first]), *others])

    def reviews(self, number: int) -> list[Remark]:
        found, reviews = [], self.all(f"/pulls/{number}/reviews", _Review)
        self._official = {one.by for one in reviews if one.official and one.state in _STANCES}
        for review in sorted(reviews, key=lambda one: one.id):
            if not (stance := _STANCES.get(review.state)):
                continue
            stance = Stance.WITHDRAWN if review.dismissed else stance
            key, text = f"review:{review.id}", review.body or ""
            found.append(Remark(key, review.by, text, stance, commit=review.commit_id))
            path = f"/pulls/{number}/reviews/{review.id}/comments"
            for one in self.api.get(path, list[_LineComment]) if review.comments_count else ():
                line = one.position or one.original_position
                lines = Lines(one.path, line, line, not one.position, one.diff_hunk)
                if one.resolver is None:
                    found.append(Remark(f"line:{one.id}", one.by, one.body or "", stance, lines))
        return found

    def writers(self, names: Iterable[str]) -> set[str]:
        """Only the repository's admins are told what others may do."""
        names = set(names)
        try:
            return super().writers(names)
        except Declined as error:
            if error.status != 403:
                raise
        if self._has_teams():  # whose members can be assigned though they may only read
            return names & self._official
        return names & {one.login for one in self.api.get("/assignees", list[User])}

    def _has_teams(self) -> bool:
        try:
            self.api.get("/teams", object)
        except Declined as error:
            return error.status != 405  # "repo is not owned by an organization"
        return True

    def merge(self, number: int, commit: str, method: MergeMethod | None, told: Summary) -> None:
        own = self.api.get("", _Repository)
        fields = {
            "Do": method or ("squash" if own.allow_squash_merge else own.default_merge_style),
            "head_commit_id": commit,
            "MergeTitleField": f"{told.subject} (#{number})",
            "MergeMessageField": told.body,
            "delete_branch_after_merge": own.default_delete_branch_after_merge,
        }
        deadline = time.monotonic() + _WHILE_IT_CHECKS
        while True:
            try:
                self.api.call("POST", f"/pulls/{number}/merge", fields)
                return
            except Declined as error:  # it looks for conflicts after every push to either branch
                if "try again later" not in error.message or time.monotonic() > deadline:
                    raise
                time.sleep(1)


class _NoRedirect(HTTPRedirectHandler):
    """The token must not follow one to another host."""

    def redirect_request(self, *_: object) -> None:
        return None


def over_http(site: str, repository: str, token: str) -> Transport:
    opener = build_opener(_NoRedirect)

    def send(method: str, path: str, headers: dict[str, str], body: bytes | None) -> Reply:
        headers = headers | {"Authorization": f"token {token}", "User-Agent": "muster"}
        request = Request(f"{site}/api/v1/repos/{repository}{path}", body, headers, method=method)
        try:
            try:
                reply = opener.open(request, timeout=PATIENCE)
            except HTTPError as error:
                reply = error
            with reply:
                got = {name.lower(): value for name, value in reply.headers.items()}
                return Reply(reply.status or 0, got, reply.read(REPLY_LIMIT))
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            cause = getattr(cause, "strerror", None) or cause
            raise Refused(f"{urlsplit(site).netloc} cannot be reached: {cause}") from None

    return send
