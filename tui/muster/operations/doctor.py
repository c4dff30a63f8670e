"""Finding what is wrong with a board's files, and mending what has one right answer."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import unified_diff
from functools import partial
from typing import NamedTuple

from muster.model.errors import MusterError, suggest
from muster.model.reasons import ProblemKind
from muster.model.task import BLOCKED, CLOSED, TODO, Task
from muster.operations.doctor_headers import HeaderFix, header_fix
from muster.operations.doctor_warnings import warnings_about
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.rules.board_state import BoardState
from muster.rules.problems import problems_by_kind
from muster.rules.readiness import why_rewound
from muster.store.files import read_if_there
from muster.store.store import Store
from muster.store.task_files import FILE_LIMIT
from muster.store.transaction import Transaction


class Finding(NamedTuple):
    text: str
    task: Task | None = None
    warning: bool = False  # worth knowing, but nothing is stuck
    mend: Callable[[Transaction], str] | None = None  # returns the diff


def examine(store: Store, s: BoardState) -> list[Finding]:
    board, found = s.board, []
    for task in sorted(board.tasks.values(), key=lambda task: task.path):
        mends: dict[ProblemKind, Callable[[Transaction], str]] = {}
        if original := _original_of(store, s, task):
            mends[ProblemKind.DUPLICATE_ID] = partial(_remove_copy, task, original)
        elif any(board.find(one) is task for one in task.dependencies):
            mends[ProblemKind.CYCLE] = partial(_drop_self_dependency, task)
        if board.is_rewound(task):
            found.append(Finding(f"task {task.id}: {why_rewound(board, task)}", task))
            continue
        if task.stamp[1] > FILE_LIMIT * 0.95 and not task.broken:
            text = f"{task.path}: close to the limit of 1 MiB; move the bulk to another file"
            found.append(Finding(text, task, warning=True))
        header = header_fix(store, task)
        mend_header = partial(_replace, task, header) if header else None
        if mend_header and task.broken:
            mends[ProblemKind.FILE] = mend_header
        elif header:
            found.append(Finding(f"{task.path}: {header.cause}", task, True, mend_header))
        for kind, text in problems_by_kind(s, task):
            found.append(Finding(text, task, mend=mends.get(kind)))
        if (
            store.dialect.stray(task)
            and s.status(task) == task.status
            and task.key not in board.clashes
        ):
            text = f"{task.path}: belongs at {store.dialect.home(task)}"
            found.append(Finding(text, task, warning=True, mend=partial(_move, task)))
        if task.status not in CLOSED:
            found += _unknown_assignees(s, task)
            found += [Finding(text, task, warning=True) for text in warnings_about(board, task)]
    return found


def _unknown_assignees(s: BoardState, task: Task) -> list[Finding]:
    known = {name.lower() for agent in s.team.values() for name in (agent.name, agent.pool)}
    known |= {name.lower() for name in s.board.traits.members}

    def advice(name: str) -> str:
        return suggest(name, sorted(known), "`agents` in muster.yml")

    return [
        Finding(f"{task.path}: unknown assignee '{name}'; {advice(name)}", task)
        for name in task.assignees
        if (s.board.agents or s.board.traits.members)
        and name.lower() not in {*known, "human", "operator"}
    ]


def mend(tx: Transaction, others: Sequence[Finding] = ()) -> VerbResult:
    """The message is the diff of all that was mended."""
    permissions.require(tx.board, tx.actor, "run doctor --fix")
    diffs = _mend_all(tx, [*examine(tx.store, tx.state), *others])
    if diffs:  # a file that has been mended may show a second fault
        diffs += _mend_all(tx, examine(tx.store, tx.state))
    return VerbResult(None, diffs)


def _mend_all(tx: Transaction, findings: Sequence[Finding]) -> str:
    diffs = []
    for finding in findings:
        task = finding.task
        if finding.mend and (task is None or tx.board.tasks.get(task.path) == task):
            with suppress(MusterError):  # it stays in the list of problems
                diffs.append(finding.mend(tx))
    return "".join(diffs)


def _original_of(store: Store, s: BoardState, task: Task) -> Task | None:
    """The file that this one is an exact copy of. The one in the right folder is the original."""
    clash = s.board.clashes.get(task.key, [])
    if task not in clash or task.broken:
        return None
    first = min(clash, key=lambda one: (store.dialect.stray(one), len(one.path), one.path))
    mine, theirs = store.path(task.path), store.path(first.path)
    separate = first is not task and not os.path.islink(theirs)
    return first if separate and read_if_there(mine) == read_if_there(theirs) else None


def _remove_copy(task: Task, original: Task, tx: Transaction) -> str:
    text = tx.store.text(task)
    os.unlink(tx.store.path(task.path))
    tx.log("delete", task, f"{task.path} was an exact copy of {original.path}")
    tx.reload()
    tx.wrote = True
    return _diff(text, "", task.path, f"(removed; {original.path} is the same)")


def _drop_self_dependency(task: Task, tx: Transaction) -> str:
    before = tx.store.text(task)
    fields: dict[str, object] = {
        name: tuple(one for one in getattr(task, name) if tx.board.find(one) != task)
        for name in ("depends_on", "blocked_by")
    }
    if task.status == BLOCKED and task.blocked_by and not fields["blocked_by"]:
        fields["status"] = TODO
    after = tx.update(task, "edit", "no longer depends on itself", fields=fields)
    return _diff(before, tx.store.text(after), task.path, after.path)


def _replace(task: Task, fix: HeaderFix, tx: Transaction) -> str:
    tx.log("edit", tx.replace_file(task, fix.before.encode(), fix.after.encode()), fix.done)
    return _diff(fix.before, fix.after, task.path, task.path)


def _move(task: Task, tx: Transaction) -> str:
    moved = tx.relocate(task)
    return "" if moved is task else f"rename from {task.path}\nrename to {moved.path}\n"


def _diff(before: str, after: str, old: str, new: str) -> str:
    lines = unified_diff(before.splitlines(), after.splitlines(), old, new, lineterm="", n=2)
    return "".join(f"{line}\n" for line in lines)
