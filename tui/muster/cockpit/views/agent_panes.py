"""A pane for each agent: its state, task, queue and live output."""

from collections import Counter
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from muster.cockpit.draw import ink
from muster.cockpit.draw.canvas import Area
from muster.cockpit.draw.panes import Cursor, box, label_right
from muster.cockpit.draw.text import Line, Span, age, ago, joined, padded, width, wrap
from muster.cockpit.live.snapshot import Member, Snapshot
from muster.cockpit.views.cards import task_name
from muster.model.reasons import Reason
from muster.model.record import RunKind
from muster.model.task import BLOCKED, REVIEW, TODO, Task
from muster.rules.readiness import why_agent_paused
from muster.rules.spend import priced
from muster.store import activity, runs

if TYPE_CHECKING:
    from muster.cockpit.desk import Desk

_NARROWEST = 36
_SHORTEST = 6
_QUEUE_SHOWN = 20
_LOG_REACH = 5000  # entries of the activity log that are searched for a pulling agent
_OUTPUT = {
    "said": ("", ink.SOFT),
    "tool": ("› ", ink.CODE),
    "result": ("= ", ink.TEXT),
    "limit": ("! ", ink.WARN),
}


def output_line(line: runs.Line) -> Span:
    sign, colour = _OUTPUT.get(line.kind, ("· ", ink.MUTED))
    return sign + line.text, colour


def state(snapshot: Snapshot, member: Member) -> Span:
    run, paused = member.open_run, why_agent_paused(snapshot.s, member.agent)
    if run and run.stop_at is not None:
        return "◌ stopping", ink.WARN
    if run or member.task:
        word = "reviewing" if run and run.kind == RunKind.REVIEW else "working"
        return (f"● {word}, then paused", ink.WARN) if paused else (f"● {word}", ink.GOOD)
    if paused and paused.code == Reason.LOGIN:
        return "✗ login failed", ink.BAD
    if paused:
        return "◌ paused" if paused.code == Reason.AGENT_PAUSED else "◌ usage limit", ink.WARN
    return "○ idle", ink.MUTED


def progress(desk: "Desk", member: Member) -> Line:
    """How long the agent has been on its task, and at what cost."""
    run, task, now = member.open_run, member.task, desk.snapshot.now
    started = run.started if run else task and task.claimed_at
    cost = run and priced(desk.logs.get(run).usage, member.agent.settings.prices).cost
    parts = [age(now - started)] if started else []
    parts += [f"${cost:.2f}"] if cost else []
    return [("  ".join(parts), ink.MUTED)] if parts else []


def queue(desk: "Desk", member: Member) -> list[Task] | None:
    """What the agent will be given next, in order."""
    queues, agent = desk.snapshot.queues, member.agent

    def read() -> list[Task]:
        ready = [] if member.foreign else islice(queues.ready(agent), _QUEUE_SHOWN)
        return [task for task in (*queues.to_review(agent), *ready) if task is not member.task]

    return desk.lookups.get(("queue", agent.name), desk.snapshot, read)


def doings(desk: "Desk", member: Member, room: int) -> list[Line]:
    """A pulling agent has no output here, so its heartbeat and what it has logged stand in."""
    snapshot, name, path = desk.snapshot, member.agent.name.lower(), desk.store.log_path

    def read() -> list[activity.Entry]:
        recent = islice(activity.newest_first(path), _LOG_REACH)
        return list(islice((entry for entry in recent if entry.actor.lower() == name), 30))

    entries = desk.lookups.get(("doings", name), snapshot, read) or []
    lease = member.task and snapshot.board.record(member.task).lease
    if lease:
        sign = f"heartbeat {ago(snapshot.now - lease.renewed)}"
    elif entries:
        sign = f"last seen {ago(snapshot.now - entries[0].at)}"
    else:
        sign = "run by another tool" if member.foreign else "pulls its own work; not seen yet"
    lines: list[Line] = [[(sign, ink.MUTED)]]
    for entry in entries:
        what = f"{entry.action} #{entry.task} " if entry.task else f"{entry.action} "
        lines += wrap([(what, ink.CODE), (entry.detail, ink.SOFT)], room, most=4)
    return lines


def _counts(snapshot: Snapshot, member: Member) -> Line:
    names = {member.agent.name, member.agent.pool}
    counts = sum((snapshot.counts[name] for name in names), Counter[str]())
    return joined(
        [
            (f"{status} ", ink.MUTED),
            (str(counts[status]), ink.TEXT if counts[status] else ink.MUTED),
        ]
        for status in (TODO, BLOCKED, REVIEW)
    )


def headline(desk: "Desk", member: Member) -> Line:
    if member.task:
        return task_name(member.task)
    if paused := why_agent_paused(desk.snapshot.s, member.agent):
        return [(paused.text, ink.WARN)]
    waiting = queue(desk, member)
    if waiting:
        return [("next ", ink.MUTED), *task_name(waiting[0])]
    return [] if waiting is None else [("nothing is ready for it", ink.MUTED)]


