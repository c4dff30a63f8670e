"""How the whole board stands: the worker, what needs the operator, notices, and an absence."""

from msgspec.structs import replace
from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, requests, spending
from muster.cockpit.lines.cards import task_name
from muster.cockpit.live.absence import Absence
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.scene import Scene
from muster.cockpit.text import BLANK, first_that_fits, fit, hint, joined, line, spread
from muster.model.reasons import NeedKind, Reason
from muster.model.task import Task
from muster.model.text import count, one_line
from muster.rules.attention import Need
from muster.rules.scopes import why_project_paused

_NEED_WORDS = {
    "gave_up": "gave up on",
    "permission": "allow?",
    "taken": "you took over",
    "overlap": "merge waits",
    "checkout_busy": "merge waits",
    "no_target": "no target for",
    "remote": "landing waits",
    "pull_request": "merge?",
}
_IN_OWN_WORDS = (NeedKind.QUESTION, NeedKind.URGENT)
_SHOWN_ELSEWHERE = (
    Reason.PAUSED,
    Reason.RUNNING,
    Reason.WORKSPACE,
    Reason.MACHINE,
    Reason.AGENT_PAUSED,
    Reason.LOGIN,
    Reason.DAILY_COST,
    Reason.DAILY_TOKENS,
)


def status(scene: Scene, detail: int) -> Content:
    """`detail` runs from 0, for a phone, to 3."""
    snapshot = scene.snapshot
    at_home = snapshot.s.runs_on[None]
    slots = f"{at_home}/{snapshot.board.settings.limits.running}"
    away = f" +{len(snapshot.s.runs) - at_home}" if len(snapshot.s.runs) > at_home else ""
    busy = line(slots, away, (" busy" if detail else "", ink.MUTED))
    limits = snapshot.board.settings.limits
    if snapshot.project:
        own = snapshot.board.scope_named(snapshot.project).daily_cost
        limits = replace(limits, daily_cost=own, daily_tokens=None)
    cost = spending.today(snapshot.spent, limits, detail)
    number = len(snapshot.needs)
    words = f"{number} {'needs' if number == 1 else 'need'} you" if detail else f"!{number}"
    needed = line((words, ink.URGENT if snapshot.urgent else ink.NEED if number else ink.MUTED))
    mode = line(("read-only", ink.WARN)) if scene.read_only else BLANK
    parts = [_worker(scene, detail), busy, cost, _distance(snapshot, detail), needed, mode]
    return joined(parts, "   " if detail > 2 else "  ")


def _distance(snapshot: Snapshot, detail: int) -> Content:
    """Of the project on screen, or of all together."""
    folder = snapshot.board.folder
    found = [
        one
        for one in snapshot.health.distances
        if not snapshot.project or folder(one.project) == folder(snapshot.project)
    ]
    ahead, behind = sum(one.ahead for one in found), sum(one.behind for one in found)
    if not (ahead or behind or (detail > 1 and any(one.pushes for one in found))):
        return BLANK
    name = f"{found[0].remote} " if detail > 1 else ""
    counts = (
        (f"↑{ahead}", ink.WARN if ahead else ink.MUTED),
        (f" ↓{behind}", ink.SOFT if behind else ink.MUTED),
    )
    return line((name, ink.MUTED), *counts)


def _worker(scene: Scene, detail: int) -> Content:
    board, worker = scene.snapshot.board, "worker " if detail > 2 else ""
    if board.worker and board.control.paused:
        return line((f"◌ {worker}paused", ink.WARN))
    if board.worker:
        return line(("● ", ink.GOOD), (f"{worker}running", ink.SOFT))
    paused = (", paused" if board.control.paused else "", ink.WARN)
    if not scene.snapshot.health.has_settings:
        return line(
            ("○ no worker (muster init)" if detail > 1 else "○ no worker", ink.MUTED), paused
        )
    if scene.read_only:
        way = ": muster worker start" if detail > 1 else ""
    else:
        way = f": {scene.key_for('worker')} {'starts it' if detail else 'starts'}"
    return line(("○ worker down" if detail else "○ down", ink.BAD), (way, ink.SOFT), paused)


