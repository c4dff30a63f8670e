"""Markdown through Rich, a block at a time. A link shows its address, and no text is hidden."""

import re
from collections.abc import Iterator
from html import unescape
from typing import ClassVar, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from rich import markdown as rich
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.rule import Rule
from rich.style import Style
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import words
from muster.cockpit.text import BLANK, clean, fold, line
from muster.model.diff import lines_of

LONGEST = 200_000
LONGEST_WORD = 24  # that a table's column makes room for
_WIDEST = 100
_FRONTMATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.S)
_DUNDER = re.compile(r"__[a-z][a-z_]{0,40}?__")
_BOXES = {"[ ] ": "○ ", "[x] ": "✓ ", "[X] ": "✓ "}
_INKS = {
    **dict.fromkeys(("h1", "h2", "h3"), ink.HEADING),
    **dict.fromkeys(("h4", "h5", "h6", "strong", "table.header"), ink.STRONG),
    **dict.fromkeys(("item.bullet", "item.number", "address"), ink.MUTED),
    **dict.fromkeys(("code", "code_block"), ink.CODE),
    **dict.fromkeys(("hr", "table.border"), ink.LINE),
    "em": "italic",
    "s": f"strike {ink.MUTED}",
    "a": ink.ACCENT,
    "block_quote": ink.SOFT,
    "ins": ink.INSERTED,
    "del": ink.STRUCK,
}
# Rich passes each ink through, so that the lines suit every theme.
_THEME = {f"markdown.{name}": Style(meta={name: style}) for name, style in _INKS.items()}
_CONSOLE = Console(theme=Theme(_THEME), color_system=None)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _dunder(state: StateInline, silent: bool) -> bool:
    """`__init__` is far likelier a name than a bold word."""
    if found := _DUNDER.match(state.src, state.pos, state.posMax):
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


_PARSER.inline.ruler.before("emphasis", "dunder", _dunder)


class Piece(NamedTuple):
    """A block, or one item of a list. With no tokens it is shown as it was typed."""

    first: int  # its lines, from 1
    last: int
    source: str
    tokens: list[Token]
    spaced: bool = False  # a blank line follows

    @property
    def is_heading(self) -> bool:
        return bool(self.tokens) and self.tokens[0].type == "heading_open"


class _Heading(rich.Heading):
    LEVEL_ALIGN: ClassVar = {}


