"""A status under another name, such as `lane: done`.

A board may have its own use for such a key, so it counts only in a file with no `status`.
"""

import re
from typing import NamedTuple

from muster.model.spelling import squash, status_named
from muster.model.task import ARCHIVED, CLOSED, DONE, REVIEW, TODO
from muster.store.dialects.base import Dialect
from muster.store.dialects.values import NOTHING, tidied
from muster.store.frontmatter.parse import Document, Field

STATUS_WORDS = ("status", "lane", "state", "column", "stage", "taskstatus", "kanbanstatus")
_INNER_STATUS = re.compile(r"""(?i)\bstatus["']?: *["']?(\w+)""")
_FLAGS = {"archived": ARCHIVED, "done": DONE, "completed": DONE, "complete": DONE, "closed": DONE}
# Not statuses of Muster's own, since a board may keep `status: planned` from being dispatched.
_LANES = {
    **dict.fromkeys(("planned", "new", "notstarted", "queued"), TODO),
    **dict.fromkeys(("closed", "resolved", "shipped", "merged"), DONE),
    "forreview": REVIEW,
}


class Sign(NamedTuple):
    """A field that may be the task's status."""

    field: Field
    word: str
    in_header: bool = True  # so that a new status can take its place


class Reading(NamedTuple):
    sign: Sign
    known: tuple[str, str | None] | None  # its column and status
    problem: str = ""


def signs_in(document: Document) -> list[Sign]:
    found = []
    for key in (*STATUS_WORDS[1:], *_FLAGS):
        field = document.fields.get(key)
        value = field and field.value
        word = tidied(", ".join(value) if isinstance(value, list) else value or "")
        if field and key in _FLAGS and word.lower() in ("true", "yes"):
            found.append(Sign(field, _FLAGS[key], in_header=False))
        elif field and key not in _FLAGS and word.lower() not in NOTHING:
            found.append(Sign(field, word))
    return found


def says_it_is_finished(document: Document, source: str) -> Field | None:
    """`done: true`, or with no `status` of its own one in a table such as `[task]`."""
    if (flag := document.fields.get("done")) and str(flag.value).lower() in ("true", "yes"):
        return flag
    for field in () if "status" in document.fields else document.fields.values():
        inner = field.nested and _INNER_STATUS.search(source, field.node.start, field.node.end)
        if inner and status_named(inner[1]) in CLOSED:
            return field
    return None


def status_from(signs: list[Sign], dialect: Dialect, path: str) -> Reading | None:
    """None if the file's folder, or the board's default, is to say."""
    readings = [Reading(sign, _known(dialect, sign.word)) for sign in signs]
    understood = [one for one in readings if one.known]
    folder = dialect.folder_status(path) if signs else None
    if not understood:
        return next(iter(readings), None) if folder is None else None
    first, meanings = understood[0], {one.known[1] for one in understood if one.known}
    if folder and dialect.meaning_of(folder) in CLOSED and not meanings <= set(CLOSED):
        return None  # finished work is not run again on the word of a doubtful key
    if len(meanings) > 1 and not meanings <= set(CLOSED):
        keys = " and ".join(f"`{one.sign.field.key}`" for one in understood)
        return Reading(first.sign, None, f"{keys} disagree; add a `status` line")
    return first


def _known(dialect: Dialect, word: str) -> tuple[str, str | None] | None:
    return dialect.status_of(word) or dialect.status_of(_LANES.get(squash(word), ""))
