"""Statuses, priorities, times and durations as people type them."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

from muster.model.errors import NotATime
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
_LAST = 253402300799  # 9999-12-31, which people write for never, ends later west of UTC
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AMOUNT = (
    r"(\d+\.?\d*|\.\d+)\s*"
    r"(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)\s*"
)
_ISO = (
    r"(\d{4}-\d\d-\d\d)(?:[Tt ]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)"
    r"(?: ?([AaPp])[Mm]\b)? ?(Z\b|z\b|UTC\b|[+-]\d\d(?::?\d\d)?)?)?"
)
_REMARK = r"(?: +\(.*\)| +[-—#] .*|; .*|, \D.*)$"
# In a remark, these may be part of the time.
_TIMELY = (
    r"\d[:.]\d|\d ?[ap]\.?m\b|\w/\w|^\W*\d+\W*$|\b(?:at|by) \d|\b(?:utc|gmt)|\b(?-i:[A-Z]{1,4}T)\b"
    r"|noon|night|morning|evening|midday|clock|\b(?:time|eod|[ap]m|eastern|central|pacific)\b"
)


@lru_cache(256)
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


def parse_stamp(text: str, *, utc: bool = False) -> float | None:
    """An ISO date or time, ignoring any prose after it. With no zone it is local, or UTC.

    Records know a task by its `created` and `updated`, so what this gives must never change.
    """
    found = re.match(_ISO, text.strip())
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


def read_time(
    text: str, now: float | None, *, past: bool = False, day_ends: bool = False, utc: bool = False
) -> float:
    """The one time that all of `text` means. Raises NotATime.

    `friday` or `9pm` is the next after `now`, or with `past` the last; with no `now` it is refused.
    A day alone is its start, or with `day_ends` its last second. `utc` is for a time with no zone.
    """
    text = text.strip()
    iso = re.fullmatch(_ISO, text)
    if iso and day_ends and not iso[2]:
        # What is due on a day is in time until that day ends, wherever the operator is.
        moment = parse_stamp(f"{text} 23:59:59")
    else:
        moment = parse_stamp(text, utc=utc) if iso else None
    if iso and moment is not None and (not iso[2] or _is_on_the_clock(iso, moment, utc)):
        return moment
    from muster.model.phrases import read_phrase

    return read_phrase(text, now, past=past, day_ends=day_ends, utc=utc)


def _is_on_the_clock(iso: re.Match[str], moment: float, utc: bool) -> bool:
    """Not so `13:00 am`, or a time that a change of the clocks skips."""
    _, hour, rest, half, zone = iso.groups()
    if half and int(hour) > (23 if half in "Pp" else 12):
        return False
    shown = time.localtime(moment)
    same = (shown.tm_hour % 12, shown.tm_min) == (int(hour) % 12, int(rest[1:3]))
    return bool(zone or utc or same)


def read_written(text: str, *, day_ends: bool = False, utc: bool = False) -> float:
    """A time in a file. A remark may follow it, as in `2027-01-31 (ask Jo)`. Raises NotATime."""
    remark = re.search(_REMARK, text[:300])
    try:
        return read_time(text, None, day_ends=day_ends, utc=utc)
    except NotATime:
        if not remark or re.search(_TIMELY, remark[0], re.IGNORECASE):
            raise
    return read_time(text[: remark.start()], None, day_ends=day_ends, utc=utc)


def parse_time(text: str, *, utc: bool = False, day_ends: bool = False) -> float | None:
    """A time in a file, or None. Nothing there says what `friday` would be counted from."""
    try:
        return read_written(text, day_ends=day_ends, utc=utc) if re.search(r"\d{4}", text) else None
    except NotATime:
        return None


def parse_due(text: str, *, utc: bool = False) -> float | None:
    return parse_time(text, utc=utc, day_ends=True)


def is_end_of_day(moment: float) -> bool:
    return time.localtime(moment)[3:6] == (23, 59, 59)


def local_due(moment: float) -> str:
    return local_day(moment) if is_end_of_day(moment) else local_minute(moment)


def rfc3339(moment: float) -> str:
    return datetime.fromtimestamp(min(moment, _LAST), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def local_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
