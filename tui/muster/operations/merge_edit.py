"""Saving a copy of a task's file that was edited while others could change the original."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from muster.model.errors import MusterError
from muster.model.task import Task
from muster.operations.perform import VerbResult
from muster.rules import permissions
from muster.store.files import read_if_there
from muster.store.task_files import FILE_LIMIT
from muster.store.transaction import Stale, Transaction

_MINE, _BETWEEN, _THEIRS = b"<<<<<<< yours\n", b"=======\n", b">>>>>>> changed meanwhile\n"


class Clash(MusterError):
    """Both sides changed the same lines. `marked` shows both, as an edit of `current`."""

    def __init__(self, task: Task, current: bytes, marked: bytes) -> None:
        super().__init__("clash", f"not saved: the same lines of {task.id} were changed meanwhile")
        self.current = current
        self.marked = marked


class _Edit(NamedTuple):
    start: int
    end: int
    mine: bool
    lines: tuple[bytes, ...]


def rewrite(tx: Transaction, opened: Task, base: bytes, edited: bytes) -> VerbResult:
    """Apply what changed from `base` to `edited`, keeping what anyone else changed since."""
    permissions.require(tx.board, tx.actor, "edit")
    task = tx.board.tasks.get(opened.path) or tx.board.get(opened.id)
    if len(edited) > FILE_LIMIT:
        raise MusterError("too_long", "not saved: the file is over the limit of 1 MiB")
    if any(mark.strip() in edited and mark.strip() not in base for mark in (_MINE, _THEIRS)):
        raise MusterError("clash", "not saved: keep one side of each clash, and delete its marks")
    current = read_if_there(tx.store.path(task.path))
    if current is None:
        raise Stale
    merged, clean = (edited, True) if current == base else merge(base, edited, current)
    if not clean:
        raise Clash(task, current, merged)
    task = tx.replace_file(task, current, merged)
    tx.log("edit", task, "in an editor")
    kept = "" if current == base else ", with what was changed meanwhile"
    return VerbResult(
        task, f"Saved {task.id}{kept}{''.join(f'; {one}' for one in task.problems[:1])}"
    )


def merge(base: bytes, mine: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """A three-way merge, and whether it is free of clashes.

    Unlike git's, it lets neighbouring lines change apart, as the fields of a header do, and keeps
    both additions at one place, as when an agent adds a note below the operator's new last line.
    """
    lines = _lines(base)
    edits = _edits(lines, _lines(mine), mine=True)
    same = {(one.start, one.end, one.lines) for one in edits}
    others = _edits(lines, _lines(theirs), mine=False)
    edits += [one for one in others if (one.start, one.end, one.lines) not in same]
    groups: list[list[_Edit]] = []
    reach = 0
    for edit in sorted(edits, key=lambda one: (one.start, one.end, not one.mine)):
        if edit.start >= reach:
            groups.append([])
        groups[-1].append(edit)
        reach = max(reach, edit.end)

    merged: list[bytes] = []
    at = 0
    for group in groups:
        start, end = group[0].start, max(one.end for one in group)
        merged += lines[at:start]
        if len(group) == 1:
            merged += group[0].lines
        else:
            ours, others_ = ([e for e in group if e.mine == side] for side in (True, False))
            merged += [_MINE, *_applied(lines, ours, start, end), _BETWEEN]
            merged += [*_applied(lines, others_, start, end), _THEIRS]
        at = end
    return b"".join(merged + lines[at:]), all(len(group) == 1 for group in groups)


def _lines(text: bytes) -> list[bytes]:
    ended = text if text.endswith(b"\n") else text + (b"\r\n" if b"\r\n" in text else b"\n")
    return re.findall(rb"[^\n]*\n", ended)


def _edits(base: list[bytes], changed: list[bytes], *, mine: bool) -> list[_Edit]:
    found = []
    for kind, start, end, first, last in SequenceMatcher(None, base, changed).get_opcodes():
        if kind == "replace" and end - start == last - first:
            pairs = enumerate(changed[first:last], start)
            found += [_Edit(n, n + 1, mine, (line,)) for n, line in pairs if line != base[n]]
        elif kind != "equal":
            found.append(_Edit(start, end, mine, tuple(changed[first:last])))
    return found


def _applied(lines: list[bytes], edits: list[_Edit], start: int, end: int) -> list[bytes]:
    result: list[bytes] = []
    for edit in edits:
        result += [*lines[start : edit.start], *edit.lines]
        start = edit.end
    return result + lines[start:end]
