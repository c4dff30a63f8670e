"""Which key a fault lies under, in YAML that cannot be parsed."""

import re

_KEY = re.compile(r"""[ \t]*['"]?([\w.-]{1,60})['"]?:(?:\s|$)""")


def key_path(text: str, error: Exception) -> tuple[str, ...]:
    """An open bracket or quote is the fault of the line that opened it."""
    opened = re.search("flow (seq|map)|quoted|simple key", getattr(error, "context", None) or "")
    mark = getattr(error, "context_mark" if opened else "problem_mark", None)
    return keys_above(text.split("\n")[: mark.line + 1]) if mark else ()


def keys_above(lines: list[str]) -> tuple[str, ...]:
    """The last line's key, after those that it is indented under."""
    path: tuple[str, ...] = ()
    depth = None
    for line in reversed(lines):
        indent = len(line) - len(line.lstrip(" \t-"))
        if line.strip() and line.lstrip()[0] != "#" and (depth is None or indent < depth):
            depth = indent
            path = (found[1], *path) if (found := _KEY.match(line)) else path
    return path
