"""From a task file's text to a `Task`, for any dialect."""

import os
import re
from functools import cache
from unicodedata import normalize

from muster.model.board import DialectTraits
from muster.model.errors import suggest
from muster.model.spelling import parse_time, priority_named, squash
from muster.model.task import BLOCKED, STATUSES, Status, Task, clean_id, id_key, id_order
from muster.model.text import one_line
from muster.rules.schedule import next_occurrence
from muster.store import body
from muster.store.dialects import section
from muster.store.dialects.base import NO_REASON, Dialect, Priority
from muster.store.frontmatter import parse
from muster.store.frontmatter.parse import Field, Unreadable, fold

_ID = re.compile(r"\w[\w.-]{0,63}")
_NOTHING = frozenset({"", "-", "none", "n/a", "nobody", "unassigned", "false", "no", "[]"})
# In a file with no frontmatter at its top: keys beside a fence, and `**Status:** done`.
_LATE_HEADER = re.compile(r"(?im)^(?:---|\+\+\+)[ \t\r]*\n(?:id|title|status) ?[:=]|\A\ufeff?id:")
_STATUS_LINE = re.compile(r"(?im)^[-*>|_ \t]{0,9}status[*_ ]{0,3}[:|][*_ \t]*([^\n|]{1,60})")
_TIMES = ("claimed_at", "cron_last_run", "created", "updated", "started", "completed")


class Fields:
    """A file's frontmatter by `Task` attribute, collecting what is wrong with it."""

    def __init__(self, dialect: Dialect, path: str, text: str) -> None:
        self.dialect = dialect
        self.path = path
        self.source = text
        self.document = parse.read(text)
        self.section = section.read(text, self.document) if dialect.has_section else {}
        self.problems: list[str] = []

    def present(self, name: str) -> list[Field]:
        """The fields that stand for an attribute; any other name is taken as a key."""
        found = self.in_header(name)
        if self.section and name in self.dialect.in_section:
            key = fold(self.dialect.keys[name][0])
            return [self.section[key], *found] if key in self.section else found
        return found

    def in_header(self, name: str) -> list[Field]:
        fields = self.document.fields
        return [
            fields[key] for key in _folded(self.dialect.keys.get(name, (name,))) if key in fields
        ]

    def complain(self, name: str, cause: str) -> None:
        line = next((field.line for field in self.present(name)), 1)
        self.problems.append(one_line(f"{self.path}:{line}: {cause}", 400))

    def text(self, name: str) -> str | None:
        for field in self.present(name):
            if name == "title" and field.node.style in ("[", "{"):  # `title: [bug]` is words
                return one_line(self.source[field.node.start : field.node.end])
            if field.nested or (isinstance(field.value, list) and len(field.value) > 1):
                self.complain(name, f"`{field.key}` must be one value; put it in quotes")
            elif field.value:
                value = field.value if isinstance(field.value, str) else field.value[0]
                return _tidied(value) or None
        return None

    def status_in_body(self) -> str | None:
        line = not self.document.has_header and _STATUS_LINE.search(self.source, 0, 2048)
        return _tidied(line[1]).strip("*_` ") if line else None

    def name(self, name: str) -> str | None:
        value = (self.text(name) or "").lstrip("@")
        return None if value.lower() in _NOTHING else value

    def items(self, name: str) -> list[str]:
        found: list[str] = []
        for field in self.present(name):
            if field.nested:
                self.complain(name, f"`{field.key}` must be a plain list, such as [a, b]")
            found += split_items(field.value)
        return list(dict.fromkeys(found))

    def ids(self, name: str) -> tuple[str, ...]:
        found = (clean_id(one) for item in self.items(name) for one in split_ids(item))
        return tuple({id_key(one): one for one in found}.values())

    def time(self, name: str) -> float | None:
        """A date that only informs: one that cannot be read is left out."""
        for field in self.present(name):
            if isinstance(field.value, str):
                return parse_time(field.value, utc=self.dialect.times_in_utc)
        return None


@cache
def _folded(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(fold, keys))


def _tidied(text: str) -> str:
    """One line, the same whichever keyboard typed its accents and spaces."""
    return normalize("NFC", one_line(text))


def split_items(value: str | list[str] | None) -> list[str]:
    items = re.split("[,;]", value) if isinstance(value, str) else value or ()
    return [item for item in map(_tidied, items) if item.lower() not in _NOTHING]


def split_ids(item: str) -> list[str]:
    """`4 5` and `#4 and #5` are two ids; `legal team` is one that does not exist."""
    words = [word for word in item.split() if word not in ("and", "&")]
    return words if all(re.search(r"\d", word) for word in words) else [item]


def known_priority(raw: str | None, traits: DialectTraits) -> Priority | None:
    ranks = _ranks(traits.priorities)
    if raw is None or (raw.lower() in _NOTHING and raw.lower() not in ranks):
        raw = traits.usual_priority
    return ranks.get(squash(raw)) or ranks.get(priority_named(raw) or "")


@cache
def _ranks(priorities: tuple[str, ...]) -> dict[str, Priority]:
    return {squash(name): (name, rank) for rank, name in enumerate(priorities)}


