"""A time in words, such as `friday 9pm EST`. Imported only when ISO is not enough."""

import re
from datetime import date, datetime, time

from dateutil import parser

from muster.model.days import days_meant, is_counted
from muster.model.errors import NotATime
from muster.model.zones import ZONE, Zone, zone_named

_CLOCK = re.compile(
    r"(?:\bat |@ ?|(?<=\d)t|(?<![\w:.+/-]))"
    r"(\d\d?(?:[:.]\d\d(?::\d\d)?)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?![\d:])"
    r"|(?:12 ?)?(?:noon|midday|midnight)\b)"
)


def read_phrase(text: str, now: float | None, *, past: bool, day_ends: bool, utc: bool) -> float:
    """Raises NotATime. See `spelling.read_time`."""
    text = " ".join(re.sub(r"[,()\[\]]", " ", text.lower()).split())
    if len(text) > 100:
        raise NotATime("it is too long")
    zones = [zone_named(word) for word in ZONE.findall(text)]
    text = " ".join(ZONE.sub(" ", text).split())
    clocks, day = _CLOCK.findall(text), _CLOCK.sub(" ", text).strip()
    if len(clocks) > 1:
        raise NotATime("it has two times of day")
    if not (clocks or day):
        raise NotATime("it names no day and no time of day")
    clock = _clock(clocks[0], day) if clocks else None
    if "tonight" in day and not (clock and clock.hour >= 12):
        raise NotATime("'tonight' needs an hour such as 9pm")
    # What is due on a day is in time until that day ends, wherever the operator is.
    unnamed = zone_named("utc") if utc and (clock or not day_ends) else Zone("", None)
    first, *others = (
        _in_zone(day, clock, zone, now, past=past, day_ends=day_ends) for zone in zones or [unnamed]
    )
    if any(other != first for other in others):
        raise NotATime("it names two zones")
    return first


def _clock(text: str, day: str) -> time:
    if "midnight" in text:
        if day:
            raise NotATime("midnight could be that day's start or its end; write 00:00 or 23:59")
        return time(0)
    if "noon" in text or "midday" in text:
        return time(12)
    try:  # dateutil drops the minutes of `9.30pm`
        return parser.parse(re.sub(r"^(\d+)\.", r"\1:", text).replace(".m", "m")).time()
    except ValueError:
        raise NotATime(f"no clock shows {text}") from None


def _in_zone(
    day: str, clock: time | None, zone: Zone, now: float | None, *, past: bool, day_ends: bool
) -> float:
    today = None if now is None else datetime.fromtimestamp(now, zone.rules).date()
    if now is not None and is_counted(day) and today != date.fromtimestamp(now):
        raise NotATime(f"it is {today:%A} in that zone, and not here; name the day")
    at = clock or (time(23, 59, 59) if day_ends else time(0))
    for one in days_meant(day, today, past=past):
        wall = datetime.combine(one, at, zone.rules)
        first, second = wall.timestamp(), wall.replace(fold=1).timestamp()
        if now is None or (min(first, second) <= now if past else max(first, second) >= now):
            break
    if clock and first > second:
        raise NotATime(f"the clocks skip {wall:%H:%M} on {one}")
    if clock and first < second:
        raise NotATime(f"the clocks show {wall:%H:%M} twice on {one}; add an offset such as UTC+2")
    zone.check_season(first)
    return first
