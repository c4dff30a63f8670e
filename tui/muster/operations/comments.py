"""Commenting on lines of a hand-in. A comment waits for its writer's verdict, and goes with it."""

import os

from msgspec.structs import replace

from muster.git import diffs
from muster.model.comment import Comment
from muster.model.diff import lines_of
from muster.model.errors import MusterError, UsageError
from muster.model.record import Record
from muster.model.task import Task
from muster.model.text import count, one_line, printable, shown_path, some_paths
from muster.operations import arguments, verdicts
from muster.operations.file_sides import Reader
from muster.operations.perform import VerbResult
from muster.operations.shown_work import Work, work_of
from muster.operations.verdicts import Seen
from muster.rules import review
from muster.store.transaction import Transaction
from muster.store.workdirs import subfolder_of

# One verdict's comments all go into the task's file, and into the author's prompt.
MOST_COMMENTS, TEXT_LIMIT, TOTAL_LIMIT = 100, 4000, 100_000
_CODE_LINES, _CODE_WIDTH, _PATH_LIMIT = 20, 200, 1000


def comment(
    tx: Transaction,
    task_id: str,
    path: str,
    line: int,
    text: str,
    *,
    last_line: int | None = None,
    old_side: bool = False,
    code: str | None = None,
    seen: Seen = None,
) -> VerbResult:
    """Line 0 is the whole file. Without `code`, the lines are read from the seal."""
    task, _ = verdicts.judgeable(tx, task_id, "comment", seen)
    record, text = tx.board.record(task), _checked(text)
    verdicts.refuse_if_called_off(tx, task, record)
    last_line, old_side = line if last_line is None else last_line, old_side and line > 0
    if not 0 <= line <= last_line or (last_line and not line):
        message = f"{line}-{last_line} is no range of lines; they count from 1, first to last"
        raise UsageError("bad_line", message)
    path = shown_path(path)
    if not 0 < len(path) <= _PATH_LIMIT:
        raise UsageError("bad_path", "a comment needs the path of a file")
    if code is None:
        path, code = _from_seal(tx, task, path, line, last_line, old_side)
    revision = review.hand_in_of(task, record).revision
    code = _excerpt(code) if line else ""
    new = Comment(tx.actor, path, line, last_line, old_side, code, text, revision, tx.now)
    said_before = any(replace(one, at=new.at) == new for one in record.comments)  # a retry
    return _save(tx, task, record, record.comments if said_before else (*record.comments, new), new)


def amend_comment(tx: Transaction, task_id: str, comment: Comment, text: str) -> VerbResult:
    """An empty text withdraws it."""
    task = tx.board.get(task_id)
    record = tx.board.record(task)
    if comment not in review.pending_comments(record, tx.actor):
        cause = "it was sent, changed or withdrawn, or is somebody else's"
        raise MusterError("no_comment", f"that comment is not waiting for your verdict: {cause}")
    if not text.strip():
        return _withdraw(tx, task, record, [comment])
    new = replace(comment, text=_checked(text))
    comments = tuple(new if one == comment else one for one in record.comments)
    return _save(tx, task, record, comments, new)


def withdraw_at(tx: Transaction, task_id: str, location: str) -> VerbResult:
    """The actor's pending comments at `Comment.location`."""
    task = tx.board.get(task_id)
    record = tx.board.record(task)
    pending = review.pending_comments(record, tx.actor)
    spellings = _spellings(tx, task, location)
    found = [one for name in spellings for one in pending if one.location == name]
    if not found:
        where = some_paths([one.location for one in pending], 10)
        advice = f"yours are on {where}" if pending else "you have none waiting"
        raise MusterError("no_comment", f"no comment of yours is on {location}; {advice}")
    return _withdraw(tx, task, record, [one for one in found if one.path == found[0].path])


