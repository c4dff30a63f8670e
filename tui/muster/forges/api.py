"""A forge's REST API: conditional requests, paging, and keeping to its rate limit."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from muster.git.unfit import Refused
from muster.model.errors import MusterError
from muster.model.secrets import redact, without_tokens
from muster.model.spelling import local_minute
from muster.model.text import one_line
from muster.store.records import load_json, save_json

T = TypeVar("T")
PATIENCE = 30
REPLY_LIMIT = 2**24
_MOST_PAGES = 40
_LEAST_PAUSE, _LONGEST_PAUSE = 60, 3600


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by lower-case name
    body: bytes


# Takes a method, a path below the repository's, headers and a body. Raises `Refused`.
Transport = Callable[[str, str, dict[str, str], bytes | None], Reply]


class Declined(Refused):
    """The forge answered, and said no."""

    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause)
        self.status = status


class _Pause(msgspec.Struct):
    until: float = 0
    strikes: int = 0


class Api:
    """`pause_file` is shared by all of this user's processes, as the limit is."""

    def __init__(self, host: str, send: Transport, pause_file: str, token: str = "") -> None:
        self.host, self._send, self._pause_file, self._token = host, send, pause_file, token
        self._cached: dict[str, Reply] = {}
        self._used: set[str] = set()
        self._poll_interval = 0.0

    def end_round(self) -> float:
        """Drops the replies about finished work. Returns the pause that the forge has asked for."""
        self._cached = {path: one for path, one in self._cached.items() if path in self._used}
        self._used, asked, self._poll_interval = set(), self._poll_interval, 0
        return min(asked, _LONGEST_PAUSE)

    def get(self, path: str, kind: type[T]) -> T:
        return self.decode(self._get(path).body, kind)

    def call(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> bytes:
        body = None if fields is None else msgspec.json.encode(fields)
        headers = {"Content-Type": "application/json"} if body else {}
        return self._request(method, path, headers, body).body

    def pages(
        self, path: str, kind: type[T], size: tuple[str, int], within: str = "", **query: str
    ) -> list[T]:
        """A whole list. `within` is its key, if the reply is an object."""
        found: dict[object, dict[str, Any]] = {}
        asking = {**query, size[0]: str(size[1])}
        for number in range(2, _MOST_PAGES + 2):
            reply, known = self._get(f"{path}?{urlencode(asking)}"), len(found)
            body = self.decode(reply.body, object)
            body = body.get(within) if within and isinstance(body, dict) else body
            items = self.convert(body or [], list[dict[str, Any]])
            found |= {str(item.get("id")): item for item in items}
            link, total = _next_page(reply), reply.headers.get("x-total-count", "")
            # A full page can be unchanged, and so keep its old links, though another now follows.
            more = link or len(items) >= size[1] or (total.isdecimal() and int(total) > len(found))
            if not more or len(found) == known:
                return [self.convert(item, kind) for item in found.values()]
            asking = link or {**asking, "page": str(number)}
        raise Refused(f"{self.host} lists over {_MOST_PAGES} pages of {path}")

    def decode(self, body: bytes, kind: type[T]) -> T:
        try:
            return self.convert(msgspec.json.decode(body), kind)
        except (ValueError, msgspec.DecodeError):
            raise Refused(f"{self.host} did not answer with JSON; check `forge.url`") from None

    def convert(self, value: object, kind: type[T]) -> T:
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise Refused(f"{self.host} gave an unexpected answer: {error}") from None

    def _get(self, path: str) -> Reply:
        self._used.add(path)
        known = self._cached.get(path)
        headers = {"If-None-Match": known.headers["etag"]} if known else {}
        reply = self._request("GET", path, headers, None)
        if reply.status == 304 and known:
            return known
        if "etag" in reply.headers:
            self._cached[path] = reply
        return reply

    def _request(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None
    ) -> Reply:
        pause = self._pause()
        if 0 < pause.until - time.time() <= _LONGEST_PAUSE:  # or the clock has been set back
            raise self._limited(pause)
        reply = self._send(method, path, headers, body)
        self._poll_interval = max(self._poll_interval, _number(reply, "x-poll-interval"))
        spent = reply.headers.get("x-ratelimit-remaining") == "0"
        said = self._message(reply) if reply.status >= 400 else ""
        told = spent or "retry-after" in reply.headers or "rate limit" in said.lower()
        limited = reply.status == 429 or (reply.status in (403, 503) and told)
        if limited or spent:
            pause = _Pause(time.time() + _wait(reply, spent, pause.strikes), pause.strikes + 1)
            self._save(pause)
        elif pause.strikes:
            self._save(_Pause())
        if limited:
            raise self._limited(pause)
        if reply.status >= 300 and reply.status != 304:
            moved = "it has moved; put the remote's URL, or `forge.url`, right"
            raise Declined(f"{self.host} answered {reply.status}: {said or moved}", reply.status)
        return reply

    def _message(self, reply: Reply) -> str:
        said: list[object] = []
        with suppress(ValueError, msgspec.DecodeError):
            body = msgspec.json.decode(reply.body, type=dict[str, Any])
            errors = body["errors"] if isinstance(body.get("errors"), list) else []
            said = [one.get("message") if isinstance(one, dict) else one for one in [body, *errors]]
        return one_line(self.hide("; ".join(str(one) for one in said if one)), 300) or "no reason"

    def hide(self, text: str) -> str:
        """For all that the forge says, as a check's log may well have a token in it."""
        return redact(self.without_token(text))

    def without_token(self, text: str) -> str:
        return without_tokens(text, self._token)

    def _limited(self, pause: _Pause) -> Refused:
        cause = f"the rate limit of {self.host} is reached, until {local_minute(pause.until)}"
        return Refused(cause, pause.until)

    def _pause(self) -> _Pause:
        with suppress(MusterError, OSError):
            return load_json(self._pause_file, _Pause) or _Pause()
        return _Pause()

    def _save(self, pause: _Pause) -> None:
        with suppress(OSError):
            save_json(self._pause_file, pause, durable=False)


def _next_page(reply: Reply) -> dict[str, str] | None:
    """Only its query: the token goes to no other host, and Gitea may not know its own."""
    for link in reply.headers.get("link", "").split(","):
        address, _, facts = link.partition(";")
        if 'rel="next"' in facts:
            return dict(parse_qsl(urlsplit(address.strip(" <>")).query))
    return None


def _wait(reply: Reply, spent: bool, strikes: int) -> float:
    """As GitHub's rules have it. A reset goes by the forge's clock, not this machine's."""
    now = time.time()
    with suppress(ValueError):
        now = parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    reset = max(1.0, _number(reply, "x-ratelimit-reset") - now + 1) if spent else 0
    stated = max(_number(reply, "retry-after"), reset)
    return float(min(stated or _LEAST_PAUSE * 2 ** min(strikes, 10), _LONGEST_PAUSE))


def _number(reply: Reply, header: str) -> float:
    value = reply.headers.get(header, "")
    return float(value) if value.isdecimal() else 0
