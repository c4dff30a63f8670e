"""A task's place among those of its priority. `model.task.position_of` has the notation."""

from muster.model.errors import MusterError, naming
from muster.model.task import CLOSED, Task, position_of
from muster.operations import arguments
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.store.transaction import Transaction


def position_before(tx: Transaction, task: Task, typed: str, priority: str | None) -> str | None:
    """The `sort_before` that puts it directly before that task. None, for no task, is by its id."""
    if not arguments.ids([typed]):
        return None
    with naming("before"):
        other, priority = tx.board.get(typed), priority or task.priority
    if other.key == task.key or other.status in CLOSED:
        cause = "itself" if other.key == task.key else f"{other.id}, which is {other.status}"
        raise MusterError("wrong_step", f"{task.id} cannot go before {cause}")
    if other.priority != priority:
        advice = f"add --priority {other.priority}"
        cause = f"before: {other.id} is {other.priority}, not {priority}"
        raise MusterError("wrong_step", f"{cause}; {advice}")
    anchor, upper = position_of(other.key, other.sort_before)
    peers = (
        position_of(one.key, one.sort_before) for one in _peers(tx, other) if one.key != task.key
    )
    lower = max((d for at, d in peers if at == anchor and (d < upper or not upper)), default="")
    digits, named = _between(lower, upper), tx.board.by_key.get(anchor)
    return (named.id if named else anchor) + ("" if digits == "5" else f"/{digits}")


def move_past(tx: Transaction, task_id: str, other_id: str) -> VerbResult:
    """To the other side of a neighbour on the screen, where a filter may hide some between."""
    permissions.require(tx.board, tx.actor, "prioritise")
    task, other = tx.board.get(task_id), tx.board.get(other_id)
    if other.priority != task.priority:
        end = "first" if other.order < task.order else "last"
        raise MusterError("at_limit", f"{task.id} is already the {end} {task.priority} task there")
    moved, target, side = task, other, "before"
    if task.order < other.order:
        following = next((one for one in _peers(tx, task) if one.order > other.order), None)
        moved, target, side = (task, following, "after") if following else (other, task, "after")
    fields = {"sort_before": position_before(tx, moved, target.id, None)}
    tx.update(moved, "edit", f"before {target.id}", fields=fields)
    return VerbResult(tx.board.get(task_id), f"{task.id} goes {side} {other.id}")


def _peers(tx: Transaction, task: Task) -> list[Task]:
    return [one for one in tx.state.open_tasks if one.priority == task.priority]


def _between(lower: str, upper: str) -> str:
    """The digits of a short fraction between two others. No `upper` is one."""
    places = 0
    while True:
        places += 1
        low = int(lower.ljust(places, "0")[:places])
        high = (
            int(upper.ljust(places, "0")[:places]) + bool(upper[places:]) if upper else 10**places
        )
        if high - low > 1:
            return f"{(low + high) // 2:0{places}}".rstrip("0")
