"""Settling what an agent asks: by rule, by the operator's answer, or by the time running out."""

from __future__ import annotations

import time

from muster.agents.conversation import Conversation, Request
from muster.model.secrets import redact
from muster.model.text import span
from muster.runs.run_log import RunLog
from muster.store import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.runs.spec import Terms

_MOST_REPEATS = 4
_NOBODY = (
    "Nobody is there to answer. Go on without it if you can; if you cannot, say what you need with "
    "`muster block`."
)


class _Waiting:
    def __init__(self, number: int, request: Request, since: float) -> None:
        self.number, self.request, self.since = number, request, since
        self.asked_at = time.time()


class Requests:
    def __init__(self, folder: str, log: RunLog, terms: Terms) -> None:
        self.folder, self.log, self.terms = folder, log, terms
        self.wait = terms.get("answer_wait", 0)
        self.waiting: dict[str, _Waiting] = {}
        self.refused: list[str] = []
        self.made = terms.get("requests_made", 0)

    @property
    def in_vain(self) -> bool:
        """It keeps asking for one thing, with nobody there."""
        repeats = self.refused.count(self.refused[-1]) if self.refused else 0
        return self.wait == 0 and repeats > _MOST_REPEATS

    def serve(self, talk: Conversation, now: float) -> None:
        self.waiting = {key: one for key, one in self.waiting.items() if key in talk.requests}
        for key, request in list(talk.requests.items()):
            if reply := self._by_rule(request) or self._by_operator(key, request, now):
                self.waiting.pop(key, None)
                del talk.requests[key]
                talk.reply(key, request, *reply)

    def _by_rule(self, request: Request) -> tuple[bool, str] | None:
        from muster.agents import allowed

        if request.kind == "question":
            return None
        if request.kind == "command" and not request.warning:
            if allowed.covers(request.text, self.terms.get("call", {}).get("allow", ())):
                return True, ""
            if allowed.is_misquoted_verb(request.text):
                return False, allowed.QUOTING_ADVICE
        always = inbox.read(self.terms.get("always_allowed", ""))
        if not (isinstance(always, list) and rule_of(request) in always):
            return None
        self.log.add("told", f"always allowed: {redact(rule_of(request)[:2000])}")
        return True, ""

    def _by_operator(self, key: str, request: Request, now: float) -> tuple[bool, str] | None:
        if key not in self.waiting:
            self.made += 1
            self.waiting[key] = _Waiting(self.made, request, now)
            self.log.add("asks", redact(rule_of(request)[:20_000]))
        one, nobody = self.waiting[key], False
        if self.wait is not None and now - one.since >= self.wait:
            try:
                nobody = inbox.answer(self.folder, one.number, False, _NOBODY)
            except OSError:
                nobody = True
        reply = (False, _NOBODY) if nobody else inbox.answer_to(self.folder, one.number)
        if reply is None:
            return None
        allowed, text = reply
        if nobody:
            waited = f"within limits.answer_wait ({span(self.wait)})" if self.wait else "is awaited"
            self.log.add("notice", f"denied: no answer {waited}")
            self.wait = 0  # so that a night never stalls
        else:
            word = "denied" if not allowed else "answered" if text else "allowed"
            self.log.add("told", f"{word}: {text}" if text else word)
        if not allowed:
            unanswered = nobody and request.kind == "question"
            self.refused.append(f"an answer to: {request.text}" if unanswered else request.text)
        return allowed, text or ("" if allowed else "The operator has denied this.")

    def published(self) -> list[dict[str, object]]:
        """As `model.live.Request`."""
        return [
            {
                "number": one.number,
                "kind": one.request.kind,
                "text": one.request.text,
                "rule": rule_of(one.request),
                "warning": one.request.warning,
                "reason": one.request.reason[:1000],
                "choices": list(one.request.choices),
                "asked": one.asked_at,
                "until": None if self.wait is None else one.asked_at + self.wait,
            }
            for one in self.waiting.values()
        ]


def rule_of(request: Request) -> str:
    """Its entry among those always allowed. Leave for a command is none to leave the sandbox."""
    return f"[{request.warning}] {request.text}" if request.warning else request.text
