"""A plan's tasks, as the commands print them."""

from collections.abc import Sequence
from typing import Any

from muster.cli.output.tables import table
from muster.model.spelling import local_due, local_minute, rfc3339
from muster.model.task import Task
from muster.model.text import one_line
from muster.rules.outline import branches, tree


def drawn(tasks: Sequence[Task], indent: str = "") -> str:
    """Each task under the one that it waits for."""
    rows = []
    for task, trail, also in tree(tasks):
        facts = [
            task.kind,
            task.project if not trail or task.project != tasks[0].project else None,
            ", ".join(task.assignees),
            task.priority if task.priority != "medium" else None,
            task.due and f"due {local_due(task.due)}",
            task.cron and f"repeats {task.cron}",
            not task.cron and task.scheduled_for and f"starts {local_minute(task.scheduled_for)}",
            also and f"after {', '.join(also)}",
        ]
        said = ", ".join(one for one in facts if one and isinstance(one, str))
        rows.append((f"{branches(trail)}{task.id} {one_line(task.title, 60)}", said))
    return table(rows, indent)


def draft_json(task: Task) -> dict[str, Any]:
    names = (
        "id",
        "title",
        "priority",
        "assignee",
        "tags",
        "depends_on",
        "project",
        "parent",
        "kind",
    )
    return {name: getattr(task, name) for name in names} | {"due": task.due and rfc3339(task.due)}
