"""What people type for a status, a priority, a name or a time."""

import re
from collections.abc import Iterable

from muster.model.board import Board
from muster.model.errors import UsageError, suggest
from muster.model.settings import NAME_PATTERN, OPERATOR, RESERVED_NAMES
from muster.model.spelling import parse_duration, parse_time, priority_named, squash, status_named
from muster.model.task import STATUSES
from muster.model.text import one_line, printable
from muster.rules.schedule import next_occurrence

TITLE_LIMIT = 300
TEXT_LIMIT = 100_000


def actor(typed: str | None) -> str:
    if not typed:
        return OPERATOR
    name = typed.strip().lstrip("@")
    if not re.fullmatch(NAME_PATTERN, name) or name.lower() in RESERVED_NAMES:
        advice = "use letters, digits, dots and hyphens, or leave --as out to be the operator"
        raise UsageError("bad_name", f"'{one_line(typed, 60)}' cannot be an agent's name; {advice}")
    return name


def status(board: Board, typed: str) -> tuple[str, str | None]:
    """What to write (a status, or the key of one of the board's own columns), and its status."""
    columns = board.traits.columns
    for column in columns:
        if squash(typed) in (squash(column.key), squash(column.title)):
            return column.key, column.status
    mapped = {squash(raw): to for raw, to in board.settings.statuses.items()}
    if known := mapped.get(squash(typed)) or status_named(typed):
        return known, known
    valid = dict.fromkeys([*(column.key for column in columns), *STATUSES])
    raise UsageError("bad_status", f"unknown status '{typed}'; {suggest(typed, valid)}")


def priority(board: Board, typed: str) -> str:
    names = {squash(name): name for name in board.traits.priorities}
    if known := names.get(squash(typed)) or names.get(priority_named(typed) or ""):
        return known
    advice = suggest(typed, board.traits.priorities)
    raise UsageError("bad_priority", f"unknown priority '{typed}'; {advice}")


def words(typed: Iterable[str], marker: str) -> tuple[str, ...]:
    """`a,b` and repeated flags alike, without the `#` or `@` that people put in front."""
    parts = (one_line(part).lstrip(marker) for one in typed for part in one.split(","))
    return tuple(dict.fromkeys(part for part in parts if part and part.lower() != "none"))


def ids(typed: Iterable[str]) -> tuple[str, ...]:
    return words((",".join(one.split()) for one in typed), "#")


def title(typed: str) -> str:
    line = one_line(typed)
    if not line or len(line) > TITLE_LIMIT:
        advice = f"a title is 1 to {TITLE_LIMIT} characters; put the detail in the body"
        raise UsageError("bad_title", advice)
    return line


def text(typed: str, required_as: str | None = None) -> str:
    if len(typed) > TEXT_LIMIT:
        advice = "put it in a file and name that"
        raise UsageError("too_long", f"the text is over {TEXT_LIMIT:,} characters; {advice}")
    cleaned = printable(typed).strip("\ufeff").strip("\n").rstrip()
    if required_as and not cleaned.strip():
        raise UsageError("empty", f"{required_as} is needed")
    return cleaned


def moment(typed: str, now: float) -> float | None:
    """A date, a time, or a delay such as `2h`. Empty or `none` is no time at all."""
    if typed.strip().lower() in ("", "none"):
        return None
    relative = typed.strip().lower().removeprefix("in ").removeprefix("+")
    if not relative.isdecimal() and (delay := parse_duration(relative)) is not None and delay < 3e9:
        return now + delay
    # Prose after a date is fine in a file, but here "2027-01-31 nine" must not mean midnight.
    exact = re.fullmatch(
        r"[\d-]{10}([Tt ]+\d\d?:[\d:.]+ ?([AaPp][Mm])? ?(Z|UTC|[+-][\d:]+)?)?", typed.strip()
    )
    if exact and (parsed := parse_time(typed)) is not None:
        return parsed
    raise UsageError("bad_time", f"'{typed}' is not a time; write '2027-01-31 09:00', or '2h'")


def cron(typed: str, now: float) -> str | None:
    schedule = one_line(typed)
    if schedule.lower() in ("", "none"):
        return None
    if next_occurrence(schedule, now) is None:
        raise UsageError("bad_cron", f"'{schedule}' is not a cron schedule; write '0 9 * * 1'")
    return schedule
