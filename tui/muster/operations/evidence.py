"""What a reviewer is shown, whether a person or an agent. It is read from the seal."""

import os
from typing import NamedTuple
from zlib import crc32

from muster.git import diffs
from muster.git.diffs import ChangedFile
from muster.model.board import Board
from muster.model.errors import MusterError, describe
from muster.model.record import HandIn, Record, Verdict
from muster.model.task import Task
from muster.model.text import count, shown_path, some_paths
from muster.operations import seals
from muster.rules.review import hand_in_of
from muster.store.artifacts import Copies, files_of
from muster.store.body import done_when
from muster.store.files import read_bytes, stamp_at
from muster.store.store import Store

DIFF_LIMIT = 300_000
ARTIFACT_LIMIT = 60_000


class Artifact(NamedTuple):
    path: str
    text: str  # its start, or why it cannot be shown


class Evidence(NamedTuple):
    """Nothing here is made printable."""

    hand_in: HandIn  # the author, their note and the gate's result
    done_when: list[str]
    verdicts: tuple[Verdict, ...]
    remarks: list[str]  # what the diff does not show
    files: list[ChangedFile]
    diff: str
    artifacts: list[Artifact]
    fingerprint: str  # hand it back with a verdict, which is refused if the work has changed


def fingerprint(store: Store, board: Board, task: Task) -> str:
    record = board.record(task)
    handed, workdir = hand_in_of(task, record), store.workdir(board.settings)
    work: object = handed.content or (handed.seal and handed.seal.name)
    if not (work or record.branch):  # a verdict will seal it as it then stands
        stamps = [stamp_at(os.path.join(workdir, path)) for path in handed.artifacts]
        try:
            work = [stamps, _compared(store, board, task, record, handed)]
        except MusterError:
            work = stamps
    seen = repr([task.created, work, done_when(store.body(task))])
    return f"{handed.revision}-{crc32(seen.encode(errors='replace')):08x}"


def gather(
    store: Store, board: Board, task: Task, handed: HandIn | None = None, limit: int = DIFF_LIMIT
) -> Evidence:
    """Reads files and runs git: keep it off a UI loop."""
    record = board.record(task)
    handed, top = handed or hand_in_of(task, record), store.repository(board.settings)
    seen = fingerprint(store, board, task)  # first, so that a change while reading is caught
    notes, files, diff = remarks(handed), list[ChangedFile](), ""
    try:
        if not record.run and (paths := seals.mismatch(store, board, task, record)):
            notes.insert(
                0, f"Changed since this was handed in, so it cannot ship: {some_paths(paths)}"
            )
        if top and (compared := _compared(store, board, task, record, handed)):
            files = diffs.changed_files(top, *compared, store.paths_in(top))
            diff, whole = diffs.patch(top, *compared, store.paths_in(top), limit)
            diff += "" if whole else f"\n[the rest is left out; `muster diff {task.id}` has more]"
    except (MusterError, OSError) as error:
        notes.append(f"The diff is not available: {describe(error)}")
    shown = _artifacts(store, board, record, handed)
    checklist = done_when(store.body(task))
    return Evidence(handed, checklist, record.verdicts, notes, files, diff, shown, seen)


def remarks(handed: HandIn) -> list[str]:
    seal = handed.seal
    if seal is None:
        return []
    found = ["No change was handed in."] if handed.is_empty else []
    found += [f"Left out: {one}" for one in seal.left_out]
    if seal.more_left_out:
        found.append(f"Left out: {count(seal.more_left_out, 'more file')}")
    if seal.mixed and not seal.empty:
        found.append(
            "Other tasks were worked on in this folder meanwhile; some of it may be theirs."
        )
    if seal.trouble:
        found.append(f"The diff is not available: {seal.trouble}")
    return found


def _compared(
    store: Store, board: Board, task: Task, record: Record, handed: HandIn
) -> tuple[str, str] | None:
    if handed.content and handed.base:
        return handed.base, handed.content
    if handed.seal or record.branch:
        return None
    now = seals.folder_now(store, board, task, record)
    return (now.base, now.content) if now else None


def artifact_paths(store: Store, board: Board, record: Record, handed: HandIn) -> dict[str, str]:
    """Where each named file is to be read: its sealed copy, if there is one yet."""
    if handed.seal:
        copies = Copies(store, handed.seal.name)
        return {name: copies.path(name) for name in copies.files()}
    worktree = record.place.worktree if record.place else None
    workdir = worktree or store.workdir(board.settings)
    return {name: os.path.join(workdir, name) for name in files_of(workdir, handed.artifacts)}


def _artifacts(store: Store, board: Board, record: Record, handed: HandIn) -> list[Artifact]:
    found, room = [], DIFF_LIMIT
    for name, path in artifact_paths(store, board, record, handed).items():
        text = _text_of(path) if room > 0 else f"[left out for length; it is at {shown_path(path)}]"
        found.append(Artifact(shown_path(name), text))
        room -= len(text)
    return found


def _text_of(path: str) -> str:
    try:
        data = read_bytes(path, ARTIFACT_LIMIT + 1)
    except OSError as error:
        return f"[{error.strerror}]"
    if b"\0" in data:
        return "[a binary file]"
    more = "\n[the rest of the file is left out]" if len(data) > ARTIFACT_LIMIT else ""
    return data[:ARTIFACT_LIMIT].decode("utf-8-sig", "replace") + more
