"""The `## Muster` section: keys kept in the body, where another tool's rewrite leaves them alone.

It goes above everything else, because Backlog.md takes whatever follows one of its older,
unmarked sections as part of that section, and replaces it too.
"""

import re
from collections.abc import Mapping

from muster.store.body import inert, restored
from muster.store.frontmatter.parse import Document, Field, Node, Unreadable, fold

BEGIN, END = "<!-- MUSTER:BEGIN -->", "<!-- MUSTER:END -->"
_LINE = r"[ \t]*(?:[-*+][ \t]+)?(\w[\w -]{0,30}):[ \t]*(.*)\n?"
_SECTION = (
    rf"(?m)^(?:## Muster[ \t]*\r?\n(?:\r?\n)?)?{BEGIN}[ \t]*\r?\n"
    rf"(?P<lines>(?s:.*?))^{END}[ \t]*(?:\r?\n|\Z)(?:\r?\n)?"
)


def _find(text: str, document: Document) -> re.Match[str] | None:
    start = len(text) - len(document.body)
    if BEGIN not in document.body:
        return None
    marks = list(re.compile(f"(?m)^{BEGIN}").finditer(text, start))
    found = re.compile(_SECTION).search(text, start) if len(marks) == 1 else None
    if marks and not found:
        cause = "a second Muster section; keep one" if marks[1:] else f"no {END} follows; add it"
        raise Unreadable(text.count("\n", 0, marks[:2][-1].start()) + 1, cause)
    return found


def read(text: str, document: Document) -> dict[str, Field]:
    found = _find(text, document)
    if found is None:
        return {}
    fields = {}
    first = text.count("\n", 0, found.start("lines")) + 1
    for number, line in enumerate(found["lines"].split("\n"), first):
        if entry := re.fullmatch(_LINE, line):
            key, value = entry[1], restored(entry[2].strip())
            node = Node(value, 0, 0, "'")
            fields[fold(key)] = Field(key, number, value, False, True, 0, 0, node)
    return fields


def patch(text: str, document: Document, values: Mapping[str, str | None]) -> str:
    """Set or remove lines. The section comes with its first line and goes with its last."""
    found, newline = _find(text, document), document.newline
    wanted = {
        fold(key): f"- {key}: {inert(value)}{newline}" if value else ""
        for key, value in values.items()
    }
    lines = ""
    for line in re.findall(".*\n", found["lines"] if found else ""):
        entry = re.fullmatch(_LINE, line)
        lines += wanted.pop(fold(entry[1]), line) if entry else line
    lines += "".join(wanted.values())
    if found:
        start, end = found.span("lines") if lines.strip() else found.span()
        return text[:start] + (lines if lines.strip() else "") + text[end:]
    if not lines:
        return text
    start = len(text) - len(document.body.lstrip("\r\n"))
    head = text[:start] if text[:start].endswith("\n") else text[:start] + newline
    opening, closing = f"## Muster{newline}{BEGIN}{newline}", END + newline * 2
    return head + opening + lines + closing + text[start:]
