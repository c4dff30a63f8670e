"""Looking after a task's worktree once a run's processes are gone, however it ended."""

from contextlib import suppress

from msgspec.structs import replace

from muster.delivery.handlers import Ended
from muster.git.collect import tidy_asking_once
from muster.git.landing import discard_scratch
from muster.git.unfit import NeedsPerson
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.errors import MusterError
from muster.model.record import Record
from muster.operations import places, seals
from muster.store.transaction import Transaction


def drop_scratch(tx: Transaction, ended: Ended) -> None:
    """A run that was killed has left it."""
    with suppress(MusterError, OSError):
        scope = tx.board.scope(ended.task)
        discard_scratch(workspace_for(tx.store, scope, ended.task, ended.record))


def tidy_up(tx: Transaction, ended: Ended) -> Record:
    """Raises `NeedsPerson`, once for each stray commit."""
    record = (
        places.found_again(tx, ended.task, ended.record) if ended.record.branch else ended.record
    )
    if not record.branch:
        return record
    tree = Worktree(workspace_for(tx.store, tx.board.scope(ended.task), ended.task, record))
    if not tree.exists:
        return record
    with suppress(OSError):
        try:
            tidy_asking_once(tree, ended.result.ended or None)
            handed = record.hand_in
            if record.in_review and handed and handed.seal:  # name what the run has left as well
                named = {one.path: one.why for one in handed.seal.left_out}
                seal = seals.naming(handed.seal, named | tree.changes().left_out)
                record = replace(record, hand_in=replace(handed, seal=seal))
        except NeedsPerson:
            raise
        except MusterError:
            pass  # the next run's first step tries again, and says what is wrong
    return record
