"""How a home-made board spells things, learned from a few of its files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from time import strftime

from muster.model.board import Board
from muster.model.index import Selection
from muster.model.spelling import priority_named, status_named
from muster.model.task import STATUSES
from muster.store.dialects.base import Dialect
from muster.store.dialects.fields import Fields
from muster.store.files import read_bytes
from muster.store.frontmatter.parse import Unreadable
from muster.store.frontmatter.patch import Bare

_SAMPLE = 5
_LEARNED = (
    "assignees", "depends_on", "tags", "blocked_by", "claimed_by", "created", "updated", "parent",
    "due",
)  # fmt: skip
# Selections, so that a command that writes many files does not search the board for each.
_READABLE = Selection(lambda task: not task.broken, attrgetter("path"))
_USERS = {name: Selection(attrgetter(name), attrgetter("path")) for name in _LEARNED}
_NUMBERED = r"([A-Za-z]+[-_]?|)(\d{1,18})"
_DATED = r"([A-Za-z]*[-_]?)\d{4}-\d\d-\d\d-(\d{1,9})"


class Conventions:
    def __init__(self, dialect: Dialect, board: Board) -> None:
        self.dialect = dialect
        self.board = board

    def _sample(self, selection: Selection) -> Iterator[Fields]:
        for path in (task.path for task in reversed(self.board.select(selection)[-_SAMPLE:])):
            with suppress(OSError, UnicodeDecodeError, Unreadable):  # changed since the scan
                text = read_bytes(os.path.join(self.dialect.root, path)).decode()
                yield Fields(self.dialect, path, text)

    @cached_property
    def _some(self) -> list[Fields]:
        return list(self._sample(_READABLE))

    def key(self, name: str, own: Fields) -> str:
        """For a key that the file lacks: the board's word for it, or ours in the file's case."""
        if name in _LEARNED:
            users = self._sample(_USERS[name])
            if usual := commonest(field.key for one in users for field in one.in_header(name)):
                return usual
        files = [own] if own.document.fields else self._some
        if usual := commonest(field.key for one in files for field in one.in_header(name)):
            return usual
        keys = [field.key for one in files for field in one.document.entries]
        key, manner = self.dialect.keys[name][0], commonest(map(_manner, keys))
        if manner == "lower" and any(re.fullmatch("[a-z]+[A-Z][a-z]+", one) for one in keys):
            return key[0] + key.title().replace("_", "")[1:]
        return _in_manner(key, manner)

    def status(self, status: str) -> str:
        if status not in STATUSES:
            return status
        counts = self.board.index.spellings()
        ranked = sorted(counts, key=lambda pair: (-counts[pair], str(pair[1]).swapcase()))
        used = [(meaning, word) for meaning, word in ranked if meaning and word]
        words = [word for meaning, word in used if meaning == status]
        if words:  # a mapped word, such as `deadletter` for blocked, may say more than the status
            return str(next((word for word in words if status_named(word) == status), words[0]))
        others = [word for _, word in used]
        manner = commonest(map(_manner, others))
        word = status.replace("-", "_") if any("_" in one for one in others) else status
        word = _in_manner(word, manner)
        word = word.replace("-", " ").replace("Todo", "To Do") if manner == "title" else word
        mapped = (raw for raw, to in self.board.settings.statuses.items() if to == status)
        return word if self.dialect.meaning_of(word) == status else next(mapped, word)

    def priority(self, priority: str, own: Fields) -> str:
        """In the manner of the value that it replaces: P1, 1, HIGH, High or high."""
        raw = own.text("priority") or commonest(one.text("priority") or "" for one in self._some)
        if raw and re.fullmatch(r"[Pp]?\d", raw):
            number = next(n for n in range(4) if priority_named(f"p{n}") == priority)
            return Bare(f"{raw[:-1]}{number}")
        return _in_manner(priority, _manner(raw or ""))

    def next_id(self) -> str:
        """One past the highest, in the board's usual form. A deleted task's record keeps its id."""
        ids = [task.id for task in self.board.by_key.values()]
        dated = [found for one in ids if "-" in one and (found := re.fullmatch(_DATED, one))]
        if len(dated) * 2 > len(ids):
            prefix = f"{commonest(found[1] for found in dated) or ''}{strftime('%Y-%m-%d')}-"
            today = [
                int(found[2]) for found in dated if found[0].upper().startswith(prefix.upper())
            ]
            return f"{prefix}{max(today, default=0) + 1:0{len(dated[0][2])}}"
        forms = [("", one) if one.isdecimal() else _split(one) for one in ids]
        prefix = commonest(prefix for prefix, digits in forms if digits) or ""
        if sum(not other and bool(digits) for other, digits in forms) * 2 >= len(forms):
            prefix = ""
        forms += map(_split, self.board.remembered())
        numbers = [digits for other, digits in forms if digits and other.lower() == prefix.lower()]
        stated = numbers if prefix else [one.text("id") or "" for one in self._some]
        return f"{prefix}{max(map(int, numbers), default=0) + 1:0{_padding(stated) or 0}}"

    def number_in_name(self, task_id: str) -> str:
        if not task_id.isdecimal():
            return task_id
        lowest = self.board.by_key.get(
            min(filter(str.isdecimal, self.board.by_key), key=int, default="")
        )
        digits = re.match(r"\d+", os.path.basename(lowest.path)) if lowest else None
        return task_id.zfill(len(digits[0]) if digits else 3)


def _split(task_id: str) -> tuple[str, str]:
    found = re.match(_NUMBERED, task_id)
    return (found[1], found[2]) if found else ("", "")


def _padding(numbers: Iterable[str]) -> int | None:
    return max((len(one) for one in numbers if one.isdecimal() and one[0] == "0"), default=None)


def _manner(word: str) -> str:
    return "upper" if word.isupper() else "title" if word[:1].isupper() else "lower"


def _in_manner(word: str, manner: str | None) -> str:
    return word.upper() if manner == "upper" else word.title() if manner == "title" else word


def commonest(words: Iterable[str]) -> str | None:
    """Ties go the same way every time, whatever order the files were listed in."""
    counts = Counter(filter(None, words))
    return min(counts, key=lambda one: (-counts[one], one.swapcase()), default=None)
