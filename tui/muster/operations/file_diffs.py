"""Turning two states of a task's work into files with hunks, and a patch."""

from collections.abc import Collection
from typing import NamedTuple

from muster.git import blobs, diffs
from muster.git.blobs import EXECUTABLE, LINK, SUBMODULE
from muster.model.diff import FileDiff, FileState
from muster.model.text import file_size, shown_path
from muster.operations.file_sides import Reader, Side, digest_of_artifact
from muster.operations.shown_work import Artifact, Work
from muster.rules import hunks
from muster.rules.generated import looks_generated

UNCHANGED = "unchanged"
_MOST_LINES = 200_000  # in all hunks together; each line costs some 200 bytes


class Pair(NamedTuple):
    """A file, before its patch is parsed."""

    path: str
    old: Side | None
    new: Side | None
    old_path: str | None = None
    counts: tuple[int, int] | None = None
    patch: str = ""
    cut: bool = False
    marked: bool | None = None  # as generated or not, by `.gitattributes`


def in_git(reader: Reader, old: str, work: Work, but: Collection[str], limit: int) -> list[Pair]:
    assert reader.top and work.base and work.content
    files, sizes = diffs.compare(reader.top, old, work.content, but, limit)
    if not files:
        return []
    reader.load((side for one in files for side in (one.new, one.old) if side), sizes)
    marked = blobs.marked_generated(reader.top, work.base, [one.path for one in files])
    return [
        Pair(
            shown_path(one.path),
            one.old and reader.side(one.old),
            one.new and reader.side(one.new),
            shown_path(one.old.path) if one.old and one.old.path != one.path else None,
            None if one.added is None or one.removed is None else (one.added, one.removed),
            one.patch,
            one.cut,
            marked.get(one.path),
        )
        for one in files
    ]


def of_artifacts(
    reader: Reader, old: dict[str, Artifact], new: dict[str, Artifact], but: Collection[str]
) -> list[Pair]:
    found = []
    for path in new | old:
        before, after = old.get(path), new.get(path)
        same = before and after and digest_of_artifact(before) == digest_of_artifact(after)
        if not (same or path in but):
            sides = (one and reader.artifact(one) for one in (before, after))
            found.append(Pair(path, next(sides), next(sides)))
    return found


def compared(pairs: list[Pair]) -> list[Pair]:
    """With a patch for the texts that git gave none: artifacts, and files marked `-diff`."""
    texts = {}
    for number, pair in enumerate(pairs):
        old, new = _text(pair.old), _text(pair.new)
        if pair.counts is None and old is not None and new is not None:
            texts[number] = (old, new)
    found = list(pairs)
    for number, patch in zip(texts, diffs.between_texts(list(texts.values())), strict=True):
        pair = pairs[number]
        counts = (patch.count("\n+"), patch.count("\n-"))
        found[number] = pair._replace(counts=counts, patch=patch and _head(pair) + patch, cut=False)
    return found


def _head(pair: Pair) -> str:
    old, new = f"a/{pair.path}", f"b/{pair.path}"
    if pair.old is None:
        return f"diff --git {old} {new}\nnew file mode 100644\n--- /dev/null\n+++ {new}\n"
    if pair.new is None:
        return f"diff --git {old} {new}\ndeleted file mode 100644\n--- {old}\n+++ /dev/null\n"
    return f"diff --git {old} {new}\n--- {old}\n+++ {new}\n"


def file_diffs(pairs: list[Pair], work: Work) -> list[FileDiff]:
    found, room = [], _MOST_LINES
    for pair in pairs:
        length = pair.patch.count("\n")
        if length > room:
            kept = pair.patch.split("\n", room)[:room]
            pair = pair._replace(patch="\n".join(kept), cut=True)
        room -= min(length, room)
        found.append(_file_diff(pair, work.artifacts.get(pair.path)))
    return found


def _file_diff(pair: Pair, artifact: Artifact | None) -> FileDiff:
    added, removed = pair.counts or (None, None)
    old_text, new_text = _text(pair.old), _text(pair.new)
    generated = pair.marked
    if generated is None:
        # A name or header that this very change brings to a file must not fold the change away.
        paths = filter(None, (pair.path, pair.old_path))
        generated = all(looks_generated(path, old_text or new_text) for path in paths)
    digest = pair.new.digest if pair.new else "deleted"
    return FileDiff(
        path=pair.path,
        old_path=pair.old_path,
        state=_state(pair),
        added=added,
        removed=removed,
        hunks=hunks.parse(pair.patch),
        old_text=old_text,
        new_text=new_text,
        remark="; ".join(filter(None, [_of_kind(pair.old, pair.new), _of_content(pair)])),
        generated=generated,
        artifact=artifact is not None,
        digest=digest_of_artifact(artifact) if artifact else digest,
    )


def unchanged(path: str, side: Side | None, work: Work) -> FileDiff:
    """A file that is listed only for the sake of a comment or a remark."""
    (found,) = file_diffs([Pair(path, side, side, counts=(0, 0))], work)
    return found._replace(remark=UNCHANGED if side else "no longer there")


def _text(side: Side | None) -> str | None:
    return side.text if side else ""


def _state(pair: Pair) -> FileState:
    if pair.new is None:
        return FileState.DELETED
    if pair.old is None:
        return FileState.ADDED
    return FileState.RENAMED if pair.old_path else FileState.MODIFIED


def _of_kind(old: Side | None, new: Side | None) -> str:
    before, after = (side.mode if side else None for side in (old, new))
    for mode, name in ((SUBMODULE, "a submodule"), (LINK, "a symlink")):
        if mode in (before, after):
            retyped = old and new and before != after
            return f"{'now' if after == mode else 'no longer'} {name}" if retyped else name
    if after == EXECUTABLE != before:
        return "now executable" if old else "executable"
    return "no longer executable" if new and before == EXECUTABLE != after else ""


def _of_content(pair: Pair) -> str:
    old, new = pair.old, pair.new
    sides = [side for side in (old, new) if side]
    sizes = " → ".join(file_size(side.size) for side in sides)
    if trouble := next((side.trouble for side in sides if side.trouble), ""):
        return f"cannot be read: {trouble}"
    if old and new and old.digest == new.digest:
        return "renamed, with no other change" if pair.old_path and old.mode == new.mode else ""
    if any(side.binary for side in sides):
        return f"binary file, {sizes}"
    if any(side.size > diffs.LARGE for side in sides):
        return f"too large to show, {sizes}"
    if pair.counts is None:
        return f"not shown, {sizes}"
    if pair.cut:
        return "cut for length" if "\n@@ " in pair.patch else "left out for length"
    if all(side.text == "" for side in sides):
        return "empty file"
    return _of_line_ends(old.text, new.text) if old and new and old.text and new.text else ""


def _of_line_ends(old: str, new: str) -> str:
    if old == f"{new}\n" or new == f"{old}\n":
        if old.endswith("\n") != new.endswith("\n"):
            return "only the final newline changed"
    elif old != new and old.replace("\r\n", "\n") == new.replace("\r\n", "\n"):
        return "only line endings changed"
    if old.endswith("\n") == new.endswith("\n"):
        return ""
    return "now ends with a newline" if new.endswith("\n") else "no longer ends with a newline"
