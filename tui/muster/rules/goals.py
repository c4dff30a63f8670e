"""Goals and proposals: how far a parent's tasks have got, and what a verdict means for them."""

from enum import Enum, auto
from typing import NamedTuple

from muster.model.board import Board
from muster.model.reasons import Reason, Why
from muster.model.settings import HUMAN
from muster.model.spelling import local_minute
from muster.model.task import ARCHIVED, CLOSED, Kind, Task
from muster.model.text import some, span
from muster.rules import parts, spend
from muster.rules.dependencies import ancestors, is_done, open_children, unmet
from muster.rules.schedule import next_chain


class Progress(NamedTuple):
    done: int
    total: int  # cancelled tasks are no part of it

    def __str__(self) -> str:
        return f"{self.done} of {self.total} done"


def progress(board: Board, task: Task) -> Progress | None:
    if not (board.children(task) or task.kind == Kind.GOAL) or task.kind == Kind.SCHEDULE:
        return None
    done = sum(is_done(board, child) for child in board.children(task))
    return Progress(done, done + len(open_children(board, task)))


def descendants(board: Board, task: Task) -> list[Task]:
    seen, found = {task.key}, [task]
    for one in found:
        news = [child for child in board.children(one) if child.key not in seen]
        seen.update(child.key for child in news)
        found += news
    return found[1:]


def spent_on(board: Board, task: Task) -> spend.Spend:
    """The task and all that is under it."""
    records = [board.record(one) for one in (task, *descendants(board, task))]
    under_way = spend.under_way(board, (record.run for record in records))
    return spend.total([*(run for record in records for run in record.runs), *under_way])


def was_worked_on(board: Board, task: Task) -> bool:
    """Such a task is a goal only from its approval until its children are done."""
    handed = board.record(task).hand_in
    return bool(handed and handed.final)


def waits_for_children(board: Board, task: Task) -> bool:
    return bool(open_children(board, task) or parts.astray(board, task))


def is_complete(board: Board, goal: Task) -> bool:
    if goal.kind != Kind.GOAL or goal.status in CLOSED or goal.held or goal.proposed_in:
        return False
    if goal.problems or board.record(goal).open or waits_for_children(board, goal):
        return False
    delivered = any(is_done(board, one) for one in board.children(goal))
    return was_worked_on(board, goal) or (delivered and not unmet(board, goal))


def why_not_work(board: Board, task: Task, now: float) -> Why | None:
    """For a task that is not one to give to an agent, or not yet."""
    if task.status in CLOSED or board.record(task).open:
        return None
    if stranded := why_stranded(board, task):
        return stranded
    if task.proposed_in:
        advice = f"it starts once you approve {task.proposed_in}"
        return Why(Reason.PROPOSED, f"proposed in {task.proposed_in}", advice)
    if task.kind == Kind.SCHEDULE:
        if (moment := next_chain(board, task, now)) is None:
            return Why(Reason.GOAL, "has no schedule", f"`muster edit {task.id} --cron` sets one")
        return Why(Reason.GOAL, f"next chain {local_minute(moment)}")
    if done := task.kind and progress(board, task):
        if done.total:
            return Why(Reason.GOAL, f"{'approved, ' if was_worked_on(board, task) else ''}{done}")
        return Why(Reason.GOAL, "a goal with no tasks", f"`muster add --parent {task.id}` adds one")
    if stopped := why_goal_stops(board, task):
        return stopped
    for goal in _goals_above(board, task):
        if goal.status not in CLOSED and goal.scheduled_for and goal.scheduled_for > now:
            return Why(
                Reason.SCHEDULED, f"starts in {span(goal.scheduled_for - now)}, with {goal.id}"
            )
    return None


def _goals_above(board: Board, task: Task) -> list[Task]:
    return [one for one in ancestors(board, task) if one.kind == Kind.GOAL] if task.parent else []


def why_goal_stops(board: Board, task: Task) -> Why | None:
    """What keeps a task from starting and, if it has started, from landing."""
    for above in ancestors(board, task) if task.parent else ():
        if doubt := parts.doubt_about(board, above):
            advice = f"`muster why {above.id}` says what to do"
            return Why(Reason.GOAL, f"its parent {above.id} {doubt}", advice)
        if above.kind == Kind.GOAL and above.held and above.status not in CLOSED:
            advice = f"`muster unblock {above.id}` frees it"
            return Why(Reason.GOAL, f"its goal {above.id} is held", advice)
    return _why_goal_is_gone(board, task)


def _why_goal_is_gone(board: Board, task: Task) -> Why | None:
    line = [task, *ancestors(board, task)] if task.parent else []
    for child, goal in zip(line, [*line[1:], None], strict=False):
        frees = f"`muster edit {child.id} --parent none` frees it"
        if parts.has_lost_its_goal(board, child):
            advice = f"bring its file back, or {frees}"
            return Why(Reason.GOAL, f"its goal {child.parent} is missing", advice)
        if goal and goal.kind == Kind.GOAL and _is_cancelled(board, goal):
            advice = f"`muster archive {goal.id}` cancels it too, and {frees}"
            return Why(Reason.GOAL, f"its goal {goal.id} was cancelled", advice)
    return None


def why_stranded(board: Board, task: Task) -> Why | None:
    """A wait that nothing but a person will end."""
    if board.record(task).open:
        return _why_goal_is_gone(board, task)
    if task.proposed_in:
        planner = board.find(task.proposed_in)
        undecided = planner and planner.status not in CLOSED and not _was_approved(board, planner)
        if undecided or fate_of(board, task):
            return None
        advice = f"`muster move {task.id} todo --force` accepts it, and `muster archive` drops it"
        return Why(
            Reason.PROPOSED, f"proposed in {task.proposed_in}, which was never approved", advice
        )
    if gone := _why_goal_is_gone(board, task):
        return gone
    if task.kind != Kind.GOAL or open_children(board, task):
        return None
    finishes = f"`muster move {task.id} done --force`"
    if lost := parts.astray(board, task):
        advice = f"bring that back, or {finishes} goes without"
        return Why(Reason.GOAL, f"the file of its task {some(lost)} is missing or broken", advice)
    children = board.children(task)
    cancelled = children and all(_is_cancelled(board, one) for one in children)
    if cancelled and not was_worked_on(board, task):
        advice = f"add one, `muster archive {task.id}`, or {finishes}"
        return Why(Reason.GOAL, "all its tasks were cancelled", advice)
    return None


def _was_approved(board: Board, planner: Task) -> bool:
    return planner.kind == Kind.GOAL and was_worked_on(board, planner)


def _is_cancelled(board: Board, task: Task) -> bool:
    return task.status == ARCHIVED and not is_done(board, task)


class Fate(Enum):
    ACCEPTED = auto()
    WITHDRAWN = auto()


def fate_of(board: Board, proposal: Task) -> Fate | None:
    """It follows from the verdicts, so no crash can start a proposal or strand one."""
    planner = board.find(proposal.proposed_in or "")
    if not planner or planner.broken or planner.key in board.clashes or board.is_rewound(planner):
        return None
    record = board.record(planner)
    verdicts = [one for one in record.verdicts if proposal.key in one.proposed]
    if not all(one.approved for one in verdicts):
        return Fate.WITHDRAWN
    handed = record.hand_in
    yours = {one.revision for one in verdicts if one.seat == HUMAN}
    if handed and handed.final and handed.revision in yours:
        return Fate.ACCEPTED
    return Fate.WITHDRAWN if _is_cancelled(board, planner) else None
