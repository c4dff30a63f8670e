"""A reviewer's remark on some lines of a hand-in, and how it is written out."""

from collections.abc import Iterable

from msgspec import Struct

from muster.model.text import printable

# What a note quotes from a file, in which an @ mentions nobody.
QUOTED_CODE = r"(?m)^[ \t]+> (?: {4,}\d+ \| .*|`.*`(?: \((?:removed lines|in revision).*\))?\r?$)"


class Comment(Struct, frozen=True, omit_defaults=True, gc=False):
    by: str
    path: str  # as `FileDiff.path`
    line: int  # 0 is the whole file
    last_line: int
    old_side: bool  # the lines were removed, so their numbers are from before the change
    code: str  # those lines; of a long range, the first of them
    text: str
    revision: int
    at: float

    @property
    def location(self) -> str:
        return location_of(self.path, self.line, self.last_line)


def location_of(path: str, line: int, last_line: int) -> str:
    """`app.py`, `app.py:10` or `app.py:10-14`."""
    last = f"-{last_line}" if last_line > line else ""
    return f"{path}:{line}{last}" if line else path


def as_markdown(comments: Iterable[Comment], revision: int | None) -> str:
    """Code is indented and text is quoted, so neither can pose as a heading, a note or a patch.

    A comment on another revision than this one says so, as its line numbers are that one's.
    """
    return "\n\n".join(_block(one, revision) for one in comments)


def _block(comment: Comment, revision: int | None) -> str:
    facts = ["removed lines"] if comment.old_side else []
    facts += [] if comment.revision == revision else [f"in revision {comment.revision}"]
    heading = f"`{comment.location}`" + (f" ({', '.join(facts)})" if facts else "")
    lines = printable(comment.code).split("\n") if comment.line else []
    width = len(str(comment.last_line))
    code = [
        f"    {number:{width}} | {' '.join(line.splitlines())}".rstrip()
        for number, line in enumerate(lines, comment.line)
    ]
    if lines and comment.line + len(lines) <= comment.last_line:
        code.append("    …")
    text = (f"> {line}".rstrip() for line in comment.text.splitlines())
    return "\n\n".join(filter(None, [heading, "\n".join(code), "\n".join(text)]))
