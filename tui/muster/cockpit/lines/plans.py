"""A task's project, dates and progress in a few characters, and the rows of a plan's tree."""

import time
from datetime import date

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import spending
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.text import BLANK, age, first_that_fits, fit, joined, line, spread
from muster.model.spelling import is_end_of_day
from muster.model.task import CLOSED, Task
from muster.rules import goals
from muster.rules.outline import Row, branches

_NAME = 20
_SOON = 86400
_BAR = 10


def project_name(name: str | None, room: int = _NAME) -> Content:
    """A long one loses its middle, as names that begin alike differ at the end."""
    text = line((name or "", ink.PROJECT))
    if text.cell_length <= room or room < 8:
        return fit(text, room)
    word = text.plain.rfind(" ", -(room // 3) - 1)
    end = text[word:] if word > 0 else text[-(room // 4) :]
    return line(fit(text, room - end.cell_length), end).stylize(ink.PROJECT)


def with_project(task: Task) -> Content:
    """Ahead of a title, where a short line does not cut it off."""
    return line(project_name(task.project), (" · ", ink.MUTED)) if task.project else BLANK


def when(moment: float, now: float) -> str:
    """`17:00`, `Fri` or `5 Jan`: as little as tells it from now."""
    day, today = date.fromtimestamp(moment), date.fromtimestamp(now)
    clock = "" if is_end_of_day(moment) else time.strftime("%H:%M", time.localtime(moment))
    if day == today:
        return clock or "today"
    if 0 < (day - today).days < 7:
        return f"{day:%a} {clock}".strip()
    return f"{day.day} {day:%b}" + (f" {day.year}" if abs((day - today).days) > 180 else "")


def deadline(moment: float, now: float, word: str = "due ") -> Content:
    if moment < now:
        return line((f"OVERDUE {age(now - moment)}", f"bold {ink.BAD}"))
    return line((word + when(moment, now), ink.WARN if moment - now < _SOON else ink.MUTED))


def due(snapshot: Snapshot, task: Task) -> Content:
    if not (task.due or "due" in task.unread) or snapshot.s.status(task) in CLOSED:
        return BLANK
    return deadline(task.due, snapshot.now) if task.due else line(("due unclear", ink.WARN))


def bar(done: int, total: int, room: int) -> Content:
    """Neither empty once anything is done, nor full until all is."""
    full = room if done == total else min(room - 1, -(-room * done // total))
    full = full if done else 0
    return line(("━" * full, ink.GOOD), ("─" * (room - full), ink.LINE))


def progress(snapshot: Snapshot, task: Task, room: int) -> Content:
    """Of a goal's tasks, with what they have cost. Blank for any other task."""
    found = goals.progress(snapshot.board, task)
    if not (found and found.total > len(snapshot.board.proposals(task))):
        return BLANK
    cost = line((spending.used(goals.spent_on(snapshot.board, task)), ink.MUTED))
    long, short = (line((one, ink.SOFT)) for one in (str(found), f"{found.done}/{found.total}"))
    words = first_that_fits(room - _BAR - 1, joined([long, cost]), joined([short, cost], " "))
    spare = min(_BAR, room - words.cell_length - 1)
    return fit(joined([bar(*found, spare) if spare > 2 else BLANK, words], " "), room)


def tree_row(row: Row, snapshot: Snapshot, project: str | None, room: int) -> Content:
    """`project` is the plan's own, which goes without saying."""
    task = row.task
    name = line(
        (branches(row.trail, room // 20), ink.MUTED),
        (f"#{task.id} " if task.path else f"{task.id} ", ink.MUTED),
        with_project(task) if task.project != project else "",
        (task.title, ink.STRONG if task.kind else ink.TEXT),
        (f"  after {', '.join(row.also)}" if row.also else "", ink.MUTED),
    )
    usual = task.priority == snapshot.board.traits.usual_priority
    facts = [
        line((task.kind or ", ".join(task.assignees) or "anyone", ink.SOFT)),
        line(("" if usual else task.priority, ink.WARN)),
        due(snapshot, task),
    ]
    if task.scheduled_for and not task.cron:
        facts.append(line((f"starts {when(task.scheduled_for, snapshot.now)}", ink.MUTED)))
    if task.cron:  # which costs again and again, so it is the last to give way
        facts.insert(0, line((f"repeats {task.cron}", ink.WARN)))
    wordings = (joined(facts[:n][::-1]) for n in range(len(facts), -1, -1))
    spare = max(room // 3, room - name.cell_length - 2)
    return spread(name, first_that_fits(spare, *wordings), room, 2)
