"""Which column each task shows in."""

from bisect import insort
from itertools import groupby
from operator import attrgetter

from muster.model.board import Column, standard_column
from muster.model.index import Selection
from muster.model.task import BACKLOG, BLOCKED, CLOSED, STATUSES, Task
from muster.rules.board_state import BoardState
from muster.rules.readiness import column_for

_PLAIN = Selection(
    lambda t: t.status and t.status not in CLOSED and not t.hold, attrgetter("column", "order")
)
_DISPLACED = Selection(lambda t: t.status not in CLOSED and (t.hold or not t.status))
_FINISHED = Selection(
    lambda t: t.status in CLOSED, lambda t: (-(t.completed or t.updated or t.modified), t.path)
)


def column_key(s: BoardState, task: Task) -> str:
    """Held and broken tasks show under Blocked, whatever their status."""
    status = s.status(task)
    if task.broken or (task.hold and status not in CLOSED):
        status = BLOCKED
    if status is None or status == task.status:
        return task.column
    column = column_for(s, status)
    return column.key if column else status


def columns(s: BoardState) -> list[tuple[Column, list[Task]]]:
    """The board's columns, and any more that its tasks need. Finished work is newest first."""
    cards = {key: list(run) for key, run in groupby(s.board.select(_PLAIN), attrgetter("column"))}
    for task in s.open_among(_DISPLACED):
        insort(cards.setdefault(column_key(s, task), []), task, key=attrgetter("order"))
    closed = s.board.select(_FINISHED)
    if reopened := {task.path for task in s.reopened}:
        closed = [task for task in closed if task.path not in reopened]
    for key, run in groupby(closed, attrgetter("column")):
        cards.setdefault(key, []).extend(run)

    shown = list(s.board.traits.columns)
    extra = cards.keys() - {column.key for column in shown}
    for key in [*(one for one in STATUSES if one in extra), *sorted(extra - set(STATUSES))]:
        status = cards[key][0].status
        column = standard_column(key) if key in STATUSES else Column(key, key, status)
        first_closed = next((i for i, c in enumerate(shown) if c.status in CLOSED), len(shown))
        place = len(shown) if column.status in CLOSED else first_closed
        shown.insert(0 if column.status == BACKLOG else place, column)
    return [(column, cards.get(column.key, [])) for column in shown]
