"""`muster revert`: a new task takes the change back, and the old one is held."""

from typing import NamedTuple

from msgspec.structs import replace

from muster.forges.connect import Origin
from muster.git.commands import git, make_commit
from muster.git.repository import changed_between, contains, resolve, target_tip
from muster.git.reverting import landed_commit, span_of, without
from muster.git.workspace import target_of
from muster.model.board import Board
from muster.model.errors import MusterError, NothingToDo
from muster.model.record import HandIn, Record
from muster.model.secrets import redact
from muster.model.task import CLOSED, DONE, IN_PROGRESS, REVIEW, TODO, Kind, Task
from muster.model.text import one_line, some, some_paths
from muster.operations import adding, arguments, consequences, lifecycle, places, rewinds
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions, remotes, review
from muster.rules.dependencies import ancestors, is_done, open_children
from muster.rules.explain import explain
from muster.store.store import Store
from muster.store.transaction import Transaction


class _Undoing(NamedTuple):
    top: str
    target: str
    tip: str
    landed: str
    span: tuple[str, str]  # commits that differ by what it brought
    tree: str  # the target's, without it


def fetch_first(store: Store, task_id: str) -> None:
    """Outside the board's lock. With the remote down, what was last fetched will do."""
    board = store.load()
    task = board.get(task_id)
    scope, handed = board.scope(task), board.record(task).hand_in
    top, target = store.repository(scope), (handed and handed.target) or target_of(store, scope)
    if not (top and target and store.uses_accepted_settings()):  # they name a token
        return
    if remotes.pushes(scope) and not remotes.why_out_of_reach(board, scope):
        Origin.of(top, scope).try_to_fetch(target)


def revert(tx: Transaction, task_id: str, reason: str = "") -> VerbResult:
    permissions.require(tx.board, tx.actor, "revert")
    require_current_worker(tx, "revert")
    task, reason = tx.board.get(task_id), arguments.text(reason, "the reason")
    undoing, on_top = _undoing(tx, task), _on_top(tx.board, task)
    is_there = undoing.tree != resolve(undoing.top, f"{undoing.tip}^{{tree}}")
    taker = _add_revert(tx, task, undoing, reason) if is_there else None
    task = _hold(tx, tx.board.get(task.id), undoing, reason, taker)
    said = [f"{task.id} is held, and {undoing.target} has none of its changes any more"]
    if taker:
        taker = tx.update(taker, "submit", f"reverts {task.id}", fields={"hold": None})
        said = [
            f"{task.id} is held, and task {taker.id} reverts it ({explain(tx.state, taker).text})"
        ]
    landed = [one.id for one in on_top if is_done(tx.board, one)]
    begun = [one.id for one in on_top if tx.board.record(one).branch]
    if landed:
        said.append(f"{some(landed)} landed on top of it, and stay{'' if landed[1:] else 's'}")
    said += [f"{some(begun)} cannot land before it is done again"] if begun else []
    return VerbResult(task, "; ".join(said))


def _undoing(tx: Transaction, task: Task) -> _Undoing:
    rewinds.refuse_if_rewound(tx, task)
    record, scope = tx.board.record(task), tx.board.scope(task)
    handed = record.hand_in
    past_merge = handed and handed.landed and not record.branch and (task.kind or not handed.final)
    if not (is_done(tx.board, task) or past_merge):
        again = record.finishes and record.finishes[-1].reverted
        cause = "has been reverted already" if again else "has not landed"
        cause = "is merged, and has to finish first" if record.merged_on_forge else cause
        raise MusterError("wrong_step", f"{task.id} {cause}: {explain(tx.state, task)}")
    if record.run:
        raise MusterError("running", f"the {record.run.kind} of {task.id} is running; wait for it")
    if not (handed and handed.commit) or handed.is_empty or scope.workspace != "worktree":
        raise NothingToDo("nothing_to_do", f"Muster merged nothing for {task.id}")
    top = places.repository_for_worktrees(tx.store, scope)
    target = handed.target or target_of(tx.store, scope) or ""
    if (tip := target_tip(top, scope.remote, target)) is None:
        raise MusterError("no_target", places.no_target(top, target).text)
    if (landed := landed_commit(top, handed, tip)) is None:
        raise NothingToDo("nothing_to_do", f"{task.id} was finished without a merge")
    own = record.pull and record.pull.pushed == handed.commit and record.pull.head
    if (span := span_of(top, handed, landed, own or None)) is None:
        raise MusterError("git_failed", f"git no longer has the commits of {task.id}")
    if not changed_between(top, *span):
        raise NothingToDo("nothing_to_do", f"{target} had all of {task.id} before it landed")
    if not contains(top, tip, landed) and contains(top, f"refs/heads/{target}", landed):
        advice = f"`git push {scope.remote} {target}` first, or take it off with git"
        raise MusterError("wrong_step", f"{task.id} is only in your own {target}; {advice}")
    if (found := without(top, span, tip)).conflicts:
        cause = f"reverting {task.id} conflicts with later changes to {some_paths(found.conflicts)}"
        log = ("log", "-3", "--first-parent", "--no-show-signature", "--format=%h %s")
        later = git(top, "--literal-pathspecs", *log, f"{landed}..{tip}", "--", *found.conflicts)
        by = f" ({'; '.join(one_line(one, 60) for one in later.splitlines())})" if later else ""
        advice = "nothing was changed. Revert those first, or add a task that takes it out"
        raise MusterError("conflict", f"{cause}{by}; {advice}")
    return _Undoing(top, target, tip, landed, span, found.tree)


