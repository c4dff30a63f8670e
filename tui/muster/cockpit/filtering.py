"""The filter: words, `@agent`, `#id` and `field:value`. All must match."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from muster.cockpit.live.snapshot import Snapshot
from muster.model.settings import project_key
from muster.model.task import Task, id_key

SYNTAX = "words  @agent  #id  project:  tag:  priority:  status:"


def terms(query: str) -> list[str]:
    """Quotes keep a name with spaces together, even before they are closed."""
    found = re.findall(r'(?:"[^"]*"?|[^\s"])+', query.casefold())
    return [word for one in found if (word := one.replace('"', ""))]


def matching(snapshot: Snapshot, tasks: list[Task], query: str) -> list[Task]:
    for word in terms(query):
        tasks = list(filter(matcher(snapshot, word), tasks))
    return tasks


def among(snapshot: Snapshot, query: str) -> list[Task] | None:
    """The tasks that a figure counts; None for the whole board. Keep it off the UI loop."""
    if not terms(query):
        return snapshot.among
    tasks = list(snapshot.board.tasks.values()) if snapshot.among is None else snapshot.among
    return matching(snapshot, tasks, query)


def matcher(snapshot: Snapshot, word: str) -> Callable[[Task], bool]:
    s, (field, colon, value) = snapshot.s, word.partition(":")
    wanted = tuple(filter(None, (value if colon else word[1:]).split(",")))

    def any_starts(names: Iterable[str | None]) -> bool:
        return not wanted or any(name and name.casefold().startswith(wanted) for name in names)

    if word[0] == "@":
        return lambda task: any_starts((s.owner(task), task.claimed_by, *task.assignees))
    if word[0] == "#":
        keys = {found.key if (found := s.board.find(one)) else id_key(one) for one in wanted}
        return lambda task: not keys or task.key in keys
    if colon and field == "project":
        return _in_project(snapshot, (value,) if value in snapshot.projects else wanted)
    if colon and field == "tag":
        return lambda task: any_starts(task.tags)
    if colon and field == "priority":
        return lambda task: any_starts([task.priority])
    if colon and field == "status":
        return lambda task: any_starts([s.status(task), task.raw_status])
    return lambda task: (
        word in f"{task.id} {task.title} {' '.join(task.tags)} {task.project or ''}".casefold()
    )


def _in_project(snapshot: Snapshot, typed: Iterable[str]) -> Callable[[Task], bool]:
    """A whole name means that project alone, so that acme's figures leave out acme-2's."""
    wanted = set(map(project_key, typed))
    whole = wanted & {*snapshot.projects, "none"}
    begun = tuple(wanted - whole)

    @cache
    def fits(name: str | None) -> bool:
        key = project_key(name)
        return not wanted or (key or "none") in whole or key.startswith(begun)

    return lambda task: fits(task.project)
