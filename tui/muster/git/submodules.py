"""A worktree's submodules. Their repositories lie in its git folder, and are deleted with it."""

import os
from collections.abc import Collection, Iterator

from muster.git.blobs import SUBMODULE
from muster.git.commands import answer, names, succeeds
from muster.git.worktree import Worktree
from muster.store.discovery import git_folder
from muster.store.files import remove_tree


def pointers(path: str) -> dict[str, str]:
    entries = (one.partition("\t") for one in names(path, "ls-files", "--stage"))
    return {name: facts.split()[1] for facts, _, name in entries if facts.startswith(SUBMODULE)}


def checked_out(path: str, among: Collection[str]) -> list[str]:
    return [name for name in pointers(path) if name in among and git_folder(f"{path}/{name}")]


def _repositories(path: str) -> Iterator[str]:
    """Also of those that are no longer checked out."""
    for folder, inside, files in os.walk(f"{git_folder(path)}/modules"):
        if "HEAD" in files:
            inside[:] = ["modules"] if "modules" in inside else []
            yield folder
    own = (f"{path}/{name}/.git" for name in pointers(path))
    yield from filter(os.path.isdir, own)


def _ask(repository: str, *args: str) -> str | None:
    return answer(repository, "--git-dir=.", "--work-tree=.", *args)


def exists_only_here(path: str, commit: str) -> bool:
    return any(
        _ask(one, "rev-list", "-1", commit, "--not", "--remotes") for one in _repositories(path)
    )


def with_unpushed_work(path: str) -> list[str]:
    """On a branch, in the stash, or left behind on a detached HEAD."""
    found = []
    for one in _repositories(path):
        made = (_ask(one, "log", "-g", "--grep-reflog=^commit", "--format=%H") or "").split()
        held = ("--branches", "--glob=refs/stas[h]", *made)
        found += [one] if _ask(one, "rev-list", "-1", *held, "--not", "--remotes") else []
    return found


def put_away(tree: Worktree, name: str) -> None:
    """Empty a clean one. Its repository stays."""
    inner, gone = f"{tree.path}/{name}", f"{tree.path}.gone"
    if os.path.isdir(f"{inner}/.git"):
        tree.set_aside(name, f"{name}-{os.urandom(3).hex()}")
    else:
        remove_tree(gone)
        os.rename(inner, gone)
    os.mkdir(inner)
    remove_tree(gone)


def check_out_again(tree: Worktree, name: str) -> None:
    """At the commit that the index has. If that cannot be fetched, it stays empty."""
    update = (
        "submodule",
        "--quiet",
        "update",
        "--checkout",
        "--recursive",
        "--",
        f":(literal){name}",
    )
    if name in pointers(tree.path) and not succeeds(tree.path, *update):
        put_away(tree, name)
        tree.notes.set_up = False
