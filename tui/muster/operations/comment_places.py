"""Finding where each comment belongs in the diff that is shown, whichever revision it was on."""

from collections.abc import Sequence

from muster.git import diffs
from muster.model.comment import Comment
from muster.model.diff import FileDiff, PlacedComment, lines_of
from muster.model.text import one_line, shown_path
from muster.operations import file_diffs
from muster.operations.file_sides import Reader
from muster.operations.shown_work import Work
from muster.rules import hunks


def place(
    top: str | None,
    work: Work,
    files: list[FileDiff],
    comments: Sequence[Comment],
    revisions: dict[int, Work],
) -> tuple[list[PlacedComment], list[FileDiff]]:
    """The comments, none marked pending, and the files that only they bring into the diff."""
    reader, listed = Reader(top), {one.path: one for one in files}
    paths = _paths_now(reader, work, files, comments, revisions)
    missing = [path for path in dict.fromkeys(paths) if path not in listed]
    sides = reader.files(work, missing)
    more = [file_diffs.unchanged(path, sides.get(path), work) for path in missing]
    listed |= {one.path: one for one in more}

    shown = [listed[path] for path in paths]
    sources = _sources(reader, comments, shown, revisions)
    texts = [(source, file.new_text) for source, file in zip(sources, shown, strict=True)]
    pairs = list({(old, new) for old, new in texts if old is not None and new is not None})
    between = dict(zip(pairs, map(hunks.parse, diffs.between_texts(pairs)), strict=True))
    placed = []
    for comment, file, source in zip(comments, shown, sources, strict=True):
        current = bool(work.hand_in and work.hand_in.revision == comment.revision)
        line, old_side, changed = 0, False, False
        if not comment.line:
            known = comment.revision in revisions and not current
            changed = known and (source or "") != (file.new_text or "")
        elif comment.old_side and (removed := _still_removed(comment, file, current)):
            line, old_side = removed, True
        elif source is not None and file.new_text is not None:
            way = between[source, file.new_text]
            line, intact = hunks.follow(way, comment.line, comment.last_line)
            changed = not current and intact == comment.old_side  # removed ones may be back
        elif current and not comment.old_side:
            line = comment.last_line
        elif file.new_text is not None:  # its seal is gone, so the code is all there is to go by
            line = _find(comment, file.new_text)
            changed = not current and bool(line) == comment.old_side
        placed.append(PlacedComment(comment, file.path, line, old_side, False, changed))
    return placed, more


def _paths_now(
    reader: Reader,
    work: Work,
    files: list[FileDiff],
    comments: Sequence[Comment],
    revisions: dict[int, Work],
) -> list[str]:
    known = {one.old_path: one.path for one in files if one.old_path}
    known |= {one.path: one.path for one in files}
    moved: dict[int, dict[str, str]] = {}
    for revision in {one.revision for one in comments if one.path not in known}:
        then = revisions[revision].content if revision in revisions else None
        if reader.top and then and work.content and then != work.content:
            found = diffs.renames(reader.top, then, work.content)
            moved[revision] = {shown_path(old): shown_path(new) for old, new in found.items()}
    return [
        known.get(one.path) or moved.get(one.revision, {}).get(one.path, one.path)
        for one in comments
    ]


def _sources(
    reader: Reader, comments: Sequence[Comment], shown: list[FileDiff], revisions: dict[int, Work]
) -> list[str | None]:
    """The text that each comment's line numbers are of, if it can still be had."""
    found: list[str | None] = [None] * len(comments)
    for revision, old_side in {(one.revision, one.old_side) for one in comments}:
        if (work := revisions.get(revision)) is None:
            continue
        paths = {
            number: (shown[number].old_path if old_side else None) or one.path
            for number, one in enumerate(comments)
            if (one.revision, one.old_side) == (revision, old_side)
        }
        # A removed line was the base's or, if it was seen since a review, an earlier revision's.
        earlier = [revisions[one] for one in sorted(revisions, reverse=True) if one < revision]
        base = work._replace(content=work.base, artifacts={})
        for state in [base, *earlier] if old_side else [work]:
            sides = reader.files(state, set(paths.values()))
            for number, path in list(paths.items()):
                text = sides[path].text if path in sides else None
                if text is not None and (not old_side or _holds(comments[number], text)):
                    found[number] = text
                    del paths[number]
    return found


def _holds(comment: Comment, text: str) -> bool:
    return _find(comment, text) == comment.last_line


def _still_removed(comment: Comment, file: FileDiff, current: bool) -> int:
    """The last of its lines on the old side, or 0 if this diff does not remove them."""
    last = _find(comment, file.old_text or "")
    if current and not last and file.old_text is None:
        last = comment.last_line
    first = last - (comment.last_line - comment.line)
    gone = (line.old for hunk in file.hunks for line in hunk.lines if line.new is None)
    return last if last and any(first <= (number or 0) <= last for number in gone) else 0


def _find(comment: Comment, text: str) -> int:
    """Where the nearest copy of its code ends, or 0. Spacing and a cut line's end do not count."""
    code, lines = [one_line(line) for line in comment.code.split("\n")], lines_of(text)

    def is_at(start: int) -> bool:
        there = (one_line(lines[start + offset]) for offset in range(len(code)))
        return all(
            line == wanted or (wanted.endswith("…") and line.startswith(wanted[:-1]))
            for line, wanted in zip(there, code, strict=True)
        )

    own, length = comment.line - 1, comment.last_line - comment.line + 1
    starts = range(len(lines) - len(code) + 1)
    if own in starts and is_at(own):
        return min(own + length, len(lines))
    word = max(code[0].removesuffix("…").split(), key=len, default="")
    found = [start for start in starts if word in lines[start] and is_at(start)]
    return min(min(found, key=lambda start: abs(start - own)) + length, len(lines)) if found else 0
