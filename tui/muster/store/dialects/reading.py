"""From a task file's text to a `Task`, for any dialect."""

import os
import re
from functools import cache

from msgspec.structs import replace

from muster.model.board import DialectTraits
from muster.model.errors import NotATime, point_to, suggest
from muster.model.spelling import (
    parse_due,
    priority_named,
    read_written,
    squash,
)
from muster.model.task import (
    BACKLOG,
    BLOCKED,
    CLOSED,
    DRAFTS,
    NO_REASON,
    STATUSES,
    TODO,
    Kind,
    Status,
    Task,
    clean_id,
    id_key,
    id_order,
    order_of,
)
from muster.model.text import one_line
from muster.rules.schedule import next_occurrence
from muster.store import body
from muster.store.dialects import other_names
from muster.store.dialects.base import Dialect
from muster.store.dialects.fields import Fields
from muster.store.dialects.file_names import id_from_name
from muster.store.dialects.other_names import Reading
from muster.store.dialects.values import NOT_HELD, NOTHING
from muster.store.frontmatter import unfenced
from muster.store.frontmatter.parse import BARE_CR, Unreadable

Priority = tuple[str, int]  # its name, and its rank from 0 for the highest

_ID = re.compile(r"\w[\w.-]{0,63}")
# In a file with no frontmatter at its top: keys beside a fence.
_LATE_HEADER = re.compile(r"(?im)^(?:---|\+\+\+)[ \t\r]*\n(?:id|title|status) ?[:=]|\A\ufeff?id:")
_ID_LINE = re.compile(
    r"""(?im)^(?:id ?[:=]|\{?[ \t]{0,4}"id" ?:)[ \t]*['"#]?(\w[\w.-]{0,63})['"]?,?[ \t\r]*$"""
)
_PARENT_LINE = re.compile(
    r"""(?im)^[ \t]*"?parent(?:[_ -]?task)?(?:[_ -]?id)?"?[ \t]*[:=][ \t\['"#]*(\w[\w.-]{0,63})"""
)
_PROJECT_LINE = re.compile(r"""(?im)^project[ \t]*[:=][ \t]*(['"]?)(\w[^\r\n]{0,59}?)\1[ \t\r]*$""")
UNFENCED = "the fields at the top have no --- fences; `muster doctor --fix` adds them"
_HELP = "`muster help board-format`"
_KINDS = {kind.value: kind for kind in Kind}
_STEERING = (
    *("title", "status", "priority", "assignees", "tags", "depends_on", "blocked_by"),
    *("scheduled_for", "cron", "project", "parent"),
)
_TIMES = ("claimed_at", "cron_last_run", "created", "updated", "started", "completed")


def _known_priority(raw: str | None, traits: DialectTraits) -> Priority | None:
    ranks = _ranks(traits.priorities)
    if raw is None or (raw.lower() in NOTHING and raw.lower() not in ranks):
        raw = traits.usual_priority
    named = priority_named(f"p{raw}" if raw.isdecimal() else raw)
    return ranks.get(squash(raw)) or ranks.get(named or "")


@cache
def _ranks(priorities: tuple[str, ...]) -> dict[str, Priority]:
    return {squash(name): (name, rank) for rank, name in enumerate(priorities)}


def broken_task(dialect: Dialect, path: str, text: str, line: int, cause: str) -> Task:
    """Keeps its parent, its project and its id, which is not given out again."""
    stated = _ID_LINE.search(text.removeprefix("\ufeff")[:4096])
    task_id = clean_id(stated[1]) if stated else id_from_name(dialect, path, text)
    key = id_key(task_id)
    problem = one_line(f"{path}:{line}: {cause}", 400)
    title = one_line(os.path.basename(path))
    parents = (clean_id(one) for one in _PARENT_LINE.findall(text))
    parent = next((one for one in parents if one.lower() not in {*NOTHING, "null", key}), None)
    task = Task(task_id, key, path, title, f"--{id_order(key)}", BLOCKED)
    project = _PROJECT_LINE.search(text[:4096])
    task = replace(task, parent=parent, project=one_line(project[2]) if project else None)
    return replace(task, problems=(problem,), broken=True)


