"""Commands that add and steer tasks."""

from typing import Any

import click

from muster.cli.commands import fields
from muster.cli.session import Session, completing, task_argument, text_or_stdin, verb
from muster.model.errors import UsageError
from muster.model.task import STATUSES
from muster.operations import editing, holds, moving, rewinds


@verb(
    "edit",
    "muster edit 28 --priority critical",
    'muster edit 28 --assignee "" --add-tag api --remove-dependency 27',
)
@task_argument
@click.option("--title", metavar="T", help="A new title, also for a heading that repeats it.")
@fields.priority
@fields.assignee
@fields.several("--depends-on", "depends_on", "IDS", "Replace its dependencies.")
@fields.several("--add-dependency", "add_dependencies", "IDS", "Add to them.")
@fields.several("--remove-dependency", "remove_dependencies", "IDS", "Drop some.")
@fields.several("--tag", "tags", "T", "Replace its tags.")
@fields.several("--add-tag", "add_tags", "T", "Add to them.")
@fields.several("--remove-tag", "remove_tags", "T", "Drop some.")
@fields.at
@fields.cron
@fields.project
@fields.parent
@fields.due
@click.option("--before", metavar="ID", help="Serve it just before this task of the same priority.")
@click.option("--goal/--no-goal", default=None, help="Whether it only gathers its children.")
def edit(session: Session, task_id: str, **options: Any) -> None:
    """Change a task's fields. An empty value clears one."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if not given:
        raise UsageError(
            "usage", "say what to change, such as --priority high; see `muster edit --help`"
        )
    session.change(editing.edit, task_id, **given)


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

    A running task's run is ended, and its work is kept.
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
    session.change(holds.stop, task_id)
