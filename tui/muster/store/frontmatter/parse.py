"""Read a file's frontmatter as it was typed, keeping the place of every value."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct

HEADER_LIMIT = 64 * 1024
NESTING_LIMIT = 20
ALIAS_LIMIT = 100

BOM = "\ufeff"
BARE_CR = "lines end with a bare CR; save the file with LF or CRLF"
NULLS = frozenset({"", "~", "null", "Null", "NULL"})

_OPENING = re.compile(r"\ufeff?(?:[ \t]*+\r?\n)*+([ \t]*+)---[ \t]*+(\r?\n|\r|\Z)")
# Most headers are nothing but such lines, and need no closer look.
_ORDINARY = re.compile(
    r"(?:(?:\w[\w-]*+:| *+-)"
    r"(?: ++(?:\w(?:[^:#\n]|:(?=\S))*+|'[^'\n]*+'|\"[^\"\\\n]*+\"|\[[\w, -]*+\]))? *+\r?\n)*+"
)
_CONFLICT = re.compile(r"^\ufeff?(?:<{7}|={7}|>{7}|\|{7})(?!\S)", re.MULTILINE)
_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]|\r(?!\n)"
_CONFLICT_CAUSE = "git conflict markers; keep one side and delete the markers"
_TOO_DEEP = f"nesting is over the limit of {NESTING_LIMIT} levels; flatten the value"
_ODD_INDENT = "a no-break space or other unseen character indents this line; use ordinary spaces"
_NOT_A_FIELD = "this line is not `key: value`; fix it, or put the closing --- above it"


class Unreadable(Exception):
    """A header that cannot be read, or changed, without guessing."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


class Node(Struct, frozen=True, gc=False):
    """A value and its span in the file's text."""

    value: str | list[str] | None
    start: int
    end: int
    # "" (plain), a quote, "|" or ">"; "[" or "-" for a list; "{" or ":" for a mapping; "*"
    style: str
    nested: bool = False
    items: tuple["Node", ...] = ()


class Field(Struct, frozen=True, gc=False):
    key: str
    line: int
    value: str | list[str] | None
    nested: bool
    quoted: bool
    start: int  # of the key
    after_colon: int
    node: Node


class Document(Struct, frozen=True):
    fields: dict[str, Field]
    body: str
    has_header: bool
    newline: str
    entries: tuple[Field, ...] = ()  # in order, with any key that is repeated with one value
    header_end: int = 0  # where the closing fence's line starts
    aliased: frozenset[str] = frozenset()  # keys holding an anchor that another key uses


@lru_cache(256)
def fold(key: str) -> str:
    """A key's identity, whatever its case and separators."""
    return key.lower().replace("_", "").replace("-", "").replace(" ", "").replace("\xa0", "")


def read(text: str) -> Document:
    """Split a file into fields and body. The body never holds the file's BOM."""
    opening = _OPENING.match(text)
    if not opening:
        if _CONFLICT.match(text) and _OPENING.match(text.partition("\n")[2]):
            raise Unreadable(1, _CONFLICT_CAUSE)
        newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
        return Document({}, text.removeprefix(BOM), False, newline)

    start = opening.end()
    fence_line = _line_at(text, opening.start(1))
    if opening[2] == "\r":
        raise Unreadable(fence_line, BARE_CR)
    closing = _closing(text, opening)
    if not closing:
        raise Unreadable(fence_line, "the frontmatter has no closing ---; add one below its keys")
    end = closing.start() + 1
    source = text[start:end]
    if len(source) > HEADER_LIMIT or len(source.encode(errors="replace")) > HEADER_LIMIT:
        raise Unreadable(
            fence_line,
            f"the frontmatter is over the limit of {HEADER_LIMIT // 1024} KiB; "
            f"move long text{_from_longest(source)} into the body",
        )
    if not source.replace("\n", "").isprintable() and (found := re.search(_FORBIDDEN, source)):
        cause = f"the control character U+{ord(found[0]):04X} is in the frontmatter; delete it"
        raise _in_value(text, start, start + found.start(), cause)
    if found := _CONFLICT.search(source):
        raise Unreadable(_line_at(text, start + found.start()), _CONFLICT_CAUSE)

    reader = _Reader(text, start, end)
    entries = reader.entries()
    fields: dict[str, Field] = {}
    for entry in entries:
        first = fields.setdefault(fold(entry.key), entry)
        if first is not entry and _meaning(first, text) != _meaning(entry, text):
            raise _repeated(first, entry)
    body = text[closing.end() :]
    return Document(fields, body, True, opening[2], entries, end, frozenset(reader.aliased))