def read_task(dialect: Dialect, path: str, text: str) -> Task:
    if not text.strip("\ufeff \t\r\n"):
        raise Unreadable(1, "the file is empty")
    fields = Fields(dialect, path, text)
    if not fields.document.has_header:
        _refuse_misplaced_header(fields)
    task_id = fields.id
    if not _ID.fullmatch(task_id) or len(task_id.encode()) > 200:  # it names the record's file
        cause = "an id is up to 64 letters, digits, dots and hyphens"
        raise Unreadable(next((field.line for field in fields.present("id")), 1), cause)
    has_id = bool(fields.stated_id or dialect.id_in_name(path))
    raw_status, column, status = _status(fields, has_id)
    priority, rank = _priority(fields)
    _warn_of_unread_keys(fields, status)
    if status not in CLOSED:
        _warn_of_misspelt_keys(fields)
    if status in (BACKLOG, TODO) and (
        field := other_names.says_it_is_finished(fields.document, fields.source)
    ):
        cause = f"`{field.key}` says that it is finished; write `status: done`, or take that out"
        fields.complain("status", cause, field)
    key, sort_before = id_key(task_id), fields.lenient("sort_before")
    claimed_at, cron_last_run, created, updated, started, completed = map(fields.time, _TIMES)
    task = Task(
        id=task_id,
        key=key,
        path=path,
        title=fields.text("title") or _title_of(path, fields.document.body),
        order=order_of(rank, key, sort_before),
        column=column,
        status=Status(status) if status else None,
        raw_status=raw_status,
        priority=priority,
        assignees=tuple(name.lstrip("@") for name in fields.items("assignees")),
        claimed_by=fields.name("claimed_by"),
        tags=tuple(tag.lstrip("#") for tag in fields.items("tags")),
        depends_on=fields.ids("depends_on"),
        blocked_by=fields.ids("blocked_by"),
        may_depend_on=tuple(dict.fromkeys(map(clean_id, fields.also_named.possible))),
        hold=_hold(fields, status),
        claimed_at=claimed_at,
        scheduled_for=_scheduled_for(fields),
        cron=_cron(fields),
        cron_last_run=cron_last_run,
        created=created,
        updated=updated,
        started=started,
        completed=completed,
        project=fields.lenient("project"),
        parent=_another_task(fields, "parent", key),
        kind=_kind(fields),
        proposed_in=_another_task(fields, "proposed_in", key),
        due=_due(fields),
        sort_before=sort_before,
        urgent=body.for_the_operator(fields.document.body),
        mentions=body.mentions(fields.document.body),
        problems=tuple(fields.problems),
        warnings=tuple(fields.warnings),
        unread=tuple(filter(fields.present, fields.faulted)),
        odd_header=fields.source is not text or bool(unfenced.extent(text.removeprefix("\ufeff"))),
    )
    return dialect.adjust(task, fields)


def _refuse_misplaced_header(fields: Fields) -> None:
    text, stated = fields.source, unfenced.stated_id(fields.document.body)
    if "\n" not in text.strip() and re.search(r"\r.*[:=]", text[:2048]):
        raise Unreadable(1, BARE_CR)
    late = _LATE_HEADER.search(text, 0, 2048)
    if not (late or (stated and id_key(stated) != id_key(fields.id))):
        return
    if unfenced.with_fences(text):
        raise Unreadable(1, UNFENCED)
    if stated is not None:
        raise Unreadable(1, "the fields at the top need a --- line above and below them; add those")
    cause = "the frontmatter must come first, between two --- lines; move it to the top"
    raise Unreadable(text.count("\n", 0, late.start() if late else 0) + 1, cause)


def _title_of(path: str, text: str) -> str:
    return one_line(body.first_heading(text) or os.path.splitext(os.path.basename(path))[0], 300)


def _status(fields: Fields, has_id: bool) -> tuple[str | None, str, str | None]:
    dialect = fields.dialect
    word = fields.text("status")
    is_stated = word and ("status" in fields.document.fields or "status" in fields.in_body)
    if not is_stated and (reading := fields.status_elsewhere):
        return _status_elsewhere(fields, reading)
    word = word or dialect.default_status(fields.path, has_id)
    if word is None:
        fields.complain("status", "no id and no status; add `status: todo` to make it a task")
        return None, "no status", None
    if known := dialect.status_of(word):
        return word, *known
    if word.lower() not in DRAFTS:
        advice = f"{suggest(word, STATUSES, _HELP)} (or map it under `statuses` in muster.yml)"
        fields.complain("status", f"unknown status '{one_line(word, 40)}'; {advice}")
    return word, one_line(word, 40), None


