"""Turn a header as people type it into YAML that means what they meant.

A character that YAML would take for syntax, where the writer meant text, is swapped for a
private-use stand-in. The parser does the rest, and `Mask` maps its values and positions back.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

_SINGLE = r"'(?:[^']|'')*+'"
_DOUBLE = r'"(?:[^"\\]|\\[\s\S])*+"'
_KEY = (
    r"""(?:'[^'\n]*+'|"[^"\n]*+"|(?:[^-?:\s'"\[\]{},#&*!|>%@`]|[-?:](?=\S))"""
    r"(?:[^:#\n]|(?<![ \t])#|:(?!\s))*+)[ \t]*+:(?=\s)"
)
_END = r"(?:[ \t]++#(?![0-9])[^\n]*+)?[ \t]*+\r?\n"

_LINE = re.compile(rf"( *+)((?:[-:](?:[ \t\xa0]++|(?=\r?\n))|\? ++(?=[^\s#]))*+)({_KEY})?")
_TIGHT_KEY = re.compile(r"(?![^\s]*:\s)\w[\w .-]*+:(?!\s|//)")
_SKIPPED = re.compile(r"([ \t\xa0]*+)(?:#[^\n]*+)?\r?\n")
_GAP = re.compile(r"[ \t\xa0]*+")
_LINE_END = re.compile(_END)
_COMMENT = re.compile(r"(?<=[ \t])#(?![0-9])|\r?\n")
_QUOTED = re.compile(f"{_SINGLE}|{_DOUBLE}")
_ESCAPED = re.compile(
    r'(?:[^\\]|\\(?:[0abtnvfre "/\\N_LP\t\r\n]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}))*+'
)
_BLOCK_SCALAR = re.compile(rf"[|>](?:[+-]?([1-9])?|([1-9])[+-]){_END}")
_PROPERTY = re.compile(r"(?:&([\w-]++)|![^\s,\[\]{}]*+)(?:[ \t]++|(?=\r?\n))", re.ASCII)
_ALIAS = re.compile(r"\*([\w-]++)(?=[ \t]*+[\r\n,\]}]|[ \t]++#)", re.ASCII)
_FLOW_SPACE = re.compile(r"(?:[\s,]|:|#(?![0-9]|\w[^\n\]]{0,200}\])[^\n]*+)*+", re.ASCII)
_FLOW_PLAIN = re.compile(r".(?:[^,\[\]{}:#\n]|:(?!\s)|(?<![ \t])#|#(?=[0-9]))*+")
_AFTER_FLOW_ITEM = re.compile(r"\s*+[,:#\]}]")
_SYNTAX = re.compile(r"""^[-?,\[\]{}&*!|>'"%@`]|[:#]""")
_HASH = re.compile("#")
_BACKSLASH = re.compile(r'\\(?!")')
# YAML 1.1 breaks lines at the first three and may skip the last; editors do neither.
_INVISIBLE = re.compile("[\x85\u2028\u2029\ufeff]")


