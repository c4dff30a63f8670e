"""Commands that move, hold and free tasks."""

import sys

import click

from muster.cli.session import Session, completing, task_argument, text_or_stdin, verb
from muster.model.task import STATUSES
from muster.operations import holds, moving, rewinds


@verb("move", "muster move 28 backlog", "muster move 28 done --force")
@task_argument
@click.argument("status", shell_complete=completing(STATUSES))
@click.option("--force", is_flag=True, help="Skip any step that is due. This is logged.")
def move(session: Session, task_id: str, status: str, force: bool) -> None:
    """Move a task to another status."""
    session.change(moving.move, task_id, status, force=force)


@verb("archive", "muster archive 28")
@task_argument
def archive(session: Session, task_id: str) -> None:
    """Put a task away. If it is unfinished, this cancels it.

    A goal's open tasks are cancelled with it. A proposed task is dropped from its plan.
    """
    session.change(moving.archive, task_id)


@verb("block", 'muster block 30 "waiting on the vendor key"')
@task_argument
@click.argument("reason", nargs=-1, required=True, metavar="REASON")
def block(session: Session, task_id: str, reason: tuple[str, ...]) -> None:
    """Hold a task until somebody unblocks it.

    A running task's run is ended, and its work is kept. Only `on_approved` is left to finish, and
    an agent that blocks its own task has a minute to end.
    """
    session.change(holds.block, task_id, text_or_stdin(" ".join(reason)))


@verb("unblock", "muster unblock 30")
@task_argument
def unblock(session: Session, task_id: str) -> None:
    """Lift a hold."""
    session.change(holds.unblock, task_id)


@verb("restore", "muster restore", "muster restore 28")
@click.argument("task_ids", nargs=-1, metavar="[ID]...")
def restore(session: Session, task_ids: tuple[str, ...]) -> None:
    """Undo what git has taken back in task files.

    After a checkout, stash or reset, a task's file may be an older copy. This puts back the file
    as Muster last knew it, and keeps the older copy in .muster/set-aside/. With no ID, it does so
    for every such task.
    """
    session.change(rewinds.restore, task_ids)


@verb("stop", "muster stop 28")
@task_argument
def stop(session: Session, task_id: str) -> None:
    """End a task's run, keep its work, and hold it."""
    board = session.store.load()
    run = (task := board.find(task_id)) and board.record(task).run
    if board.worker or not run or run.machine:  # a link may be down for a whole lease
        session.change(holds.stop, task_id)
        return
    from muster.delivery.stopping import await_end

    session.perform(holds.stop, task_id)
    if sys.stderr.isatty():
        click.echo("Waiting for its run to end…", err=True)
    await_end(session.store, task_id)
    session.change(lambda tx: holds.stopped(tx, tx.board.get(task_id)))
