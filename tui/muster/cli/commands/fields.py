"""The options that `add` and `edit` share."""

from collections.abc import Callable

import click

from muster.cli.session import completing
from muster.model.task import PRIORITIES

_Function = Callable[..., None]
priority = click.option(
    "--priority",
    "-p",
    metavar="P",
    shell_complete=completing(PRIORITIES),
    help="critical, high, medium or low.",
)
assignee = click.option("--assignee", "-a", metavar="NAME", help="Pin it to an agent or a pool.")
at = click.option(
    "--at", metavar="WHEN", help="Start no earlier than 'tomorrow 9am', '2027-01-31' or '2h'."
)
cron = click.option("--cron", metavar="SCHEDULE", help="Repeat it, such as '0 9 * * 1'.")
project = click.option("--project", metavar="P", help="The project that it belongs to.")
parent = click.option("--parent", metavar="ID", help="The task that it is a part of.")
due = click.option("--due", metavar="WHEN", help="When it is due, such as 'friday' or '3d'.")


def several(flag: str, name: str, metavar: str, help_text: str) -> Callable[[_Function], _Function]:
    return click.option(flag, name, multiple=True, metavar=metavar, help=help_text)
