"""From changes to a `Task` to frontmatter keys, in the spelling that the file already uses."""

from collections.abc import Sequence
from typing import Any

from muster.model.board import Board
from muster.model.spelling import is_end_of_day, local_day, rfc3339
from muster.model.task import Task, id_key
from muster.store import body
from muster.store.dialects import section
from muster.store.dialects.base import Dialect
from muster.store.dialects.fields import Fields
from muster.store.dialects.values import split_ids, split_items
from muster.store.frontmatter import parse
from muster.store.frontmatter.patch import BLANK, Bare, Value, patch

_TIMES = (
    "claimed_at",
    "scheduled_for",
    "cron_last_run",
    "created",
    "updated",
    "started",
    "completed",
)


class FieldWriter:
    def __init__(self, dialect: Dialect, text: str, task: Task, board: Board) -> None:
        self.dialect = dialect
        self.task = task
        self.board = board
        self.fields = Fields(dialect, task.path, text)
        self.text = self.fields.source  # a JSON or TOML header is now YAML
        self.values: dict[str, Value] = {}
        self.section: dict[str, str | None] = {}
        self._written: set[str] = set()

    def patched(self) -> str:
        if any(value is not None for value in self.values.values()):
            self._copy_body_fields()
        text = patch(self.text, self.values, list_indent=self.dialect.list_indent)
        return section.patch(text, parse.read(text), self.section) if self.section else text

    def _copy_body_fields(self) -> None:
        """From now on the frontmatter overrules the body, so it must say as much."""
        fields = self.fields
        for name, field in fields.in_body.items():
            if name not in self._written and not fields.in_header(name):
                self.set(name, self.ids(fields.ids(name)) if name == "depends_on" else field.value)
        stated = "status" in self._written or fields.present("status")
        reading = None if stated else fields.status_elsewhere
        if reading and reading.sign in fields.signs_in_body:
            word, known = reading.sign.word, reading.known
            self.set("status", known[0] if known and not self.dialect.status_of(word) else word)

    def retitled(self, text: str, title: str) -> str:
        """With the heading that repeated the old title, if there is one, changed too."""
        old = parse.read(text).body
        return text.removesuffix(old) + body.retitled(old, self.task, title)

    def set(self, name: str, value: Value) -> None:
        """Write an attribute (or a plain key) once, and drop its other spellings."""
        dialect, keys = self.dialect, [field.key for field in self.fields.in_header(name)]
        self.values |= dict.fromkeys(keys)
        self._written.add(name)
        if value is None and name in self.fields.in_body:
            value = BLANK  # or the line in the body would count again
        if name in dialect.in_section:
            self.section[dialect.keys[name][0]] = str(value) if value else None
        elif dialect.traits.foreign and name in dialect.keys:
            self.values[dialect.keys[name][0]] = value  # the tool would drop any other spelling
        elif value is not None:
            key = keys[0] if keys else dialect.new_key(name, self) if name in dialect.keys else name
            if name == "depends_on" and not (dialect.is_own_key(key) or self.fields.are_ids(value)):
                key = dialect.keys[name][0]  # under `needs`, a name could be a package's
            self.values[key] = value

    def status(self, status: str) -> str:
        """A word such as `planned` is a status only under a key such as `lane`."""
        dialect = self.dialect
        word = dialect.spell_status(status, self.board)
        if dialect.status_of(word):
            return word
        key = next((one.key for one in self.fields.in_header("status")), None)
        return status if dialect.is_own_key(key or dialect.new_key("status", self)) else word

    def refuse_to_drop_what_is_named(self, ids: Sequence[str]) -> None:
        kept = set(map(id_key, ids))
        if dropped := [one for one in self.fields.also_named.sure if id_key(one) not in kept]:
            cause = f"it names {dropped[0]} among other things that it needs; edit that by hand"
            raise parse.Unreadable(1, cause)

    def set_bare(self, name: str, value: str) -> None:
        """For a value that needs no quotes, in a place that may have them."""
        quoted = any(field.quoted for field in self.fields.in_header(name))
        self.set(name, value if quoted else Bare(value))

    def spell(self, name: str, value: Any) -> None:
        dialect, present = self.dialect, self.fields.present(name)
        if name == "status":
            value = self.status(value)
        elif name in _TIMES and value is not None:
            value = Bare(rfc3339(value))
        elif name == "due" and value is not None:
            value = self.due(value)
        elif name in ("id", "parent", "proposed_in", "sort_before") and value:
            value = as_id(value)
        elif name in ("depends_on", "blocked_by"):
            value = self.ids(value) or ([] if present and name == "depends_on" else None)
        elif name == "tags":
            value = list(value) or ([] if present else None)
        elif name == "assignees":
            listed = len(value) > 1 or any(isinstance(field.value, list) for field in present)
            value = self.names(value) if listed else next(iter(self.names(value)), None)
        elif name == "claimed_by" and value is None and present and not dialect.traits.foreign:
            value = BLANK  # boards keep this line as a slot
        elif name == "hold":
            self.set("hold_reason", None)
            entries = self.fields.document.entries
            self.values |= {one.key: None for one in entries if one.key.lower()[:8] == "blocked:"}
        self.set(name, value)

    def due(self, moment: float) -> str:
        return Bare(local_day(moment) if is_end_of_day(moment) else rfc3339(moment))

    def names(self, names: Sequence[str], mark: str = "") -> list[str]:
        """Names that the file already lists keep their @, or their lack of one."""
        typed = {one.lstrip("@"): one for one in self.fields.items("assignees")}
        return [typed.get(name, mark + name) for name in names]

    def ids(self, ids: Sequence[str]) -> list[str]:
        """Ids that the file already lists keep their spelling, such as 007."""
        typed = {
            id_key(one): one
            for name in ("blocked_by", "depends_on")
            for field in self.fields.present(name)
            for item in split_items(field.value)
            for one in split_ids(item)
        }
        return [as_id(typed.get(id_key(one), one).lstrip("#")) for one in ids]


def as_id(text: str) -> str:
    return Bare(text) if text.isascii() and text.isdecimal() else text
