"""What surrounds every view: the header, notices, the absence summary and the footer."""

from functools import partial
from typing import TYPE_CHECKING

from muster.cockpit.actions import BY_ID, TABS
from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import box
from muster.cockpit.draw.text import Line, age, first_that_fits, fit, joined, width, wrap
from muster.cockpit.live.absence import Absence
from muster.cockpit.views.cards import task_name
from muster.model.reasons import NeedKind, Reason
from muster.model.task import Task
from muster.model.text import count, one_line
from muster.rules.attention import Need

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_ONE_ROW = 130  # the width from which the status fits beside the tabs
_SIGNS = {ink.GOOD: "✓ ", ink.BAD: "✗ ", ink.WARN: "· ", ink.NEED: "! "}
_NEED_WORDS = {
    "gave_up": "gave up on",
    "overlap": "merge waits",
    "checkout_busy": "merge waits",
    "no_target": "no target for",
}
_SHOWN_ELSEWHERE = (
    Reason.PAUSED,
    Reason.RUNNING,
    Reason.WORKSPACE,
    Reason.AGENT_PAUSED,
    Reason.LOGIN,
    Reason.DAILY_COST,
    Reason.DAILY_TOKENS,
)


def draw_above(desk: "Desk", screen: Area) -> Area:
    """Returns the room that is left for the view."""
    rest = screen.part(0, 0, None, screen.height - 1)
    header, rest = rest.split_top(1 if screen.width >= _ONE_ROW else 2)
    spare = _header(desk, header)
    lines: list[Line] = []
    if screen.height - header.height >= 23:
        lines.append(_needs(desk, screen.width - 2))
    elif spare.width >= 20 and desk.snapshot.needs:
        spare.write(0, 0, _needs(desk, spare.width))
    for text, colour in _notices(desk):
        lines += wrap([(text, colour)], screen.width - 2, [("▲ ", colour)], most=2)
    notices, rest = rest.split_top(min(len(lines), screen.height // 4))
    notices.inset(1).write_lines(lines)
    notices.on_click(partial(desk.run, BY_ID["next_need"]))
    if desk.absence and len(desk.stack) == 1:
        summary, rest = rest.split_top(5)
        _absence(desk, summary, desk.absence)
    return rest


def _header(desk: "Desk", area: Area) -> Area:
    """Returns the room that is left after the status."""
    area.shade(ink.RAISED)
    inner, name = area.inset(1), [(desk.snapshot.board.name, ink.STRONG)]
    edge = _tabs(desk, area.row(0), labelled=area.width >= 66) - 2
    if area.height > 1:
        inner.write(0, 0, fit(name, edge))
        row = inner.row(1)
    else:
        row = inner.part(0, 0, edge).part(inner.write(0, 0, fit(name, edge // 3)) + 3, 0)
    # On two rows the words are kept short, leaving room to say what needs the operator.
    wordings = [_status(desk, detail) for detail in range(4 - area.height, -1, -1)]
    return row.part(row.write(0, 0, first_that_fits(row.width, *wordings)) + 2, 0)


def _tabs(desk: "Desk", row: Area, *, labelled: bool) -> int:
    """Returns the column where they start."""
    current = desk.stack[0].name
    labels: list[Line] = []
    for tab in TABS:
        word = f" {tab.capitalize()}" if labelled or tab == current else ""
        waiting = tab == "review" and desk.snapshot.s.awaiting_person
        key = (f" {desk.key_for(tab)}", ink.ACCENT if tab == current else ink.MUTED)
        dot = ("•" * bool(waiting) + " " * bool(word), ink.NEED)
        labels.append([key, (word, ink.STRONG if tab == current else ink.SOFT), dot])
    start = x = max(0, row.width - sum(map(width, labels)) - 1)
    for tab, label in zip(TABS, labels, strict=True):
        place = row.part(x, 0, width(label))
        x += place.write(0, 0, label)
        place.on_click(partial(desk.switch, tab))
        if tab == current:
            place.shade(ink.CHOSEN)
    return start


def _status(desk: "Desk", detail: int) -> Line:
    """`detail` runs from 0, for a phone, to 3."""
    snapshot = desk.snapshot
    board, worker = snapshot.board, "worker " * (detail > 2)
    if not board.worker:
        state = [("○ worker down" if detail else "○ down", ink.BAD)]
        if not snapshot.health.has_settings:
            state = [("○ no worker", ink.MUTED), (" (muster init)" * (detail > 1), ink.MUTED)]
        elif desk.read_only:
            state += [(": muster worker start" * (detail > 1), ink.SOFT)]
        else:
            state += [(f": {desk.key_for('worker')} starts{' it' * bool(detail)}", ink.SOFT)]
        state += [(", paused", ink.WARN)] * board.control.paused
    elif board.control.paused:
        state = [(f"◌ {worker}paused", ink.WARN)]
    else:
        state = [("● ", ink.GOOD), (f"{worker}running", ink.SOFT)]
    slots = f"{len(snapshot.s.runs)}/{board.settings.limits.running}"
    busy = [(slots, ink.TEXT), (" busy" * bool(detail), ink.MUTED)]
    cost = [(str(snapshot.spent), ink.TEXT), (" today" * (detail > 1), ink.MUTED)]
    if snapshot.spent.runs and snapshot.spent.cost is None:
        cost = [("cost unknown" if detail > 1 else "$?", ink.MUTED)]
    number = len(snapshot.needs)
    words = f"{number} need{'s' * (number == 1)} you" if detail else f"!{number}"
    mode = [("read-only", ink.WARN)] * desk.read_only
    parts = [state, busy, cost, [(words, ink.NEED if number else ink.MUTED)], mode]
    return joined(parts, "   " if detail > 2 else "  ")


def _needs(desk: "Desk", room: int) -> Line:
    """As many as can be read, sharing the width, then how many more."""
    needs = desk.snapshot.needs
    if not needs:
        return [("✓ ", ink.GOOD), ("Nothing needs you", ink.MUTED)]
    if room < 40:  # without titles
        items = [fit(_need(need)[:2], room - 2) for need in needs[:2]]
        wordings = (joined(items, "· "), items[0])
        return [("! ", ink.NEED), *first_that_fits(room - 1, *wordings)]
    items = [_need(need) for need in needs[: room // 36]]
    more = [(f"+{len(needs) - len(items)} more", ink.MUTED)] * (len(needs) > len(items))
    room -= 2 + width(more) + 3 * (len(items) - (not more))
    for left, item in enumerate(sorted(items, key=width), -len(items)):
        item[:] = fit(item, room // -left)
        room -= width(item)
    return [("! ", ink.NEED), *joined([*items, more], " · ")]


def _need(need: Need) -> Line:
    if need.task is None:
        return [(one_line(need.text), ink.WARN)]
    what = one_line(need.text) if need.kind == NeedKind.QUESTION else need.task.title
    word = _NEED_WORDS.get(need.kind, need.kind)
    return [(f"{word} ", ink.WARN), (f"#{need.task.id} ", ink.MUTED), (what, ink.SOFT)]


def _notices(desk: "Desk") -> list[tuple[str, str]]:
    snapshot = desk.snapshot
    health, found = snapshot.health, []
    if health.trouble:
        found.append((f"{health.trouble} (showing the board as it last read)", ink.BAD))
    if snapshot.board.worker and not health.accepted:
        way = "" if desk.read_only else f"; {desk.key_for('worker')} shows it for you to accept"
        found.append((f"muster.yml has changed, and the worker runs the old one{way}", ink.WARN))
    if health.polling:
        found.append(("File events are not available: polling for changes", ink.MUTED))
    limits = (why for why in snapshot.limits if why.code not in _SHOWN_ELSEWHERE)
    return found + [(str(why), ink.WARN) for why in limits]


def _absence(desk: "Desk", area: Area, away: Absence) -> None:
    def listed(word: str, colour: str, tasks: list[Task]) -> Line:
        names = joined(map(task_name, tasks[:12]), " · ")
        return [(f"{len(tasks)} {word}".ljust(13), colour if tasks else ink.MUTED), *names]

    title = [("While you were away ", ink.HEADING), (age(desk.snapshot.now - away.since), ink.SOFT)]
    inside = box(area, title, note=hint(desk.key_for("back"), "dismiss")).inset(1)
    cost = "cost unknown" if str(away.spent) == "unknown" else f"{away.spent} spent"
    spent = [(f"{cost} ".ljust(13), ink.TEXT), (f"in {count(away.spent.runs, 'run')}", ink.MUTED)]
    done = listed("finished", ink.GOOD, away.finished)
    inside.write_lines([done, listed("failed", ink.BAD, away.failed), spent])
    area.on_click(desk.back)


def hint(key: str, word: str) -> Line:
    return [(key, ink.ACCENT), (f" {word}", ink.MUTED)]


def draw_below(desk: "Desk", screen: Area) -> None:
    if desk.message:
        text, colour = desk.message
        sign = [(_SIGNS.get(colour, "· "), colour)]
        words = [(text, ink.TEXT if colour in (ink.GOOD, ink.NEED) else colour)]
        lines = wrap(words, screen.width - 2, sign, most=max(1, screen.height // 3))
        toast = screen.part(0, screen.height - len(lines))
        toast.clear(ink.RAISED)
        toast.inset(1).write_lines(lines)
        return
    row = screen.row(screen.height - 1).inset(1)
    edge = row.write_right(0, hint(desk.key_for("help"), "help"))
    row.part(edge, 0).on_click(partial(desk.run, BY_ID["help"]))
    state: list[Line] = [[(f"{len(desk.marks)} marked", ink.NEED)]] * bool(desk.marks)
    state += [[(f"/{desk.view.query}", ink.WARN)]] * bool(desk.view.query)
    x = row.write(0, 0, fit(joined(state), edge - 2)) + 2 if state else 0
    for name in ["back"] * bool(state) + desk.view.hints():
        action, key = BY_ID[name], desk.key_for(name)
        key += f"/{desk.key_for('lower')}" if name == "raise" else ""
        words = hint(key, "clear" if state and name == "back" else action.hint)
        if desk.applies(action) and x + width(words) + 2 <= edge:
            row.part(x, 0, width(words)).on_click(partial(desk.run, action))
            x = row.write(x, 0, words) + 2
