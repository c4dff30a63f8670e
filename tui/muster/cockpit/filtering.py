"""The filter: words, `@agent`, `#id`, `tag:`, `priority:` and `status:`. All must match."""

from collections.abc import Callable, Iterable

from muster.model.task import Task, id_key
from muster.rules.board_state import BoardState

SYNTAX = "words  @agent  #id  tag:  priority:  status:"


def matching(s: BoardState, tasks: list[Task], query: str) -> list[Task]:
    for word in query.casefold().split():
        tasks = list(filter(_test(s, word), tasks))
    return tasks


def _test(s: BoardState, word: str) -> Callable[[Task], bool]:
    field, colon, value = word.partition(":")
    wanted = tuple(filter(None, (value if colon else word[1:]).split(",")))

    def any_starts(names: Iterable[str | None]) -> bool:
        return not wanted or any(name and name.casefold().startswith(wanted) for name in names)

    if word[0] == "@":
        return lambda task: any_starts((s.owner(task), task.claimed_by, *task.assignees))
    if word[0] == "#":
        keys = {found.key if (found := s.board.find(one)) else id_key(one) for one in wanted}
        return lambda task: not keys or task.key in keys
    if colon and field == "tag":
        return lambda task: any_starts(task.tags)
    if colon and field == "priority":
        return lambda task: any_starts([task.priority])
    if colon and field == "status":
        return lambda task: any_starts([s.status(task), task.raw_status])
    return lambda task: word in f"{task.id} {task.title} {' '.join(task.tags)}".casefold()
