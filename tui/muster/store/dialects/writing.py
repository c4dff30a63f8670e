"""From changes to a `Task` to frontmatter keys, in the spelling that the file already uses."""

from collections.abc import Sequence
from typing import Any

from muster.model.board import Board
from muster.model.task import Task, id_key
from muster.store.dialects import section
from muster.store.dialects.base import Dialect
from muster.store.dialects.reading import Fields, split_ids, split_items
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
        self.text = text
        self.task = task
        self.board = board
        self.fields = Fields(dialect, task.path, text)
        self.values: dict[str, Value] = {}
        self.section: dict[str, str | None] = {}

    def patched(self) -> str:
        if any(self.values.values()) and (stated := self.fields.status_in_body()):
            self.values.setdefault("status", stated)  # the new frontmatter overrules the body
        text = patch(self.text, self.values, list_indent=self.dialect.list_indent)
        return section.patch(text, parse.read(text), self.section) if self.section else text

    def set(self, name: str, value: Value) -> None:
        """Write an attribute (or a plain key) once, and drop its other spellings."""
        dialect, keys = self.dialect, [field.key for field in self.fields.in_header(name)]
        self.values |= dict.fromkeys(keys)
        if name in dialect.in_section:
            self.section[dialect.keys[name][0]] = str(value) if value else None
        elif keys:
            self.values[keys[0]] = value
        elif value is not None:
            self.values[dialect.new_key(name, self) if name in dialect.keys else name] = value

    def set_bare(self, name: str, value: str) -> None:
        """For a value that needs no quotes, in a place that may have them."""
        quoted = any(field.quoted for field in self.fields.in_header(name))
        self.set(name, value if quoted else Bare(value))

    def spell(self, name: str, value: Any) -> None:
        dialect, present = self.dialect, self.fields.present(name)
        if name == "status":
            value = dialect.spell_status(value, self.task, self.board)
        elif name in _TIMES and value is not None:
            value = dialect.spell_time(value)
        elif name == "id":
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