def _from_longest(source: str) -> str:
    key = re.match(r"([\w-]{1,60}):", max(re.split(r"(?m)^(?=[\w-]+:)", source), key=len))
    return f" from `{key[1]}`" if key else ""


def _in_value(text: str, start: int, position: int, cause: str) -> Unreadable:
    """It names the key whose value holds that position."""
    from muster.store.key_paths import keys_above

    line = _line_at(text, position)
    keys = keys_above(text.split("\n", line)[_line_at(text, start) - 1 : line])
    return Unreadable(line, f"{keys[0]}: {cause}" if keys else cause)


def body_of(text: str) -> str | None:
    """What follows the fences, with no look at what is between them."""
    closing = (opening := _OPENING.match(text)) and _closing(text, opening)
    return text[closing.end() :] if closing else None


def _closing(text: str, opening: re.Match[str]) -> re.Match[str] | None:
    fence = re.compile(rf"\n(?:{opening[1][:80]})?(?:---|\.\.\.)[ \t]*+\r?(?:\n|\Z)")
    return fence.search(text, opening.end() - 1)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _meaning(field: Field, text: str) -> object:
    return (text[field.node.start : field.node.end],) if field.nested else field.value


def _repeated(first: Field, second: Field) -> Unreadable:
    spelling = "" if first.key == second.key else f", as `{second.key}`"
    return Unreadable(
        second.line,
        f"`{first.key}` appears twice (lines {first.line} and {second.line}{spelling}); keep one",
    )


