"""What an agent asks, written so that nothing in a command is hidden or read as something else."""

from itertools import groupby

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.live.snapshot import Asked
from muster.cockpit.scene import Scene
from muster.cockpit.text import BLANK, fold, line, spread, wrap
from muster.model.live import Request
from muster.model.text import is_legible, one_line, span
from muster.rules import asking

_LAST_MINUTE_STEP = 10
_BRIEF_ROWS = 3


def time_left(request: Request, now: float) -> str:
    """In coarse steps, as each is a repaint."""
    if request.until is None:
        return ""
    left = (request.until - now) // _LAST_MINUTE_STEP * _LAST_MINUTE_STEP
    return f"{span(left) if left > 0 else f'<{_LAST_MINUTE_STEP}s'} left"


def next_step(request: Request, now: float) -> float | None:
    """Seconds until `time_left` changes."""
    if request.until is None or (left := request.until - now) < _LAST_MINUTE_STEP:
        return None
    return left % (60 if left >= 60 else _LAST_MINUTE_STEP)


def heading(asked: Asked) -> str:
    return asking.heading(asked.run, asked.request)


def gist(request: Request) -> str:
    """Its start, on one line. Never enough to allow it by."""
    start = request.text[:400]
    if request.is_question:
        return one_line(start, 399)
    return spelled(start).plain + ("…" if start != request.text else "")


def spelled(text: str, *, ascii_only: bool = False) -> Content:
    """As `exact`, with the escapes marked."""

    def is_plain(one: str) -> bool:
        return is_legible(one) and (one.isascii() or not ascii_only)

    pieces = ((plain, "".join(some)) for plain, some in groupby(text, is_plain))
    return line(
        *(
            (some, ink.CODE) if plain else (some.encode("unicode_escape").decode(), ink.FOUND)
            for plain, some in pieces
        )
    )


def whole(request: Request, room: int, *, ascii_only: bool) -> list[Content]:
    """A command's lines are numbered, so that a line break is not taken for the margin."""
    if request.is_question:
        return question(request.text, request.choices, room)
    texts, rows = request.text.split("\n"), []
    size = len(str(len(texts))) + 1 if texts[1:] else 0
    for number, text in enumerate(texts, 1):
        first, *rest = fold(spelled(text, ascii_only=ascii_only), room - size)
        rows.append(line((f"{number:{size - 1}} ", ink.MUTED), first) if size else first)
        rows += (row.pad_left(size) for row in rest)
    # A heading is cut short on a narrow screen.
    remarks = [(request.warning and f"This is {request.warning}.", ink.WARN)]
    remarks += [(request.reason and f"It says: {one_line(request.reason, 300)}", ink.MUTED)]
    below = [row for remark in remarks if remark[0] for row in wrap(remark, room)]
    return [*rows, BLANK, *below] if below else rows


def in_brief(asked: Asked, scene: Scene, room: int) -> tuple[list[Content], bool]:
    """A few lines, and whether they hold all of it with nothing that calls for a closer look."""
    request, most = asked.request, _BRIEF_ROWS
    title = line((f"! {heading(asked)}", ink.NEED), (f"  #{asked.task.id}", ink.MUTED))
    head = spread(title, line((time_left(request, scene.snapshot.now), ink.WARN)), room)
    if request.is_question:
        return [head, *wrap((gist(request), ink.TEXT), room, most=most)], False
    text = spelled(request.text[: most * room + 1], ascii_only=scene.ascii_only)
    rows = fold(text, room)
    if len(rows) > most:
        rows[most - 1 :] = [line(rows[most - 1].truncate(max(0, room - 2)), (" …", ink.WARN))]
        return [head, *rows], False
    return [head, *rows], text.plain == request.text and room > 1 and not request.warning


def question(text: str, choices: tuple[str, ...], room: int) -> list[Content]:
    rows = wrap((text, ink.TEXT), room) + ([BLANK] if choices else [])
    for mark, choice in zip(numbered(choices) or "-" * len(choices), choices, strict=True):
        rows += wrap((choice, ink.TEXT), room, (f"{mark} ", ink.ACCENT))
    return rows


def numbered(choices: tuple[str, ...]) -> dict[str, str]:
    """Empty if one starts with a digit, as a typed number could then mean either."""
    if any(choice.strip()[:1].isdigit() for choice in choices):
        return {}
    return {str(number): choice for number, choice in enumerate(choices, 1)}
