"""`muster report`."""

import click

from muster.cli.output.task_views import spend_json
from muster.cli.session import Session, verb
from muster.model.secrets import redact
from muster.model.spelling import rfc3339
from muster.model.task import Task
from muster.operations import arguments
from muster.operations import report as facts
from muster.operations.report_page import as_markdown, discreet, need_in_words, state_in_words
from muster.rules.explain import explain


@verb("report", "muster report", "muster report --since 7d --project acme > acme.md")
@click.option(
    "--since", default="7d", metavar="WHEN", help="Such as '1d' or 'monday'. Default: 7d."
)
@click.option("--project", metavar="P", help="Only this project, and no word of any other.")
def report(session: Session, since: str, project: str | None) -> None:
    """Print what finished, failed and waits, and the cost, as markdown."""
    s = session.look()
    name = arguments.chosen_project(s.board, project or "")
    among = None if name else session.narrowed(s, project)
    found = facts.report(session.store, s, arguments.since(since, s.now), name, among)
    page = as_markdown(s, found)
    own = not found.for_client  # a client's has no more in JSON than on its page
    data = {
        "project": name,
        "since": rfc3339(found.since),
        "finished": [_finished_json(one, own) for one in found.finished],
        "failed": [
            _named(one.task) | {"counts": dict(one.counts), "cause": one.cause if own else ""}
            for one in found.failed
        ],
        "needs_you": [
            _named(n.task) | {"kind": n.kind, "why": n.text if own else need_in_words(found, n)}
            for n in found.needs
            if n.task
        ],
        "waiting": [
            _named(task) | {"why": explain(s, task).text if own else state_in_words(s, found, task)}
            for task in found.waiting
        ],
        "repeats": [_named(task) | {"next_run": rfc3339(at)} for at, task in found.repeats],
        "cost": found.spend.cost,
        "spend": spend_json(found.spend),
        "markdown": page,
    }
    session.say(page, data)


def _named(task: Task) -> dict[str, object]:
    return {"id": task.id, "title": redact(task.title), "project": task.project}


def _finished_json(done: facts.Finished, own: bool) -> dict[str, object]:
    task, finish, lines, spent, unattended = done
    return _named(task) | {
        "kind": task.kind,
        "at": rfc3339(finish.at),
        "author": finish.author,
        "note": finish.note if own else discreet(finish.note),
        "artifacts": finish.artifacts,
        "added": lines and lines.added,
        "removed": lines and lines.removed,
        "approved_by": finish.approved_by,
        "unattended": unattended,
        "cost": spent.cost,
    }
