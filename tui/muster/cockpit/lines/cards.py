"""A task in a few short lines."""

from typing import NamedTuple

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, pulls, requests
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.text import BLANK, age, first_that_fits, fit, joined, line, spread, wrap
from muster.model.reasons import NeedKind, Reason
from muster.model.task import CLOSED, IN_PROGRESS, REVIEW, Task
from muster.model.text import one_line
from muster.rules import goals, remotes
from muster.rules.attention import Need
from muster.rules.explain import explain
from muster.rules.review import hand_in_of
from muster.rules.schedule import next_run

_WHY_INKS = {
    **dict.fromkeys((Reason.PROBLEM, Reason.CYCLE, Reason.BAD_DEPENDENCY, Reason.LOGIN), ink.BAD),
    **dict.fromkeys(
        (Reason.HELD, Reason.RETRY, Reason.NO_AGENT, Reason.UNCLAIMED, Reason.USAGE_LIMIT), ink.WARN
    ),
    **dict.fromkeys(
        (Reason.OUTAGE, Reason.TAKEN, Reason.TASK_COST, Reason.DAILY_COST, Reason.DAILY_TOKENS),
        ink.WARN,
    ),
    **dict.fromkeys((Reason.WORKING, Reason.REVIEWING), ink.GOOD),
    **dict.fromkeys((Reason.CLOSED, Reason.STATUS), ink.MUTED),
    **dict.fromkeys((Reason.PROPOSED, Reason.PULL_REQUEST), ink.ACCENT),
    Reason.RED_TARGET: ink.BAD,
    **dict.fromkeys((Reason.REMOTE, Reason.MACHINE, Reason.UNPLACED, Reason.CUT_OFF), ink.WARN),
}
_IN_OWN_WORDS = (NeedKind.QUESTION, NeedKind.GAVE_UP, NeedKind.TAKEN, NeedKind.SILENT)
_UNSAID = ("done", "ready")
_DATED = (Reason.CLOSED, Reason.GOAL)  # their words give the next time


class Card(NamedTuple):
    title: list[Content]
    details: list[Content]

    @property
    def height(self) -> int:
        return len(self.title) + len(self.details)


def task_name(task: Task) -> Content:
    return line((f"#{task.id} ", ink.MUTED), plans.with_project(task), (task.title, ink.TEXT))


def urgent_note(need: Need) -> Content:
    return line(("URGENT", ink.URGENT), (f" {one_line(need.text, 400)}", ink.BAD))


def priority(snapshot: Snapshot, task: Task) -> tuple[str, str]:
    """Capitals mark what is above the middle, so that colour is not the only sign."""
    names = snapshot.board.traits.priorities
    rank = names.index(task.priority) if task.priority in names else len(names)
    word = {"critical": "crit", "medium": "med"}.get(task.priority, task.priority)
    if rank >= len(names) // 2:
        return word, ink.MUTED
    return word.upper(), ink.BAD if rank == 0 else ink.WARN


def standing(snapshot: Snapshot, task: Task) -> tuple[str, str]:
    """Where the task stands, in the dispatcher's own words."""
    why, need = explain(snapshot.s, task), snapshot.needed.get(task.path)
    if need and need.kind == NeedKind.BROKEN:
        return f"! {why.text.removeprefix(task.path).lstrip(': ')}", ink.BAD
    if asked := snapshot.asked(task):
        return f"! {requests.heading(asked)}: {requests.gist(asked.request)}", ink.NEED
    if need and need.kind == NeedKind.URGENT:
        return f"! {urgent_note(need).plain}", ink.BAD
    if why.code == Reason.RED_TARGET:
        return why.text, ink.BAD
    if need:
        return f"! {need.text if need.kind in _IN_OWN_WORDS else why.text}", ink.WARN
    if snapshot.board.record(task).taken and snapshot.board.record(task).run:
        return "you are taking it over", ink.WARN
    return why.text, _WHY_INKS.get(why.code, ink.SOFT)


def since(snapshot: Snapshot, task: Task) -> float:
    """When the task got to where it is."""
    record, status = snapshot.board.record(task), snapshot.s.status(task)
    if status == IN_PROGRESS:
        return record.run.started if record.run else task.claimed_at or task.modified
    if status == REVIEW:
        return hand_in_of(task, record).at
    if status in CLOSED:
        return task.completed or task.updated or task.modified
    return task.created or task.modified