def _status_elsewhere(fields: Fields, reading: Reading) -> tuple[str, str, str | None]:
    (field, word, _), known, problem = reading
    if known:
        return word, *known
    shown = one_line(word, 40)
    if problem or word.lower() not in DRAFTS:
        advice = "add a `status` line, or map it under `statuses` in muster.yml"
        unknown = f"`{field.key}` may be its status, but '{shown}' is unknown; {advice}"
        fields.complain("status", problem or unknown, field)
    return word, shown, None


def _kind(fields: Fields) -> Kind | None:
    word = (fields.name("kind") or "").lower()
    if word and word not in _KINDS:
        advice = suggest(word, _KINDS, _HELP)
        fields.complain("kind", f"unknown {fields.key('kind')} '{one_line(word, 40)}'; {advice}")
    return _KINDS.get(word)


def _warn_of_unread_keys(fields: Fields, status: str | None) -> None:
    """The names of two options. A board may have its own use for them, so the task still runs."""
    for key, name in (("cron", "cron"), ("at", "scheduled_for")):
        field = fields.document.fields.get(key)
        if field and not fields.present(name) and status not in CLOSED:
            meant = fields.dialect.keys[name][0]
            fields.warn(
                name, f"`{key}` is not read; if it says when to run, write `{meant}`", field
            )


def _warn_of_misspelt_keys(fields: Fields) -> None:
    for key, field in fields.document.fields.items():
        name = None if fields.dialect.is_own_key(key) else _attribute_like(key)
        if name and not fields.present(name):
            advice = point_to(_HELP, fields.dialect.keys[name][0])
            fields.warn(name, f"`{field.key}` is not read; {advice}", field)


@cache
def _attribute_like(key: str) -> str | None:
    """Only by a slip of a letter or two, as a board may have keys of its own."""
    from difflib import get_close_matches

    alike = {squash(Dialect.keys[name][0]): name for name in _STEERING}
    as_long = [one for one in alike if abs(len(one) - len(key)) < 2]
    return next((alike[one] for one in get_close_matches(key, as_long, 1, 0.8)), None)


def _priority(fields: Fields) -> Priority:
    raw = fields.text("priority")
    if known := _known_priority(raw, fields.dialect.traits):
        return known
    advice = suggest(raw or "", fields.dialect.traits.priorities, _HELP)
    fields.complain("priority", f"unknown priority '{one_line(raw or '', 40)}'; {advice}")
    return fields.dialect.traits.usual_priority, 99


def _hold(fields: Fields, status: str | None) -> str | None:
    """Anything on a `blocked:` line but a plain no is a hold."""
    reason = fields.text("hold_reason")
    for field in fields.present("hold"):
        value = field.value
        text = one_line(", ".join(value) if isinstance(value, list) else value or "")
        if field.nested or text.lower() in ("true", "yes", "on"):
            return reason or (text if field.quoted else NO_REASON)
        if text.lower() not in NOT_HELD:
            return text
    for key, field in fields.document.fields.items():
        if key.startswith("blocked:"):  # `blocked:ask: legal`, which YAML reads as another key
            return one_line(f"{field.key[8:]}: {field.value or ''}")
    return reason if status == BLOCKED and not fields.ids("blocked_by") else None


def _another_task(fields: Fields, name: str, own_key: str) -> str | None:
    named = clean_id(fields.lenient(name) or "")
    if named and id_key(named) == own_key:
        fields.warn(name, f"`{name}` names the task itself, so it is ignored")
        return None
    return named or None


def _due(fields: Fields) -> float | None:
    raw = fields.dialect.stated_due(fields)
    moment = parse_due(raw, utc=fields.dialect.times_in_utc) if raw else None
    if raw and moment is None:
        cause = f"the due date '{one_line(raw, 40)}' is not understood; write it like 2027-01-31"
        fields.warn("due", cause)
    return moment


def _scheduled_for(fields: Fields) -> float | None:
    raw = fields.text("scheduled_for")
    try:
        return read_written(raw, utc=fields.dialect.times_in_utc) if raw else None
    except NotATime as cause:
        advice = "write it like 2027-01-31 09:00"
        stated = f"{fields.key('scheduled_for')}: '{one_line(raw or '', 60)}'"
        fields.complain("scheduled_for", f"{stated} is not a time: {cause}; {advice}")
        return None


def _cron(fields: Fields) -> str | None:
    typed = fields.text("cron")
    cron = typed and fields.dialect.cron_of(typed)
    if cron and next_occurrence(cron, 0) is None:
        stated = f"{fields.key('cron')}: '{typed}'"
        fields.complain("cron", f"{stated} is not a cron schedule; write it like '0 9 * * 1'")
        return None
    return cron