class Mask:
    """`yaml` is `source` made fit for the parser. `source` is empty or ends with a newline."""

    def __init__(self, source: str, *, is_ordinary: bool) -> None:
        self._source = source
        self._swaps: dict[int, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._anchors: set[str] = set()
        self._added_spaces: list[int] = []
        if not source.isascii():
            self._hide(_INVISIBLE, 0, len(source))
        if not is_ordinary:
            self._mask_lines()
        self._originals = {ord(new): old for old, new in self._stand_ins.items()}
        self.yaml = source
        if self._swaps:
            characters = list(source)
            for position, swap in self._swaps.items():
                characters[position] = swap
            self.yaml = "".join(characters)

    def restore(self, value: str) -> str:
        """A parsed value, with the characters that were typed."""
        return value.translate(self._originals) if self._originals else value

    def position(self, index: int) -> int:
        """Where an index into `yaml` lies in the source."""
        return index - bisect_left(self._added_spaces, index)

    @cached_property
    def _unused_characters(self) -> Iterator[str]:
        escapes = re.findall(r"\\U([0-9a-fA-F]{8})", self._source)
        used = {*map(ord, self._source), *(int(digits, 16) for digits in escapes)}
        return (chr(code) for code in range(0xF0000, 0x10FFFE) if code not in used)

    @cached_property
    def _aliases(self) -> set[str]:
        return set(_ALIAS.findall(self._source))

    def _hide(self, pattern: re.Pattern[str], start: int, end: int) -> None:
        for found in pattern.finditer(self._source[start:end]):
            if found[0] not in self._stand_ins:
                self._stand_ins[found[0]] = next(self._unused_characters)
            self._swaps[start + found.start()] = self._stand_ins[found[0]]

    def _plain_spaces(self, start: int, end: int) -> None:
        for position in range(start, end):
            if self._source[position] in "\t\xa0":
                self._swaps[position] = " "

    def _next_line(self, position: int) -> int:
        return self._source.index("\n", position) + 1

    def _mask_lines(self) -> None:
        source = self._source
        position = 0
        margin: int | None = None
        parent = -1  # the column of the key or dash that the next value belongs to
        has_value = True
        while position < len(source) and (line := _LINE.match(source, position)):
            if skipped := _SKIPPED.match(source, position):
                self._plain_spaces(*skipped.span(1))
                position = skipped.end()
                continue
            indent, dashes, key = len(line[1]), line[2], line[3]
            margin = indent if margin is None else margin
            start = line.end()
            if indent == margin and (tight := _TIGHT_KEY.match(source, line.end(1))):
                key, start = tight[0], tight.end()
                self._swaps[start - 1] = ": "
                self._added_spaces.append(start + len(self._added_spaces))
            if has_value and indent > parent >= 0:
                self._hide(_HASH, position, self._text_end(position))
                position = self._next_line(position)
                continue
            if key or dashes:
                parent = indent + (len(dashes) if key else len(dashes.rstrip()) - 1)
                self._plain_spaces(*line.span(2))
            elif has_value or indent <= parent or source[start] in "\t\xa0":
                position = self._next_line(position)  # no key that we know: the parser judges it
                continue
            position, has_value = self._mask_value(start, parent)

    def _text_end(self, start: int) -> int:
        comment = _COMMENT.search(self._source, start)
        return comment.start() if comment else len(self._source)

    def _mask_value(self, start: int, parent: int) -> tuple[int, bool]:
        """Return where the next line starts, and whether there was a value on this one."""
        source = self._source
        gap = _end(_GAP, source, start)
        self._plain_spaces(start, gap)
        start = gap
        while (after := self._skip_property(start, parent)) > start:
            start = after
        first = source[start]
        if first in "\r\n" or (first == "#" and source[start + 1] not in "0123456789"):
            return self._next_line(start), False
        end = None
        if block := _BLOCK_SCALAR.match(source, start):
            end = self._end_of_indented(block.end(), parent)
            if source[block.end() : end].strip() or not block[1]:
                return end, True
            end = None  # `estimate: >2`
        elif first in "'\"":
            end = self._mask_quoted(start, self._end_of_entry(start, parent), _LINE_END)
        elif first in "[{":
            end = self._mask_flow(start, self._end_of_entry(start, parent))
        elif (alias := _ALIAS.match(source, start)) and alias[1] in self._anchors:
            end = alias.end() if _LINE_END.match(source, alias.end()) else None
        if end is None:
            end = self._text_end(start)
            self._hide(_SYNTAX, start, end)
        return self._next_line(end), True

    def _skip_property(self, start: int, parent: int | None) -> int:
        """Pass an anchor or a tag, but not the first word of `&mut leaks` or `!urgent fix`."""
        source = self._source
        found = _PROPERTY.match(source, start)
        if not found:
            return start
        anchor, end = found[1], found.end()
        if anchor:
            # Dumpers number their anchors, and those outlive their last alias.
            real = anchor in self._aliases or anchor[-1].isdigit() or source[end] in "[{'\""
        else:
            real = re.fullmatch("!![a-z][a-z/:.]*", found[0].rstrip()) is not None
        if not real and parent is not None and _COMMENT.match(source, end):
            child = re.compile(rf" {{{parent}}}(?: ++\S|-\s)")
            real = child.match(source, self._next_line(end)) is not None
        if not (real or _BLOCK_SCALAR.match(source, end)):
            return start
        if anchor:
            self._anchors.add(anchor)
        return end

    def _end_of_indented(self, position: int, parent: int) -> int:
        lines = rf"(?:(?: {{{parent + 1}}}[^\n]*+| *+\r?)\n)*+"
        return _end(re.compile(lines), self._source, position)

    def _end_of_entry(self, start: int, parent: int) -> int:
        """Where the next key or item starts. An open quote or bracket must not swallow it."""
        sibling = re.compile(rf"\n {{0,{parent}}}(?:-\s|\w[\w .-]*+:(?!//)|{_KEY})")
        found = sibling.search(self._source, start)
        return found.start() + 1 if found else len(self._source)

    def _mask_quoted(self, start: int, limit: int, follower: re.Pattern[str]) -> int | None:
        """Where a quoted value ends, or None if the quote is part of the text."""
        source = self._source
        quoted = _QUOTED.match(source, start, limit)
        if not quoted or not follower.match(source, quoted.end()):
            return None
        if source[start] == '"' and not _ESCAPED.fullmatch(quoted[0]):
            self._hide(_BACKSLASH, start, quoted.end())  # "C:\Users"
        return quoted.end()

    def _mask_flow(self, start: int, limit: int) -> int | None:
        """Where a bracketed value ends, or None if the bracket is part of the text."""
        source = self._source
        position, depth = start, 0
        while (position := _end(_FLOW_SPACE, source, position)) < limit:
            first = source[position]
            if first in "[]{}":
                depth += 1 if first in "[{" else -1
                position += 1
                if depth == 0:
                    inside = source[start + 1 : position - 1]
                    placeholder = first == "}" and inside.strip() and ":" not in inside
                    whole = _LINE_END.match(source, position)
                    return position if whole and not placeholder else None
            else:
                position = self._mask_flow_item(position, limit)
        # An open `[` may be a list that lost its end, so it is left for the parser to refuse.
        return limit - 1 if source[start] == "[" else None

    def _mask_flow_item(self, start: int, limit: int) -> int:
        source = self._source
        if (end := self._skip_property(start, None)) > start:
            return end
        if (alias := _ALIAS.match(source, start)) and alias[1] in self._anchors:
            return alias.end()
        if quoted_end := self._mask_quoted(start, limit, _AFTER_FLOW_ITEM):
            return quoted_end
        end = _end(_FLOW_PLAIN, source, start)
        self._hide(_SYNTAX, start, end)
        return end


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
