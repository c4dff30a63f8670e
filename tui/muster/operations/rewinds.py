"""Putting right the task files that git has taken back in time."""

import os
from collections.abc import Sequence

from muster.model.errors import MusterError, NothingToDo
from muster.model.task import Task
from muster.operations import arguments
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.rules.readiness import why_rewound
from muster.store.transaction import Transaction


def restore(tx: Transaction, task_ids: Sequence[str] = ()) -> VerbResult:
    """With no ids, every such task."""
    permissions.require(tx.board, tx.actor, "restore")
    wanted = {tx.board.get(one).key for one in arguments.ids(task_ids)}
    tasks = [task for task in tx.state.rewound if not wanted or task.key in wanted]
    if not tasks:
        raise NothingToDo("nothing_to_do", "no such task's file has gone back in time")
    for task in tasks:
        if task.key in tx.board.clashes:
            _set_aside(tx, task)
        else:
            tx.restore(task)
    ids = dict.fromkeys(task.id for task in tasks)
    only = tx.board.by_key[tasks[0].key] if len(ids) == 1 else None
    return VerbResult(only, f"Restored {', '.join(ids)}")


def _set_aside(tx: Transaction, task: Task) -> None:
    """The newer file is there too, in another folder. The older is kept: it may hold an edit."""
    name = f"set-aside/{os.urandom(3).hex()}-{os.path.basename(task.path)}"
    os.makedirs(tx.store.private("set-aside"), exist_ok=True)
    os.rename(tx.store.path(task.path), tx.store.private(name))
    tx.log("restore", task, f"{task.path} was an older copy, and is now .muster/{name}")
    tx.reload()
    tx.wrote = True


def accept(tx: Transaction, task: Task) -> bool:
    """The operator goes on from the older copy. False if the file is none."""
    if not tx.board.is_rewound(task) or task.key in tx.board.clashes:
        return False
    tx.remember(task)
    tx.log("edit", task, "goes on from an older copy of its file")
    return True


def refuse_if_rewound(tx: Transaction, task: Task) -> None:
    if tx.board.is_rewound(task):
        raise MusterError("rewound", f"{task.id}: {why_rewound(tx.board, task)}")
