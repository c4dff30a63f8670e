"""Statuses, priorities, times and durations as people type them."""

import re
import time
from datetime import UTC, datetime

from muster.model.task import Status

_STATUS_WORDS = {
    "backlog": "backlog",
    "todo": "todo open pending ready runnable",
    "in-progress": "inprogress active doing wip started",
    "review": "review inreview needsreview",
    "blocked": "blocked onhold",
    "done": "done completed complete finished",
    "archived": "archived archive cancelled canceled skip skipped wontdo wontfix",
}
_PRIORITY_WORDS = {
    "critical": "critical urgent highest p0",
    "high": "high p1",
    "medium": "medium med normal p2",
    "low": "low lowest p3 p4",
}
_STATUSES = {word: Status(name) for name, words in _STATUS_WORDS.items() for word in words.split()}
_PRIORITIES = {word: name for name, words in _PRIORITY_WORDS.items() for word in words.split()}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AMOUNT = (
    r"(\d+\.?\d*|\.\d+)\s*"
    r"(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)\s*"
)


def squash(word: str) -> str:
    """A word without its case, spaces and punctuation: `In_Progress` is `inprogress`."""
    return "".join(filter(str.isalnum, word.lower()))


def status_named(word: str) -> Status | None:
    return _STATUSES.get(squash(word))


def priority_named(word: str) -> str | None:
    return _PRIORITIES.get(squash(word))


def parse_duration(text: str) -> float | None:
    """Seconds in `90`, `30s`, `15 min` or `1h30m`."""
    text = text.strip().lower()
    if re.fullmatch(r"\d+\.?\d*", text):
        return float(text)
    if len(text) > 40 or not re.fullmatch(f"(?:{_AMOUNT})+", text):
        return None
    return sum(
        float(amount) * _SECONDS[unit if unit == "ms" else unit[0]]
        for amount, unit in re.findall(_AMOUNT, text)
    )


def parse_time(text: str, *, utc: bool = False) -> float | None:
    """An ISO date or time, ignoring any prose after it. With no zone it is local, or UTC."""
    found = re.match(
        r"(\d{4}-\d\d-\d\d)(?:[Tt ]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)"
        r"(?: ?([AaPp])[Mm]\b)? ?(Z\b|z\b|UTC\b|[+-]\d\d(?::?\d\d)?)?)?",
        text.strip(),
    )
    if not found:
        return None
    day, hour, rest, half, zone = found.groups()
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + (12 if half in "Pp" else 0)
    offset = "Z" if zone in ("z", "UTC") or (utc and not zone) else zone or ""
    try:
        return datetime.fromisoformat(f"{day}T{hours:02}{rest or ':00'}{offset}").timestamp()
    except (ValueError, OverflowError):
        return None


def rfc3339(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def local_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
