"""Putting right the task files that git has taken back in time."""

import os
from collections.abc import Sequence

from muster.model.errors import MusterError, NothingToDo
from muster.model.task import Task
from muster.model.text import some
from muster.operations import arguments
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.rules.readiness import why_rewound
from muster.store.files import read_bytes, remove_file, write_atomic
from muster.store.task_files import parse_task
from muster.store.transaction import Transaction


def restore(tx: Transaction, task_ids: Sequence[str] = ()) -> VerbResult:
    """With no ids, every such task."""
    permissions.require(tx.board, tx.actor, "restore")
    wanted = {tx.board.get(one).key for one in arguments.ids(task_ids)}
    tasks = [task for task in tx.state.rewound if not wanted or task.key in wanted]
    if not tasks:
        whose = f"the file of {some(list(task_ids))}" if wanted else "any task's file"
        raise NothingToDo("nothing_to_do", f"git has not taken back {whose}")
    kept = False
    for task in tasks:
        if task.key in tx.board.clashes:
            _set_aside(tx, task)
            kept = True
        else:
            last = _with_last_text(tx, task)
            kept |= last is not task
            after = tx.relocate(tx.restore(last))
            tx.log("restore", after, f"{task.raw_status} -> {after.raw_status}")
    ids = dict.fromkeys(task.id for task in tasks)
    only = tx.board.by_key[tasks[0].key] if len(ids) == 1 else None
    aside = "; the older copy is in .muster/set-aside/" if kept else ""
    return VerbResult(only, f"Restored {', '.join(ids)}{aside}")


def _with_last_text(tx: Transaction, task: Task) -> Task:
    """Where there is no copy of that, the record's own fields are all that can come back."""
    known, backup = tx.board.record(task).identity, tx.store.backup
    text = backup.text(task.key) if backup else None
    last = text and parse_task(tx.store.dialect, task.path, text, task.stamp)
    if not (text and last and known and last.checksum == known.checksum):
        return task
    tx.replace_file(task, _keep_older_copy(tx, task), text)
    return tx.board.by_key[task.key]


def _set_aside(tx: Transaction, task: Task) -> None:
    """The newer file is there too, in another folder."""
    _keep_older_copy(tx, task)
    remove_file(tx.store.path(task.path))
    tx.reload()
    tx.wrote = True


def _keep_older_copy(tx: Transaction, task: Task) -> bytes:
    """It may hold an edit."""
    name = f"set-aside/{os.urandom(3).hex()}-{os.path.basename(task.path)}"
    data = read_bytes(tx.store.path(task.path))
    write_atomic(tx.store.private(name), data)
    tx.log("restore", task, f"{task.path} was an older copy, and is kept as .muster/{name}")
    return data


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
