"""`muster add`: one task, or a whole plan."""

import sys
from typing import Any

import click

from muster.cli.commands import fields
from muster.cli.output import task_views as views
from muster.cli.session import Session, completing, text_or_stdin, verb
from muster.model.errors import MusterError, UsageError, describe
from muster.model.plan import Plan
from muster.model.spelling import local_minute
from muster.model.task import STATUSES, Task
from muster.model.text import count, one_line, shown_path
from muster.operations import adding
from muster.store.transaction import Transaction


@verb(
    "add",
    'muster add "Add rate limiting" --priority high --tag api',
    'muster add "Announce it" --depends-on 27,28 --assignee aria',
    "muster add --from plan.md --project acme --dry-run",
    "muster add --template onboarding client=acme",
    'muster add "Weekly report" --cron "0 9 * * 1" --body - < brief.md',
)
@click.argument("title", required=False)
@click.argument("values", nargs=-1, metavar="[KEY=VALUE]...")
@fields.priority
@fields.assignee
@fields.several("--depends-on", "depends_on", "IDS", "Tasks that must be done first, such as 1,2.")
@fields.several("--tag", "tags", "T", "A tag; repeat it, or use commas.")
@click.option(
    "--status",
    metavar="S",
    shell_complete=completing(STATUSES),
    help="Default: todo.",
)
@click.option(
    "--body", default="", metavar="TEXT|-", help="The description; - reads standard input."
)
@fields.at
@fields.cron
@fields.project
@fields.parent
@fields.due
@click.option(
    "--goal", is_flag=True, help="No agent is given it: it is done when its children are."
)
@click.option("--from", "source", metavar="PLAN.md", help="Add a plan; - reads standard input.")
@click.option("--template", metavar="NAME", help="Add the plan in the board's templates/NAME.md.")
@click.option("--dry-run", is_flag=True, help="Only draw the plan.")
def add(
    session: Session,
    title: str | None,
    values: tuple[str, ...],
    source: str | None,
    template: str | None,
    dry_run: bool,
    **options: Any,
) -> None:
    """Add a task, or a whole plan.

    A plan goes on the board whole or not at all. KEY=VALUE fills in its params, the other options
    hold for all of it, and with --cron it makes a fresh, dated chain each time. What an agent adds
    under the task that it is working on is only proposed, until that task is approved.
    """
    given = {name: value for name, value in options.items() if value not in (None, (), False)}
    context = click.get_current_context()
    if source is not None or template is not None:
        words = [] if title is None else [title, *values]
        _add_plan(session, source, template, words, given, dry_run)
    elif title is None:
        raise click.UsageError("Missing argument 'TITLE'", context)
    elif values:
        raise click.UsageError(f"Got unexpected extra argument ({' '.join(values)})", context)
    elif dry_run:
        raise click.UsageError("--dry-run goes with --from or --template", context)
    else:
        given["body"] = text_or_stdin(given["body"])
        session.change(adding.add, title, **given)


def _add_plan(
    session: Session,
    source: str | None,
    template: str | None,
    words: list[str],
    given: dict[str, Any],
    dry_run: bool,
) -> None:
    from muster.cli.output import plans
    from muster.operations import planning, schedules
    from muster.operations.perform import VerbResult
    from muster.store.templates import read_template

    parent, cron = given.pop("parent", None), given.pop("cron", None)
    if source is not None and template is not None:
        raise UsageError("usage", "say --from or --template, not both")
    for name in ("body", "goal"):
        if given.pop(name, None):
            raise UsageError("usage", f"a plan takes no --{name}; write that in the plan")
    if parent and cron:
        raise UsageError("usage", "a plan with --cron takes no --parent")
    if stray := [word for word in words if "=" not in word]:
        raise UsageError("usage", f"a plan takes no title; expected KEY=VALUE, got '{stray[0]}'")
    values = {key.strip(): value for key, _, value in (word.partition("=") for word in words)}
    if len(values) < len(words):
        keys = [word.partition("=")[0].strip() for word in words]
        raise UsageError("usage", f"'{max(keys, key=keys.count)}' is given twice; keep one")
    plan = (
        _read(session, source)
        if source is not None
        else read_template(session.store, template or "")
    )
    options = {name: one if isinstance(one, str) else ",".join(one) for name, one in given.items()}
    order = planning.Order(plan, values, options)
    if dry_run:
        drafts: list[Task] = []

        def look(tx: Transaction) -> VerbResult:
            first = adding.schedule(tx, None, cron).get("scheduled_for")
            drafts[:] = planning.preview(tx, order, parent)
            again = [f"It would repeat, first on {local_minute(first)}"] if first else []
            said = [
                f"Would add {count(len(drafts), 'task')}",
                *again,
                *adding.unknown_names(tx, drafts),
            ]
            return VerbResult(None, ". ".join(said))

        message = session.perform(look).message
        session.say(
            f"{plans.drawn(drafts)}\n\n{message}", lambda: list(map(plans.draft_json, drafts))
        )
        return
    if cron is None:
        done = session.perform(planning.add_plan, order, parent)
    else:
        done = session.perform(schedules.add_schedule, order, cron, template)
    tasks = [step.after for step in done.steps if step.action == "create"]
    session.say(
        f"{plans.drawn(tasks)}\n\n{one_line(done.message, 1000)}",
        lambda: [views.task_json(session.store, done.state, task) for task in tasks],
    )


def _read(session: Session, source: str) -> Plan:
    from muster.store.plan_file import SIZE_LIMIT, decode, parse_plan

    if source == "-" and session.reads_stdin:
        name, data = "the plan", sys.stdin.buffer.read(SIZE_LIMIT + 1)
    else:
        try:
            name, data = shown_path(source), session.read_file(source, SIZE_LIMIT + 1)
        except OSError as error:
            raise MusterError("io_error", f"--from: {describe(error)}") from None
    return parse_plan(name, decode(name, data))