class _Reader:
    """Walks the parser's events, so that a limit stops it before anything large is built."""

    def __init__(self, text: str, start: int, end: int) -> None:
        # Importing PyYAML takes longer than a whole command that is served from the cache.
        from yaml import CBaseLoader

        self.aliased: set[str] = set()
        self._text = text
        self._start = start
        self._mask = None
        source = text[start:end]
        is_ordinary = bool(_ORDINARY.fullmatch(source))
        if not (is_ordinary and source.isascii()):
            from muster.store.frontmatter.lenient_yaml import Mask

            self._mask = Mask(source, is_ordinary=is_ordinary)
            source = self._mask.yaml
        self._next: Callable[[], Any] = CBaseLoader(source).get_event
        self._anchors: dict[str, tuple[str, Node]] = {}
        self._alias_count = 0
        self._key = ""

    def entries(self) -> tuple[Field, ...]:
        from yaml import MarkedYAMLError

        try:
            return self._read_mapping()
        except MarkedYAMLError as error:
            raise self._explain(error) from None
        except UnicodeDecodeError:  # the parser lets a tag's %XX escapes through unchecked
            raise self._refuse(self._start, "a YAML tag is not UTF-8; quote the value") from None

    def _at(self, mark: Any) -> int:
        index: int = mark.index
        return self._start + (self._mask.position(index) if self._mask else index)

    def _typed(self, value: str) -> str:
        return self._mask.restore(value) if self._mask else value

    def _refuse(self, position: int, cause: str) -> Unreadable:
        if cause in (_NOT_A_FIELD, _ODD_INDENT):  # the fault of a line, not of a value
            return Unreadable(_line_at(self._text, position), cause)
        return _in_value(self._text, self._start, position, cause)

    def _read_mapping(self) -> tuple[Field, ...]:
        text = self._text
        self._next()
        if type(self._next()).__name__ == "StreamEndEvent":
            return ()
        event = self._next()
        if type(event).__name__ != "MappingStartEvent" or event.flow_style:
            raise self._refuse(self._at(event.start_mark), _NOT_A_FIELD)
        first_line = _line_at(text, self._start)
        entries = []
        while type(event := self._next()).__name__ != "MappingEndEvent":
            start, colon = self._at(event.start_mark), self._at(event.end_mark)
            while text[colon] in " \t":
                colon += 1
            if type(event).__name__ != "ScalarEvent" or text[colon] != ":":
                raise self._refuse(start, _NOT_A_FIELD)
            key = self._key = self._typed(event.value)
            if text[start].isspace() or text[start] == BOM:
                raise self._refuse(start, _ODD_INDENT)
            if key == "<<":
                raise self._refuse(start, "`<<` merges keys from elsewhere; write them out")
            line = first_line + event.start_mark.line
            node = self._read_node(self._next(), 1)
            quoted = node.style in ("'", '"')
            entries.append(
                Field(key, line, node.value, node.nested, quoted, start, colon + 1, node)
            )
        self._next()
        if type(event := self._next()).__name__ != "StreamEndEvent":
            raise self._refuse(self._at(event.start_mark), "text follows this ---; move it down")
        return tuple(entries)

    def _read_node(self, event: Any, depth: int) -> Node:
        kind = type(event).__name__
        start, end = self._at(event.start_mark), self._at(event.end_mark)
        if kind == "ScalarEvent":
            value, style = event.value, event.style
            if style in ("|", ">"):
                end = start + len(self._text[start:end].rstrip(" \r\n"))
            empty = not value if style else value in NULLS
            node = Node(None if empty else self._typed(value), start, end, style)
        elif kind == "AliasEvent":
            return self._read_alias(event.anchor, start, end)
        else:
            node = self._read_collection(event, start, depth)
        if event.anchor:
            self._anchors[event.anchor] = (self._key, node)
        return node

    def _read_alias(self, name: str, start: int, end: int) -> Node:
        self._alias_count += 1
        if self._alias_count > ALIAS_LIMIT:
            raise self._refuse(
                start, f"YAML aliases are over the limit of {ALIAS_LIMIT}; write the values out"
            )
        if name not in self._anchors:
            raise self._refuse(start, f"`*{name}` names no finished value; quote it if it is text")
        owner, target = self._anchors[name]
        if owner != self._key:
            self.aliased.add(fold(owner))
        return Node(target.value, start, end, "*", target.nested)

    def _read_collection(self, opening: Any, start: int, depth: int) -> Node:
        if depth > NESTING_LIMIT:
            raise self._refuse(start, _TOO_DEEP)
        items = []
        while not type(event := self._next()).__name__.endswith("EndEvent"):
            items.append(self._read_node(event, depth + 1))
        # A block's end event lies past the comments that follow it, which are not its own.
        # So does the missing value of a lone `? key`.
        end = self._at(event.end_mark)
        if not opening.flow_style:
            last = items[-1]
            missing = last.start == last.end and self._text[last.end - 1] not in ":-"
            end = items[-2].end if missing and len(items) > 1 else last.end
        if type(opening).__name__ == "MappingStartEvent":
            return Node(None, start, end, "{" if opening.flow_style else ":", True)
        style = "[" if opening.flow_style else "-"
        if any(item.nested or isinstance(item.value, list) for item in items):
            return Node(None, start, end, style, True)
        values = [item.value for item in items if isinstance(item.value, str)]
        return Node(values, start, end, style, False, tuple(items))

    def _explain(self, error: Any) -> Unreadable:
        context, problem = error.context or "", error.problem
        if "nesting" in problem:  # newer libyaml has a far higher limit, met while it looks ahead
            return self._refuse(self._at(error.problem_mark), _TOO_DEEP)
        if "flow" in context and "node" not in context:
            cause = "a bracket is not closed, or a comma is missing; fix the list or quote the text"
            return self._refuse(self._at(error.context_mark), cause)
        position = self._at(error.context_mark if "simple key" in context else error.problem_mark)
        line = self._text[self._text.rfind("\n", 0, position) + 1 :].partition("\n")[0]
        indent = line[: len(line) - len(line.lstrip())]
        if "\t" in indent:
            cause = "a tab indents this line; use spaces"
        elif "\xa0" in indent:
            cause = _ODD_INDENT
        elif "flow" in context:
            cause = "a bracket is not closed, or an item is missing; fix the list or quote the text"
        elif "simple key" in context:
            cause = _NOT_A_FIELD
        elif "not allowed" in problem or "block" in context:
            cause = "this line does not fit under the one above; check its indent and its `key:`"
        else:
            cause = f"invalid YAML ({problem}); quote the value"
        return self._refuse(position, cause)
