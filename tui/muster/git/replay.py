"""An earlier revision as it would be on a later base, so that the two can be compared."""

import os
from typing import NamedTuple

from muster.git.commands import NO_HOOKS, failure, git, names, run_git
from muster.git.repository import shared_folder
from muster.store.files import scratch_folder

_AS_STORED = "* -filter -text -ident !working-tree-encoding merge={}\n"
_OPTIONS = (*NO_HOOKS, "-c", "core.fsmonitor=", "-c", "merge.directoryRenames=true")


class Replayed(NamedTuple):
    tree: str
    conflicts: list[str]


def replay(top: str, old_base: str, content: str, new_base: str) -> Replayed:
    """Lines that conflict are all kept, with no markers, so a resolution shows what it dropped.

    `merge-tree --write-tree` needs git 2.38. This merges in a scratch repository that shares only
    the objects, where no driver, filter or hook of the project's runs.
    """
    if old_base == new_base:
        return Replayed(content, [])
    with scratch_folder() as folder:
        kind = "sha1" if len(content) == 40 else "sha256"
        git(folder, "init", "--quiet", "--template=", f"--object-format={kind}")
        os.rename(f"{folder}/.git/objects", f"{folder}/.git/unused")
        os.symlink(f"{shared_folder(top)}/objects", f"{folder}/.git/objects")
        os.mkdir(f"{folder}/.git/info")
        # Trees, since history that a shallow clone lacks must not be looked for.
        trees = [f"{one}^{{tree}}" for one in (old_base, new_base, content)]
        unmerged = _merge(folder, "text", *trees)
        conflicts = sorted({path for _, path in unmerged})
        if conflicts:
            _settle(folder, _merge(folder, "union", *trees))
        return Replayed(git(folder, *_OPTIONS, "write-tree"), conflicts)


def _merge(folder: str, driver: str, base: str, target: str, earlier: str) -> list[list[str]]:
    """The entries that are left unmerged, each as its facts and its path."""
    with open(f"{folder}/.git/info/attributes", "w") as file:
        file.write(_AS_STORED.format(driver))
    files = f"{folder}/{driver}"  # git writes only those that the merge changes
    os.mkdir(files)
    git(folder, *_OPTIONS, "read-tree", target)
    merge = (f"--work-tree={files}", "merge-recursive", base, "--", target, earlier)
    done = run_git(folder, *_OPTIONS, *merge)
    if done.returncode not in (0, 1):
        raise failure(folder, done.stderr or done.stdout)
    rows = names(folder, "ls-files", "--unmerged") if done.returncode else []
    return [row.split("\t", 1) for row in rows]


def _settle(folder: str, unmerged: list[list[str]]) -> None:
    """Where lines cannot be joined, the earlier revision's file stands, or else the target's."""
    chosen: dict[str, str] = {}
    for facts, path in unmerged:  # in the order of their stages
        mode, blob, stage = facts.split()
        chosen[path] = f"{'0' if stage == '1' else mode} {blob}\t{path}\0"
    if chosen:
        git(folder, *_OPTIONS, "update-index", "-z", "--index-info", stdin="".join(chosen.values()))
