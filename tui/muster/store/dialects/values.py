"""Single values and lists, as people type them."""

import re
from unicodedata import normalize

from muster.model.text import one_line

NOTHING = frozenset({"", "-", "none", "n/a", "nobody", "unassigned", "false", "no", "[]"})
NOT_HELD = NOTHING | {"off", "0"}  # as the whole of a `blocked:` line


def tidied(text: str) -> str:
    """One line, the same whichever keyboard typed its accents and spaces."""
    return normalize("NFC", one_line(text))


def split_items(value: str | list[str] | None) -> list[str]:
    items = re.split("[,;]", value) if isinstance(value, str) else value or ()
    return [item for item in map(tidied, items) if item.lower() not in NOTHING]


def split_ids(item: str) -> list[str]:
    """`4 5` and `#4 and #5` are two ids; `legal team` is one that does not exist."""
    words = [word for word in item.split() if word not in ("and", "&")]
    return words if all(re.search(r"\d", word) for word in words) else [item]
