"""The id of a task whose file states none."""

import os
import re

from muster.model.task import clean_id
from muster.store.dialects.base import Dialect


def id_from_name(dialect: Dialect, path: str, text: str) -> str:
    stem = os.path.splitext(os.path.basename(path))[0]
    named = dialect.id_in_name(path)
    if named and not dialect.traits.foreign:
        named += _part(named, stem.removeprefix(named), text)
    named = named or re.sub(r"[^\w.-]+", "-", stem).strip(".-")
    return clean_id(named[:64] or "unnamed")


def _part(named: str, rest: str, text: str) -> str:
    """The `-A` of `T004-A.md` and `T004-A-parser.md`, but not of `T004-A-quick-fix.md`."""
    if not named.isdecimal() and re.fullmatch(r"[-_]\d{1,2}", rest):
        return rest
    found = re.match(r"([-_.]([A-Z]\d{0,2}))(?:$|[-_ ]+([^\W_]+))", rest)
    if not found:
        return ""
    is_title = found[3] and re.search(rf"(?i)(?<![\w.-]){found[2]}[-_/ ]{found[3]}", text[:4096])
    return "" if is_title else found[1]
