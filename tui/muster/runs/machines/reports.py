"""What a node says of its run, cut down to what home can rely on. Anything else is a ValueError."""

from __future__ import annotations

import re

from muster.agents.conversation import ANSWER_LIMIT, Request
from muster.agents.events import Usage, as_cause
from muster.model.text import printable
from muster.runs.liaison import CONVERSATION_ID
from muster.runs.requests import rule_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from muster.runs.spec import StepResult, Trip

_FAULTS = ("limit", "outage", "login", "budget")
_MOST = 20  # of any list
_TAIL, _LONGEST_REQUEST = 6000, 101_000
_MOST_DOLLARS, _MOST_TOKENS, _LATEST = 1e6, 1e12, 1e10


def text(value: object, limit: int) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text")
    return value[:limit].encode(errors="replace").decode()


def number(value: object, most: float) -> float:
    if not (isinstance(value, int | float) and 0 <= value <= most):
        raise ValueError("expected a number in range")
    return value


def cause(value: object) -> str:
    return as_cause(printable(text(value, 2400)))


def facts(said: Any) -> dict[str, Any]:
    """As `Liaison.facts`."""
    used, name = Usage(**said.get("usage", {})).known(), said.get("conversation")
    return {
        "usage": {
            key: number(one, _MOST_DOLLARS) if key == "cost" else int(number(one, _MOST_TOKENS))
            for key, one in used.items()
        },
        "conversation": name if name and re.fullmatch(CONVERSATION_ID, name) else None,
        "requests_made": int(number(said.get("requests_made", 0), _MOST_TOKENS)),
    }


def live(said: Any) -> dict[str, Any]:
    requests = [_request(one) for one in said["requests"][:_MOST]]
    return facts(said) | {"requests": requests, "listens": said["listens"] is True}


def _request(said: Any) -> dict[str, Any]:
    """Its times are left by the node's clock. The rule is home's, so that it is what was shown."""
    if said["kind"] not in ("command", "tool", "question"):
        raise ValueError("expected a kind of request")
    asked = Request(
        said["kind"], text(said["text"], _LONGEST_REQUEST), (), text(said["warning"], 80)
    )
    return {
        "number": int(number(said["number"], _MOST_TOKENS)),
        "kind": asked.kind,
        "text": asked.text,
        "rule": rule_of(asked),
        "warning": asked.warning,
        "reason": text(said["reason"], 1000),
        "choices": [text(one, 1000) for one in said["choices"][:_MOST]],
        "asked": number(said["asked"], _LATEST),
        "until": said["until"] and number(said["until"], _LATEST),
    }


def result(said: Any, trip: Trip) -> StepResult:
    names, ok = [step["name"] for step in trip["steps"]], said.get("ok") is True
    code, is_agent = said.get("exit_code"), trip["steps"][-1].get("prompted")
    return {
        "ok": ok,
        "step": names[-1] if ok else said["step"] if said.get("step") in names else "",
        "exit_code": code if isinstance(code, int) and abs(code) < 256 else None,
        "stopped": said.get("stopped") is True,
        "message": text(said.get("message", ""), ANSWER_LIMIT + 100),
        "cause": "" if ok else cause(said.get("cause") or "stopped"),
        "tail": text(said.get("tail", ""), _TAIL),
        "fault": said["fault"] if is_agent and said.get("fault") in _FAULTS else None,
        "resets_at": said.get("resets_at") and number(said["resets_at"], _LATEST),
    }


def lists(said: Any) -> dict[str, list[str]]:
    return {
        "refused": [text(one, 500) for one in said.get("refused", ())[:_MOST]],
        "flaked": [text(one, _TAIL) for one in said.get("flaked", ())[:_MOST]],
    }
