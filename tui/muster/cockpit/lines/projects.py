"""A project as a row of a table, and in more detail below it."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, spending
from muster.cockpit.lines.cards import standing
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.text import BLANK, fit, joined, line, padded, spread
from muster.model.reasons import NeedKind
from muster.model.settings import project_key
from muster.model.task import Task
from muster.rules.attention import Need
from muster.rules.projects import ProjectRow
from muster.rules.scopes import why_project_spent

_ONE_LINE = 70  # columns
_ROOMY = 110
_NEEDS = {NeedKind.PERMISSION: "request", NeedKind.GAVE_UP: "gave up"}


class Widths(NamedTuple):
    name: int
    done: int
    due: int
    cost: int


def _done(row: ProjectRow) -> str:
    return f"{row.done}/{row.total}"


def _due(snapshot: Snapshot, row: ProjectRow) -> Content:
    return plans.deadline(row.next_due, snapshot.now, "") if row.next_due else BLANK


def widths(snapshot: Snapshot, rows: Sequence[ProjectRow]) -> Widths:
    return Widths(
        name=max([7, *(line(row.name).cell_length for row in rows)]),
        done=max([3, *(len(_done(row)) for row in rows)]),
        due=max([3, *(_due(snapshot, row).cell_length for row in rows)]),
        cost=max([4, *(len(spending.used(row.spend)) for row in rows)]),
    )


def _needs(needs: list[Need], room: int) -> Content:
    """How many, and of which kinds."""
    if not needs:
        return BLANK
    words = dict.fromkeys(_NEEDS.get(need.kind, need.kind.replace("_", " ")) for need in needs)
    kinds = [line(("URGENT", ink.URGENT))] if NeedKind.URGENT in words else []
    kinds += [line((word, ink.WARN)) for word in words if word != NeedKind.URGENT]
    number = line((f"{len(needs)} ", ink.NEED))
    listed = line(number, joined(kinds, ", "))
    return (
        listed if listed.cell_length <= room else line(number, kinds[0], "+" if kinds[1:] else "")
    )


def _step(snapshot: Snapshot, row: ProjectRow, room: int) -> Content:
    stops = ["◌ paused"] if row.paused else []
    stops += ["◌ at budget"] if why_project_spent(snapshot.s, row.name) else []
    parts = [line((stop, ink.WARN)) for stop in stops]
    if row.step is None:
        parts.append(line(("✓ finished", ink.GOOD) if row.done else ("no tasks", ink.MUTED)))
    else:
        parts.append(line((f"#{row.step.id} ", ink.MUTED), (row.step.title, ink.TEXT)))
        if not stops and room - parts[-1].cell_length > 14:
            parts.append(line(standing(snapshot, row.step)))
    return fit(joined(parts), room)


def _sizes(most: Widths, room: int) -> tuple[int, int, int, int]:
    """Of the name, the bar, the needs and the step."""
    name, bar, needs = (
        (min(most.name, 28), 12, 20) if room >= _ROOMY else (min(most.name, 13), 5, 10)
    )
    return name, bar, needs, room - name - bar - needs - most.done - most.due - most.cost - 11


def heading(most: Widths, room: int) -> list[Content]:
    if room < _ONE_LINE:
        return []
    name, bar, needs, step = _sizes(most, room)
    titles = ("project", "progress", "now", "needs you", "due")
    sizes = (name, bar + 1 + most.done, step, needs, most.due)
    cells = [*map(str.ljust, titles, sizes), "cost".rjust(most.cost)]
    return [line(("  ".join(cells), ink.MUTED))]


def table_row(snapshot: Snapshot, row: ProjectRow, most: Widths, room: int) -> list[Content]:
    """Two lines where one would be too short."""
    name, bar, needs, step = _sizes(most, room)
    name = name if room >= _ONE_LINE else room - bar - most.done - most.cost - 5
    title = plans.project_name(row.name, name)
    if project_key(row.name) == project_key(snapshot.project):
        title = title.stylize(ink.NARROWED)
    done = line(plans.bar(row.done, row.total, bar), " ", (_done(row).rjust(most.done), ink.SOFT))
    cost = line((spending.used(row.spend).rjust(most.cost), ink.SOFT))
    needed, due = _needs(row.needs, needs), _due(snapshot, row)
    if room < _ONE_LINE:
        right = joined([needed, due])
        now = line("  ", _step(snapshot, row, room - right.cell_length - 3))
        return [spread(title, joined([done, cost]), room), spread(now, right, room)]
    cells = [padded(title, name), done, padded(_step(snapshot, row, step), step)]
    return [joined([*cells, padded(needed, needs), padded(due, most.due), cost])]


def today(snapshot: Snapshot, row: ProjectRow) -> Content:
    limit = snapshot.board.scope_named(row.name).daily_cost
    of = "" if limit is None else f" of {spending.dollars(limit)}"
    return line((f"{spending.used(row.today) or row.today}{of} today", ink.MUTED))


def task_row(snapshot: Snapshot, task: Task, room: int) -> list[Content]:
    name = line((f"#{task.id} ", ink.MUTED), (task.title, ink.TEXT))
    state = padded(line(standing(snapshot, task)), max(room * 2 // 5, room - 70))
    due = plans.due(snapshot, task) if room >= _ONE_LINE else BLANK
    return [spread(name, joined([due, state]), room, 2)]
