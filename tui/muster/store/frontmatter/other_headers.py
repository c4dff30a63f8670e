"""A header in JSON or TOML is read, and changed, as the YAML that says the same."""

import re

from msgspec.structs import replace

from muster.store.frontmatter import parse
from muster.store.frontmatter.parse import BOM, Document, Unreadable

_OPENING = re.compile(
    r"(?:[ \t]*+\r?\n)*+(?:(?P<TOML>(?:\+{3,}|---toml)[ \t]*+\r?\n)"
    r"""|(?P<JSON>(?:;;;|---json|---(?=\s+\{\s*"))[ \t]*+\r?\n|(?=\{(?:\s*"|[ \t]*\r?\n))))"""
)


def language_of(text: str) -> str | None:
    found = _OPENING.match(text, len(BOM) if text.startswith(BOM) else 0)
    return found.lastgroup if found else None


def read(text: str) -> tuple[str, Document]:
    """The file with a YAML header, and its document. Lines are numbered as in the original."""
    language = language_of(text)
    if language is None:
        return text, parse.read(text)
    from muster.store.frontmatter.converting import to_yaml

    converted = to_yaml(text, language)
    try:
        document = parse.read(converted)
    except Unreadable as error:
        raise Unreadable(1, error.cause) from None
    fields = {}
    for name, field in document.fields.items():
        found = re.search(rf"""(?m)(?:^[ \t]*|["']){re.escape(field.key)}["']?\s*[:=]""", text)
        fields[name] = replace(field, line=text.count("\n", 0, found.end() if found else 0) + 1)
    return converted, replace(document, fields=fields)
