"""The commands that agents run all day, kept apart so that each imports little."""

import os

import click

from muster.cli.session import Session, task_argument, text_or_stdin, verb
from muster.model.errors import MusterError
from muster.model.record import Usage
from muster.model.text import shown_path
from muster.operations import everyday
from muster.operations.perform import VerbResult
from muster.store.files import find_inside
from muster.store.transaction import Transaction
from muster.store.workdirs import workdir_of


@verb("heartbeat", "muster heartbeat 28 --as aria")
@task_argument
def heartbeat(session: Session, task_id: str) -> None:
    """Renew your lease on a task."""
    session.store.narrow_to(task_id)
    session.change(everyday.heartbeat, task_id)


@verb("note", 'muster note 28 "@aria use the v2 endpoint"', "git log -3 | muster note 28 -")
@task_argument
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
@click.option("--urgent", is_flag=True, help="It needs the operator now, as with @operator.")
def note(session: Session, task_id: str, text: tuple[str, ...], urgent: bool) -> None:
    """Add a note to a task. @name sends it to that agent.

    An urgent note alerts the operator, and needs them until they `note` or `answer` there.
    """
    typed = text_or_stdin(" ".join(text))
    session.store.narrow_to(task_id)
    session.change(everyday.note, task_id, typed, urgent=urgent)


def _dollars(_context: click.Context, _option: click.Parameter, typed: str | None) -> float | None:
    try:
        return None if typed is None else float(typed.strip().removeprefix("$"))
    except ValueError:
        raise click.BadParameter("it takes dollars, such as 0.31") from None


cost_option = click.option(
    "--cost", metavar="DOLLARS", callback=_dollars, help="What you have spent and not yet reported."
)


@verb("submit", 'muster submit 28 --as aria --note "Drafted 12 emails" --artifact outreach.md')
@task_argument
@click.option("--note", default="", metavar="TEXT|-", help="What you did, for the reviewer.")
@click.option(
    "--artifact",
    "artifacts",
    multiple=True,
    metavar="PATH",
    help="A file in the workdir for the reviewer to see; repeat it for more.",
)
@cost_option
def submit(
    session: Session, task_id: str, note: str, artifacts: tuple[str, ...], cost: float | None
) -> None:
    """Hand in your work on a task.

    If handed-in work has changed since, this makes it the next revision, which is judged afresh.
    That is also how the operator hands in a fix of their own, or finishes what an agent left.
    """
    if cost is None:
        session.store.narrow_to(task_id)
    named = [_artifact(session, task_id, path) for path in session.work_in(task_id, artifacts)]
    text = text_or_stdin(note)
    if cost and cost < 0:
        raise click.BadParameter("it takes dollars, from 0 up", param_hint="--cost")

    def hand_in(tx: Transaction) -> VerbResult:
        if later := everyday.submit_when_run_ends(tx, task_id, text, named):
            return later
        from muster.operations import claims

        return claims.submit(tx, task_id, text, named)

    def with_cost(tx: Transaction) -> VerbResult:
        """A hand-in that is refused will be tried again, so it counts no cost."""
        from muster.operations import spending

        spending.check(tx, tx.board.get(task_id), Usage(cost=cost))
        said = hand_in(tx)
        spending.report(tx, task_id, Usage(cost=cost))
        return said

    session.change(hand_in if cost is None else with_cost)


def _artifact(session: Session, task_id: str, typed: str) -> str:
    """Relative to the workdir. Reviewers are shown its content, so it must lie in the project."""
    from muster.store import artifacts

    board, store = session.store.load(), session.store
    task = board.get(task_id)
    workdir = os.path.realpath(workdir_of(store, board.scope(task), task, board.record(task)))
    found = find_inside(typed, (".", workdir), (workdir, store.root))
    if found is None:
        cause = f"there is no file {typed} in the workdir, {workdir}"
        raise MusterError("bad_artifact", f"artifact: {cause}")
    path = os.path.relpath(found, workdir)
    if not path.isprintable():
        cause = f"rename {shown_path(path)}: its name is not plain text"
        raise MusterError("bad_artifact", f"artifact: {cause}")
    artifacts.check(workdir, [path])
    return path
