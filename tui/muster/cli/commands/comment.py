"""`muster comment`."""

import re

import click

from muster.cli.commands.agent import revision_option
from muster.cli.session import Session, task_argument, text_or_stdin, verb
from muster.model.comment import location_of
from muster.model.errors import UsageError
from muster.operations import comments

_LOCATION = re.compile(r"(?s)(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")


@verb(
    "comment",
    'muster comment 24 src/quote.py:18 "This leaves out the setup fee"',
    'muster comment 24 src/quote.py:10-14 --removed "This check is still needed"',
    "muster comment 24 src/quote.py:18 --withdraw",
)
@task_argument
@click.argument("location", metavar="PATH[:LINE[-LINE]]")
@click.argument("text", nargs=-1, metavar="TEXT|-")
@click.option(
    "--removed", is_flag=True, help="The lines were removed; these are their old numbers."
)
@click.option(
    "--withdraw", is_flag=True, help="Take back your comments there that are not yet sent."
)
@revision_option
def comment(
    session: Session,
    task_id: str,
    location: str,
    text: tuple[str, ...],
    removed: bool,
    withdraw: bool,
    revision: int | None,
) -> None:
    """Comment on lines of handed-in work.

    The location is PATH:LINE, PATH:FIRST-LAST, or PATH for the whole file, with the path as `diff`
    prints it. The comment waits for your `approve` or `reject`, and goes to the author with it.
    """
    found = _LOCATION.fullmatch(location)
    path, line = (found[1], int(found[2])) if found else (location, 0)
    last = int(found[3]) if found and found[3] else line
    if withdraw:
        if text:
            raise UsageError("usage", "--withdraw takes no text")
        session.change(comments.withdraw_at, task_id, location_of(path, line, last))
        return
    said = text_or_stdin(" ".join(text))
    session.change(
        comments.comment, task_id, path, line, said, last_line=last, old_side=removed, seen=revision
    )
