"""The palette: any action of the view, any project, or any task."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from heapq import nsmallest

from muster.cockpit.actions import ACTIONS, Action, shown
from muster.cockpit.filtering import matching
from muster.cockpit.lines.cards import task_name
from muster.cockpit.lines.plans import project_name
from muster.cockpit.modals.picker import Choice, Picker, holding, places, resembling
from muster.cockpit.scene import Narrow, Scene
from muster.cockpit.text import line
from muster.model.task import CLOSED, Task

_MOST_RESEMBLED = 30


def palette(
    scene: Scene,
    view: str,
    act: Callable[[Action], object],
    open_task: Callable[[Task], object],
    narrow: Callable[[Narrow], object],
) -> Picker:
    s = scene.snapshot.s
    tasks = s.open_tasks + [task for task in s.board.tasks.values() if s.status(task) in CLOSED]
    tasks = list(filter(scene.snapshot.shows, tasks)) if scene.snapshot.project else tasks
    projects = [
        Choice(project_name(name, 50), "only this project", partial(narrow, Narrow(name)))
        for name in scene.snapshot.projects.values()
    ]
    actions = [
        Choice(line(one.label), " ".join(map(shown, scene.keys[one.id])), partial(act, one))
        for one in ACTIONS
        if scene.allows(one, view) and one.group != "Move" and one.id != "palette"
    ]

    def choice(task: Task) -> Choice:
        status = s.status(task) or task.raw_status or ""
        held = task.held is not None and status not in CLOSED
        return Choice(task_name(task), "held" if held else status, partial(open_task, task))

    def offer(query: str) -> Iterator[Choice]:
        named = s.board.find(query) if query else None
        yield from [choice(named)] if named else []
        yield from holding(actions, query)
        yield from holding(projects, query)
        found = matching(scene.snapshot, tasks, query)
        yield from (choice(task) for task in found if task is not named)
        known = {task.path for task in found}
        others = _closest((task for task in tasks if task.path not in known), query)
        yield from resembling([*actions, *map(choice, others)], query)

    return Picker("Palette", "an action, or a task", offer)


def _closest(tasks: Iterable[Task], query: str) -> list[Task]:
    """Those with its letters nearest together. Scoring every task would hold up each key."""
    letters = "".join(query.casefold().split())
    spans = [
        (found[-1] - found[0], task)
        for task in tasks
        if (found := places(letters, task.title.casefold()))
    ]
    return [task for _, task in nsmallest(_MOST_RESEMBLED, spans, key=lambda pair: pair[0])]
