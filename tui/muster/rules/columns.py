"""Which column each task shows in."""

from muster.model.board import Column, standard_column
from muster.model.task import BACKLOG, BLOCKED, CLOSED, STATUSES, Task
from muster.rules.readiness import column_for
from muster.rules.situation import Situation


def column_key(s: Situation, task: Task) -> str:
    """Held and broken tasks show under Blocked, whatever their status."""
    status = s.status(task)
    if task.broken or (task.hold and status not in CLOSED):
        status = BLOCKED
    if status is None or status == task.status:
        return task.column
    column = column_for(s, status)
    return column.key if column else status


def columns(s: Situation) -> list[tuple[Column, list[Task]]]:
    """The board's columns, and any more that its tasks need. Finished work is newest first."""
    cards: dict[str, list[Task]] = {}
    for task in s.open_tasks:
        plain = task.status and not task.hold and task.status not in CLOSED
        cards.setdefault(task.column if plain else column_key(s, task), []).append(task)
    reopened = {task.path for task in s.unsettled if s.status(task) != task.status}
    closed = [t for t in s.board.tasks.values() if t.status in CLOSED and t.path not in reopened]
    for task in sorted(closed, key=lambda t: t.completed or t.updated or t.modified, reverse=True):
        cards.setdefault(task.column, []).append(task)

    shown = list(s.board.customs.columns)
    extra = cards.keys() - {column.key for column in shown}
    for key in [*(one for one in STATUSES if one in extra), *sorted(extra - set(STATUSES))]:
        status = cards[key][0].status
        column = standard_column(key) if key in STATUSES else Column(key, key, status)
        first_closed = next((i for i, c in enumerate(shown) if c.status in CLOSED), len(shown))
        place = len(shown) if column.status in CLOSED else first_closed
        shown.insert(0 if column.status == BACKLOG else place, column)
    return [(column, cards.get(column.key, [])) for column in shown]
