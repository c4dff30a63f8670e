"""Fields at the very top of a file, with one or both of their `---` lines missing."""

import re

from muster.store.frontmatter.parse import BOM, Unreadable, read

_STEERING = r"(?:id|status|lane|state|depends[_ -]?on|dependencies|deps|blocked(?:[_ -]?by)?)"
_KNOWN = rf"(?:{_STEERING}|title|priority|assignee|owner|tags|scheduled_for|cron_schedule) ?:"
_FIELD = r"[A-Za-z][\w -]{0,30}:(?!//).*+(?:\n|\Z)(?:(?:[ \t]++\S|- ).*+(?:\n|\Z))*+"
_BLANK = r"[ \t\r]*+\n"
_BLOCK = re.compile(rf"(?i)(?:{_BLANK})*+{_FIELD}(?:(?:(?:{_BLANK})++(?={_KNOWN}))?{_FIELD})*+")
_CLOSING = re.compile(rf"(?:{_BLANK})*+---[ \t\r]*+(?:\n|\Z)")


def extent(body: str) -> int:
    """How many characters they take. `Note: read this` alone is prose."""
    block = _BLOCK.match(body)
    return block.end() if block and re.search(rf"(?im)^{_KNOWN}", block[0]) else 0


def stated_id(body: str) -> str | None:
    found = re.search(r"""(?im)^id:[ \t'"#]*([^\s'"]*)""", body[: extent(body)])
    return found[1] if found else None


def with_fences(text: str) -> str | None:
    """None unless there are such fields, they are YAML, and it is plain where they end."""
    body = text.removeprefix(BOM)
    end = extent(body)
    if not end or re.search(rf"(?im)^{_STEERING} ?:", body[end : end + 2048]):
        return None
    newline = "\r\n" if "\r\n" in body[:end] else "\n"
    closing = "" if _CLOSING.match(body, end) else f"---{newline}"
    fields = body[:end] if body[:end].endswith("\n") else body[:end] + newline
    fenced = f"{text[: len(text) - len(body)]}---{newline}{fields}{closing}{body[end:]}"
    try:
        read(fenced)
    except Unreadable:
        return None
    return fenced
