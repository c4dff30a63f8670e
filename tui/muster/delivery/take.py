"""The operator's turn at a task. `muster take` holds this run's lock in the place of a runner."""

from muster.delivery.handlers import Ended
from muster.delivery.worktrees import tidy_up
from muster.model.task import CLOSED
from muster.operations import taking
from muster.store.transaction import Transaction

wind_up = tidy_up


def settle(tx: Transaction, ended: Ended) -> None:
    """The task stays held until the operator hands it in or gives it back."""
    if ended.task.held is None and ended.task.status not in CLOSED:  # as after a hand edit
        taking.keep(tx, ended.task, ended.record)
    else:
        tx.update(ended.task, "", record=ended.record)