def fallback_id(dialect: Dialect, path: str) -> str:
    stem = os.path.splitext(os.path.basename(path))[0]
    named = dialect.id_in_name(path) or re.sub(r"[^\w.-]+", "-", stem).strip(".-")
    return clean_id(named[:64] or "unnamed")


def broken_task(dialect: Dialect, path: str, text: str, line: int, cause: str) -> Task:
    """Keeps its id, so that the id is not given out again and its dependents wait."""
    stated = re.search(r"(?im)^id:[ \t]*['\"#]?(\w[\w.-]{0,63})['\"]?[ \t\r]*$", text[:4096])
    task_id = clean_id(stated[1]) if stated else fallback_id(dialect, path)
    key = id_key(task_id)
    problem = one_line(f"{path}:{line}: {cause}", 400)
    title = one_line(os.path.basename(path))
    return Task(
        task_id, key, path, title, f"--{id_order(key)}", BLOCKED, problems=(problem,), broken=True
    )


def read_task(dialect: Dialect, path: str, text: str) -> Task | None:
    if not text.strip("\ufeff \t\r\n"):
        raise Unreadable(1, "the file is empty")
    fields = Fields(dialect, path, text)
    if not fields.document.has_header and (late := _LATE_HEADER.search(text, 0, 2048)):
        cause = "the frontmatter must come first, between two --- lines; move it to the top"
        raise Unreadable(text.count("\n", 0, late.start()) + 1, cause)
    stated_id = fields.text("id")
    task_id = clean_id(stated_id) if stated_id else fallback_id(dialect, path)
    if not _ID.fullmatch(task_id) or len(task_id.encode()) > 200:  # it names the record's file
        cause = "an id is up to 64 letters, digits, dots and hyphens"
        raise Unreadable(next((field.line for field in fields.present("id")), 1), cause)
    has_id = bool(stated_id or dialect.id_in_name(path))
    raw_status, column, status = _status(fields, has_id)
    priority, rank = _priority(fields)
    key = id_key(task_id)
    claimed_at, cron_last_run, created, updated, started, completed = map(fields.time, _TIMES)
    task = Task(
        id=task_id,
        key=key,
        path=path,
        title=fields.text("title") or _title_of(path, fields.document.body),
        order=f"{rank:02}{id_order(key)}",
        column=column,
        status=Status(status) if status else None,
        raw_status=raw_status,
        priority=priority,
        assignees=tuple(name.lstrip("@") for name in fields.items("assignees")),
        claimed_by=fields.name("claimed_by"),
        tags=tuple(tag.lstrip("#") for tag in fields.items("tags")),
        depends_on=fields.ids("depends_on"),
        blocked_by=fields.ids("blocked_by"),
        hold=_hold(fields, status),
        claimed_at=claimed_at,
        scheduled_for=_scheduled_for(fields),
        cron=_cron(fields),
        cron_last_run=cron_last_run,
        created=created,
        updated=updated,
        started=started,
        completed=completed,
        mentions=body.mentions(fields.document.body),
        problems=tuple(fields.problems),
    )
    return dialect.adjust(task, fields)


def _title_of(path: str, text: str) -> str:
    return one_line(body.first_heading(text) or os.path.splitext(os.path.basename(path))[0], 300)


def _status(fields: Fields, has_id: bool) -> tuple[str | None, str, str | None]:
    dialect = fields.dialect
    word = (
        fields.text("status")
        or fields.status_in_body()
        or dialect.default_status(fields.path, has_id)
    )
    if word is None:
        fields.complain("status", "no id and no status; add `status: todo` to make it a task")
        return None, "no status", None
    if known := dialect.status_of(word):
        return word, *known
    advice = f"{suggest(word, STATUSES)} (or map it under `statuses` in muster.yml)"
    fields.complain("status", f"unknown status '{one_line(word, 40)}'; {advice}")
    return word, one_line(word, 40), None


def _priority(fields: Fields) -> Priority:
    raw = fields.text("priority")
    if known := fields.dialect.priority_of(raw):
        return known
    advice = suggest(raw or "", fields.dialect.traits.priorities)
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
        if text.lower() not in _NOTHING and text.lower() not in ("off", "0"):
            return text
    for key, field in fields.document.fields.items():
        if key.startswith("blocked:"):  # `blocked:ask: legal`, which YAML reads as another key
            return one_line(f"{field.key[8:]}: {field.value or ''}")
    return reason if status == BLOCKED and not fields.ids("blocked_by") else None


def _scheduled_for(fields: Fields) -> float | None:
    raw, moment = fields.text("scheduled_for"), fields.time("scheduled_for")
    if raw and moment is None:
        fields.complain("scheduled_for", f"'{raw}' is not a time; write it like 2027-01-31 09:00")
    return moment


def _cron(fields: Fields) -> str | None:
    cron = fields.text("cron")
    if cron and next_occurrence(cron, 0) is None:
        fields.complain("cron", f"'{cron}' is not a cron schedule; write it like '0 9 * * 1'")
        return None
    return cron
