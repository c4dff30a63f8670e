"""`muster log`."""

import sys
from itertools import islice

import click

from muster.cli.output.tables import table
from muster.cli.output.task_views import entry_json
from muster.cli.session import Session, project_option, verb
from muster.model.spelling import local_minute
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations import arguments
from muster.store import activity


@verb("log", "muster log 28", "muster log --since 2d --agent rex", "muster log --limit 0 --json")
@click.argument("task_id", metavar="[ID]", required=False)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0),
    metavar="N",
    help="Only the last N entries; 0 for all. Default: 100, but all with --since or as JSON.",
)
@click.option("--since", metavar="WHEN", help="Only from then on, such as '7d' or 'monday'.")
@project_option
@click.option("--agent", metavar="NAME", help="Only what this agent or pool did.")
def log(
    session: Session,
    task_id: str | None,
    limit: int | None,
    since: str | None,
    project: str | None,
    agent: str | None,
) -> None:
    """Show who did what, oldest first."""
    s, task = session.look_at(task_id) if task_id else (session.look(), None)
    board, path = s.board, session.store.log_path

    def about(entry: activity.Entry) -> Task | None:
        return board.find(entry.task) if entry.task else None

    found = activity.newest_first(path)
    if since is not None:
        found = activity.since(path, arguments.since(since, s.now))
    if task:
        found = (entry for entry in found if about(entry) is task)
    if (among := session.narrowed(s, project)) is not None:
        keys = {one.key for one in among}
        found = (entry for entry in found if (one := about(entry)) and one.key in keys)
    if agent is not None:
        found = (entry for entry in found if board.agent(entry.actor).answers_to(agent.lstrip("@")))
    if limit is None:
        limit = 0 if session.json or since else 100
    entries = list(islice(found, limit or None))[::-1]
    projects = [(one.project if (one := about(entry)) else None) for entry in entries]

    def text() -> str:
        rows = [
            [local_minute(e.at), e.actor or "-", e.action, e.task or "-", name or "-", e.detail]
            for e, name in zip(entries, projects, strict=True)
        ]
        rows = rows if any(projects) else [[*row[:4], row[5]] for row in rows]
        narrow = (since, project, agent) != (None, None, None)
        nothing = "No entry matches." if narrow else "Nothing has happened yet."
        return table([[one_line(cell, 120) for cell in row] for row in rows]) or nothing

    session.say(text, lambda: list(map(entry_json, entries)))
    if not session.json and next(found, None):
        sys.stdout.flush()
        print(f"Cut short to the last {limit}; --limit 0 shows the earlier ones", file=sys.stderr)
