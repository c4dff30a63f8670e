"""Commands that read tasks: list, show, why, output."""

import sys
import time
from operator import attrgetter

import click

from muster.cli.output import task_views as views
from muster.cli.output.tables import table
from muster.cli.session import Session, completing, project_option, task_argument, verb
from muster.model.errors import NothingToDo, naming
from muster.model.record import Run
from muster.model.spelling import squash
from muster.model.task import CLOSED, STATUSES, Task
from muster.model.text import one_line
from muster.operations import arguments
from muster.rules.board_state import BoardState
from muster.rules.columns import column_key
from muster.rules.explain import explain
from muster.rules.goals import descendants
from muster.rules.readiness import why_not_ready
from muster.store.files import is_locked
from muster.store.store import Store


@verb("list", "muster list --ready", "muster list --status review", "muster list --all --json")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="S",
    shell_complete=completing(STATUSES),
    help="Only this status; held tasks also count as blocked.",
)
@click.option("--assignee", metavar="NAME", help="Only tasks assigned to, or held by, this name.")
@click.option("--tag", "tags", multiple=True, metavar="T", help="Only tasks with this tag.")
@click.option("--priority", metavar="P", help="Only tasks of this priority.")
@project_option
@click.option("--parent", metavar="ID", help="Only the tasks under this one.")
@click.option("--ready", is_flag=True, help="Only tasks that could start now.")
@click.option("--search", metavar="TEXT", help="Only tasks whose title, tags or body hold this.")
@click.option("--all", "everything", is_flag=True, help="Finished tasks too.")
def list_(
    session: Session,
    statuses: tuple[str, ...],
    assignee: str | None,
    tags: tuple[str, ...],
    priority: str | None,
    project: str | None,
    parent: str | None,
    ready: bool,
    search: str | None,
    everything: bool,
) -> None:
    """List unfinished tasks in the order they are served."""
    s, store = session.look(), session.store
    tasks = s.open_tasks
    if everything or statuses:
        tasks = sorted(s.board.tasks.values(), key=attrgetter("order"))
    if statuses:
        wanted = {_column(s, word) for word in arguments.words(statuses, "")}
        tasks = [task for task in tasks if wanted & {s.status(task), column_key(s, task)}]
    for among in (session.narrowed(s, project), _under(s, parent)):
        if among is not None:
            paths = {task.path for task in among}
            tasks = [task for task in tasks if task.path in paths]
    if assignee:
        tasks = [task for task in tasks if _belongs_to(s, task, assignee.lstrip("@").lower())]
    for tag in arguments.words(tags, "#"):
        tasks = [task for task in tasks if tag.lower() in map(str.lower, task.tags)]
    if priority:
        level = arguments.priority(s.board, priority)
        tasks = [task for task in tasks if task.priority == level]
    if ready:
        tasks = [task for task in tasks if not why_not_ready(s, task)]
    if search:
        needle = search.casefold()
        tasks = [
            task
            for task in tasks
            if needle in " ".join([task.title, task.project or "", *task.tags]).casefold()
            or needle in store.body(task).casefold()
        ]
    nothing = "No task matches." if s.board.tasks else 'No tasks yet; try `muster add "title"`.'
    session.say(
        lambda: views.list_text(s, tasks) if tasks else nothing,
        lambda: [views.task_json(store, s, task) for task in tasks],
    )


@naming("parent")
def _under(s: BoardState, parent: str | None) -> list[Task] | None:
    return None if parent is None else descendants(s.board, s.board.get(parent))


def _column(s: BoardState, word: str) -> str:
    """A status that Muster does not know can still be asked for by its name."""
    unknown = {squash(t.column): t.column for t in s.open_tasks if t.status is None}
    return unknown.get(squash(word)) or arguments.status(s.board, word)[0]


def _belongs_to(s: BoardState, task: Task, name: str) -> bool:
    names = filter(None, [*task.assignees, s.owner(task)])
    return any(s.board.agent(one).answers_to(name) for one in names)


@verb("show", "muster show 28", "muster show 28 --json")
@task_argument
def show(session: Session, task_id: str) -> None:
    """Show a task, what it waits on and what it holds up."""
    s, task = session.look_at(task_id)
    store = session.store
    session.shows_requests(s, task)
    session.say(
        lambda: views.detail_text(store, s, task), lambda: views.detail_json(store, s, task)
    )


@verb("why", "muster why 28")
@task_argument
def why(session: Session, task_id: str) -> None:
    """Say why a task is not running, and the way out."""
    s, task = session.look_at(task_id)
    session.shows_requests(s, task)
    reason = explain(s, task)
    upstream = [] if task.status in CLOSED else s.graph.upstream(task)
    rows = [
        (one.id, one_line(one.title, 50), one_line(str(explain(s, one)))) for one in upstream[:20]
    ]
    text = "\n".join([f"{task.id}: {reason}", *([table(rows, "  ")] if rows else [])])
    session.say(text, lambda: views.task_json(session.store, s, task) | {"code": reason.code})


@verb("output", "muster output 28", "muster output 28 -f")
@task_argument
@click.option("--follow", "-f", is_flag=True, help="Keep printing until no run of it is left.")
@click.option("--last", is_flag=True, help="Only its latest run.")
def output(session: Session, task_id: str, follow: bool, last: bool) -> None:
    """Print what a task's runs said and did.

    With --json this is one array or, with --follow, one object a line.
    """
    from muster.store.runs import Line, Output, all_runs

    s, task = session.look_at(task_id)
    store, runs = session.store, all_runs(s.board.record(task))
    if not runs:
        raise NothingToDo("nothing_to_do", f"{task.id} has not run yet: {explain(s, task)}")
    runs = runs[-1:] if last else runs

    def event(run: Run, line: Line) -> dict[str, object]:
        return {"run": run.id, "agent": run.agent, **line._asdict()}

    if session.json and not follow:
        session.say("", [event(run, line) for run in runs for line in Output(store, run.id).read()])
        return
    for run in runs:
        if not session.json:
            session.say(f"== {one_line(views.run_text(run, time.time()))}", None)
        reader, alive = Output(store, run.id), True
        while alive:
            alive = follow and _may_print_more(store, task, run)
            for line in reader.read():
                session.say(f"{line.time} {line.kind:6} {line.text}", event(run, line))
            sys.stdout.flush()
            time.sleep(0.1 if alive else 0)
        if follow and run is runs[-1]:
            runs += _later_runs(store, task, run)


def _may_print_more(store: Store, task: Task, run: Run) -> bool:
    """A worker's run is open from before its launch until a pass has taken note of its end."""
    from muster.store.runs import is_alive

    if is_alive(store, run.id):
        return True
    board = store.load()
    return bool(board.worker and (now := board.record(task).run) and now.id == run.id)


def _later_runs(store: Store, task: Task, after: Run) -> list[Run]:
    """The pass that closes a run opens the next, so this waits for its end."""
    from muster.store.runs import all_runs

    is_locked(store.private("lock"), wait=True)
    return [run for run in all_runs(store.load().record(task)) if run.started > after.started]
