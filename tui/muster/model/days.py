"""Which day a phrase means. dateutil reads a date; whatever it would guess at is refused."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice

from dateutil import parser
from dateutil.relativedelta import relativedelta

from muster.model.errors import NotATime, nearest

NEAR = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_NAMES = parser.parserinfo()
_WORDS = (*NEAR, *(names[-1].lower() for names in (*_NAMES.WEEKDAYS, *_NAMES.MONTHS)))
_WEEKDAY = re.compile(
    r"\b(?:(this|next|last) )?"
    r"(mon|tue(?:s)?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?"
)
_DAYS_AWAY = re.compile(r"(in )?(\d{1,3}|a) (day|week|month|year)s?(?(1)| ago)")
_UNITS = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}
# They differ in every field, so what two readings share was in the text. Both are leap years.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_JUST_GONE = 31  # days
_LEAP_CYCLE = 8 * 366


def days_meant(text: str, today: date | None, *, past: bool) -> list[date]:
    """Nearest first. There are two where it depends on whether today's time has gone by."""
    weekday = _WEEKDAY.search(text)
    rest = " ".join(re.sub(r"^(at|by)\b|\b(on|the|of)\b", " ", _WEEKDAY.sub(" ", text, 1)).split())
    step = -1 if past else 1
    if not rest:
        today = _anchor(today)
        if not weekday:
            return [today, today + timedelta(step)]
        return _on_weekday(weekday, today, step)
    day = _counted(rest, today) or _dated(rest, today, step)
    if weekday and day.weekday() != _NAMES.weekday(weekday[2][:3]):
        raise NotATime(f"{day} is a {day:%A}")
    return [day]


def is_counted(text: str) -> bool:
    """Whether the day is counted from today, which is not the same day in every zone."""
    return any(word in NEAR for word in text.split()) or bool(_DAYS_AWAY.search(text))


def _anchor(today: date | None) -> date:
    if today is None:
        raise NotATime("a file needs the whole date, with its year")
    return today


def _from(today: date, step: int) -> Iterator[date]:
    return (today + timedelta(step * number) for number in range(_LEAP_CYCLE))


def _on_weekday(found: re.Match[str], today: date, step: int) -> list[date]:
    which, wanted = found[1], _NAMES.weekday(found[2][:3])
    start = today
    if which in ("next", "last"):
        step = 1 if which == "next" else -1
        start += timedelta(step)
    day = next(day for day in _from(start, step) if day.weekday() == wanted)
    if not which:
        return [day, day + timedelta(7 * step)]
    # A week begins on Monday for some, and on Sunday for others.
    weeks = [[(one + timedelta(n)).isocalendar()[:2] for one in (today, day)] for n in (0, 1)]
    this_week = any(ours == its for ours, its in weeks)
    if which == "this" and step < 0 and not this_week:
        raise NotATime(f"it could be {day} or {day + timedelta(7)}")
    if which != "this" and this_week:
        raise NotATime(f"it could be {day} or {day + timedelta(7 * step)}")
    return [day]


def _counted(text: str, today: date | None) -> date | None:
    if text in NEAR:
        return _anchor(today) + timedelta(NEAR[text])
    if away := _DAYS_AWAY.fullmatch(text):
        number = (1 if away[2] == "a" else int(away[2])) * (1 if away[1] else -1)
        days, months = _UNITS[away[3]]
        return _anchor(today) + relativedelta(days=number * days, months=number * months)
    return None


def _dated(text: str, today: date | None, step: int) -> date:
    _check_shape(text)
    year_first = re.match(r"\d{4}[-/.](\d+)", text)
    try:
        one, other = (parser.parse(text, default=day).date() for day in _DEFAULTS)
        swapped = parser.parse(text, default=_DEFAULTS[0], dayfirst=not year_first).date()
    except (ValueError, OverflowError):
        raise NotATime("there is no such day") from None
    has_year = one.year == other.year
    # It takes `feb 45` for 2045, and may swap a month and a day to make them fit.
    misread = has_year != bool(re.search(r"\d{4}", text)) or one.day != other.day
    if misread or (year_first and int(year_first[1]) != one.month):
        raise NotATime("there is no such day")
    if swapped != one:
        raise NotATime(f"it could be {one.day} {one:%B} or {swapped.day} {swapped:%B}")
    if has_year:
        return one
    if step > 0 and one.month == other.month:
        gone = islice(_from(_anchor(today), -1), 1, _JUST_GONE)
        if last := next((d for d in gone if (d.day, d.month) == (one.day, one.month)), None):
            raise NotATime(f"it could be {last}, or a year later; add the year")
    months = [one.month] if one.month == other.month else range(1, 13)
    return next(d for d in _from(_anchor(today), step) if d.day == one.day and d.month in months)


def _check_shape(text: str) -> None:
    """dateutil finds a use for any number, so each must have a plain one."""
    words = re.findall(r"[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if strange := [word for word in words if not _NAMES.month(word)]:
        if re.search(r"\bat \d", text):
            raise NotATime("an hour needs am or pm, or its minutes")
        if strange[0] in ("next", "last", "this"):
            raise NotATime(f"'{text}' names no day")
        if meant := nearest(strange[0], _WORDS):
            raise NotATime(f"'{strange[0]}' may be meant as '{meant}'")
        raise NotATime(f"'{strange[0]}' is not understood there")
    sizes = sorted(map(len, re.findall(r"\d+", text)))
    if len(words) == 1 and sizes in ([], [4]):
        raise NotATime("it names a month, but no day")
    year = r"(?:19[7-9]\d|2\d{3})"
    plain: object
    if words:
        plain = len(words) == 1 and re.fullmatch(r"[a-z0-9 ./-]+", text) and sizes[0] <= 2
        plain = plain and (len(sizes) == 1 or (len(sizes) == 2 and re.search(rf"\b{year}\b", text)))
    else:
        shapes = rf"{year}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{year}|\d\d?/\d\d?|\d\d?[a-z]+"
        plain = re.fullmatch(shapes, text)
    if not plain and not sizes:
        raise NotATime(f"'{text}' is not understood there")
    if not plain:
        raise NotATime("a number in it could be a day, an hour or a year")
