"""From changes to a `Task` to frontmatter keys, in the spelling that the file already uses."""

from collections.abc import Sequence
from typing import Any

from muster.model.board import Board
from muster.model.task import Task, id_key
from muster.store.dialects.base import Dialect
from muster.store.dialects.reading import Fields, split_ids, split_items
from muster.store.patch import BLANK, Bare, Value, patch

_TIMES = (
    "claimed_at",
    "scheduled_for",
    "cron_last_run",
    "created",
    "updated",
    "started",
    "completed",
)


class Speller:
    def __init__(self, dialect: Dialect, text: str, task: Task, board: Board) -> None:
        self.dialect = dialect
        self.text = text
        self.task = task
        self.board = board
        self.fields = Fields(dialect, task.path, text)
        self.values: dict[str, Value] = {}

    def patched(self) -> str:
        return patch(self.text, self.values, list_indent=self.dialect.list_indent)

    def set(self, name: str, value: Value) -> None:
        """Write an attribute (or a plain key) once, and drop its other spellings."""
        first, *others = [field.key for field in self.fields.present(name)] or [
            self.dialect.keys.get(name, (name,))[0]
        ]
        self.values |= {first: value, **dict.fromkeys(others)}

    def spell(self, name: str, value: Any) -> None:
        dialect, present = self.dialect, self.fields.present(name)
        if name == "status":
            value = dialect.spell_status(value, self.task, self.board)
        elif name == "priority":
            value = dialect.spell_priority(value, self.task, self.board)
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
            value = list(value) if listed else next(iter(value), None)
        elif name == "claimed_by" and value is None and present and not dialect.customs.foreign:
            value = BLANK  # boards keep this line as a slot
        elif name == "hold":
            self.set("hold_reason", None)
        self.set(name, value)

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
