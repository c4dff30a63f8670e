"""An agent's commands, and a reviewer's."""

import click
from msgspec.structs import replace

from muster.cli.commands.everyday import cost_option
from muster.cli.output import task_views as views
from muster.cli.session import Session, task_argument, text_or_stdin, verb
from muster.model.errors import MusterError, describe
from muster.model.record import Usage
from muster.model.task import IN_PROGRESS, Mention, Task
from muster.operations import claims, mentions, spending, verdicts
from muster.operations.perform import VerbResult
from muster.rules.review import pending_comments
from muster.store.briefing import standing_instructions
from muster.store.transaction import Transaction


@verb("next", "muster next --as aria", "ssh vps muster next --as rex --json")
def next_(session: Session) -> None:
    """Claim an agent's best task and print it.

    The claim is a lease: renew it with `heartbeat`. Exits 3 when there is nothing to do. A
    reviewer is shown the next hand-in to judge.
    """
    carried: list[tuple[Task, Mention]] = []

    def claim(tx: Transaction) -> VerbResult:
        said = claims.claim_next(tx)
        assert said.task
        carried[:] = mentions.deliver(tx, said.task, tx.board.agent(tx.actor))
        return said

    task, _, _, s = session.perform(claim)
    store, agent = session.store, s.board.agent(session.actor)
    assert task is not None
    try:
        if task.status == IN_PROGRESS and s.board.record(task).branch:
            from muster.delivery.pulled import prepare_for_pull

            if news := prepare_for_pull(store, s.board, task):
                record = s.board.record(task)
                feedback = "\n\n".join(filter(None, [record.feedback, news]))
                s.board.records[task.key] = replace(record, feedback=feedback)  # only to show it
        standing = standing_instructions(store, s.board, task, agent)
    except (OSError, MusterError) as error:
        if task.status == IN_PROGRESS:
            session.perform(claims.release, task.id, failed=True)
        raise MusterError("cannot_prepare", f"cannot start {task.id}: {describe(error)}") from None
    notes = [f"On task {about.id}, {mention.text}" for about, mention in carried]

    def text() -> str:
        parts = [
            views.detail_text(store, s, task),
            standing and f"Your standing instructions:\n{standing}",
            notes and "Notes for you:\n" + "\n".join(notes),
        ]
        return "\n\n".join(part for part in parts if isinstance(part, str) and part)

    extra = {"instructions": standing or None, "mentions": notes}
    session.say(text, lambda: views.detail_json(store, s, task) | extra)


@verb("release", "muster release 28 --as aria")
@task_argument
def release(session: Session, task_id: str) -> None:
    """Give a claimed task back to the queue."""
    session.change(claims.release, task_id)


@verb("spend", "muster spend 28 --cost 0.31", "muster spend 28 --input 52000 --output 1800")
@task_argument
@cost_option
@click.option("--input", "read", type=click.IntRange(0), metavar="N", help="Tokens read.")
@click.option("--output", "wrote", type=click.IntRange(0), metavar="N", help="Tokens written.")
def spend(
    session: Session, task_id: str, cost: float | None, read: int | None, wrote: int | None
) -> None:
    """Report what your work on a task has cost.

    For agents with no preset. Reports add up, and count towards the limits. Tokens with no cost
    are priced by the agent's `prices`. The operator takes back a slip with a negative cost.
    """
    session.change(spending.report, task_id, Usage(input=read, output=wrote, cost=cost))


revision_option = click.option(
    "--revision",
    type=click.IntRange(1),
    metavar="N",
    help="Only if this is still the latest; by default, the one that `diff` or `next` showed you.",
)


@verb("approve", "muster approve 24", 'muster approve 24 --as monica --note "Reads well"')
@task_argument
@click.option("--note", default="", metavar="TEXT|-", help="A remark for the task's file.")
@revision_option
@click.option(
    "--force", is_flag=True, help="Merge a pull request whatever its checks and reviews say."
)
def approve(session: Session, task_id: str, note: str, revision: int | None, force: bool) -> None:
    """Approve handed-in work.

    Approving it again once its pull request is open merges that.
    """
    session.change(verdicts.approve, task_id, text_or_stdin(note), seen=revision, force=force)


@verb("reject", 'muster reject 24 "The total leaves out the setup fee"')
@task_argument
@click.argument("reason", nargs=-1, metavar="[REASON]")
@revision_option
def reject(session: Session, task_id: str, reason: tuple[str, ...], revision: int | None) -> None:
    """Send work back to its author, with the reason.

    Your comments go with it. If you have made any, the reason may be left out.
    """
    if not (reason or _has_commented(session, task_id)):
        raise click.UsageError("Missing argument 'REASON'", click.get_current_context())
    session.change(verdicts.reject, task_id, text_or_stdin(" ".join(reason)), seen=revision)


def _has_commented(session: Session, task_id: str) -> bool:
    try:
        board = session.store.load()
        return bool(pending_comments(board.record(board.get(task_id)), session.actor))
    except MusterError:
        return False
