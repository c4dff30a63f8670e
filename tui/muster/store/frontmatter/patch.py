"""Change values in a file's frontmatter, and no other byte."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from muster.store.frontmatter.parse import BOM, NULLS, Document, Field, Node, Unreadable, fold, read


class Bare(str):
    """A scalar that the caller vouches for, written without quotes."""


class Quoted(str):
    """A scalar written in single quotes."""


Value = str | Sequence[str] | None
BLANK = Bare("")

_NEEDS_ESCAPE = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
_SYNTAX = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|\s#|:\s|[:\s]$""")
_FLOW_SYNTAX = re.compile(r"[,\[\]{}?:]")
# Whatever some YAML 1.1 or 1.2 reader might take for a number, date, boolean or null.
_TYPED = re.compile(
    r"|y|n|yes|no|on|off|true|false|null|~|=|<<|\+?\.(?:inf|nan)"
    r"|[+._]++|[+._]*+[0-9][-+0-9a-fotxz_:., ]*+",
    re.IGNORECASE,
)
_DASH = re.compile(r"^ *-[ \t\xa0]*", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*\n", re.MULTILINE)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def patch(text: str, changes: Mapping[str, Value], *, list_indent: int | None = None) -> str:
    """Return `text` with each key set to its value, or removed where that is None.

    A list that has no style to keep is written in brackets or, given `list_indent`, as a block.
    """
    before = read(text)
    wanted = {fold(key): (key, value) for key, value in changes.items()}
    writer = _Writer(text, before, list_indent)
    edits = []
    for field in before.entries:
        name = fold(field.key)
        if name not in wanted or _holds(field, wanted[name][1]):
            continue
        if name in before.aliased:
            raise Unreadable(
                field.line, f"`{field.key}` has a YAML anchor that other keys use; edit it by hand"
            )
        edits.append(writer.change(field, wanted[name][1]))
    added = [
        writer.new_field(key, value)
        for name, (key, value) in wanted.items()
        if name not in before.fields and value is not None
    ]
    if added:
        edits.append(writer.append("".join(added)))
    if not edits:
        return text
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text + text[edit.end :]
    _verify(before, text, wanted)
    return text


def _holds(field: Field | None, value: Value) -> bool:
    if field is None or value is None:
        return field is None and value is None
    if field.nested:
        return False
    if isinstance(value, str):
        return field.value == (None if _is_empty(value) else value)
    return field.value == [item for item in value if not _is_empty(item)]


def _is_empty(value: str) -> bool:
    return not value or (isinstance(value, Bare) and value in NULLS)


def _verify(before: Document, result: str, wanted: Mapping[str, tuple[str, Value]]) -> None:
    try:
        after = read(result)
    except Unreadable as error:
        raise Unreadable(error.line, f"after this change, {error.cause}") from None
    for name in {**before.fields, **after.fields, **wanted}:
        old, new = before.fields.get(name), after.fields.get(name)
        if name in wanted:
            right = _holds(new, wanted[name][1])
        else:
            right = bool(old and new and (old.value, old.nested) == (new.value, new.nested))
        if not right:
            field = old or new
            raise Unreadable(
                field.line if field else 1,
                f"this change would leave `{field.key if field else wanted[name][0]}` "
                "with the wrong value; edit the file by hand",
            )
    if after.body != before.body:
        raise Unreadable(1, "this change would alter the body; edit the file by hand")


def _scalar(value: str, style: str = "", *, in_flow: bool = False) -> str:
    """`value` as YAML on one line, in the quotes that `style` names where they can hold it."""
    if isinstance(value, Bare):
        return str(value)
    is_odd = not value.isprintable() and re.search(_NEEDS_ESCAPE, value)
    if is_odd or (style == '"' and not isinstance(value, Quoted)):
        import json

        escaped = json.dumps(value, ensure_ascii=False)
        return re.sub(_NEEDS_ESCAPE, lambda found: f"\\u{ord(found[0]):04x}", escaped)
    if (
        style == "'"
        or isinstance(value, Quoted)
        or _SYNTAX.search(value)
        or _TYPED.fullmatch(value)
        or (in_flow and _FLOW_SYNTAX.search(value))
    ):
        return "'" + value.replace("'", "''") + "'"
    return value


def _pair(items: Sequence[Node], values: Sequence[str]) -> list[tuple[str, Node | None]]:
    """Each new value, with the old item that already holds it."""
    holders: dict[str, list[Node]] = {}
    for item in reversed(items):
        if isinstance(item.value, str):
            holders.setdefault(item.value, []).append(item)
    return [(value, holders[value].pop() if holders.get(value) else None) for value in values]


def _item_style(items: Sequence[Node]) -> str:
    styles = {item.style for item in items}
    return styles.pop() if len(styles) == 1 else ""


class _Writer:
    """Works out edits against one text."""

    def __init__(self, text: str, document: Document, list_indent: int | None) -> None:
        self._text = text
        self._document = document
        self._newline = document.newline
        self._list_indent = list_indent
        first = document.entries[0].start if document.entries else 0
        self._margin = " " * (first - self._line_start(first))

    def new_field(self, key: str, value: str | Sequence[str]) -> str:
        inline, rows = self._render(value, "")
        gap = " " if inline else ""
        return f"{self._margin}{_scalar(key)}:{gap}{inline}{self._newline}{rows}"

    def append(self, lines: str) -> _Edit:
        if self._document.has_header:
            return _Edit(self._document.header_end, self._document.header_end, lines)
        start = len(BOM) if self._text.startswith(BOM) else 0
        fence = f"---{self._newline}"
        return _Edit(start, start, fence + lines + fence)

    def change(self, field: Field, value: Value) -> _Edit:
        node = field.node
        if value is None:
            return _Edit(self._line_start(field.start), self._next_line(node.end), "")
        if not isinstance(value, str):
            value = [item for item in value if not _is_empty(item)]
            if value and node.items:
                if node.style == "-":
                    return self._block_list(field, value)
                return self._flow_list(node, value)
        return self._replace(field, *self._render(value, node.style))

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _next_line(self, position: int) -> int:
        return self._text.index("\n", position) + 1

    def _render(self, value: str | Sequence[str], style: str) -> tuple[str, str]:
        """What goes on the key's line, and the lines below it."""
        if isinstance(value, str):
            return _scalar(value, style), ""
        if self._list_indent is None or not value:
            return f"[{', '.join(_scalar(item, in_flow=True) for item in value)}]", ""
        dash = f"{self._margin}{' ' * self._list_indent}- "
        return "", "".join(dash + _scalar(item) + self._newline for item in value)

    def _replace(self, field: Field, inline: str, rows: str) -> _Edit:
        text, node, colon = self._text, field.node, field.after_colon
        below, end = self._next_line(colon), self._next_line(node.end)
        is_block = node.style in ("|", ">", "-", ":")
        if inline and node.start >= below and not is_block:
            return _Edit(node.start, node.end, inline)
        gap = " "
        if is_block or node.start >= below:
            line = text[colon:below]
            tail = line[len(line.partition("#")[0].rstrip()) :]
            if node.style == "-" and not node.nested:
                rows += "".join(_COMMENT_LINE.findall(text[below:end]))
        else:
            tail = text[max(node.end, colon) : end]
            if text[colon : node.start].startswith((" ", "\t")):
                gap = text[colon : node.start]
        comment = tail.lstrip(" \t\xa0")
        if comment.startswith("#"):
            tail = (tail.removesuffix(comment).replace("\xa0", " ") or " ") + comment
        elif is_block or node.start == node.end:
            tail = comment  # the spaces after the colon would otherwise trail the new value
        return _Edit(colon, end, (gap + inline if inline else "") + tail + rows)

    def _block_list(self, field: Field, values: Sequence[str]) -> _Edit:
        """Surviving items keep their lines. Comment lines stay above the item they introduce."""
        text, items = self._text, field.node.items
        start = position = self._next_line(field.after_colon)
        pairs = _pair(items, values)
        surviving = {item.start for _, item in pairs if item}
        lines: dict[int, str] = {}
        comments, prefix = "", ""
        for item in items:
            dash = _DASH.search(text, position)
            assert dash, "every item of a block list follows a dash"
            prefix = dash[0] if dash[0].endswith(" ") else dash[0].rstrip() + " "
            end = self._next_line(item.end)
            if item.start in surviving:
                lines[item.start], comments = comments + text[position:end], ""
            else:
                # `- #note` has no value, but is somebody's text.
                comments += text[position : end if item.value is None else dash.start()]
            position = end
        style = _item_style(items)
        rows = [
            lines[item.start] if item else prefix + _scalar(value, style) + self._newline
            for value, item in pairs
        ]
        return _Edit(start, position, "".join(rows) + comments)

    def _flow_list(self, node: Node, values: Sequence[str]) -> _Edit:
        """Surviving items keep their spelling, and the comment and spacing that follow them."""
        text, items = self._text, node.items
        ends = [*(item.start for item in items[1:]), node.end - 1]
        gaps = {
            item.start: _split_gap(text[item.end : end])
            for item, end in zip(items, ends, strict=True)
        }
        closing = gaps[items[-1].start]
        opening = text[node.start : items[0].start]
        if len(items) > 1:
            spacing = gaps[items[-2].start].spacing
        else:
            spacing = _split_gap(opening).spacing if "\n" in opening else " "
        style = _item_style(items)
        parts = [opening]
        for count, (value, item) in enumerate(_pair(items, values), 1):
            gap = gaps[item.start] if item else _Gap(",", "", spacing)
            if count == len(values):
                comma, space = closing.comma, closing.spacing
            else:
                comma, space = ",", spacing if gap is closing else gap.spacing
            if gap.comment and "\n" not in space:
                space = gap.spacing
            spelled = text[item.start : item.end] if item else _scalar(value, style, in_flow=True)
            parts += [spelled, comma, gap.comment, space]
        return _Edit(node.start, node.end - 1, "".join(parts))


class _Gap(NamedTuple):
    """What lies between one item of a bracketed list and the next, or the closing bracket."""

    comma: str
    comment: str
    spacing: str


def _split_gap(gap: str) -> _Gap:
    rest = re.sub(r"(#.*)|,", r"\1", gap)
    cut = len(rest[: max(rest.rfind("\n"), 0)].removesuffix("\r"))
    comment = rest[:cut] if "#" in rest else ""
    spaced = f" {comment}" if comment.startswith("#") else comment
    return _Gap("," if rest != gap else "", spaced, rest[cut:])
