"""Which state of a task's work is shown: a seal, or its folder as it stands."""

import os
from itertools import islice
from time import time
from typing import NamedTuple

from msgspec.structs import replace

from muster.git.collect import Collected, preview
from muster.git.commands import answer
from muster.git.repository import changed_between, resolve, tip_of
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError, describe
from muster.model.record import HandIn, Record
from muster.model.seal import Seal
from muster.model.settings import Settings
from muster.model.task import CLOSED, REVIEW, Task
from muster.model.text import count, shown_path
from muster.operations import seals
from muster.rules import review
from muster.rules.board_state import BoardState
from muster.store.artifacts import MOST_FILES, Copies, files_of
from muster.store.store import Store
from muster.store.workdirs import subfolder_of, workdir_of


class Artifact(NamedTuple):
    name: str  # from the workdir
    file: str  # where to read it: its sealed copy, if there is one
    digest: str | None = None


class Work(NamedTuple):
    hand_in: HandIn | None  # None for a folder as it stands
    base: str | None  # these two are None where git has nothing of it
    content: str | None
    artifacts: dict[str, Artifact]  # by `FileDiff.path`
    remarks: list[str]


def is_in_review(board: Board, task: Task) -> bool:
    return BoardState(board, time()).status(task) == REVIEW


def has_begun(board: Board, task: Task) -> bool:
    record = board.record(task)
    places = record.place or record.branch or record.kept
    return bool(places or record.hand_in or task.claimed_by or is_in_review(board, task))


def work_of(store: Store, board: Board, task: Task) -> Work:
    """It only reads, so an agent may be at work there."""
    record = board.record(task)
    in_review = is_in_review(board, task) and not record.working
    handed = review.hand_in_of(task, record) if in_review else record.hand_in
    workdir = workdir_of(store, board.scope(task), task, record)
    if handed and (handed.seal or handed.commit) and (in_review or _is_idle(task, record, handed)):
        return sealed(store, board.scope(task), handed, workdir)
    if handed and handed.final and not (record.place or record.branch or task.claimed_by):
        return sealed(store, board.scope(task), handed)  # the first release's, which sealed nothing
    if not has_begun(board, task):
        return Work(None, None, None, {}, [])
    named = handed.artifacts if handed and not handed.final else ()
    named += record.run.intent.artifacts if record.run and record.run.intent else ()
    try:
        found, trouble = _as_it_stands(store, board, task, record, named), None
    except (MusterError, OSError) as error:
        found, trouble = None, describe(error)
    if (
        handed
        and found
        and not record.working
        and _is_same(store, board.scope(task), workdir, handed, found)
    ):
        return sealed(store, board.scope(task), handed)
    omitted = seals.naming(Seal("", trouble=trouble), found.left_out if found else {})
    return Work(
        handed if in_review and not record.branch else None,  # a verdict seals it as it stands
        found.base if found else None,
        found.content if found else None,
        _by_path(store, board.scope(task), _originals(workdir, named)),
        _remarks(omitted),
    )


def _is_idle(task: Task, record: Record, handed: HandIn) -> bool:
    """Nothing has been done since. In a shared folder, what differs now is somebody else's."""
    if record.branch or record.working:
        return False
    return record.place is None or handed.at >= record.place.began or task.status in CLOSED


def _is_same(
    store: Store, settings: Settings, workdir: str, handed: HandIn, found: Collected
) -> bool:
    top = store.repository(settings)
    return bool(
        top
        and handed.seal
        and handed.content
        and handed.base == found.base
        and not changed_between(top, handed.content, found.content)
        and not Copies(store, handed.seal.name).changed(workdir, handed.artifacts)
    )


def _as_it_stands(
    store: Store, board: Board, task: Task, record: Record, artifacts: tuple[str, ...]
) -> Collected | None:
    if record.kept and not (record.place or record.branch):  # it was forced to done
        record = replace(record, place=record.kept[-1], branch=record.kept[-1].branch)
    if not record.branch:
        if task.status in CLOSED:
            return None  # the folder has moved on, and nothing says how it stood
        return seals.folder_now(store, board, task, record)
    space = workspace_for(store, board.scope(task), task, record)
    if (tree := Worktree(space)).exists:
        return preview(tree, artifacts)
    top = space.repository
    tip = tip_of(top, space.branch) or space.last_seal
    base = resolve(top, space.base_ref) or answer(top, "merge-base", space.target or "", tip or "")
    return Collected(tip, base, [], {}) if tip and base else None


def sealed(store: Store, settings: Settings, handed: HandIn, workdir: str | None = None) -> Work:
    """The first release made no copies, so its artifacts are read in the workdir."""
    if handed.seal:
        copies = Copies(store, handed.seal.name)
        prints = copies.fingerprints()
        named = [Artifact(one, copies.path(one), prints[one].digest) for one in copies.files()]
    else:
        named = _originals(workdir or store.workdir(settings), handed.artifacts)
    remarks = ["No change was handed in."] if handed.is_empty else []
    remarks += _remarks(handed.seal) if handed.seal else []
    if handed.content and not store.repository(settings):
        folder = shown_path(store.workdir(settings))
        remarks.append(f"The diff is not available: {folder} is no longer a git repository")
    return Work(handed, handed.base, handed.content, _by_path(store, settings, named), remarks)


def _originals(workdir: str, artifacts: tuple[str, ...]) -> list[Artifact]:
    """As a seal does, this follows no link out of the workdir."""
    found = []
    for name in islice(files_of(workdir, artifacts), MOST_FILES):
        folder = os.path.dirname(f"{workdir}/{name}") if name.startswith("../") else workdir
        file = os.path.realpath(f"{workdir}/{name}")
        if file.startswith(f"{os.path.realpath(folder)}/") and os.path.isfile(file):
            found.append(Artifact(name, file))
    return found


def _by_path(store: Store, settings: Settings, artifacts: list[Artifact]) -> dict[str, Artifact]:
    folder = subfolder_of(store, settings) if artifacts else ""
    return {shown_path(os.path.normpath(f"{folder}/{one.name}")): one for one in artifacts}


def _remarks(seal: Seal) -> list[str]:
    found = [f"Left out: {one}" for one in seal.left_out]
    if seal.more_left_out:
        found.append(f"Left out: {count(seal.more_left_out, 'more file')}")
    if seal.mixed and not seal.empty:
        found.append(
            "Other tasks were worked on in this folder meanwhile; some of it may be theirs."
        )
    if seal.trouble:
        found.append(f"The diff is not available: {seal.trouble}")
    return found
