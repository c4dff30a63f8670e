"""`muster retry`."""

from collections.abc import Sequence
from typing import Any

import click

from muster.cli.output.task_views import task_json
from muster.cli.session import Session, complete_id, verb
from muster.model.errors import MusterError, NothingToDo
from muster.model.text import one_line, span
from muster.operations import holds
from muster.operations.perform import Committed


@verb("retry", "muster retry 28", "muster retry 28 29 --clean")
@click.argument("task_ids", nargs=-1, required=True, metavar="ID...", shell_complete=complete_id)
@click.option(
    "--clean",
    is_flag=True,
    help="Start over from the target, in a new conversation. The old work is kept under a ref.",
)
def retry(session: Session, task_ids: Sequence[str], clean: bool) -> None:
    """Let tasks go on that gave up or were stopped.

    Their counts start again, as does what limits.task_cost allows. One that is refused does not
    stop the others. For several ids, the JSON is an array.
    """
    board = session.store.load()
    ids = list(dict.fromkeys(board.get(one).id for one in task_ids))  # a slip changes nothing
    done: list[dict[str, Any]] = []
    errors: list[MusterError] = []
    for task_id in ids:
        try:
            task, message, _, s = _retry(session, task_id, clean=clean)
        except MusterError as error:
            errors.append(error)
        else:
            done.append((task_json(session.store, s, task) if task else {}) | {"message": message})
    if done:
        lines = "\n".join(one_line(one["message"], 1000) for one in done)
        session.say(lines, done if task_ids[1:] else done[0])
    if errors:
        worst = min(errors, key=lambda error: isinstance(error, NothingToDo))
        raise type(worst)(worst.code, ". ".join(error.message for error in errors))


def _retry(session: Session, task_id: str, *, clean: bool) -> Committed:
    if not clean:
        return session.perform(holds.retry, task_id)
    from muster.delivery.stopping import await_end
    from muster.operations import starting_over

    board = session.perform(starting_over.call_off, task_id).state.board
    run = board.record(board.get(task_id)).run
    if run and board.live(run).cut_off and not session.json:
        lease = span(run.lease or 0)
        print(f"Waiting for the link to {run.machine}, or for its lease of {lease}…", flush=True)
    await_end(session.store, task_id)
    return session.perform(starting_over.start_over, task_id)
