"""`muster edit`."""

from typing import Any

import click

from muster.cli.commands import fields
from muster.cli.session import Session, task_argument, verb
from muster.model.errors import UsageError
from muster.operations import editing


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
