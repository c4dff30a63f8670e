"""Time zones as people name them. dateutil is not asked: it reads `UTC+2` as two hours west."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from muster.model.errors import NotATime

_PLACES = {
    "America/New_York": "ET EST EDT",
    "America/Chicago": "CT CDT",
    "America/Denver": "MT MST MDT",
    "America/Los_Angeles": "PT PST PDT",
    "America/Anchorage": "AKST AKDT",
    "America/Sao_Paulo": "BRT",
    "Pacific/Honolulu": "HST",
    "Pacific/Auckland": "NZST NZDT",
    "Europe/London": "BST",
    "Europe/Lisbon": "WET WEST",
    "Europe/Berlin": "CET CEST",
    "Europe/Athens": "EET EEST",
    "Europe/Moscow": "MSK",
    "Africa/Johannesburg": "SAST",
    "Africa/Lagos": "WAT",
    "Africa/Nairobi": "EAT",
    "Asia/Hong_Kong": "HKT",
    "Asia/Karachi": "PKT",
    "Asia/Seoul": "KST",
    "Asia/Singapore": "SGT",
    "Asia/Tokyo": "JST",
    "Australia/Adelaide": "ACST ACDT",
    "Australia/Perth": "AWST",
    "Australia/Sydney": "AEST AEDT",
}
_PLACE_OF = {name: place for place, names in _PLACES.items() for name in names.split()}
_SHARED = {
    "AST": "America/Halifax or Asia/Riyadh",
    "CST": "America/Chicago or Asia/Shanghai",
    "GST": "Asia/Dubai or Atlantic/South_Georgia",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
}
# A minus sign right after a time is more likely a range, as in 9:00-10:00.
ZONE = re.compile(
    r"(?:(?<![a-z])(?:utc|gmt) ?[+-]\d\d?|(?:\+|(?<= )-)\d\d)(?::?\d\d)?(?![\w:/.-])"
    r"|\b[a-z]{2,}(?:/[a-z][\w+-]*)+"
    rf"|(?<![a-z])(?:{'|'.join(['utc', 'gmt', 'z', *_PLACE_OF, *_SHARED]).lower()})\b"
)


class Zone(NamedTuple):
    name: str
    rules: tzinfo | None  # None is the machine's own

    def check_season(self, moment: float) -> None:
        """`EST` in July may mean New York's clock, or the hour that it is not on then."""
        if self.name in _PLACE_OF and len(self.name) > 2:
            place, used = _PLACE_OF[self.name], datetime.fromtimestamp(moment, self.rules).tzname()
            if used and used.isalpha() and used != self.name:
                raise NotATime(f"{place} is on {used} then, not {self.name}; name the place")


def zone_named(word: str) -> Zone:
    """`word` is a match of ZONE."""
    name = word.upper()
    if name in _SHARED:
        raise NotATime(f"{name} names several zones; write {_SHARED[name]}")
    if name in _PLACE_OF or "/" in name:
        return Zone(name, _place(_PLACE_OF.get(name, word)))
    offset = re.search(r"([+-])(\d\d??):?(\d\d)?$", name)
    if not offset:
        return Zone(name, UTC)
    hours, minutes = int(offset[2]), int(offset[3] or 0)
    if hours > 14 or minutes > 59:
        raise NotATime(f"no zone is at {name}")
    return Zone(name, timezone(int(f"{offset[1]}1") * timedelta(hours=hours, minutes=minutes)))


def _place(typed: str) -> ZoneInfo:
    try:
        return ZoneInfo(typed if typed in _PLACES else typed.title())
    except (KeyError, ValueError, OSError):
        for name in available_timezones():  # slow, so only for the likes of Port-au-Prince
            if name.lower() == typed.lower():
                return ZoneInfo(name)
    raise NotATime(f"there is no zone '{typed}'")
