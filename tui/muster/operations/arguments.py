"""What people type for a status, a priority, a name or a time."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from muster.model.board import Board
from muster.model.errors import MusterError, NotATime, UsageError, naming, suggest
from muster.model.settings import NAME_PATTERN, OPERATOR, PROJECT_LIMIT, RESERVED_NAMES, project_key
from muster.model.spelling import (
    parse_duration,
    priority_named,
    read_time,
    squash,
    status_named,
)
from muster.model.task import STATUSES
from muster.model.text import one_line, printable
from muster.rules.schedule import next_occurrence

TITLE_LIMIT = 300
TEXT_LIMIT = 100_000
_FORMAT = "`muster help board-format`"


def actor(typed: str | None, source: str) -> str:
    if not typed:
        return OPERATOR
    name = typed.strip().lstrip("@")
    if not re.fullmatch(NAME_PATTERN, name) or name.lower() in RESERVED_NAMES:
        advice = "use letters, digits, dots and hyphens, or leave it out to be the operator"
        cause = f"{source}: '{one_line(typed, 60)}' cannot be an agent's name"
        raise UsageError("bad_name", f"{cause}; {advice}")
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
    advice = suggest(typed, valid, "`muster status`")
    raise UsageError("bad_status", f"unknown status '{one_line(typed, 60)}'; {advice}")


def priority(board: Board, typed: str) -> str:
    names = {squash(name): name for name in board.traits.priorities}
    if known := names.get(squash(typed)) or names.get(priority_named(typed) or ""):
        return known
    advice = suggest(typed, board.traits.priorities, _FORMAT)
    raise UsageError("bad_priority", f"unknown priority '{one_line(typed, 60)}'; {advice}")


def words(typed: Iterable[str], marker: str) -> tuple[str, ...]:
    """`a,b` and repeated flags alike, without the `#` or `@` that people put in front."""
    parts = (one_line(part).lstrip(marker) for one in typed for part in one.split(","))
    return tuple(dict.fromkeys(part for part in parts if part and part.lower() != "none"))


def _projects(board: Board) -> dict[str, str]:
    from muster.rules.projects import names

    return names(board)


def project(board: Board, typed: str) -> str | None:
    """Spelled as the board already does. Empty or `none` is no project."""
    name = normalize("NFC", one_line(typed))
    if len(name) > PROJECT_LIMIT or (name and not any(map(str.isalnum, name))):
        advice = f"a project's name is up to {PROJECT_LIMIT} characters, with a letter or a digit"
        raise UsageError("bad_name", advice)
    return (
        _projects(board).get(project_key(name), name) if name.lower() not in ("", "none") else None
    )


def known_project(board: Board, typed: str) -> str:
    known = _projects(board)
    if name := known.get(project_key(typed)):
        return name
    advice = suggest(typed, known.values(), "`muster projects`")
    raise MusterError("unknown_project", f"there is no project {one_line(typed, 60)}; {advice}")


def chosen_project(board: Board, typed: str) -> str | None:
    """For narrowing a figure to it, where a slip must not read as "nothing there"."""
    return project(board, typed) and known_project(board, typed)


def ids(typed: Iterable[str]) -> tuple[str, ...]:
    return words((",".join(one.split()) for one in typed), "#")


def title(typed: str) -> str:
    line = one_line(typed)
    if not line or len(line) > TITLE_LIMIT:
        advice = f"a title is 1 to {TITLE_LIMIT} characters; put the detail in the body"
        raise UsageError("bad_title", advice)
    return line


def text(typed: str, field: str, *, required: bool = False) -> str:
    if len(typed) > TEXT_LIMIT:
        advice = "put it in a file and name that"
        raise UsageError("too_long", f"{field} is over {TEXT_LIMIT:,} characters; {advice}")
    cleaned = printable(typed).strip("\ufeff").strip("\n").rstrip()
    if required and not cleaned.strip():
        raise UsageError("empty", f"{field} is needed")
    return cleaned


@naming("at")
def moment(typed: str, now: float) -> float | None:
    """A time to come, or a delay such as `2h`. Empty or `none` is no time at all."""
    return None if typed.strip().lower() in ("", "none") else _time(typed, now)


@naming("due")
def due(typed: str, now: float) -> float | None:
    """A day with no time of day is its last second. Empty or `none` is no time at all."""
    return None if typed.strip().lower() in ("", "none") else _time(typed, now, day_ends=True)


@naming("since")
def since(typed: str, now: float) -> float:
    """A time in the past: `7d` is that long ago, and `monday` is the last one."""
    if (found := _time(typed, now, past=True)) > now:
        raise UsageError(
            "bad_time", f"'{one_line(typed, 60)}' is yet to come; try 'monday' or '7d'"
        )
    return found


def _time(typed: str, now: float, *, past: bool = False, day_ends: bool = False) -> float:
    if re.fullmatch(r"\D*[\d.]+ ?M\b.*", typed):
        raise UsageError(
            "bad_time", f"'{one_line(typed, 60)}' could be minutes or months; try '30d'"
        )
    if (offset := _offset(one_line(typed).lower(), past)) is not None:
        return now + offset
    try:
        return read_time(typed, now, past=past, day_ends=day_ends)
    except NotATime as cause:
        examples = "'monday' or '7d'" if past else "'friday 9am' or '2h'"
        message = f"'{one_line(typed, 60)}' is not a time: {cause}"
        raise UsageError("bad_time", f"{message}. Try '2027-01-31 09:00', {examples}") from None


def _offset(typed: str, past: bool) -> float | None:
    """Seconds from now, for `2h`, `in an hour` or `3 days ago`."""
    if typed == "now":
        return 0
    found = re.fullmatch(r"(in \+?|\+)?(.*?)( from now)?( ago)?", typed)
    assert found
    ahead, amount, ago = found[1] or found[3], re.sub(r"^an? ", "1 ", found[2]), found[4]
    delay = None if re.fullmatch(r"[\d.]+", amount) else parse_duration(amount)
    if delay is None or delay >= 3e9 or (ahead and ago):
        return None
    return -delay if ago or (past and not ahead) else delay


def cron(typed: str, now: float) -> str | None:
    schedule = one_line(typed)
    if schedule.lower() in ("", "none"):
        return None
    if next_occurrence(schedule, now) is None:
        raise UsageError("bad_cron", f"'{schedule}' is not a cron schedule; write '0 9 * * 1'")
    return schedule
