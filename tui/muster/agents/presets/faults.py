"""Tells an account's faults from a task's, given an error that the tool itself reported.

Never pass the model's words or a command's output: they may mention anything.
"""

from __future__ import annotations

import re
import time

from muster.agents.events import Event, Outcome, as_cause
from muster.agents.presets.wording import without_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from muster.agents.events import Fault

# A bare number is not a status: "429 tokens over" is no rate limit.
_STATUS = r"(?:\b(?:status|statuscode|code|error|http)\W{{1,4}}|\(|^)(?:{})\b"

# The first match decides. Patterns are compiled on use, as most runs never need them.
_SIGNS: tuple[tuple[str, Fault | None], ...] = (
    # Comes as a 429, but no wait makes the request fit.
    (r"request too large|context window will overflow", None),
    # Google words a passing limit as OpenAI words an empty account.
    (r"resource_exhausted|ai\.google\.dev|(?:terminal|retryable)quotaerror", "limit"),
    (
        r"insufficient[_ ](?:quota|credits?|balance|funds)|credit balance|out of credits"
        r"|exceeded your current quota|quota exceeded\. check|billing[_ ]error|payment required",
        "login",
    ),
    (
        r"usage[_ ]limit|rate[_ -]?limit|too many requests|hit your [\w -]{0,20}limit"
        r"|limit exhausted|quota exceeded|exhausted your [\w ]{0,20}(?:quota|capacity)|"
        + _STATUS.format(429),
        "limit",
    ),
    (
        r"unauthori[sz]ed|unauthenticated|authentication[_ ]?(?:error|failed)|providerautherror"
        r"|(?:invalid|incorrect|missing|no)[_ ](?:x-)?api[_ -]key"
        r"|api[_ ]key (?:is )?(?:not valid|invalid|missing|expired)"
        r"|not (?:logged|signed) in|(?:log|sign) in again|run /login|missing environment variable"
        r"|(?:access|oauth|refresh) token (?:has |was )?(?:expired|been revoked|could not)"
        r"|organi[sz]ation (?:has been|is) (?:disabled|deactivated)|permission_(?:denied|error)"
        r"|account (?:has been|is) (?:disabled|deactivated|suspended)|"
        + _STATUS.format("401|402|403"),
        "login",
    ),
    (
        r"overloaded|server[_ ]error|service unavailable|bad gateway|gateway time-?out|high demand"
        r"|econn(?:refused|reset)|enotfound|eai_again|etimedout|e(?:host|net)unreach|fetch failed"
        r"|(?:unable to|cannot|could not|failed to) connect|waiting for network"
        r"|connection[_ ]?(?:error|failed|refused|reset)|error sending request|"
        + _STATUS.format(r"5\d\d"),
        "outage",
    ),
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhd])(?:ec|econd|in|inute|our|r|ay)?s?(?![a-z])"
_AGAIN = r"(?:try again|retry|resets?)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Trouble:
    """An error from the tool, and whether the account is to blame. `fault` is for when it says."""

    __slots__ = ("cause", "fault", "resets_at")

    def __init__(
        self, text: str, status: int | None = None, name: str = "", fault: Fault | None = None
    ) -> None:
        evidence = f"{text[:8000]} {name} status {status}".lower()
        self.cause = as_cause(without_json(text) or name or "an error with no message")
        self.fault = fault or next((f for sign, f in _SIGNS if re.search(sign, evidence)), None)
        self.resets_at = reset_time(text[:8000], time.time()) if self.fault == "limit" else None

    def event(self) -> Event:
        return Event("limit" if self.fault == "limit" else "notice", self.cause, progress=False)

    def outcome(self, message: str) -> Outcome:
        return Outcome(False, message, self.cause, self.fault, self.resets_at)


def reset_time(text: str, now: float) -> float | None:
    """When a limit ends, from "try again in 2m 30s" or "resets Jan 3, 6:17 PM" (local time)."""
    text = text.lower()
    if wait := re.search(rf"{_AGAIN}(?: in| after|-after:) ((?:{_SPAN}[, ]*)+)", text):
        return now + sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_SPAN, wait[1]))
    clock = re.search(
        rf"{_AGAIN}(?: at)? (?:({'|'.join(_MONTHS)}) (\d\d?)(?:st|nd|rd|th)?,? (?:(20\d\d),? )?)?"
        r"(?:at )?(\d\d?)(?::(\d\d))? ?([ap])m\b",
        text,
    )
    if not clock:
        return None
    month, day, year, hour, minute, half = clock.groups()
    today = time.localtime(now)
    for later in (0, 1):
        if month:
            date = (int(year or today.tm_year + later), _MONTHS.index(month) + 1, int(day))
        else:
            date = (today.tm_year, today.tm_mon, today.tm_mday + later)
        # The seconds are not shown, so wait for the end of that minute.
        hours, minutes = int(hour) % 12 + 12 * (half == "p"), int(minute or 0) + 1
        moment = time.mktime((*date, hours, minutes, 0, 0, 0, -1))
        # A time that has only just passed does not mean tomorrow.
        if moment > now - 600:
            return moment
    return None
