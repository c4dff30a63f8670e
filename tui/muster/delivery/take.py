"""The operator's turn at a task. `muster take` holds this run's lock in the place of a runner."""

from muster.delivery.handlers import Ended
from muster.delivery.worktrees import tidy_up
from muster.store.transaction import Transaction

wind_up = tidy_up


def settle(tx: Transaction, ended: Ended) -> None:
    """The task stays held until the operator hands it in or gives it back."""
    tx.update(ended.task, "", record=ended.record)
