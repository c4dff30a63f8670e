"""Reading files out of a commit or a tree, many at once, and merging two edits of one."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from muster.git.commands import failure, git, names, run_for_bytes
from muster.git.repository import folders_of
from muster.model.text import shown_path
from muster.store.files import scratch_folder

EXECUTABLE, LINK, SUBMODULE = "100755", "120000", "160000"
_MOST_NAMED = 500  # of more paths than this, the whole tree is listed instead


class Entry(NamedTuple):
    path: str
    mode: str
    blob: str  # of a submodule, its commit


def entries(top: str, tree: str, shown: Collection[str]) -> dict[str, Entry]:
    """Those of these files that the tree has. They are named as `shown_path` spells them."""
    wanted = {path for path in shown if not {"", ".", ".."} & set(path.split("/"))}
    if not wanted:
        return {}
    literal = len(wanted) <= _MOST_NAMED and not any("\\" in path for path in wanted)
    paths = [f":(literal){path}" for path in wanted] if literal else []
    found = {}
    for row in names(top, "ls-tree", "-r", "--full-tree", tree, "--", *paths):
        facts, path = row.split("\t", 1)
        if (name := path if path.isprintable() else shown_path(path)) in wanted:
            mode, _, blob = facts.split()
            found[name] = Entry(path, mode, blob)
    return found


def sizes(top: str, files: Iterable[Entry]) -> dict[str, int]:
    """By blob."""
    listed = "".join(f"{one.blob}\n" for one in files if one.mode != SUBMODULE)
    if not listed:
        return {}
    rows = git(top, "cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=listed)
    pairs = (row.split() for row in rows.splitlines())
    return {blob: int(size) for blob, size in pairs if size.isdecimal()}


def read(top: str, wanted: Collection[str]) -> dict[str, bytes]:
    """The caller has looked at their sizes."""
    if not wanted:
        return {}
    listed = "".join(f"{blob}\n" for blob in wanted)
    done = run_for_bytes(top, "cat-file", "--batch=%(objectsize)", "--buffer", stdin=listed)
    if done.returncode:
        raise failure(top, done.stderr.decode(errors="replace"))
    data, found, at = done.stdout, {}, 0
    for blob in wanted:
        start = data.index(b"\n", at) + 1
        size, at = data[at : start - 1], start
        if size.isdigit():  # or it is missing
            found[blob], at = data[start : start + int(size)], start + int(size) + 1
    return found


def marked_generated(top: str, tree: str, paths: Collection[str]) -> dict[str, bool]:
    """What that tree's `.gitattributes` say, so that a change cannot fold itself away."""
    folders = {f"{folder}/" for path in paths for folder in folders_of(path)} | {""}
    files = entries(top, tree, [shown_path(f"{folder}.gitattributes") for folder in folders])
    if not (paths and files):
        return {}
    with scratch_folder() as folder:
        index = os.path.join(folder, "index")
        listed = "".join(f"{one.mode} {one.blob}\t{one.path}\0" for one in files.values())
        git(top, "update-index", "-z", "--index-info", stdin=listed, index=index)
        asked = ("check-attr", "--cached", "-z", "--stdin", "diff", "linguist-generated")
        fields = git(top, *asked, stdin="\0".join(paths), index=index).split("\0")
    found = {}
    for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if attribute == "diff" and value == "unset":
            found[path] = True
        elif attribute != "diff" and value != "unspecified":
            found[path] = value not in ("unset", "false")
    return found


def merged(top: str, ours: str, base: str, theirs: str) -> str | None:
    """The blob that has both edits. None if they clash, or a side is missing."""
    with scratch_folder() as folder:
        sides = {f"{folder}/ours": ours, f"{folder}/base": base, f"{folder}/theirs": theirs}
        for path, blob in sides.items():
            shown = run_for_bytes(top, "cat-file", "blob", blob)
            if shown.returncode:
                return None
            with open(path, "wb") as file:
                file.write(shown.stdout)
        if run_for_bytes(top, "merge-file", *sides).returncode:
            return None
        return git(top, "hash-object", "-w", "--no-filters", f"{folder}/ours")
