"""What the boards of other tools share: a config file, its statuses, and lost unknown keys."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import msgspec
from msgspec.structs import replace

from muster.model.board import Board, Column
from muster.model.errors import MusterError
from muster.model.spelling import squash, status_named
from muster.model.task import (
    ARCHIVED,
    BACKLOG,
    BLOCKED,
    DONE,
    IN_PROGRESS,
    REVIEW,
    STATUSES,
    TODO,
    Task,
)
from muster.model.text import one_line
from muster.store.dialects.base import SETTLING, Changes, Dialect
from muster.store.files import read_bytes

if TYPE_CHECKING:
    from muster.store.dialects.fields import Fields
    from muster.store.dialects.writing import FieldWriter

T = TypeVar("T")
CONFIG_LIMIT = 2**18
NO_TOOL_HAS = ("project", "kind", "proposed_in", "sort_before")  # so they go in the Muster section

# Where the tool shows a task whose status it lacks. The Muster section then names the real one.
_STAND_INS: dict[str, tuple[str, ...]] = {
    BACKLOG: (TODO,),
    TODO: (BACKLOG,),
    IN_PROGRESS: (TODO, BACKLOG),
    REVIEW: (IN_PROGRESS, TODO, BACKLOG),
    BLOCKED: (TODO, BACKLOG),
    ARCHIVED: (DONE,),
}


def read_config(path: str) -> str | None:
    """None if there is no such file."""
    while os.path.isfile(path):
        try:
            data = read_bytes(path, CONFIG_LIMIT + 1)
            if len(data) > CONFIG_LIMIT:
                raise bad_config(path, f"it is over the limit of {CONFIG_LIMIT // 1024} KiB")
            if data or not 0 <= time.time() - os.stat(path).st_ctime < SETTLING:
                return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise bad_config(path, "it is not UTF-8") from None
        except OSError as error:
            raise bad_config(path, f"it cannot be read ({error.strerror})") from None
        time.sleep(0.01)
    return None


def bad_config(where: str, cause: str) -> MusterError:
    return MusterError("bad_board", one_line(f"{where}: {cause}; put that right to open the board"))


def parse_config(path: str, text: str, kind: type[T]) -> T:
    """No message quotes the file, which may hold tokens."""
    import yaml

    try:
        found = yaml.load(text, yaml.BaseLoader)  # the C loader has no guard against deep nesting
        return msgspec.convert(_without_blanks(found, 4), kind, strict=False)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise bad_config(f"{path}:{line}", "this is not valid YAML") from None
    except (yaml.YAMLError, RecursionError):
        raise bad_config(path, "this is not valid YAML") from None
    except msgspec.ValidationError as error:
        raise bad_config(path, str(error).replace("$.", "")) from None


def _without_blanks(value: object, depth: int) -> object:
    """A key with no value counts as left out."""
    if depth and isinstance(value, dict):
        kept = ((key, one) for key, one in value.items() if one not in ("", "~", "null"))
        return {key: _without_blanks(one, depth - 1) for key, one in kept}
    if depth and isinstance(value, list):
        return [_without_blanks(one, depth - 1) for one in value]
    return value


class Tool(Dialect):
    pages_folder = ".muster"
    has_section = True
    unlisted_statuses: ClassVar[tuple[str, ...]] = ()  # the tool takes these, configured or not

    def __init__(self, root: str, statuses: Mapping[str, str]) -> None:
        super().__init__(root, statuses)
        self._made_from = self.config_texts()
        self.configure(*self._made_from)

    def config_texts(self) -> list[str | None]:
        """All that `configure` goes by."""
        raise NotImplementedError

    def configure(self, *texts: str | None) -> None:
        raise NotImplementedError

    def fingerprint(self) -> str:
        from zlib import crc32

        texts = self.config_texts()
        return str(crc32(repr(texts).encode())) if texts == self._made_from else os.urandom(8).hex()

    # Statuses

    def set_statuses(
        self, names: Sequence[str], default: str | None, limits: Mapping[str, int]
    ) -> tuple[Column, ...]:
        """The columns. As in the tools, the last status before any `archived` is done."""
        names = list({squash(name) or name: name for name in map(one_line, names)}.values())
        meanings: dict[str, str | None] = {name: status_named(name) for name in names}
        finished = next((n for n in reversed(names) if meanings[n] != ARCHIVED), names[-1])
        meanings[finished] = DONE
        meanings = {name: self.mapped.get(squash(name), to) for name, to in meanings.items()}
        self._columns: dict[str, Column] = {}  # by the tool's spelling
        for name, status in meanings.items():
            # A key that is a status must mean "the one column for that status".
            sole = status if list(meanings.values()).count(status) == 1 else None
            key = sole or (name.capitalize() if name in STATUSES else name)
            title = name.replace("-", " ").capitalize() if name.islower() else name
            self._columns[name] = Column(key, title, status, limits.get(name) or None)
        self._by_word = {squash(name) or name: column for name, column in self._columns.items()}
        self._first = default if default in names else names[0]
        self._finished = finished
        return tuple(self._columns.values())

    def word_for(self, target: str) -> str | None:
        """The tool's spelling of a column's key, or of the first column with a status."""
        words = [word for word, column in self._columns.items() if column.key == target]
        words += [word for word, column in self._columns.items() if column.status == target]
        return words[0] if words else target if target in self.unlisted_statuses else None

    def stand_in(self, status: str) -> str:
        words = filter(None, map(self.word_for, _STAND_INS.get(status, ())))
        return next(words, self._finished if status in (DONE, ARCHIVED) else self._first)

    def key_for(self, status: str) -> str:
        column = self._columns.get(self.word_for(status) or "")
        return column.key if column else status

    def status_of(self, raw: str) -> tuple[str, str | None] | None:
        if column := self._by_word.get(squash(raw) or raw):
            return column.key, column.status
        known = super().status_of(raw)
        return known and (self.key_for(known[0]), known[1])

    def meaning_of(self, target: str) -> str | None:
        if column := self._columns.get(self.word_for(target) or ""):
            return column.status
        return target if target in STATUSES else None

    def default_status(self, path: str, has_id: bool) -> str | None:
        return self._first if has_id else None

    def _standing(self, fields: Fields) -> str | None:
        """The section's status. It lapses when the tool moves the task out of the stand-in."""
        line = fields.section.get("status")
        status = line and status_named(str(line.value))
        own = self.status_of(fields.text("status") or "")
        return status if status and own == self.status_of(self.stand_in(status)) else None

    def adjust(self, task: Task, fields: Fields) -> Task:
        if status := self._standing(fields):
            return replace(task, status=status, raw_status=status, column=self.key_for(status))
        return task

    def next_updated(self, now: float, last: float | None) -> float:
        return now  # or the tool's own next edit could seem the older one

    def spell_status(self, status: str, board: Board) -> str:
        return self.word_for(status) or (self.stand_in(status) if status in STATUSES else status)

    def spell(self, name: str, value: Any, writer: FieldWriter) -> None:
        if name == "status":
            lacking = value in STATUSES and not self.word_for(value)
            writer.section["status"] = value if lacking else None
        elif "status" in writer.fields.section and not self._standing(writer.fields):
            writer.section.setdefault("status", None)
        super().spell(name, value, writer)

    def patch(self, text: str, changes: Changes, task: Task, board: Board) -> str:
        if not text:
            changes = self.for_new_file(dict(changes))
            order = list(self.keys)
            changes = dict(sorted(changes.items(), key=lambda change: order.index(change[0])))
        return super().patch(text, changes, task, board)

    def for_new_file(self, changes: dict[str, Any]) -> dict[str, Any]:
        """With whatever the tool always writes. The keys then go in the order of `keys`."""
        return changes


def keys_in_order(**first: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The tool's own keys as it writes them, then the rest. Other spellings are still read."""
    own = {
        name: tuple(dict.fromkeys((*keys, *Dialect.keys.get(name, ()))))
        for name, keys in first.items()
    }
    return own | {name: keys for name, keys in Dialect.keys.items() if name not in own}
