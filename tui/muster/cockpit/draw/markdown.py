"""Markdown as lines of text. A link shows its address and opens nothing."""

from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, fold, joined, padded, width, wrap

_LONGEST = 200_000
_INKS = {"strong": ink.STRONG, "em": ink.SOFT, "s": ink.MUTED, "link": ink.ACCENT}
_BOXES = {"[ ] ": ("○ ", ink.MUTED), "[x] ": ("✓ ", ink.GOOD), "[X] ": ("✓ ", ink.GOOD)}


def render(source: str, room: int, title: str = "") -> list[Line]:
    """Leaves out a first heading that only repeats `title`. Too long or too deep, it is plain."""
    if len(source) <= _LONGEST:
        with suppress(RecursionError):
            # Past its own limit on nesting, the parser would drop text without a word.
            parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 10_000})
            tokens = parser.enable(["table", "strikethrough"]).parse(source)
            blocks = SyntaxTreeNode(tokens).children
            if blocks and blocks[0].type == "heading" and blocks[0].children[0].content == title:
                blocks = blocks[1:]
            return _blocks(blocks, room)
    return [row for text in source.splitlines() for row in fold([(text, ink.TEXT)], room)]


def checklist_item(text: str, room: int) -> list[Line]:
    mark = _BOXES.get(text[:4])
    return wrap([(text[4:] if mark else text, ink.TEXT)], room, [mark or ("○ ", ink.MUTED)])


def _blocks(nodes: list[SyntaxTreeNode], room: int, *, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for number, node in enumerate(nodes):
        if number and not tight and nodes[number - 1].type != "heading":
            lines.append([])
        lines += _block(node, room)
    return lines


def _block(node: SyntaxTreeNode, room: int) -> list[Line]:
    match node.type:
        case "heading":
            return wrap(_inline(node, ink.HEADING), room)
        case "bullet_list" | "ordered_list":
            return [line for item in node.children for line in _item(item, room)]
        case "blockquote":
            return [[("│ ", ink.LINE), *line] for line in _blocks(node.children, room - 2)]
        case "fence" | "code_block":
            code = node.content.rstrip("\n").split("\n")
            rows = (row for text in code for row in fold([(text, ink.CODE)], room - 2))
            return [[("  ", ink.TEXT), *row] for row in rows]
        case "hr":
            return [[("─" * room, ink.LINE)]]
        case "table":
            return _table(node, room)
    return wrap(_inline(node, ink.TEXT), room)


def _item(item: SyntaxTreeNode, room: int) -> list[Line]:
    mark = (f"{item.info}. " if item.info else "• ", ink.MUTED)
    first = next((node for node in item.walk() if node.type == "text"), None)
    if first and first.token and first.content[:4] in _BOXES:
        mark, first.token.content = _BOXES[first.content[:4]], first.content[4:]
    lines = _blocks(item.children, room - len(mark[0]), tight=True) or [[]]
    gap = (" " * len(mark[0]), ink.TEXT)
    return [[gap if number else mark, *line] for number, line in enumerate(lines)]


def _table(table: SyntaxTreeNode, room: int) -> list[Line]:
    rows = [
        [_inline(cell, ink.STRONG if cell.type == "th" else ink.TEXT) for cell in row.children]
        for part in table.children
        for row in part.children
    ]
    sizes = [max(map(width, column)) for column in zip(*rows, strict=False)]
    if sum(sizes) + 2 * len(sizes) > room:
        return [line for row in rows for line in wrap(joined(row, " │ "), room)]
    return [joined(map(padded, row, sizes)) for row in rows]


def _inline(node: SyntaxTreeNode, colour: str) -> Line:
    match node.type:
        case "text":
            return [(node.content, colour)]
        case "code_inline":
            return [(node.content, ink.CODE)]
        case "softbreak":
            return [(" ", colour)]
        case "hardbreak":
            return [("\n", colour)]
    colour = _INKS.get(node.type, colour)
    line = [part for child in node.children for part in _inline(child, colour)]
    if node.type in ("link", "image") and node.markup != "autolink":
        line.append((f" ({node.attrs.get('href') or node.attrs.get('src')})", ink.MUTED))
    return line
