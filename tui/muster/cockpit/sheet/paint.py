"""How each kind of row looks. Long lines are wrapped, never cut, so that nothing is hidden."""

from itertools import zip_longest

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import words
from muster.cockpit.sheet.rows import Code, Gap, Head, Note, Prose, Remark, Row, is_change
from muster.cockpit.sheet.sheet import Sheet
from muster.cockpit.text import BLANK, fit, fold, joined, line, padded, spread, wrap
from muster.model.diff import DiffLine, FileDiff, FileState
from muster.model.settings import OPERATOR
from muster.model.text import count

_SIGN_INKS = {"+": ink.GOOD, "-": ink.BAD, "~": ink.WARN, " ": ink.MUTED}
_GROUNDS = {"+": ink.ADDED, "-": ink.REMOVED}
_QUOTED = 3


def paint(sheet: Sheet, row: Row, room: int) -> list[Content]:
    match row:
        case Remark():
            return wrap((row.text, ink.WARN), room, ("▲ ", ink.WARN))
        case Head():
            return _head(sheet, row.file, room)
        case Gap():
            lead = "…".rjust(gutter(sheet, row.file) - 2)
            about = (f"{lead}  {count(len(row.lines), 'unchanged line')}  ", ink.MUTED)
            return [fit(line(about, (row.heading, ink.SOFT)), room)]
        case Note():
            return _note(sheet, row, room)
        case Prose():
            return _prose(sheet, row, room)
    return _code(sheet, row, room)


def gutter(sheet: Sheet, number: int) -> int:
    """The width of a line number, with its sign."""
    longest = max(len(side.lines) for side in sheet.sources[number])
    return max(3, len(str(longest))) + 2


def half(room: int) -> int:
    return (room - 1) // 2


def tally(added: int | None, removed: int | None) -> Content:
    sums = ((f"+{added}" if added else "", ink.GOOD), (f"-{removed}" if removed else "", ink.BAD))
    return joined(map(line, sums), " ")


def short_path(path: str, room: int) -> str:
    """Its end tells most."""
    while line(path).cell_length > max(room, 2):
        path = "…" + path[max(2, len(path) - room + 1) :]
    return path


def _facts(sheet: Sheet, number: int) -> list[str]:
    file = sheet.files[number]
    state = {FileState.ADDED: "new", FileState.DELETED: "deleted"}.get(file.state, "")
    comments = len(sheet.comments[file.path])
    generated = "generated" if file.generated else ""
    return [state, generated, count(comments, "comment") if comments else ""]


def _head(sheet: Sheet, number: int, room: int) -> list[Content]:
    file, arrow = sheet.files[number], "▸ " if sheet.is_folded(number) else "▾ "
    was = (f"{file.old_path} → " if file.old_path else "", ink.SOFT)
    name = line((arrow, ink.MUTED), was, (file.path, ink.STRONG))
    viewed = line(("✓ viewed" if sheet.is_viewed(file) else "", ink.GOOD))
    facts = joined((line((fact, ink.MUTED)) for fact in _facts(sheet, number)), " · ")
    right = joined([facts, viewed, tally(file.added, file.removed)])
    if name.cell_length + right.cell_length < room:
        bar = [spread(name, right, room)]
    else:
        bar = [*fold(name, room), *(wrap(right, room, "  ") if right else [])]
    remark = wrap((file.remark, ink.WARN), room, "  ") if file.remark else []
    return [*(padded(text, room).stylize_before(ink.RAISED) for text in bar), *remark]


def file_line(sheet: Sheet, number: int, room: int) -> Content:
    """In the list of files."""
    file = sheet.files[number]
    viewed, comments = sheet.is_viewed(file), len(sheet.comments[file.path])
    sign = line(("✓ ", ink.GOOD) if viewed else (f"{_letter(file)} ", ink.MUTED))
    said = line((f"●{comments}" if comments else "", ink.NEED))
    right = joined([said, tally(file.added, file.removed)], " ")
    path = short_path(file.path, room - right.cell_length - 3)
    return spread(line(sign, (path, ink.MUTED if viewed or file.generated else "")), right, room)


def _letter(file: FileDiff) -> str:
    unchanged = file.state == FileState.MODIFIED and file.remark == "unchanged"
    return "·" if unchanged else file.state[0].upper()


def _beside(number: int | None, sign: str, rows: list[Content], margin: int) -> list[Content]:
    label = line((str(number or "").rjust(margin - 2), ink.MUTED), (f"{sign} ", _SIGN_INKS[sign]))
    return [line(" " * margin if n else label, text) for n, text in enumerate(rows)]