def needs(snapshot: Snapshot, room: int) -> Content:
    """As many as can be read, sharing the width, then how many more."""
    others = (need for need in snapshot.needs if need.kind != NeedKind.URGENT)
    found, now = [*snapshot.urgent, *others], snapshot.now
    if not found:
        where = f" in {snapshot.project}" if snapshot.project else ""
        return line(("✓ ", ink.GOOD), (f"Nothing needs you{where}", ink.MUTED))
    if room < 40:
        items = [fit(_need(need, now, titled=False), room - 2) for need in found[:2]]
        return line(("! ", ink.NEED), first_that_fits(room - 2, joined(items, " · "), items[0]))
    most = max(1, room // (64 if snapshot.urgent else 36))  # its words are worth the room
    items = [_need(need, now, titled=True) for need in found[:most]]
    hidden = len(found) - len(items)
    more = line((f"+{hidden} more", ink.MUTED)) if hidden else BLANK
    room -= 2 + more.cell_length + 3 * (len(items) - (not more))
    shortest_first = sorted(range(len(items)), key=lambda n: items[n].cell_length)
    for done, n in enumerate(shortest_first):
        items[n] = fit(items[n], room // (len(items) - done))
        room -= items[n].cell_length
    return line(("! ", ink.NEED), joined([*items, more], " · "))


def _need(need: Need, now: float, *, titled: bool) -> Content:
    if need.kind == NeedKind.RED_TARGET:
        return line((need.text if titled else need.text.partition(":")[0], ink.BAD))
    if need.task is None:
        return line((_without_a_task(need), ink.WARN))
    what = one_line(need.text) if need.kind in _IN_OWN_WORDS else need.task.title
    if need.request:
        left, what = requests.time_left(need.request, now), requests.gist(need.request)
        what = f"({left}) {what}" if left else what
    name = line(_word(need), (f" #{need.task.id}", ink.MUTED))
    parts = [name, plans.project_name(need.task.project), line((what, ink.SOFT))]
    return joined(parts, " ") if titled else name


def _word(need: Need) -> tuple[str, str]:
    if need.kind == NeedKind.URGENT:
        return "URGENT", ink.URGENT
    if need.kind == NeedKind.SILENT:
        return f"{need.agent} silent on", ink.WARN
    return _NEED_WORDS.get(need.kind, need.kind), ink.WARN


def _without_a_task(need: Need) -> str:
    if need.kind == NeedKind.QUEUE_FULL:
        return "review queue full"
    return f"{need.project} is at its daily budget" if need.project else one_line(need.text)


def elsewhere(scene: Scene, room: int) -> Content:
    """What cannot wait, in the projects that the cockpit is not showing."""
    first, *others = scene.snapshot.elsewhere
    more = line((f"+{len(others)} more" if others else "", ink.NEED))
    way = hint(scene.key_for("back"), "all projects") if room > 60 else BLANK
    said = line(("! Elsewhere: ", ink.NEED), _need(first, scene.snapshot.now, titled=True))
    return spread(said, joined([more, way]), room, 2)


def notices(scene: Scene) -> list[tuple[str, str]]:
    snapshot = scene.snapshot
    health, found = snapshot.health, []
    if health.trouble:
        found.append((f"{health.trouble} (showing the board as it last read)", ink.BAD))
    if snapshot.board.worker and not health.accepted:
        way = "" if scene.read_only else f"; {scene.key_for('worker')} shows it for you to accept"
        found.append((f"muster.yml has changed, and the worker runs the old one{way}", ink.WARN))
    if health.polling:
        found.append(("File events are not available: polling for changes", ink.MUTED))
    if paused := why_project_paused(snapshot.s, snapshot.project):
        keys = f"{scene.key_for('pause_agent')} in Projects ({scene.key_for('projects')})"
        found.append((paused.text + ("" if scene.read_only else f"; {keys} resumes it"), ink.WARN))
    limits = (why for why in snapshot.limits if why.code not in _SHOWN_ELSEWHERE)
    return found + [(str(why), ink.WARN) for why in limits]


def summary(away: Absence) -> list[Content]:
    def listed(word: str, colour: str, tasks: list[Task]) -> Content:
        number = (f"{len(tasks)} {word}".ljust(13), colour if tasks else ink.MUTED)
        return line(number, joined(map(task_name, tasks[:12]), " · "))

    cost = f"{away.spent} spent"
    if away.spent.runs and away.spent.cost is None:
        cost = spending.used(away.spent) or "cost unknown"
    spent = line(f"{cost} ".ljust(13), (f"in {count(away.spent.runs, 'run')}", ink.MUTED))
    return [
        listed("finished", ink.GOOD, away.finished),
        listed("failed", ink.BAD, away.failed),
        spent,
    ]
