"""What happened on the board since a moment: the facts of `muster report`."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from muster.git import diffs
from muster.model.errors import MusterError
from muster.model.reasons import NeedKind
from muster.model.record import Finish, Run
from muster.model.settings import OPERATOR, project_key
from muster.model.task import Task
from muster.rules import projects, spend
from muster.rules.attention import Need, needs
from muster.rules.board_state import BoardState
from muster.rules.readiness import why_paused
from muster.rules.schedule import next_run
from muster.rules.stats import finishes
from muster.store import activity
from muster.store.store import Store

_COUNTED = 300  # hand-ins whose lines are counted, as each takes git
_SETBACKS = ("fail", "gate", "conflict", "reject", "hold")
_SAME_MOMENT = 2


class Lines(NamedTuple):
    files: tuple[str, ...]
    added: int
    removed: int


class Finished(NamedTuple):
    task: Task
    finish: Finish
    lines: Lines | None
    spend: spend.Spend  # of this time round
    unattended: bool  # no person looked at it


class Failed(NamedTuple):
    task: Task
    counts: Counter[str]  # by the log's action
    cause: str  # of the last


class Report(NamedTuple):
    name: str
    for_client: bool  # so it quotes nothing that was meant for the operator or an agent
    since: float
    now: float
    finished: list[Finished]  # oldest first
    failed: list[Failed]
    needs: list[Need]
    waiting: list[Task]  # the other open tasks
    repeats: list[tuple[float, Task]]
    spend: spend.Spend
    by_project: dict[str, spend.Spend]


def report(
    store: Store,
    s: BoardState,
    since: float,
    project: str | None = None,
    among: Sequence[Task] | None = None,
) -> Report:
    """Of the board, of one project, or of some tasks. It runs git: keep it off a UI loop."""
    board, key = s.board, project_key(project)
    tasks = list(board.tasks.values() if among is None else among)
    tasks = projects.tasks_of(tasks, key) if project else tasks
    chosen = {task.key: task for task in tasks}
    logged: dict[str, list[activity.Entry]] = {}
    for entry in activity.since(store.log_path, since):
        task = board.find(entry.task) if entry.task else None
        if task and task.key in chosen and entry.at >= (task.created or 0) - _SAME_MOMENT:
            logged.setdefault(task.key, []).append(entry)
    done = [one for task in tasks for one in _finished(s, task, since, logged.get(task.key, []))]
    done = [_without_urgent_note(one) for one in done] if project else done
    done.sort(key=lambda one: (one.finish.at, one.task.order))
    done[-_COUNTED:] = [
        one if project and one.finish.mixed else one._replace(lines=_lines(store, s, one))
        for one in done[-_COUNTED:]
    ]
    needed = [n for n in needs(s) if n.task and n.task.key in chosen and n.kind != NeedKind.SILENT]
    needed = [need for need in needed if not (project and need.kind == NeedKind.URGENT)]
    listed = {need.task.key for need in needed if need.task}
    runs = _runs(s, since, among)
    runs = {key: runs.get(key, [])} if project else runs
    known = projects.names(board)
    return Report(
        name=project or board.name,
        for_client=bool(project),
        since=since,
        now=s.now,
        finished=done,
        failed=[
            one
            for key in sorted(logged, key=lambda key: chosen[key].order)
            if (one := _failed(chosen[key], logged[key]))
        ],
        needs=needed,
        waiting=[
            task
            for task in s.open_tasks
            if task.key in chosen and task.key not in listed
            if not (task.proposed_in or task.shelved)
            if not ((task.scheduled_for or task.kind) and _next_time(s, task))
        ],
        repeats=sorted(
            ((at, task) for task in tasks if (at := _next_time(s, task))),
            key=lambda one: (one[0], one[1].order),
        ),
        spend=spend.total(run for group in runs.values() for run in group),
        by_project={known.get(key, key): spend.total(group) for key, group in sorted(runs.items())},
    )


def _without_urgent_note(done: Finished) -> Finished:
    return done._replace(finish=replace(done.finish, note="")) if done.finish.urgent else done


def _next_time(s: BoardState, task: Task) -> float | None:
    waits = task.proposed_in or task.held or (task.cron and why_paused(s, task))
    return None if waits else next_run(s.board, task, s.now)


def _runs(s: BoardState, since: float, among: Sequence[Task] | None) -> dict[str, list[Run]]:
    """A task that has been deleted has still cost what it did."""
    if among is None:
        return spend.by_project(s.board, since)
    found: dict[str, list[Run]] = {}
    for task in among:
        record = s.board.record(task)
        runs = [run for run in record.runs if (run.ended or 0) >= since]
        if runs := runs + spend.under_way(s.board, [record.run]):
            found.setdefault(project_key(task.project), []).extend(runs)
    return found


def _finished(
    s: BoardState, task: Task, since: float, logged: list[activity.Entry]
) -> list[Finished]:
    """Only the log knows of the earlier repeats that the first release finished."""
    record, known = s.board.record(task), finishes(s.board, task)
    if task.cron:
        until = known[0].at - _SAME_MOMENT if known else s.now
        known[:0] = [Finish(e.at) for e in logged[::-1] if e.action == "done" and e.at < until]
    found, runs = [], sorted(record.runs, key=_end) if known else []
    for before, finish in zip([None, *known], known, strict=False):
        if finish.at >= since:
            began = before.at if before else 0
            first, last = (bisect(runs, moment, key=_end) for moment in (began, finish.at + 1))
            handed_in = bool(finish.author) and not task.kind
            alone = handed_in and OPERATOR not in finish.approved_by
            found.append(Finished(task, finish, None, spend.total(runs[first:last]), alone))
    return found


def _end(run: Run) -> float:
    return run.ended or 0


def _lines(store: Store, s: BoardState, done: Finished) -> Lines | None:
    base, content = done.finish.base, done.finish.content
    project = s.board.record(done.task).project
    if base and content and (top := store.repository(s.board.scope_named(project))):
        with suppress(MusterError, OSError):  # git may have dropped an old repeat's work
            if files := diffs.counted(top, base, content, store.paths_in(top)):
                added = sum(one.added or 0 for one in files)
                removed = sum(one.removed or 0 for one in files)
                return Lines(tuple(one.path for one in files), added, removed)
    return None


def _failed(task: Task, logged: list[activity.Entry]) -> Failed | None:
    setbacks = [e for e in logged if e.action in _SETBACKS and e.detail != "passed"]
    setbacks += [e for e in logged if e.action == "release" and e.detail.endswith("lease expired")]
    if all(entry.action == "reject" for entry in setbacks):  # an ordinary round of review
        return None
    last = max(setbacks, key=lambda entry: entry.at)
    return Failed(task, Counter(entry.action for entry in setbacks), last.detail)