def _grounded(rows: list[Content], sign: str, room: int) -> list[Content]:
    if sign not in _GROUNDS:
        return rows
    return [padded(text, room).stylize_before(_GROUNDS[sign]) for text in rows]


def _code(sheet: Sheet, row: Code, room: int) -> list[Content]:
    margin, texts = gutter(sheet, row.file), _texts(sheet, row)

    def column(old_side: bool, width: int) -> list[Content]:
        if (one := row.old if old_side else row.new) is None:
            return []
        rows = wrap(texts[not old_side], width - margin)
        number = one.old if old_side else one.new
        return _grounded(_beside(number, one.sign, rows, margin), one.sign, width)

    if not sheet.is_split(row.file):
        return column(row.new is None, room)
    left = half(room)
    pairs = zip_longest(column(True, left), column(False, left), fillvalue=BLANK)
    return [line(padded(old, left), ("│", ink.LINE), new) for old, new in pairs]


def _texts(sheet: Sheet, row: Code) -> tuple[Content, Content]:
    """The old line and the new, with the words that differ marked."""
    sources = sheet.sources[row.file]
    # A file with Windows line ends shows them only where that is what changed.
    crlf = all(side.lines[0].endswith("\r") for side in sources if side.lines)

    def text(one: DiffLine | None, tab: str = "    ") -> Content:
        if one is None:
            return BLANK
        source = sources[one.new is not None]
        shown = one.text.removesuffix("\r") if crlf else one.text
        return source.line(one.new or one.old or 0, shown, tab)

    if not is_change(row):
        return (text(row.new),) * 2
    old, new = row.old or row.mate, row.new or row.mate
    before, after = text(old), text(new)
    if not (old and new):
        return before, after
    if before.plain == after.plain:
        before, after = text(old, "→   "), text(new, "→   ")
    return words.marked(before, after)


def _prose(sheet: Sheet, row: Prose, room: int) -> list[Content]:
    document, margin, (_, old, new) = sheet.document(row.file), gutter(sheet, row.file), row
    assert document
    if new and not is_change(row):
        return _beside(new.first, " ", document.draw(new, room - margin), margin)
    if old and new and (merged := document.draw_change(old, new, room - margin)):
        return _beside(new.first, "~", merged, margin)
    alone = not (document.old and document.new)  # a tint on every line would only tire
    rows = []
    for sign, piece in (("-", old), ("+", new)):
        if piece:
            drawn = _beside(piece.first, sign, document.draw(piece, room - margin), margin)
            rows += drawn if alone and sign == "+" else _grounded(drawn, sign, room)
    return rows


def _as_it_was(code: str, now: list[str], room: int) -> list[Content]:
    """Of the lines that were commented on, those that the file no longer has."""
    quoted, kept = [one.strip() for one in code.split("\n")], set(map(str.strip, now))
    gone = [one for one in quoted if one not in kept] or quoted
    rows = [line(("was  ", ink.MUTED), (one, ink.SOFT)) for one in gone[:_QUOTED]]
    if more := gone[_QUOTED:]:
        rows.append(line((f"     and {count(len(more), 'more line')}", ink.MUTED)))
    return [fit(one, room) for one in rows]


def _note(sheet: Sheet, row: Note, room: int) -> list[Content]:
    placed, comment, handed = row.placed, row.placed.comment, sheet.changes.hand_in
    margin = " " * min(gutter(sheet, row.file), room // 12)
    colour = ink.NEED if placed.pending else ink.ACCENT
    lead = line(margin, ("┃ ", colour))
    who = "you" if comment.by == OPERATOR else comment.by
    lines = comment.location.removeprefix(f"{comment.path}:")
    side = "removed " if comment.old_side else ""
    noun = "lines" if comment.last_line > comment.line else "line"
    where = f"{side}{noun} {lines}" if comment.line else "this file"
    if placed.pending:
        state = ("goes with your verdict", ink.MUTED)
    elif handed and handed.revision == comment.revision:
        state = ("sent", ink.MUTED)
    else:
        where += f" of revision {comment.revision}"
        state = ("changed since", ink.GOOD) if placed.changed else ("not changed", ink.WARN)
    room -= lead.cell_length
    rows = wrap(line((who, colour), (f" on {where} · ", ink.MUTED), state), room)
    if comment.line and (placed.changed or not placed.line):
        rows += _as_it_was(comment.code, sheet.sources[row.file][1].lines, room)
    rows += wrap((comment.text, ink.TEXT), room)
    return [line(lead, padded(text, room).stylize_before(ink.RAISED)) for text in rows]
