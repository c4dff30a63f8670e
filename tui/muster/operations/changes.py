"""What a task has changed, in any state: all of it, or since the actor's last verdict."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from muster.git import blobs, diffs
from muster.git.replay import Replayed, replay
from muster.git.repository import changed_between
from muster.git.workspace import workspace_for
from muster.model.board import Board
from muster.model.comment import Comment
from muster.model.diff import FileDiff, PlacedComment
from muster.model.errors import MusterError, describe
from muster.model.record import HandIn
from muster.model.settings import Settings
from muster.model.task import Task
from muster.model.text import shown_path, some_paths
from muster.operations import comment_places, file_diffs, seals
from muster.operations.evidence import fingerprint
from muster.operations.file_diffs import Pair
from muster.operations.file_sides import Reader
from muster.operations.shown_work import Artifact, Work, is_in_review, sealed, work_of
from muster.rules import machines, review
from muster.store import state_dir
from muster.store.store import Store

PATCH_LIMIT = 2**23


class Patch(NamedTuple):
    """Git's files and, since a review, the artifacts too."""

    text: str = ""
    paths: frozenset[str] = frozenset()  # also those that were cut from the text
    whole: bool = True

    def cut_to(self, limit: int) -> "Patch":
        if len(self.text) <= limit:
            return self
        return Patch(self.text[: self.text.rfind("\n", 0, limit) + 1], self.paths, whole=False)


class Changes(NamedTuple):
    """No text of a file is made printable."""

    files: list[FileDiff]
    remarks: list[str]  # what the diff does not show
    hand_in: HandIn | None  # what is shown, unless that is live
    live: bool  # it is the task's folder as it stands
    since: int | None  # the revision that it is compared with; None for the whole diff
    judged: int | None  # the actor's last verdict was on this earlier revision
    comments: list[PlacedComment]
    fingerprint: str  # hand it back with a verdict, which is refused if the work has changed
    patch: Patch = Patch()
    artifacts: tuple[Artifact, ...] = ()


def changes_of(
    store: Store,
    board: Board,
    task: Task,
    actor: str,
    *,
    since_review: bool = False,
    limit: int = PATCH_LIMIT,
) -> Changes:
    """Reads files and runs git: keep it off a UI loop."""
    record, top = board.record(task), store.repository(board.scope(task))
    # First, so that a change while reading is caught.
    seen = fingerprint(store, board, task) if is_in_review(board, task) else ""
    work = work_of(store, board, task)
    remarks, shown = list(work.remarks), work.hand_in
    remarks += [review.went_without(shown)] if shown and shown.refused else []
    remarks += dict.fromkeys(f"Left behind: {run.left}" for run in machines.with_work_left(record))
    if record.place and os.path.isdir(kept := f"{record.place.worktree}{state_dir.KEPT}"):
        remarks.append(f"Set aside, to make way for the work: the files in {shown_path(kept)}")
    with _remarking(remarks, "The diff is not available"):
        if shown and not record.run and (paths := seals.mismatch(store, board, task, record)):
            changed = f"Changed since this was handed in, so it cannot ship: {some_paths(paths)}"
            remarks.insert(0, changed)
        if seen and shown and not shown.landed and (paths := _clashes(store, board, task, work)):
            way = "so it will go back to its author"
            remarks.append(f"It conflicts with the target in {some_paths(paths)}, {way}")

    revision = shown.revision if shown else review.next_revision(record)
    seals_kept = review.sealed_revisions(record, revision)
    verdicts = review.verdicts_up_to(task, record, revision)
    own = (one.revision for one in verdicts if one.by.lower() == actor.lower())
    judged = max((one for one in own if one < revision and one in seals_kept), default=None)

    earlier, replayed = None, None
    if since_review and judged:
        with _remarking(remarks, f"It cannot be compared with revision {judged}"):
            then = sealed(store, board.scope(task), seals_kept[judged])
            earlier, replayed = then, _replayed(top, then, work)
    own_paths = store.paths_in(top) if top else []
    files, patch = _compare(Reader(top), work, earlier, replayed, own_paths, limit, remarks)

    pending = review.pending_comments(record, actor)
    comments = [*(one for verdict in verdicts for one in verdict.comments), *pending]
    placed = [PlacedComment(one, one.path, 0, False, False, False) for one in comments]
    if comments:
        with _remarking(remarks, "The comments' lines could not be found"):
            revisions = {n: sealed(store, board.scope(task), one) for n, one in seals_kept.items()}
            placed, more = comment_places.place(top, work, files, comments, revisions)
            if earlier and judged:  # an older one that was acted on has been seen to
                placed = [c for c in placed if not _is_settled(c, judged, pending)]
            files += [one for one in more if any(c.path == one.path for c in placed)]
    placed = [one._replace(pending=one.comment in pending) for one in placed]
    since = judged if earlier else None
    artifacts = tuple(work.artifacts.values())
    return Changes(files, remarks, shown, not shown, since, judged, placed, seen, patch, artifacts)


def _is_settled(placed: PlacedComment, judged: int, pending: list[Comment]) -> bool:
    return placed.changed and placed.comment.revision < judged and placed.comment not in pending


