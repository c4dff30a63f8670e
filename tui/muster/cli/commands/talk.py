"""Speaking to an agent that is at work."""

import click

from muster.cli.session import Session, task_argument, text_or_stdin, verb
from muster.operations import talking

text_argument = click.argument("text", nargs=-1, required=True, metavar="TEXT|-")
request_option = click.option(
    "--request",
    "seen",
    type=click.IntRange(1),
    metavar="N",
    callback=lambda _context, _option, number: number and (None, number),
    help="This request, by its number in `show`; by default, the oldest.",
)


@verb("tell", 'muster tell 28 "Use the existing limiter"')
@task_argument
@text_argument
def tell(session: Session, task_id: str, text: tuple[str, ...]) -> None:
    """Say something to the agent that is at work on a task.

    It arrives at the agent's next step. A program that cannot listen is ended gently and started
    again with it, at no cost in attempts. It also stays in the task's file.
    """
    session.change(talking.tell, task_id, text_or_stdin(" ".join(text)))


@verb("allow", "muster allow 28", "muster allow 28 --always")
@task_argument
@click.option("--always", is_flag=True, help="And never ask again for exactly this, on this board.")
@request_option
def allow(session: Session, task_id: str, always: bool, seen: talking.Seen | None) -> None:
    """Let an agent do what it has asked to.

    `muster show ID` prints the exact command.
    """
    session.change(talking.allow, task_id, always=always, seen=seen)


@verb("deny", 'muster deny 28 "Use the fixture instead"')
@task_argument
@click.argument("reason", nargs=-1, metavar="[REASON]")
@request_option
def deny(
    session: Session, task_id: str, reason: tuple[str, ...], seen: talking.Seen | None
) -> None:
    """Refuse what an agent has asked to do. It goes on without."""
    session.change(talking.deny, task_id, text_or_stdin(" ".join(reason)), seen=seen)


@verb("answer", 'muster answer 28 "Bill in euros"')
@task_argument
@text_argument
@request_option
def answer(
    session: Session, task_id: str, text: tuple[str, ...], seen: talking.Seen | None
) -> None:
    """Answer an agent's question, and let its task go on.

    The question and the answer reach the agent that asked, and stay in the task's file.
    """
    session.change(talking.answer, task_id, text_or_stdin(" ".join(text)), seen=seen)
