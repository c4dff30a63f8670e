"""A plan that repeats. Its schedule is a task, whose body says how to make each chain."""

import json
import re
from textwrap import dedent, indent

import msgspec
from msgspec import Struct

from muster.model.errors import MusterError, UsageError
from muster.model.spelling import local_day, local_minute
from muster.model.task import TODO, Kind, Task
from muster.model.text import one_line
from muster.operations import adding, arguments, lifecycle, planning
from muster.operations.perform import VerbResult
from muster.operations.planning import Order
from muster.rules import permissions
from muster.store import body
from muster.store.plan_file import parse_plan
from muster.store.templates import read_template
from muster.store.transaction import Transaction

_INDENT = "    "  # in which no heading or mention of the plan's counts as the schedule's own


def add_schedule(tx: Transaction, order: Order, cron: str, template: str | None) -> VerbResult:
    """A template is read anew each time, and any other plan is kept in the schedule's file."""
    permissions.require(tx.board, tx.actor, "make a plan repeat")
    options = dict(order.options)
    fields = adding.schedule(tx, options.pop("at", None), cron, Kind.SCHEDULE)
    if not fields["cron"]:
        raise UsageError("bad_cron", "--cron needs a schedule, such as '0 9 * * 1'")
    first = planning.resolve(tx, order._replace(options=options), date(tx, cron))[0].fields
    title = first["title"].removesuffix(date(tx, cron)).strip()
    fields |= {
        "title": title,
        "cron_last_run": None,
        "status": TODO,
        "kind": Kind.SCHEDULE,
        "project": first.get("project"),
    }
    # The schedule's own fields hold for its chains, so that they can be edited like any task's.
    options.pop("project", None)
    fields["assignees"] = arguments.words([options.pop("assignee", "")], "@")
    fields["tags"] = arguments.words([options.pop("tags", "")], "#")
    if priority := options.pop("priority", None):
        fields["priority"] = arguments.priority(tx.board, priority)
    recipe = {"template": template, "values": dict(order.values), "options": options}
    text = json.dumps({key: value for key, value in recipe.items() if value}, ensure_ascii=False)
    parts = ["This makes a fresh, dated chain each time.", "## Recipe", indent(text, _INDENT)]
    if not template:
        source = arguments.text(order.plan.source, "the plan")
        parts += ["## Plan", indent(source, _INDENT)]
    task = adding.create(tx, fields, [], "\n\n".join(parts), adding.Placing())
    return VerbResult(task, f"Added {task.id}: {lifecycle.standing(tx, task).partition(': ')[2]}")


def date(tx: Transaction, cron: str) -> str:
    """With the time, if there may be more chains in a day."""
    often = not all(field.isdecimal() for field in cron.split()[:-3])
    return f"({local_minute(tx.now) if often else local_day(tx.now)})"


def make_chain(tx: Transaction, schedule: Task) -> None:
    """The chain comes first. If a crash keeps the schedule from moving on, it is not made twice."""
    cron, last = schedule.cron or "", schedule.cron_last_run or 0
    if not any(int(one.created or 0) > last for one in tx.board.children(schedule)):
        try:
            planned = planning.resolve(tx, _order(tx, schedule), date(tx, cron))
            planning.put_on_board(tx, planned, adding.Placing(schedule, project=schedule.project))
        except MusterError as error:
            lifecycle.give_up(tx, schedule, tx.board.record(schedule), error.message, fields={})
            return
    fields = {"cron_last_run": tx.now, "scheduled_for": None}
    tx.update(tx.board.by_key[schedule.key], "repeat", cron, fields=fields)


class _Recipe(Struct):
    template: str | None = None
    values: dict[str, str] = {}
    options: dict[str, str] = {}


def _order(tx: Transaction, schedule: Task) -> Order:
    text = tx.store.body(schedule)

    def block(title: str) -> str:
        lines = "".join(body.sections(text, title)[:1]).split("\n")
        indented = (re.sub(r"^\t", _INDENT, one) for one in lines if one[:1] in " \t")
        return dedent("\n".join(indented)).strip("\n")

    try:
        recipe = msgspec.json.decode(block("recipe"), type=_Recipe)
    except msgspec.DecodeError as error:
        raise MusterError("bad_plan", f"its Recipe cannot be read: {error}") from None
    own = {
        "project": schedule.project or "",
        "assignee": ",".join(schedule.assignees),
        "tags": ",".join(schedule.tags),
        "priority": ""
        if schedule.priority == tx.board.traits.usual_priority
        else schedule.priority,
    }
    options = recipe.options | {name: value for name, value in own.items() if value}
    if recipe.template:
        return Order(read_template(tx.store, recipe.template), recipe.values, options)
    _refuse_unindented_plan(text)
    return Order(parse_plan("its Plan", block("plan")), recipe.values, options)


def _refuse_unindented_plan(text: str) -> None:
    """The chain would be made without that line, and after a heading without the rest."""
    kept = re.search(r"(?ims)^## +plan *$(.*?)(?=^## +(?:notes|muster) *$|^<!--|\Z)", text)
    if stray := kept and re.search(r"(?m)^\S.*", kept[1]):
        line = one_line(stray[0], 40)
        raise MusterError("bad_plan", f"'{line}' under its Plan needs four spaces before it")