@lru_cache(512)
def _hanging(text: str, colour: str, room: int) -> list[Line]:
    """In two rows at most, the second indented so that it does not read as a new line."""
    if width([(text, colour)]) <= room:
        return [[(text, colour)]]
    first, *rest = wrap([(text, colour)], room - 2, most=2)
    return [first, *([("  ", colour), *row] for row in rest)]


def draw_pane(desk: "Desk", area: Area, member: Member, *, lit: bool) -> None:
    snapshot = desk.snapshot
    title = [(member.agent.name, ink.HEADING if lit else ink.STRONG)]
    spent = progress(desk, member)
    note = joined([[state(snapshot, member)], spent])
    if width(note) + width(title) + 7 > area.width:
        note = [state(snapshot, member)]
    inside = box(area, title, lit=lit, note=note, foot=_counts(snapshot, member)).inset(1)
    inside.write(0, 0, headline(desk, member))
    body = inside.part(0, 1)
    if inside.height >= 10:
        waiting = (queue(desk, member) or [])[0 if member.task else 1 :][:3]
        inside.part(0, 1).write_lines([[("then ", ink.MUTED), *task_name(t)] for t in waiting])
        inside.put(0, len(waiting) + 1, "─" * inside.width, ink.LINE)
        body = inside.part(0, len(waiting) + 2)
    if member.agent.pulls:
        body.write_lines(doings(desk, member, body.width))
    elif member.run and body.height:
        rows: list[Line] = []
        for line in desk.logs.get(member.run).lines[-body.height :]:
            text, colour = output_line(line)
            rows += _hanging(text[:300], colour if member.open_run else ink.MUTED, body.width)
        body.write_lines(rows[-body.height :])
    else:
        body.put(0, 0, "no runs yet", ink.MUTED)


class AgentGrid:
    """As many panes as fit, a page at a time; one line each where panes would be cramped."""

    def __init__(self, desk: "Desk") -> None:
        self.desk = desk
        self.cursor: Cursor[Member] = Cursor(lambda member: member.agent.name)
        self.page = 1
        self._per_row = 1

    def move(self, step: int) -> None:
        self.cursor.move(step * self._per_row)

    def move_across(self, step: int) -> None:
        self.cursor.move(step)

    def rows_under_board(self, area: Area) -> int:
        number = len(self.cursor.items)
        if not number or area.height < 14:
            return 0
        if area.height < 28 or area.width < 2 * _NARROWEST:
            return min(number, area.height // 5) + 2
        crowded = number > area.width // _NARROWEST and area.height >= 38
        return 2 * _SHORTEST if crowded else max(_SHORTEST + 1, area.height // 4)

    def draw(self, area: Area, *, lit: bool, roomy: bool = False) -> None:
        members = self.cursor.items
        if not roomy and (area.height <= _SHORTEST or area.width < 2 * _NARROWEST):
            return self._draw_roster(area, lit=lit)
        most_across = max(1, area.width // _NARROWEST)
        most_down = max(1, area.height // _SHORTEST)
        across = min(len(members), most_across)
        if roomy:  # the fewest across that leave each pane some height
            tall = (n for n in range(1, across + 1) if -(-len(members) // n) * 13 <= area.height)
            across = max(next(tall, across), min(across, 2))
        down = min(most_down, -(-len(members) // across))
        if across * down >= len(members):
            across = -(-len(members) // down)
        self._per_row, self.page = across, down
        first = self.cursor.index - self.cursor.index % (across * down)
        places = [place for row in area.down(down) for place in row.across(across)]
        for number, place in zip(range(first, len(members)), places, strict=False):
            draw_pane(self.desk, place, members[number], lit=lit and number == self.cursor.index)
            place.on_click(partial(self.cursor.go, number))
        area.on_wheel(self.move)
        if len(members) > len(places):
            last = min(first + len(places), len(members))
            edge = area.inset(1).row(area.height - 1)
            edge.put(edge.width - places[-1].width + 2, 0, "─" * edge.width, ink.LINE)
            label_right(edge, [(f"agents {first + 1}-{last} of {len(members)}", ink.ACCENT)])
        return None

    def _draw_roster(self, area: Area, *, lit: bool) -> None:
        desk, members = self.desk, self.cursor.items
        title = [("Agents ", ink.HEADING if lit else ink.SOFT), (str(len(members)), ink.MUTED)]
        inside = box(area, title, lit=lit)
        names = min(14, max(width([(one.agent.name, "")]) for one in members))
        self._per_row, self.page = 1, max(1, inside.height)
        for row, member in self.cursor.rows(inside, lit=lit):
            word, colour = state(desk.snapshot, member)
            name = padded([(member.agent.name, ink.TEXT)], names)
            sign = padded([(word.partition(",")[0], colour)], 11) if row.width > 50 else []
            what = headline(desk, member)
            if row.width > 70 and (run := member.open_run) and desk.logs.get(run).lines:
                what = joined([padded(what, 24), [output_line(desk.logs.get(run).lines[-1])]])
            edge = row.write_right(0, progress(desk, member) if sign else [])
            line = [name, sign, what] if sign else [[(word[0], colour)], name, what]
            row.part(0, 0, edge - 1).write(0, 0, joined(line, " "))