def _withdraw(tx: Transaction, task: Task, record: Record, gone: list[Comment]) -> VerbResult:
    record = replace(record, comments=tuple(one for one in record.comments if one not in gone))
    task = tx.update(task, "uncomment", gone[0].location, record=record)
    return VerbResult(task, f"Withdrew {count(len(gone), 'comment')} on {gone[0].location}")


def _save(
    tx: Transaction, task: Task, record: Record, comments: tuple[Comment, ...], new: Comment
) -> VerbResult:
    record = replace(record, comments=comments)
    pending = review.pending_comments(record, tx.actor)
    size = sum(len(one.path) + len(one.code) + len(one.text) for one in pending)
    if len(pending) > MOST_COMMENTS or size > TOTAL_LIMIT:
        limit = f"{MOST_COMMENTS} comments, and {TOTAL_LIMIT:,} characters with their code"
        advice = "withdraw one, or give your verdict with the rest in its reason"
        raise UsageError("too_long", f"a verdict may carry {limit}; {advice}")
    task = tx.update(task, "comment", new.location, record=record)
    waiting = f"{count(len(pending), 'comment')} will go with your verdict"
    return VerbResult(task, f"Commented on {new.location}. {waiting}")


def _checked(text: str) -> str:
    if len(text) > TEXT_LIMIT:
        advice = "say the rest in another, or with your verdict"
        raise UsageError("too_long", f"a comment may have {TEXT_LIMIT:,} characters; {advice}")
    return arguments.text(text, "the comment's text", required=True)


def _excerpt(code: str) -> str:
    lines = (printable(line) for line in code.split("\n", _CODE_LINES)[:_CODE_LINES])
    return "\n".join(
        line if len(line) <= _CODE_WIDTH else f"{line[:_CODE_WIDTH]}…" for line in lines
    )


def _spellings(tx: Transaction, task: Task, path: str) -> list[str]:
    """From the repository's top, as a diff has it, or else from the workdir."""
    within = os.path.join(subfolder_of(tx.store, tx.board.scope(task)), path)
    return list(dict.fromkeys(map(os.path.normpath, (path, within))))


def _from_seal(
    tx: Transaction, task: Task, typed: str, line: int, last_line: int, old_side: bool
) -> tuple[str, str]:
    """The file's path as a diff has it, and those lines."""
    work, reader = (
        work_of(tx.store, tx.board, task),
        Reader(tx.store.repository(tx.board.scope(task))),
    )
    spellings = _spellings(tx, task, typed)
    new = reader.files(work, spellings)
    old = reader.files(work._replace(content=work.base, artifacts={}), spellings)
    path = next((one for one in spellings if one in new or one in old), None)
    if path is None:
        raise UsageError("bad_path", _no_such_file(task, typed))
    if not line:
        return path, ""
    side = (old if old_side else new).get(path)
    if old_side and side is None and (was := _renamed_from(reader, work, path)):
        side = reader.files(work._replace(content=work.base, artifacts={}), [was]).get(was)
    if side is None:
        cause = "is new, so leave --removed out" if old_side else "is gone, so say --removed"
        raise UsageError("bad_line", f"{path} {cause}")
    if side.text is None:
        advice = "leave the line out, to comment on the whole file"
        raise UsageError("bad_line", f"{path} is binary or too large to show; {advice}")
    lines = lines_of(side.text)
    if last_line > len(lines):
        length = f"{'had' if old_side else 'has'} {count(len(lines), 'line')}"
        raise UsageError("bad_line", f"{path} {length}, so there is no line {last_line}")
    return path, "\n".join(lines[line - 1 : last_line])


def _renamed_from(reader: Reader, work: Work, path: str) -> str | None:
    if not (reader.top and work.base and work.content):
        return None
    moved = diffs.renames(reader.top, work.base, work.content)
    return next((shown_path(old) for old, new in moved.items() if shown_path(new) == path), None)


def _no_such_file(task: Task, typed: str) -> str:
    advice = f"write its path as `muster diff {task.id} --stat` does"
    return f"the hand-in of {task.id} has no file {one_line(typed, 200)}; {advice}"
