"""The difference between two commits or trees, or between texts, as it is shown."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from muster.git import blobs
from muster.git.blobs import Entry
from muster.git.commands import excluding, failure, git, run_for_bytes, start_of
from muster.model.text import shown_path
from muster.store.files import scratch_folder

LARGE = 2**21  # git needs many times a file's size in memory to compare it
# Not `git diff`, whose settings can hide a file or run a program on it.
_COMMAND = ("-c", f"core.bigFileThreshold={LARGE}", "diff-tree", "-r", "--ignore-submodules=none")
_RENAMES = ("--find-renames", "-l1000")
# Outside a repository there is only `git diff`, so each of those settings is overruled.
_PLAIN = (
    *("-c", "core.autocrlf=false", "-c", f"core.attributesFile={os.devnull}"),
    *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"),
    *("--text", "--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers", "--no-prefix"),
)


class ChangedFile(NamedTuple):
    old: Entry | None
    new: Entry | None
    added: int | None = None  # None for a file that git does not compare
    removed: int | None = None
    patch: str = ""
    cut: bool = False  # `patch` is not all of it

    @property
    def path(self) -> str:
        side = self.new or self.old
        assert side
        return side.path


class Comparison(NamedTuple):
    files: list[ChangedFile]
    sizes: dict[str, int]  # by blob


def compare(top: str, old: str, new: str, but: Collection[str], limit: int) -> Comparison:
    """With up to `limit` bytes of patch. It takes three processes, however many files differ."""
    listed = _listed(top, old, new, but, "--no-renames")
    if not listed:
        return Comparison([], {})
    sizes = blobs.sizes(top, (side for one in listed for side in (one.old, one.new) if side))
    large = _too_large(listed, sizes)
    room = sum(2 * len(os.fsencode(one.path)) + 200 for one in listed)  # for the two lists
    options = (*_RENAMES, "-z", "--raw", "--numstat", "--patch", old, new, "--")
    paths = excluding([*but, *(one.path for one in large)])
    # A name that is not UTF-8 survives in the patch's text only if git quotes it.
    quoting = ("-c", f"core.quotePath={not all(one.path.isprintable() for one in listed)}")
    data = start_of(top, room + limit, *quoting, *_COMMAND, *options, *paths)
    lists, _, patch = data.partition(b"\0\0")
    files = _with_patches(_parsed(os.fsdecode(lists)), patch[:limit], len(patch) > limit)
    files += [one._replace(patch=_named(one.path)) for one in large]
    return Comparison(sorted(files, key=lambda one: os.fsencode(one.path)), sizes)


def counted(top: str, old: str, new: str, but: Collection[str]) -> list[ChangedFile]:
    """How many lines changed in each file, with no patch."""
    return _listed(top, old, new, but, *_RENAMES, "--numstat")


def renames(top: str, old: str, new: str) -> dict[str, str]:
    found = _listed(top, old, new, (), *_RENAMES, "--diff-filter=R")
    return {one.old.path: one.path for one in found if one.old}


def _listed(top: str, old: str, new: str, but: Collection[str], *how: str) -> list[ChangedFile]:
    return _parsed(git(top, *_COMMAND, "-z", "--raw", *how, old, new, "--", *excluding(but)))


def _parsed(lists: str) -> list[ChangedFile]:
    """What `--raw` prints and then, in the same order, `--numstat`."""
    fields, files, done = filter(None, lists.split("\0")), list[ChangedFile](), 0
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_blob, new_blob, how = field[1:].split()
            old_path = next(fields)
            new_path = next(fields) if how.startswith("R") else old_path
            old = None if how == "A" else Entry(old_path, old_mode, old_blob)
            new = None if how == "D" else Entry(new_path, new_mode, new_blob)
            files.append(ChangedFile(old, new))
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename's two paths follow
            next(fields), next(fields)
        if added != "-":
            files[done] = files[done]._replace(added=int(added), removed=int(removed))
        done += 1
    return files


def _too_large(files: list[ChangedFile], sizes: dict[str, int]) -> list[ChangedFile]:
    """Git would read a new one whole, only to say that it is binary. One that only moved is not."""
    gone = Counter(one.old.blob for one in files if one.old and not one.new)
    come = Counter(one.new.blob for one in files if one.new and not one.old)
    found = []
    for one in files:
        sides = [side.blob for side in (one.old, one.new) if side]
        moved = len(sides) == 1 and gone[sides[0]] == come[sides[0]]
        if not moved and any(sizes.get(blob, 0) > LARGE for blob in sides):
            found.append(one)
    return found


def _named(path: str) -> str:
    path = shown_path(path)
    return f"diff --git a/{path} b/{path}\nA file over 2 MiB; its changes are not shown\n"


def _with_patches(files: list[ChangedFile], patch: bytes, cut: bool) -> list[ChangedFile]:
    text = (patch[: patch.rfind(b"\n") + 1] if cut else patch).decode(errors="backslashreplace")
    sections, found, at = list(_sections(text)), [], 0
    for one in files:
        # A file that became a link, or the like, is printed as deleted and then as added.
        retyped = one.old and one.new and one.old.mode[:2] != one.new.mode[:2]
        end = at + (2 if retyped else 1)
        found.append(
            one._replace(patch="".join(sections[at:end]), cut=cut and end >= len(sections))
        )
        at = end
    return found


def _sections(patch: str) -> Iterator[str]:
    """No line of a file can pass for a header, as each has a sign in front."""
    start = 0
    while start < len(patch):
        end = patch.find("\ndiff --git ", start) + 1 or len(patch)
        yield patch[start:end]
        start = end


def between_texts(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """The hunks that turn each old text into its new one, from one process and no repository."""
    found = [_as_added(new) if new and not old else "" for old, new in pairs]
    differing = [number for number, (old, new) in enumerate(pairs) if old and old != new]
    if not differing:
        return found
    with scratch_folder() as folder:
        for side, name in enumerate("ab"):
            os.mkdir(f"{folder}/{name}")
            for number in differing:
                with open(f"{folder}/{name}/{number}", "wb") as file:
                    file.write(pairs[number][side].encode())
        done = run_for_bytes(folder, *_PLAIN, "a", "b")
        if not done.stdout:
            raise failure(folder, done.stderr.decode(errors="replace"))
    for section in _sections(done.stdout.decode(errors="backslashreplace")):
        if header := re.match(r"diff --git a/(\d+) (?:.*\n)+?(?=@@ )", section):
            found[int(header[1])] = section[header.end() :]
    return found


def _as_added(text: str) -> str:
    lines = text.removesuffix("\n").replace("\n", "\n+")
    ending = "" if text.endswith("\n") else "\\ No newline at end of file\n"
    length = lines.count("\n") + 1
    return f"@@ -0,0 +1,{length} @@\n+{lines}\n{ending}"
