"""Schedules as Batty has them: seconds first, and weekdays numbered from Sunday as 1."""

import re
from itertools import groupby

_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_DAY = r"(\d|[A-Za-z]{3,9})"


def to_batty(cron: str) -> str | None:
    """With names, which mean the same to both. None for weekdays that Batty cannot express."""
    *times, weekdays = cron.split()
    if not weekdays.startswith("*") or "," in weekdays:
        if not (days := _days(weekdays, sunday=0)):
            return None
        weekdays = _listed(days, _NAMES)
    seconds = ["0"] if len(times) == 4 else []
    return " ".join([*seconds, *times, weekdays])


def from_batty(cron: str) -> str:
    """In cron's usual form. What is not understood is left for the caller to refuse."""
    fields = cron.replace("?", "*").split()
    if len(fields) == 7 and fields[6] == "*":  # every year
        fields.pop()
    if len(fields) == 6 and fields[0] == "0":
        fields.pop(0)
    if len(fields) in (5, 6) and (not fields[-1].startswith("*") or "," in fields[-1]):
        days = _days(fields[-1], sunday=0 if counts_from_zero(cron) else 1)
        fields[-1] = _listed(days, tuple("0123456")) if days else fields[-1]
    return " ".join(fields)


def counts_from_zero(cron: str) -> bool:
    """Batty refuses a weekday 0, so whoever wrote one meant cron's usual numbers."""
    return bool(re.search(r"(?<!\d)0(?!\d)", "".join(cron.split()[:6][-1:])))


def _days(field: str, sunday: int) -> set[int]:
    """From 0 for Sunday. Empty if the field is not understood."""
    days: set[int] = set()
    for term in field.split(","):
        found = re.fullmatch(rf"(?:\*|{_DAY}(?:-{_DAY})?)(?:/([1-7]))?", term)
        if not found:
            return set()
        first, last, step = found.groups()
        start = _number(first, sunday) if first else sunday
        end = _number(last, sunday) if last else 7 if step or not first else start
        if not sunday <= start <= end <= 7:
            return set()
        days |= {(day - sunday) % 7 for day in range(start, end + 1, int(step or 1))}
    return days


def _number(day: str, sunday: int) -> int:
    if day.isdecimal():
        return int(day)
    return _NAMES.index(day[:3].upper()) + sunday if day[:3].upper() in _NAMES else -1


def _listed(days: set[int], names: tuple[str, ...]) -> str:
    terms = []
    for _, pairs in groupby(enumerate(sorted(days)), lambda pair: pair[1] - pair[0]):
        run = [names[day] for _, day in pairs]
        terms += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return ",".join(terms)