def _on_top(board: Board, task: Task) -> list[Task]:
    """All that depends on it, however far off, or on a goal that it is part of."""
    users: dict[str, list[Task]] = {}
    for one in board.tasks.values():
        for other in filter(None, map(board.find, one.dependencies)):
            users.setdefault(other.key, []).append(one)
    reached, found = [task], {task.key: task}
    for one in reached:
        sources = [one, *ancestors(board, one)]
        for user in (user for source in sources for user in users.get(source.key, ())):
            for other in (user, *(board.children(user) if user.kind else ())):
                reached += [] if other.key in found else [other]
                found[other.key] = other
    return sorted((one for one in reached[1:] if not one.kind), key=lambda one: one.order)


def _add_revert(tx: Transaction, task: Task, undoing: _Undoing, reason: str) -> Task:
    """It is held until all is in place, so that after a crash no agent is given it."""
    top, title = undoing.top, one_line(f"Revert task {task.id}: {task.title}", 200)
    pull = remotes.shown_pull(tx.board.record(task))
    what = f"pull request #{pull.number}, merged as" if pull else "commit"
    note = "\n\n".join(filter(None, [reason, f"This reverts {what} {undoing.landed}."]))
    fields = {
        "status": REVIEW,
        "title": title,
        "priority": tx.board.traits.priorities[0],
        "assignees": task.assignees,
        "tags": task.tags,
        "hold": f"`muster revert {task.id}` was cut short; archive this",
    }
    placing = adding.Placing(project=tx.board.worked_in(task) or task.project)
    taker = adding.create(
        tx, fields, [], f"Take task {task.id} off {undoing.target}.\n\n{note}", placing
    )
    commit = make_commit(top, undoing.tree, [undoing.tip], f"{title}\n\n{redact(note)}")
    with places.on_new_branch(tx, taker, tx.board.record(taker), undoing.target) as record:
        git(top, "update-ref", f"refs/heads/{record.branch}", commit)
        handed = HandIn(1, tx.now, note=note, by_operator=True, reverts=task.id)
        return tx.update(taker, "", record=replace(record, in_review=True, hand_in=handed))


def _hold(tx: Transaction, task: Task, undoing: _Undoing, reason: str, taker: Task | None) -> Task:
    record = tx.board.record(task)
    if record.hand_in and not record.hand_in.final:  # it was stopped, or `on_approved` failed
        record = lifecycle.closed(record)
    if not (record.finished and record.finishes):
        at = task.completed or tx.now
        record = consequences.finished(record, review.finish_of(record, record.hand_in, at))
    goals = _finished_by(tx.board, task)
    why = f":\n\n{reason}" if reason else "."
    feedback = (
        f"Your work on this task landed, and the operator has reverted it{why}\n\n"
        f"It is no longer in this folder. `git diff {undoing.span[0]:.12} {undoing.span[1]:.12}` "
        "shows what landed."
    )
    record = replace(lifecycle.fresh_counts(_taken_back(record)), feedback=feedback)
    record = replace(record, returned=one_line(f"It was reverted: {reason}".rstrip(": "), 300))
    waits = (*task.depends_on, taker.id) if taker else task.depends_on
    fields: dict[str, object] = {"status": TODO, "kind": None, "depends_on": waits}
    fields |= {"hold": one_line(f"reverted: {reason}".rstrip(": "), 300)}
    by = f" by task {taker.id}" if taker else ""
    note = f"Reverted{by}: {reason}".rstrip(": ")
    task = tx.update(task, "revert", reason, fields=fields, record=record, note=note)
    for goal in goals:
        again = {"status": IN_PROGRESS, "kind": Kind.GOAL}
        record = _taken_back(tx.board.record(goal))
        tx.update(goal, "move", f"{task.id} was reverted", fields=again, record=record)
    return task


def _finished_by(board: Board, task: Task) -> list[Task]:
    """The goals above it that are done because it is."""
    found = []
    for goal in ancestors(board, task) if task.status in CLOSED else ():
        if goal.status != DONE or open_children(board, goal) or not is_done(board, goal):
            break
        found.append(goal)
    return found


def _taken_back(record: Record) -> Record:
    last = [replace(one, reverted=True) for one in record.finishes[-1:]]
    return replace(record, finished=None, finishes=(*record.finishes[:-1], *last))