def _clashes(store: Store, board: Board, task: Task, work: Work) -> list[str]:
    """The files in which it would conflict with the target as that is now."""
    record = board.record(task)
    if not (record.branch and work.base and work.content):
        return []
    space = workspace_for(store, board.scope(task), task, record)
    top, tip = space.repository, space.tip()
    if tip is None or tip == work.base:
        return []
    theirs, ours = (set(changed_between(top, work.base, one)) for one in (tip, work.content))
    return replay(top, work.base, work.content, tip).conflicts if theirs & ours else []


@contextmanager
def _remarking(remarks: list[str], what: str) -> Iterator[None]:
    """The rest is still worth showing."""
    try:
        yield
    except (MusterError, OSError) as error:
        if (remark := f"{what}: {describe(error)}") not in remarks:
            remarks.append(remark)


def _replayed(top: str | None, earlier: Work, work: Work) -> Replayed | None:
    if not (top and work.base):
        return None
    if not (earlier.base and earlier.content):
        raise MusterError("git_failed", "git has nothing of that one")
    return replay(top, earlier.base, earlier.content, work.base)


def _compare(
    reader: Reader,
    work: Work,
    earlier: Work | None,
    replayed: Replayed | None,
    own_paths: list[str],
    limit: int,
    remarks: list[str],
) -> tuple[list[FileDiff], Patch]:
    pairs: list[Pair] = []
    in_git: set[str] = set()
    with _remarking(remarks, "The diff is not available"):
        if reader.top and work.base and work.content:
            old = replayed.tree if replayed else work.base
            pairs = file_diffs.in_git(reader, old, work, own_paths, limit)
            in_git = {path for one in pairs for path in (one.path, one.old_path) if path}
            if earlier:  # a tracked artifact's copy also has what came in from the target
                in_git.update(blobs.entries(reader.top, work.content, work.artifacts))
    of_git = list(pairs)
    before = earlier.artifacts if earlier else {}
    pairs += file_diffs.of_artifacts(reader, before, work.artifacts, in_git)
    with _remarking(remarks, "The diff is not available"):
        pairs = file_diffs.compared(pairs)
    files = file_diffs.file_diffs(pairs, work)
    if replayed and replayed.conflicts:
        conflicts = [shown_path(path) for path in replayed.conflicts]
        files = _with_conflicts(reader, work, files, conflicts)
    return files, _patch(of_git + (pairs[len(of_git) :] if earlier else []), limit)


def _with_conflicts(
    reader: Reader, work: Work, files: list[FileDiff], conflicts: list[str]
) -> list[FileDiff]:
    """A resolution is the author's work, even where it makes no difference to this diff."""
    listed = {path for one in files for path in (one.path, one.old_path)}
    resolved = "conflicted with the target; the old side has the lines of both"
    found = [
        one._replace(remark="; ".join(filter(None, [one.remark, resolved])))
        if one.path in conflicts
        else one
        for one in files
    ]
    kept = "conflicted with the target; the whole diff shows how that was resolved"
    sides = reader.files(work, [path for path in conflicts if path not in listed])
    return found + [
        file_diffs.unchanged(path, side, work)._replace(remark=kept) for path, side in sides.items()
    ]


def _patch(pairs: list[Pair], limit: int) -> Patch:
    text, paths = "".join(one.patch for one in pairs), frozenset(one.path for one in pairs)
    return Patch(text, paths, not any(one.cut for one in pairs)).cut_to(limit)


def whole_patch(store: Store, settings: Settings, handed: HandIn, limit: int) -> Patch:
    """A seal's patch alone, without the checks, hunks and comments that `changes_of` adds."""
    top = store.repository(settings)
    if not (top and handed.base and handed.content):
        return Patch()
    try:
        work, own = sealed(store, settings, handed), store.paths_in(top)
        pairs = file_diffs.compared(file_diffs.in_git(Reader(top), handed.base, work, own, limit))
    except (MusterError, OSError):
        return Patch(whole=False)
    return _patch(pairs, limit)


def deliverables(store: Store, board: Board, task: Task) -> list[tuple[str, str]]:
    """Each file of the last hand-in, with a short fact about it."""
    handed, top = board.record(task).hand_in, store.repository(board.scope(task))
    if handed is None:
        return []
    work, facts = sealed(store, board.scope(task), handed), {}
    trouble: list[str] = []
    with _remarking(trouble, "not available"):
        if top and work.base and work.content:
            changed = diffs.counted(top, work.base, work.content, store.paths_in(top))
            facts = {shown_path(one.path): _fact(one) for one in changed}
    for path, artifact in work.artifacts.items():
        facts.setdefault(path, shown_path(artifact.file))
    return [*facts.items(), *(("The diff", one) for one in trouble)]


def _fact(file: diffs.ChangedFile) -> str:
    if file.new is None:
        return "deleted"
    if file.old and file.old.path != file.path:
        return f"renamed from {shown_path(file.old.path)}"
    return "binary or large" if file.added is None else f"+{file.added} -{file.removed}"
