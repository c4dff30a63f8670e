"""What a reviewer is shown, whether a person or an agent."""

import os
from typing import NamedTuple
from zlib import crc32

from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.record import HandIn, RunKind, Verdict
from muster.model.task import Task
from muster.rules.review import hand_in_of
from muster.store.body import done_when
from muster.store.discovery import git_root
from muster.store.files import read_bytes, stamp_at
from muster.store.store import Store

DIFF_LIMIT = 300_000
ARTIFACT_LIMIT = 60_000


class ChangedFile(NamedTuple):
    path: str
    added: int | None  # None for a binary file
    removed: int | None


class Artifact(NamedTuple):
    path: str
    text: str  # its start, or why it cannot be shown


class Evidence(NamedTuple):
    """Nothing here is made printable."""

    hand_in: HandIn  # the author, their note and the gate's result
    done_when: list[str]
    verdicts: tuple[Verdict, ...]
    files: list[ChangedFile]
    diff: str
    artifacts: list[Artifact]
    fingerprint: str  # hand it back with a verdict, which is refused if the work has changed


def fingerprint(store: Store, board: Board, task: Task) -> str:
    record = board.record(task)
    hand_in, workdir = hand_in_of(task, record), store.workdir(board.settings)
    files = (
        [] if hand_in.commit else [stamp_at(os.path.join(workdir, p)) for p in hand_in.artifacts]
    )
    seen = repr([hand_in.commit, files, done_when(store.body(task))])
    return f"{hand_in.revision}-{crc32(seen.encode()):08x}"


def gather(store: Store, board: Board, task: Task) -> Evidence:
    """Reads files and runs git: keep it off a UI loop."""
    record = board.record(task)
    hand_in, workdir = hand_in_of(task, record), store.workdir(board.settings)
    seen = fingerprint(store, board, task)  # first, so that a change while reading is caught
    artifacts = [] if hand_in.commit else [_artifact(workdir, p) for p in hand_in.artifacts]
    started = next((run.started for run in record.runs if run.kind == RunKind.WORK), task.started)
    try:
        files, diff = ([], "") if artifacts else _changes(store, workdir, hand_in, started)
    except MusterError as error:
        files, diff = [], f"The diff is not available: {error.message}"
    if len(diff) > DIFF_LIMIT:
        diff = diff[:DIFF_LIMIT] + "\n[the rest of the diff is left out]"
    checklist = done_when(store.body(task))
    return Evidence(hand_in, checklist, record.verdicts, files, diff, artifacts, seen)


def _artifact(workdir: str, path: str) -> Artifact:
    try:
        data = read_bytes(os.path.join(workdir, path), ARTIFACT_LIMIT + 1)
    except OSError as error:
        return Artifact(path, f"[{error.strerror}]")
    if b"\0" in data:
        return Artifact(path, "[a binary file]")
    more = "\n[the rest of the file is left out]" if len(data) > ARTIFACT_LIMIT else ""
    return Artifact(path, data[:ARTIFACT_LIMIT].decode("utf-8-sig", "replace") + more)


def _changes(
    store: Store, workdir: str, hand_in: HandIn, started: float | None
) -> tuple[list[ChangedFile], str]:
    """A branch against its base; in a shared folder, all that changed since the work began."""
    from muster.git.commands import excluding, git, names, run_git

    top = git_root(os.path.realpath(workdir))
    if top is None or not (hand_in.commit or started):
        return [], ""
    paths = ["--", *excluding(store.paths_in(top))]
    if hand_in.commit and hand_in.base:
        comparisons = [[hand_in.base, hand_in.commit, *paths]]
    else:
        base = run_git(
            top, "rev-list", "-1", f"--before=@{int(started or 0)}", "HEAD"
        ).stdout.strip()
        base = base or git(top, "hash-object", "-t", "tree", "--stdin")
        new = names(top, "ls-files", "--others", "--exclude-standard", *paths)[:50]
        comparisons = [[base, *paths], *(["--no-index", "--", os.devnull, name] for name in new)]
    files, diff = [], ""
    options = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
    for compared in comparisons:
        for row in run_git(top, *options, "--numstat", *compared).stdout.splitlines():
            added, removed, path = row.split("\t", 2)
            counts = (None, None) if added == "-" else (int(added), int(removed))
            files.append(ChangedFile(compared[-1] if "--no-index" in compared else path, *counts))
        if len(diff) <= DIFF_LIMIT:
            diff += run_git(top, *options, *compared).stdout
    return files, diff
