"""`muster node`: what home runs on another machine."""

import click

from muster.cli.session import Session, Verbs, verb


@click.group("node", cls=Verbs, examples=["ssh box muster node attach"])
def node() -> None:
    """What a board starts on another machine; not for typing."""


@verb("attach", "ssh box muster node attach")
def attach(session: Session) -> None:
    """Link a run on this machine to its board, over standard input and output."""
    from muster.runs.node.attach import serve

    serve()


@verb("keep", "muster node keep 3fa81c07d2e9 20270102-100000-000-28-work-1a2b3c")
@click.argument("board_id", metavar="BOARD")
@click.argument("run_id", metavar="RUN")
def keep(session: Session, board_id: str, run_id: str) -> None:
    """Wait for a board to grant a run, and hold that to its lease. It is a Nomad job's command."""
    from muster.runs.node.keeper import Keeper, take_lock
    from muster.runs.node.visit import Visit

    visit = Visit(board_id, run_id)
    if take_lock(visit) is not None:
        Keeper(visit, is_job=True).keep()


node.add_command(attach)
node.add_command(keep)
