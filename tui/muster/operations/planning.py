"""Putting a plan on the board: fill it in, check all of it, and only then add its tasks."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Any, NamedTuple

from muster.model.errors import MusterError, nearest, point_to
from muster.model.plan import Entry, Faults, Plan, Stated
from muster.model.task import BACKLOG, TODO, Kind, Task
from muster.model.text import count, one_line, some
from muster.operations import adding, arguments
from muster.operations.perform import VerbResult
from muster.store.transaction import Transaction

_INHERITED = ("project", "priority", "tags", "assignee", "status")
_OF_THE_GOAL = ("project", "priority", "tags", "due")
_FOR_FIRST_STEPS = ("depends_on", "at")
_ATTRIBUTES = {"assignee": "assignees", "at": "scheduled_for"}


class Order(NamedTuple):
    plan: Plan
    values: Mapping[str, str]  # for its params
    options: Mapping[str, str]  # fields for all of it, which overrule its header's and its goal's


class Planned(NamedTuple):
    fields: dict[str, Any]  # by `Task` attribute
    body: str
    after: list[int]  # places in the list that it is part of
    depends_on: list[Task]


def add_plan(tx: Transaction, order: Order, parent: str | None = None) -> VerbResult:
    planned, placing = resolve(tx, order), adding.placing_for(tx, parent, is_plan=True)
    adding.check_allowance(tx, len(planned))
    tasks = put_on_board(tx, planned, placing)
    adding.count_added(tx, len(tasks))
    remarks = adding.unknown_names(tx, tasks)
    if placing.proposed_in:
        remarks.insert(0, f"proposed: they start once {placing.proposed_in} is approved")
    said = f"Added {count(len(tasks), 'task')}: {some([task.id for task in tasks])}"
    return VerbResult(tasks[0], said + "".join(f" ({one})" for one in remarks))


def put_on_board(tx: Transaction, planned: list[Planned], placing: adding.Placing) -> list[Task]:
    tasks: list[Task] = []
    with tx.all_or_nothing():
        for one in planned:
            dependencies = [*one.depends_on, *(tasks[place] for place in one.after)]
            tasks.append(adding.create(tx, one.fields, dependencies, one.body, placing))
            if tasks[-1].kind == Kind.GOAL:
                placing = placing._replace(parent=tasks[-1])
    return tasks


def preview(tx: Transaction, order: Order, parent: str | None = None) -> list[Task]:
    """The tasks as they would be, with the ids +1, +2 and so on. Nothing is written."""
    planned, placing = resolve(tx, order), adding.placing_for(tx, parent, is_plan=True)
    adding.check_allowance(tx, len(planned))
    above, drafts = placing.parent and placing.parent.id, []
    usual = {"project": placing.project, "priority": tx.board.traits.usual_priority}
    for number, one in enumerate(planned, 1):
        waits = (*(task.id for task in one.depends_on), *(f"+{place + 1}" for place in one.after))
        fields: dict[str, Any] = usual | one.fields | {"depends_on": waits, "parent": above}
        name = f"+{number}"
        drafts.append(Task(name, name, "", order="", column=fields["status"], **fields))
        above = name if drafts[-1].kind else above
    return drafts


def resolve(tx: Transaction, order: Order, date: str = "") -> list[Planned]:
    """The goal first, then each task after those that it waits for. Raises all faults as one."""
    plan, faults = order.plan, Faults(order.plan.name)
    reader = _Reader(tx, _values(order, faults), faults, date)
    faults.check()
    given = {name: Stated(value, 0) for name, value in order.options.items()}
    top = plan.fields | (plan.goal.fields if plan.goal else {}) | given
    if "after" in top:
        faults.add(top["after"].line, "a goal has no `after`; it is done when its tasks are")
    after = [reader.after(step, plan.steps) for step in plan.steps]
    places = {step: n for n, step in enumerate(_in_order(plan, after, faults), bool(plan.goal))}
    planned = []
    if plan.goal:
        own = {name: one for name, one in top.items() if name in _OF_THE_GOAL}
        planned.append(reader.task(plan.goal, own, []))
        planned[0].fields["kind"] = Kind.GOAL
    for index in places:
        shared = (
            _INHERITED
            + (() if after[index] else _FOR_FIRST_STEPS)
            + (() if plan.goal else ("due",))
        )
        step = plan.steps[index]
        fields = {name: top[name] for name in shared if name in top} | step.fields
        one = reader.task(step, fields, [places[other] for other in after[index]])
        if "depends_on" in top and "depends_on" in step.fields and not after[index]:
            one.depends_on.extend(reader.dependencies(top["depends_on"]))
        planned.append(one)
    faults.check()
    return planned


def _values(order: Order, faults: Faults) -> dict[str, str]:
    params = order.plan.params
    for name in order.values.keys() - params.keys():
        advice = point_to("`params` in its header", nearest(name, params))
        advice = advice if params else "its header has no `params`"
        faults.add(0, f"{order.plan.name} takes no '{one_line(name, 40)}'; {advice}")
    found = {**params, **order.values}
    if missing := [f"{name}=..." for name in params if not (found[name] or "").strip()]:
        faults.add(0, f"{order.plan.name} needs {' '.join(missing)}")
    return {name: found[name] or "" for name in params}


def _in_order(plan: Plan, after: list[list[int]], faults: Faults) -> list[int]:
    """The file's own order, as far as the dependencies allow."""
    sorter, ready, found = TopologicalSorter(dict(enumerate(after))), list[int](), []
    try:
        sorter.prepare()
    except CycleError as error:
        ring = [plan.steps[index] for index in error.args[1][::-1]]
        titles = some([one_line(step.title, 40) for step in ring], " -> ")
        faults.add(ring[0].fields["after"].line, f"dependency cycle {titles}")
        return list(range(len(after)))
    while sorter.is_active():
        for index in sorter.get_ready():
            heappush(ready, index)
        found.append(heappop(ready))
        sorter.done(found[-1])
    return found