def freeing(snapshot: Snapshot, task: Task) -> Content:
    """Its goal waits on it too, but is no work that could start."""
    held_up = sum(not one.kind for one in snapshot.graph.downstream(task))
    return line((f"frees {held_up}", ink.MUTED)) if held_up else BLANK


def card(snapshot: Snapshot, task: Task, room: int, title_rows: int) -> Card:
    closed = snapshot.s.status(task) in CLOSED
    name = line((task.title, ink.SOFT if closed else ink.TEXT))
    if task.proposed_in and not closed:
        name = line(("◇ ", ink.ACCENT), (task.title, ink.PROPOSED))
    project = BLANK if snapshot.project else plans.project_name(task.project, room)
    due = plans.due(snapshot, task)
    if project and due:
        rows = _flow([project], due, room)
    else:
        rows = [fit(one, room) for one in (project, due) if one]
    rows += _state(snapshot, task, room) + _outlook(snapshot, task, room)
    return Card(wrap(name, room, most=title_rows), rows)


def _state(snapshot: Snapshot, task: Task, room: int) -> list[Content]:
    closed, code = snapshot.s.status(task) in CLOSED, explain(snapshot.s, task).code
    owner = snapshot.s.owner(task)
    when = line((age(snapshot.now - since(snapshot, task)), ink.MUTED))
    frees = freeing(snapshot, task)
    facts = [line((f"#{task.id}", ink.MUTED))]
    facts += [] if closed or task.broken else [line(priority(snapshot, task))]
    if asked := snapshot.asked(task):
        left = line((requests.time_left(asked.request, snapshot.now), ink.WARN))
        who = _flow([line((f"! {asked.run.agent} asks", ink.NEED))], left, room)
        what = wrap((requests.gist(asked.request), ink.CODE), room, most=2)
        return _flow(facts, frees, room) + who + what
    need = snapshot.needed.get(task.path)
    urgent = wrap(urgent_note(need), room, most=2) if need and need.kind == NeedKind.URGENT else []
    if code == Reason.WORKING:
        pull = snapshot.board.record(task).own_pull
        number = pulls.on_a_card(pull, room) if pull else []
        working = fit(line((f"● {owner}", ink.GOOD)), room - when.cell_length - 1)
        return _flow(facts, frees, room) + _flow([working], when, room) + urgent + number

    text, colour = standing(snapshot, task)
    if len(text) - 2 <= room < len(text):
        text = text.removeprefix("! ")
    counted = code == Reason.GOAL and text == str(goals.progress(snapshot.board, task))
    most = 3 if snapshot.board.proposals(task) else 2  # its words end with how many
    most += {Reason.RED_TARGET: 1, Reason.REMOTE: 1, Reason.UNPLACED: 3}.get(code, 0)
    why = urgent or ([] if counted or text in _UNSAID else wrap((text, colour), room, most=most))
    if pull := remotes.shown_pull(snapshot.board.record(task)):
        said = urgent or code != Reason.PULL_REQUEST
        why = [
            *(why if said else []),
            *pulls.on_a_card(pull, room, in_full=not said, needed=bool(need)),
        ]
    if frees:
        why[-1:] = _flow(why[-1:], frees, room)
    facts += [line((owner, ink.MUTED))] if owner else []
    return _flow(facts, when, room) + why


def _outlook(snapshot: Snapshot, task: Task, room: int) -> list[Content]:
    """What is to come of it: its rework, its own tasks, and its next time."""
    board, now = snapshot.board, snapshot.now
    is_rework = task.status not in CLOSED and not task.held
    returned = board.record(task).returned.partition("\n")[0] if is_rework else ""
    rows = [line((returned and f"↩ {returned}", ink.WARN)), plans.progress(snapshot, task, room)]
    if (again := next_run(board, task, now)) and explain(snapshot.s, task).code not in _DATED:
        words = (f"{word} {plans.when(again, now)}" for word in ("repeats", "next"))
        rows.append(first_that_fits(room, *(line((one, ink.MUTED)) for one in words)))
    return [fit(row, room) for row in rows if row]


def _flow(left: list[Content], right: Content, room: int) -> list[Content]:
    """Words on the left and one token on the right, on a second row if one is too short."""
    words = joined(left, " ")
    if not (words and right):
        return [fit(words or right, room)]
    if words.cell_length + right.cell_length < room:
        return [spread(words, right, room)]
    if len(left) > 2:
        return [fit(joined(left[:-1], " "), room), spread(left[-1], right, room)]
    return [fit(words, room), right]
