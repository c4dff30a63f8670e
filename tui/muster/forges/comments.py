"""Which comments ask something of a task's author, and how the author is told them."""

import re

from muster.forges.forge import Forge, Lines, Remark, Stance
from muster.model.comment import Comment, as_markdown
from muster.model.text import one_line, printable

TEXT_LIMIT = 4000
_QUOTED_LINES = 20
# Each comment that counts costs a run and every approval. Words that are not known do count.
_FOR_OTHERS = re.compile(r"@[\w-]+|/[\w-]+(?: [\w-]+)?$")
_PRAISE = re.compile(
    r"(?i)\b(?:lgtm|looks? (?:good|fine|great)|thank|nice\b|great\b|works\b|ship it|approv)"
    r"|^(?:\W|ok(?:ay)?|\+1|:\w+:){0,20}$"
)
_REQUEST = re.compile(
    r"(?i)\?|n['’]t\b|\b(?:but|however|though|except|please|should|must|needs?|could|can|would"
    r"|instead|not|no|never|only|unless|until|once|if|nit|missing|wrong|breaks?|fails?|also"
    r"|add|remove|drop|rename|change|fix|use|make|move|update)\b"
)


def asks(remark: Remark) -> bool:
    if remark.stance != Stance.NONE:
        return remark.stance == Stance.ASKS_FOR_CHANGES
    text = remark.text.strip()[:TEXT_LIMIT]
    if not remark.lines and _FOR_OTHERS.match(text):
        return False
    return len(text) > 200 or not _PRAISE.search(text) or bool(_REQUEST.search(text))


def in_short(forge: Forge, remark: Remark) -> str:
    where = f" on {remark.lines.path}:{remark.lines.last}" if remark.lines else ""
    return one_line(forge.api.without_token(f"{remark.by}{where}: {remark.text[:1000]}"), 300)


def in_full(forge: Forge, remark: Remark) -> str:
    text = printable(forge.api.without_token(remark.text).replace("\r\n", "\n")).strip()
    text = text if len(text) <= TEXT_LIMIT else f"{text[:TEXT_LIMIT]}…"
    who = one_line(remark.by, 60) + (", who approves," if remark.stance == Stance.APPROVES else "")
    if not (at := remark.lines):
        return f"{who} wrote:\n\n" + "\n".join(f"> {line}".rstrip() for line in text.splitlines())
    path, code = one_line(at.path, 300), forge.api.without_token(_code(at))
    comment = Comment(who, path, at.first, at.last, at.old_side, code, text, 0, 0)
    return f"{who} wrote on {as_markdown([comment], 0)}"


def _code(at: Lines) -> str:
    """The lines that were commented on, by their numbers in the hunk."""
    number, found = 0, []
    for line in at.hunk.split("\n"):
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            number = int(start[1 if at.old_side else 2])
        elif number and line[:1] in (" ", "-" if at.old_side else "+"):
            found += [line[1:300]] if at.first <= number <= at.last else []
            number += 1
    return "\n".join(found[:_QUOTED_LINES])
