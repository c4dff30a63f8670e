"""`muster gate` and `muster revert`."""

import click

from muster.cli.session import Session, task_argument, text_or_stdin, verb
from muster.operations import regating, reverting


@verb("gate", "muster gate 28")
@task_argument
def gate(session: Session, task_id: str) -> None:
    """Run the gate again on what was handed in.

    The worker runs it, on the work merged with the target as that is now. No agent starts, and
    approvals stand unless it fails. It also takes work that its gate sent back.
    """
    session.operator_only("gate")
    board = session.store.load()
    if (run := board.record(board.get(task_id)).run) and run.stop_at is not None:
        from muster.delivery.stopping import await_end

        await_end(session.store, task_id)
    session.change(regating.gate_again, task_id)


@verb("revert", "muster revert 28", 'muster revert 28 "Logins fail on Safari"')
@task_argument
@click.argument("reason", default="")
def revert(session: Session, task_id: str, reason: str) -> None:
    """Take a task that has landed off the target again.

    A new task carries the revert through the gate, and lands as any other. The old one is held with
    the reason, and no longer meets dependencies. If the revert conflicts, nothing changes.
    """
    session.operator_only("revert")
    reverting.fetch_first(session.store, task_id)
    session.change(reverting.revert, task_id, text_or_stdin(reason))
