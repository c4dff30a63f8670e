"""Tasks as an indented outline: the open dependency chains, and a plan."""

from collections.abc import Sequence
from typing import NamedTuple

from muster.model.task import Task, id_key, id_order
from muster.rules.graph import Graph

_DEEPEST = 40  # no screen indents further, and a whole trail on each row would be quadratic


class Row(NamedTuple):
    task: Task
    # For each level above, whether more rows follow at it: enough to draw the branches.
    # Of a deep row, only the first levels and its own.
    trail: tuple[bool, ...]
    also: tuple[str, ...]  # the ids of what else it waits on


def outline(graph: Graph) -> list[Row]:
    """Each task once, under the deepest of the tasks that it waits on. Longest chain first."""
    by_key, depth = graph.board.by_key, graph.depth
    critical = {task.key for task in graph.longest_chain}

    def rank(key: str) -> tuple[bool, str]:
        return key not in critical, by_key[key].order

    under: dict[str, list[str]] = {}
    for key, parents in graph.parents.items():
        under.setdefault(max(parents, key=lambda up: depth.get(up, len(by_key))), []).append(key)
    roots = sorted(graph.children.keys() - graph.parents.keys(), key=rank)
    # A cycle has no root, so it starts at one of its own tasks.
    roots += sorted(
        graph.parents.keys() - depth.keys(), key=lambda k: (not graph.cycle(by_key[k]), rank(k))
    )

    rows: list[Row] = []
    seen: set[str] = set()
    stack: list[tuple[str, str | None, tuple[bool, ...]]] = [(key, None, ()) for key in roots[::-1]]
    while stack:
        key, parent, trail = stack.pop()
        if key in seen:
            continue
        seen.add(key)
        also = tuple(by_key[up].id for up in graph.parents.get(key, ()) if up != parent)
        rows.append(Row(by_key[key], trail, also))
        children = sorted((child for child in under.get(key, ()) if child not in seen), key=rank)
        stack += [
            (child, key, (*trail[:_DEEPEST], child != children[-1])) for child in children[::-1]
        ]
    return rows


def tree(tasks: Sequence[Task]) -> list[Row]:
    """A plan's tasks: each under the last of them that it waits on, or else under its parent."""
    by_key = {task.key: task for task in sorted(tasks, key=lambda task: id_order(task.key))}
    under: dict[str | None, list[str]] = {}
    for key, task in by_key.items():
        above = [id_key(one) for one in (task.parent or "", *task.dependencies)]
        under.setdefault(next((k for k in above[::-1] if k in by_key), None), []).append(key)
    rows: dict[str, Row] = {}
    stack: list[tuple[str, str | None, tuple[bool, ...]]]
    stack = [(key, None, ()) for key in [*under.get(None, ()), *by_key][::-1]]  # a ring has no root
    while stack:
        key, up, trail = stack.pop()
        if key not in rows:
            also = tuple(one for one in by_key[key].dependencies if id_key(one) != up)
            rows[key], below = Row(by_key[key], trail, also), under.get(key, [])
            stack += [(one, key, (*trail[:_DEEPEST], one != below[-1])) for one in below[::-1]]
    return list(rows.values())


def branches(trail: tuple[bool, ...], levels: int = 12) -> str:
    """The lines to the left of a row. Past `levels` it stops indenting."""
    if not trail:
        return ""
    above = "".join("│  " if more else "   " for more in trail[:-1][:levels])
    return above + ("├─ " if trail[-1] else "└─ ")
