"""The tasks that a value names, where it may as well name a package or be a sentence."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from muster.store.dialects.values import NOTHING, split_ids

# Folded, as are all keys here. Whatever follows one of the first is waited for.
WAITING_WORDS = frozenset(
    {"dependson", "dependsupon", "depends", "blockedby", "blockedon", "waitsfor", "waitson"}
    | {"waitingfor", "waitingon", "dependon"}
)
DEPENDENCY_WORDS = WAITING_WORDS | (
    {"deps", "dependency", "dependencies", "needs", "requires", "after", "prerequisite"}
    | {"prerequisites", "prereqs", "blocker", "blockers", "predecessors"}
)
_TOKEN = r"#?\w(?:[\w.-]*\w)?"


class References(NamedTuple):
    sure: tuple[str, ...] = ()
    possible: tuple[str, ...] = ()  # these count only if the board has such a task

    def plus(self, other: "References") -> "References":
        return References(self.sure + other.sure, self.possible + other.possible)


def is_id(word: str, own_id: str) -> bool:
    """A number, or an id in the form of the file's own: `T002` in `T001`, but not `python3`."""
    prefix = re.match(r"[A-Za-z]+(?:[-_]|(?=\d))", own_id)
    number = r"\d+(?:\.\d+)*" if "." in own_id else r"\d+"
    named = rf"|{prefix[0]}(?:\d|\w*[a-z]\d)[\w.-]*" if prefix else ""
    return bool(re.fullmatch(rf"(?i)#?(?:{number}{named})", word))


def references(key: str, items: Iterable[str], own_id: str) -> References:
    found = [_in_item(item, own_id, waits=key in WAITING_WORDS) for item in items]
    sure = tuple(word for one in found for word in one.sure)
    return References(sure, tuple(word for one in found for word in one.possible))


def _in_item(item: str, own_id: str, *, waits: bool) -> References:
    lead = re.split(r"\s+[-–—(]|:\s", item)[0].rstrip(".")  # without what is said of it
    if lead.lower() in NOTHING or lead == "0":
        return References()
    if (words := split_ids(lead)) and all(is_id(word, own_id) for word in words):
        return References(tuple(words))
    tokens = re.findall(_TOKEN, item)
    named = [word for word in tokens if word[0].isalpha() and is_id(word, own_id)]
    for numbers in re.findall(r"(?i)\btasks? ((?:#?\d+\b(?: and | & | )?)+)", item):
        named += re.findall(r"\d+", numbers)
    marked = tuple(word for word in tokens if re.fullmatch(r"#\d+", word))  # or an issue's
    if waits:
        return References((*named, *marked) or (lead,))
    return References(tuple(named), (lead,) if re.fullmatch(_TOKEN, lead) else marked)