class _Reader:
    """A list is split before it is filled in, and nothing is filled twice: a value stays text."""

    def __init__(self, tx: Transaction, values: dict[str, str], faults: Faults, date: str) -> None:
        self.tx, self.values, self.faults, self.date = tx, values, faults, date

    def filled(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self.values.get(found[1] or found[2], found[0])

        return re.sub(r"\{\{ *([\w-]+) *\}\}|\{([\w-]+)\}", value, text)

    def items(self, text: str) -> list[str]:
        inner = text[1:-1] if text[:1] + text[-1:] == "[]" else text
        parts = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)""", inner)
        return [one_line(self.filled(_unquoted(part))) for part in parts if part.strip()]

    def task(self, entry: Entry, stated: dict[str, Stated], after: list[int]) -> Planned:
        tx, board = self.tx, self.tx.board
        readers: dict[str, Callable[[str], object]] = {
            "project": lambda text: arguments.project(board, text),
            "priority": lambda text: arguments.priority(board, text),
            "due": self.due,
            "at": lambda text: arguments.moment(text, tx.now),
            "status": self.status,
        }
        fields: dict[str, Any] = {"status": TODO}
        for name, (text, line) in stated.items():
            if name in readers and text:
                typed = self.filled(_unquoted(text)) if line else text  # an option is no template
                value = self.checked(line, readers[name], typed)
            elif name in ("assignee", "tags"):
                items = (one.replace(",", "").lstrip("@#") for one in self.items(text))
                value = arguments.words(items, "")
            else:
                continue
            fields[_ATTRIBUTES.get(name, name)] = value
        title = self.filled(entry.title)
        fields["title"] = self.checked(
            entry.line, arguments.title, title and f"{title} {self.date}"
        )
        body = self.checked(
            entry.line, partial(arguments.text, field="the body"), self.filled(entry.body)
        )
        waits = self.dependencies(stated["depends_on"]) if "depends_on" in stated else []
        return Planned(fields, body or "", after, waits)

    def due(self, text: str) -> float | None:
        if self.date and re.search(r"\b2\d{3}\b", text):
            advice = "count from each chain's start, as in `3d` or `friday`"
            raise MusterError("bad_time", f"a plan that repeats has no fixed due date; {advice}")
        return arguments.due(text, self.tx.now)

    def status(self, text: str) -> str:
        key, meaning = arguments.status(self.tx.board, text)
        if meaning not in (BACKLOG, TODO):
            raise MusterError(
                "bad_status", "a plan's tasks begin in todo or backlog, and no other `status`"
            )
        return key

    def checked(self, line: int, read: Callable[[str], Any], text: str) -> Any:
        try:
            return read(text)
        except MusterError as error:
            self.faults.add(line, error.message)
            return None

    def dependencies(self, stated: Stated) -> list[Task]:
        found = []
        for one in arguments.ids(self.items(stated.value)):
            if self.tx.board.find(one):
                found.append(self.checked(stated.line, partial(adding.dependency, self.tx), one))
            else:
                cause = f"there is no task {one} on the board for `depends_on`"
                self.faults.add(stated.line, f"{cause} (`after` names those of the plan)")
        return found

    def after(self, step: Entry, steps: list[Entry]) -> list[int]:
        """A title may have commas, so the whole line is tried first."""
        text, line = step.fields.get("after", Stated("", 0))
        whole = one_line(self.filled(_unquoted(text)))
        found = []
        for name in [whole] if self.named(whole, steps) else self.items(text):
            fits = self.named(name, steps)
            if len(fits) == 1:
                found += fits
            elif fits:
                lines = " and ".join(str(steps[index].line) for index in fits[:2])
                cause = f"'{name}' fits the tasks on lines {lines}"
                self.faults.add(line, f"{cause}; name them apart for `after`")
            elif name.lower() != "none":
                known = [self.filled(one.fields.get("name", (one.title,))[0]) for one in steps]
                advice = one_line(point_to("its `##` headings", nearest(name, known)), 120)
                self.faults.add(line, f"the plan has no task '{name}' for `after`; {advice}")
        return list(dict.fromkeys(found))

    def named(self, name: str, steps: list[Entry]) -> list[int]:
        def fits(text: str) -> bool:
            return (
                bool(name) and one_line(self.filled(_unquoted(text))).casefold() == name.casefold()
            )

        by_name = [
            n
            for n, one in enumerate(steps)
            if "name" in one.fields and fits(one.fields["name"].value)
        ]
        return by_name or [n for n, one in enumerate(steps) if fits(one.title)]


def _unquoted(text: str) -> str:
    text = text.strip()
    quoted = (
        len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" and text[0] not in text[1:-1]
    )
    return text[1:-1] if quoted else text
