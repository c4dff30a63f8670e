"""Commands that add and steer tasks."""

from collections.abc import Callable
from typing import Any

import click

from muster.cli.session import Session, completing, task_argument, text_or_stdin, verb
from muster.model.errors import UsageError
from muster.model.task import PRIORITIES, STATUSES
from muster.operations import editing, holds, moving, rewinds

_Function = Callable[..., None]
_priority = click.option(
    "--priority",
    "-p",
    metavar="P",
    shell_complete=completing(PRIORITIES),
    help="critical, high, medium or low.",
)
_assignee = click.option("--assignee", "-a", metavar="NAME", help="Pin it to an agent or a pool.")
_at = click.option(
    "--at", metavar="WHEN", help="Start no earlier than '2027-01-31 09:00', or in '2h'."
)
_cron = click.option("--cron", metavar="SCHEDULE", help="Repeat it, such as '0 9 * * 1'.")


def _several(
    flag: str, name: str, metavar: str, help_text: str
) -> Callable[[_Function], _Function]:
    return click.option(flag, name, multiple=True, metavar=metavar, help=help_text)


@verb(
    "add",
    'muster add "Add rate limiting" --priority high --tag api',
    'muster add "Announce it" --depends-on 27,28 --assignee aria',
    'muster add "Weekly report" --cron "0 9 * * 1" --body - < brief.md',
)
@click.argument("title")
@_priority
@_assignee
@_several("--depends-on", "depends_on", "IDS", "Tasks that must be done first, such as 1,2.")
@_several("--tag", "tags", "T", "A tag; repeat it, or use commas.")
@click.option(
    "--status",
    default="todo",
    metavar="S",
    shell_complete=completing(STATUSES),
    help="Default: todo.",
)
@click.option(
    "--body", default="", metavar="TEXT|-", help="The description; - reads standard input."
)
@_at
@_cron
def add(session: Session, title: str, body: str, **fields: Any) -> None:
    """Add a task."""
    session.change(editing.add, title, body=text_or_stdin(body), **fields)


@verb(
    "edit",
    "muster edit 28 --priority critical",
    'muster edit 28 --assignee "" --add-tag api --remove-dependency 27',
)
@task_argument
@click.option("--title", metavar="T", help="A new title. The file keeps its name.")
@_priority
@_assignee
@_several("--depends-on", "depends_on", "IDS", "Replace its dependencies.")
@_several("--add-dependency", "add_dependencies", "IDS", "Add to them.")
@_several("--remove-dependency", "remove_dependencies", "IDS", "Drop some.")
@_several("--tag", "tags", "T", "Replace its tags.")
@_several("--add-tag", "add_tags", "T", "Add to them.")
@_several("--remove-tag", "remove_tags", "T", "Drop some.")
@_at
@_cron
def edit(session: Session, task_id: str, **fields: Any) -> None:
    """Change a task's fields. An empty value clears one."""
    given = {name: value for name, value in fields.items() if value not in (None, ())}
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
    """Put a task away. If it is unfinished, this cancels it."""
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


@verb("note", 'muster note 28 "@aria use the v2 endpoint"', "git log -3 | muster note 28 -")
@task_argument
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
def note(session: Session, task_id: str, text: tuple[str, ...]) -> None:
    """Add a note to a task. @name sends it to that agent."""
    session.change(editing.note, task_id, text_or_stdin(" ".join(text)))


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
