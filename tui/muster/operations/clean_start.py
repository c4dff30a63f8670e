"""Starting a task over: keep the old work, let go of it in the record, and only then tidy up."""

from contextlib import suppress

from msgspec.structs import replace

from muster.git import removal
from muster.git.keeping import keep
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import Record
from muster.model.task import Task
from muster.operations import consequences, lifecycle, places
from muster.store.files import safe_name
from muster.store.transaction import Transaction

STARTED_OVER = "Started over."  # opens the note, by which a prompt tells what is past


def start_clean(tx: Transaction, task: Task) -> str | None:
    """The ref that has the old work, if there was any. The task must have no open run.

    This saves the task and its record, so read both again. Holds and counts stay as they are.
    """
    for proposal in tx.board.proposals(task):
        consequences.withdraw(tx, proposal)
    if tx.board.has_lost_its_project(task):  # so its repository is not known, and all there stays
        stored = tx.board.record(task)
        _save(tx, task, replace(stored, branch=None, place=None, kept=places.with_kept(stored)), "")
        return None
    record = places.found_again(tx, task, tx.board.record(task))
    if not (record.place and record.place.branch):
        # The old edits stay in the shared folder, so they stay in the task's diff.
        stays = record.place and record.project == tx.board.scope_named(task.project).project
        left = places.in_folder(tx, task, record) if stays else replace(record, place=None)
        _save(tx, task, left, "")
        return None
    places.repository_for_worktrees(tx.store, tx.board.scope(task))
    tree = Worktree(workspace_for(tx.store, tx.board.scope(task), task, record))
    ref, whole = keep(tree, safe_name(task.key))
    left = replace(record, branch=None, place=None, kept=places.with_kept(record))
    where = [f"The old work is kept as {ref}."] if ref else []
    where += [] if whole else [f"What git could not take is still in {tree.path}."]
    task = _save(tx, task, left, " ".join(where))
    if whole and (record.branch or tree.exists):
        with suppress(MusterError, OSError):  # it stays listed as kept
            removal.remove(tree)
            others = tuple(one for one in left.kept if one.name != record.place.name)
            tx.update(task, "", record=replace(tx.board.record(task), kept=others))
    return ref


def _save(tx: Transaction, task: Task, record: Record, where: str) -> Task:
    """What a repeating task was finished on before is no part of this try."""
    finished = [one for one in (*record.earlier, record.hand_in) if one and one.final]
    last = finished[-1] if finished else None
    fresh = replace(
        record,
        lease=None,
        in_review=False,
        hand_in=last,
        earlier=tuple(finished[:-1]),
        verdicts=tuple(one for one in record.verdicts if last and one.revision <= last.revision),
        comments=(),
        shown=(),
        obstacle=None,
        reserved=None,
        feedback=None,
        returned="",
        thread=None,
    )
    fields, note = lifecycle.requeue_fields(task), f"{STARTED_OVER} {where}"
    return tx.update(task, "", fields=fields, record=fresh, note=note)
