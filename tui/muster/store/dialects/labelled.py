"""Fields that are stated in the body, on lines such as `**Status:** done`."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from muster.store.body import before_notes, without_code
from muster.store.dialects.values import NOTHING, tidied
from muster.store.frontmatter.parse import HEADER_LIMIT, fold

LEAD = 2048  # further down, such a line is more likely about something else
_MOST = 200
_LABEL = r"[A-Za-z][A-Za-z _-]{1,20}?"
_BOLD = rf"(?:\*\*|__)({_LABEL})(?: ?:(?:\*\*|__)|(?:\*\*|__) ?[:|])"
_BOLD_LINE = re.compile(rf"(?m)^[^\w\n]{{0,9}}?{_BOLD}.*")
_PLAIN_LINE = re.compile(rf"(?m)^[-*>|_ \t]{{0,9}}({_LABEL})[*_ ]{{0,3}}[:|][*_ \t]*([^\n|]*).*")
_STATUS_HEADING = re.compile(r"(?im)^#{2,6} +(status):?\s+(.{1,60})")
_LIST_BELOW = re.compile(r"(?:\r?\n)?((?:\n[ \t]*[-*+] (?![*_]{2}[^\n*]+:).*)+)")
_TABLE_RULE = re.compile(r"\n[| :]*---")
_LINK = r"\[([^\]\n]{1,200})\]\([^)\n]{0,500}\)"


class Labelled(NamedTuple):
    label: str
    value: str
    start: int  # in the body
    style: str  # "bold", "plain" or "heading"

    @property
    def key(self) -> str:
        return fold(self.label)

    @property
    def gist(self) -> str:
        """`High` for `🔴 High (blocks the launch)`, and empty for any way of saying none."""
        text = re.sub(r"^[^\w@#]+|[.'\"\]]+$", "", re.split(r" [-–—(]", self.value)[0])
        nothing = text.lower() in NOTHING or re.match(r"(?i)(?:none|nothing|tbd|no)(?:$|\s)", text)
        return "" if nothing else text

    @property
    def items(self) -> list[str]:
        parts = re.split("[,;]", re.sub(r"\([^()]*\)", "", self.value))
        return [item for part in parts if (item := part.strip(" '\"[]"))] if self.gist else []


def labelled_lines(body: str, *, plain: bool) -> list[Labelled]:
    """In the order of the file. With `plain`, also `Status: done` and the rows of a table."""
    if not (plain or "**" in body or "__" in body):
        return []
    prose = without_code(before_notes(body))
    found = list(islice(_bold(prose), _MOST))
    if plain:
        found += _plain(prose)
        if not _has_status(found) and _has_status(in_code := list(_plain(body))):
            found += in_code  # the fields are in a code block
        if heading := _STATUS_HEADING.search(prose):
            found.append(Labelled(heading[1], _cleaned(heading[2]), heading.start(), "heading"))
    return sorted(found, key=lambda one: one.start)


def _bold(prose: str) -> Iterator[Labelled]:
    for line in _BOLD_LINE.finditer(prose):
        parts = re.split(_BOLD, line[0][:LEAD])  # a line may hold several
        for label, text in zip(parts[1::2], parts[2::2], strict=True):
            value = _cleaned(text.strip(" |").partition("|")[0]) or _listed(prose, line.end())
            yield Labelled(label, value, line.start(), "bold")


def _plain(text: str) -> Iterator[Labelled]:
    for line in _PLAIN_LINE.finditer(text, 0, LEAD):
        is_heading_row = _TABLE_RULE.match(text, line.end()) and fold(line[1]) != "status"
        if not (is_heading_row or _BOLD_LINE.match(text, line.start())):
            value = _cleaned(line[2]) or _listed(text, line.end())
            yield Labelled(line[1], value, line.start(), "plain")


def _has_status(lines: list[Labelled]) -> bool:
    return any(line.key == "status" for line in lines)


def _listed(prose: str, position: int) -> str:
    below = _LIST_BELOW.match(prose, position, position + HEADER_LIMIT)
    rows = below[1].split("\n")[1:] if below else []
    items = (re.sub(r"^\s*[-*+] +(?:\[[ xX]\] )?", "", row) for row in rows)
    return ", ".join(_cleaned(re.split(r" [-–—] |: ", item)[0]) for item in items)


def _cleaned(text: str) -> str:
    return tidied(re.sub(r"[*`]|<br ?/?>", "", re.sub(_LINK, r"\1", text))).strip("_·•\\ ")
