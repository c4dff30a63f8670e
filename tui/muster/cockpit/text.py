"""Building Textual's `Content` from any text. It is never markup, and no control code gets by."""

import re
from collections.abc import Iterable
from itertools import accumulate

from rich.cells import chop_cells
from textual.content import Content

from muster.cockpit import ink
from muster.model.text import printable, span

Part = Content | str | tuple[str, str]  # a pair is text and its ink
BLANK = Content()

# Terminals disagree on how wide joined, tinted and restyled emoji are, but agree on their parts.
_UNSTEADY = re.compile(
    "[\u00ad\u200b-\u200f\u2028\u2029\u2060\u20e3\ufe00-\ufe0f\ufeff\U0001f3fb-\U0001f3ff]"
)


def clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return _UNSTEADY.sub("", printable(text)).expandtabs(4)


def prose(*parts: Part) -> Content:
    """Line breaks stay, for `wrap`."""
    return Content.assemble(*map(_cleaned, parts), strip_control_codes=False)


def _cleaned(part: Part) -> Part:
    if isinstance(part, tuple):
        return clean(part[0]), part[1]
    return clean(part) if isinstance(part, str) else part


def line(*parts: Part) -> Content:
    text = prose(*parts)
    return Content(text.plain.replace("\n", " "), list(text.spans)) if "\n" in text.plain else text


def joined(parts: Iterable[Content], gap: str = "  ") -> Content:
    return line((gap, ink.MUTED)).join(filter(None, parts))


def fit(text: Content, room: int) -> Content:
    """Ending in an ellipsis if it is wider than `room`."""
    if text.cell_length <= room:
        return text
    if room < 1:
        return BLANK
    return text.truncate(room - 1).rstrip(" ,:;·").extend_right(1, "…")


def padded(text: Content, room: int) -> Content:
    return fit(text, room).truncate(max(0, room), pad=True)


def spread(left: Content, right: Content, room: int, gap: int = 1) -> Content:
    """One at each edge. The left gives way."""
    if not right:
        return fit(left, room)
    return fit(line(padded(left, room - right.cell_length - gap), " " * gap, right), room)


def first_that_fits(room: int, *texts: Content) -> Content:
    return next((text for text in texts if text.cell_length <= room), texts[-1])


def fold(text: Content, room: int) -> list[Content]:
    """Broken at the margin, keeping every space: for code and logs."""
    room = max(2, room)
    if text.cell_length <= room:
        return [text]
    return text.divide(list(accumulate(map(len, chop_cells(text.plain, room))))[:-1])


def wrap(text: Part, room: int, lead: Part = "", most: int | None = None) -> list[Content]:
    """Broken between words. Later rows are indented by the width of `lead`."""
    lead, whole = line(lead), prose(text)
    room = max(2, room - lead.cell_length)
    if most:
        whole = whole[: (most + 1) * (room + 1)]
    short = whole.cell_length <= room and "\n" not in whole.plain
    rows = [whole] if short else whole.wrap(room)
    if most and len(rows) > most:
        rows[most - 1 :] = [fit(line(rows[most - 1], " ", rows[most], " " * room), room)]
    gap = " " * lead.cell_length
    return [line(gap if n else lead, row) for n, row in enumerate(rows)] if lead else rows


def hint(key: str, word: str) -> Content:
    return line((key, ink.ACCENT), (f" {word}", ink.MUTED))


def rule(room: int) -> Content:
    return line(("─" * room, ink.LINE))


def highlighted(text: Content, query: str) -> Content:
    if not query:
        return text
    return text.highlight_regex(re.compile(re.escape(query), re.I), style=ink.FOUND)


def age(seconds: float) -> str:
    """Never in seconds, so that an idle screen changes at most once a minute."""
    return span(seconds) if seconds >= 60 else "<1m"


def ago(seconds: float) -> str:
    return f"{span(seconds)} ago" if seconds >= 60 else "just now"