class _Code(rich.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Text(self.text.plain.rstrip(), "markdown.code_block", overflow="fold")
        yield Padding(code, (0, 0, 0, 2))


class _Rule(rich.HorizontalRule):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Rule(style="markdown.hr")


class _Table(rich.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            yield from _fitted(table, options.max_width) if isinstance(table, Table) else [table]


def _fitted(table: Table, room: int) -> RenderResult:
    """No word or number is broken. Where the columns cannot fit so, each row names its fields."""
    columns = [[one.header, *one.cells] for one in table.columns]
    least = [max(map(cell_len, " ".join(map(str, one)).split()), default=1) for one in columns]
    least = [min(one, LONGEST_WORD) for one in least]
    if sum(least) + 3 * len(least) <= room or not table.rows:
        table.show_edge = False
        for column, width in zip(table.columns, least, strict=True):
            column.overflow, column.min_width = "fold", width
        yield table
        return
    names, *rows = zip(*columns, strict=True)
    for row in rows:
        cells = (
            Text.assemble((f"{name}: ", "markdown.address"), cell if isinstance(cell, Text) else "")
            for name, cell in zip(names, row, strict=True)
        )
        yield from (Text(" · ").join(cells), Text())


class _Markdown(rich.Markdown):
    inlines = rich.Markdown.inlines | {"a", "address", "ins", "del"}
    elements: ClassVar = rich.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "hr": _Rule,
        "table_open": _Table,
    }


def pieces(text: str) -> list[Piece]:
    lines = [clean(one) for one in lines_of(text)]
    header = _FRONTMATTER.match(text)
    skipped = header[0].count("\n") if header else 0
    parsed = "" if len(text) > LONGEST else "\n" * skipped + "\n".join(lines[skipped:])
    blocks = {start: (end, tokens) for start, end, tokens in _blocks(_PARSER.parse(parsed))}
    found, at = [], 0
    while at < len(lines):
        end, tokens = blocks.get(at, (at + 1, []))
        source = "\n".join(lines[at:end]).rstrip()
        if source:
            last = at + source.count("\n") + 1
            spaced = last < len(lines) and not lines[last].strip()
            piece = Piece(at + 1, last, source, tokens)
            found += _by_line(piece._replace(spaced=spaced and not piece.is_heading))
        at = max(end, at + 1)
    return found


def with_note_breaks(body: str) -> str:
    """A note's later lines are quoted, and may be a gate's output, so they must not be joined."""
    return re.sub(r"(?m)^(  > .*\S)(?=\r?$)", r"\1  ", body)


def untitled(found: list[Piece], title: str) -> list[Piece]:
    """Without a heading that only repeats the title."""
    return found[1:] if found and found[0].source.lstrip("#").strip() == title else found


def _by_line(piece: Piece) -> list[Piece]:
    """Fenced code is compared, and commented on, a line at a time. Each fence joins its line."""
    fence = piece.tokens[0] if piece.tokens else None
    code = lines_of(fence.content) if fence and fence.type == "fence" else []
    if not (fence and code[1:]):
        return [piece]
    typed = piece.source.split("\n")
    starts = [0, *range(2, min(len(code) + 1, len(typed)))]
    return [
        Piece(
            piece.first + start,
            piece.first + stop - 1,
            "\n".join(typed[start:stop]),
            [fence.copy(content=text, info="" if start else fence.info)],
            piece.spaced and stop == len(typed),
        )
        for start, stop, text in zip(starts, [*starts[1:], len(typed)], code, strict=False)
    ]


def _blocks(tokens: list[Token]) -> Iterator[tuple[int, int, list[Token]]]:
    start, opening = 0, None
    for number, token in enumerate(tokens):
        if token.children:
            token.children = list(_spelled_out(token.children))
        if token.level == 0 and token.type.endswith(("list_open", "list_close")):
            start, opening = number + 1, token if token.nesting > 0 else None
        elif token.nesting <= 0 and token.level == (1 if opening else 0):
            block, start = tokens[start : number + 1], number + 1
            first, last = block[0].map or (0, 0)
            if opening:
                closing = Token(opening.type.replace("open", "close"), opening.tag, -1)
                block = [opening.copy(attrs={"start": int(block[0].info or 1)}), *block, closing]
            yield first, last, block


def _styled(tag: str, text: str) -> Token:
    return Token("styled", tag, 0, content=text)


def _spelled_out(inline: list[Token]) -> Iterator[Token]:
    if inline[0].type == "text" and (box := _BOXES.get(inline[0].content[:4])):
        inline[0].content = box + inline[0].content[4:]
    address = ""
    for token in inline:
        target = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if token.type == "image":
            yield _styled("address", f"[image: {token.content}] ({target})")
        elif token.tag == "a":
            yield Token("styled", "a", token.nesting)
            if address and token.markup != "autolink":
                yield _styled("address", f" ({address})")
            address = target
        else:
            yield token


def draw(piece: Piece, room: int) -> list[Content]:
    typed = (row for text in piece.source.split("\n") for row in fold(line(text), room))
    return rendered(piece, room) or ([*typed, BLANK] if piece.spaced else list(typed))


def rendered(piece: Piece, room: int) -> list[Content] | None:
    """None if that would hide some of its text."""
    if not piece.tokens:
        return None
    document = _Markdown("")
    document.parsed = piece.tokens
    options = _CONSOLE.options.update(width=max(8, min(room, _WIDEST)))
    lines = []
    for segments in _CONSOLE.render_lines(document, options, pad=False):
        parts = (Content(clean(one.text)).stylize(_ink_of(one.style)) for one in segments)
        text = line(*parts).rstrip()
        ticked = re.match(r" *(• )[○✓][ →]", text.plain)
        lines.append(line(text[: ticked.start(1)], text[ticked.end(1) :]) if ticked else text)
    while lines[1:] and not lines[0]:
        del lines[0]
    # Markdown drops some things without a word, such as a table's spare cells.
    markers = [one.info.strip().partition(" ")[0] for one in piece.tokens]  # a fence's language
    ticks = len(re.findall(r"\[[xX]\] ", piece.source))
    shown = sum(map(_letters, [*markers, *(text.plain for text in lines)])) + ticks
    if shown < _letters(unescape(piece.source)):
        return None
    return [*lines, BLANK] if piece.spaced else lines


def _ink_of(style: Style | None) -> str:
    return " ".join(style.meta.values()) if style else ""


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def changed(old: Piece, new: Piece) -> Piece | None:
    """The new piece with the old one's words struck out in place, if only words differ."""
    if not new.tokens or list(map(_shape, old.tokens)) != list(map(_shape, new.tokens)):
        return None
    tokens = []
    for before, after in zip(old.tokens, new.tokens, strict=True):
        children = _merged(before.children or [], after.children or [], whole=len(new.tokens) > 8)
        if children is None:
            return None
        tokens.append(after.copy(children=children or after.children))
    return new._replace(tokens=tokens)


def _shape(token: Token) -> object:
    return token.type, token.tag, token.info, "" if token.type == "inline" else token.content


def _atoms(inline: list[Token]) -> Iterator[Token]:
    for token in inline:
        if token.type in ("text", "softbreak"):
            parts = words.split(" " if token.type == "softbreak" else token.content)
            yield from (Token("text", "", 0, content=word) for word in parts)
        else:
            yield token


def _as_typed(atom: Token) -> str:
    """With its marks, so that a change of emphasis shows as one."""
    if atom.nesting:
        return atom.markup or ("[" if atom.nesting > 0 else "]")
    return "↵" if atom.type == "hardbreak" else f"{atom.markup}{atom.content}{atom.markup}"


def _merged(old: list[Token], new: list[Token], *, whole: bool) -> list[Token] | None:
    """With `whole`, as in a table's cell, text that has nothing in common is replaced in place."""
    after = list(_atoms(new))
    was, now = list(map(_as_typed, _atoms(old))), list(map(_as_typed, after))
    steps = words.edits(was, now)
    if steps is None and not whole:
        return None
    merged = []
    replaced = [(False, range(len(was)), range(len(now)))]
    for same, removed, added in replaced if steps is None else steps:
        if not same:
            merged.append(_styled("del", "".join(was[n] for n in removed)))
            merged += [_styled("address", words.BECAME)] if removed and added else []
        for n in added:
            merged += [] if same else [_styled("ins", now[n])]
            merged += [after[n]] if same or not after[n].content else []
    return merged
