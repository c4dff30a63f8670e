"""A throw-away checkout of a seal, so that nothing a reviewer writes is anywhere near the work."""

import os
import shutil
from collections.abc import Iterable
from glob import escape, glob

from msgspec import Struct

from muster.git import packs, submodules
from muster.git.commands import git, make_commit
from muster.git.omissions import is_cache
from muster.git.repository import ignored, lies_in, resolve, shared_folder
from muster.git.worktree import check_out, discard
from muster.model.record import HandIn
from muster.model.settings import Settings
from muster.store import state_dir
from muster.store.artifacts import Copies
from muster.store.discovery import git_folder
from muster.store.files import remove_file
from muster.store.store import Store
from muster.store.workdirs import subfolder_of

_READ_FROM_GIT_FOLDER = ("shallow", "info/exclude", "info/attributes", "git-crypt/keys/*")
_SMALL = 2**21  # a larger file of a shared folder's is linked, not copied


class ReviewCopy(Struct, frozen=True):
    board: str
    repository: str
    path: str
    subfolder: str
    board_paths: list[str]
    hand_in: HandIn
    setup: bool  # whether that command comes between `make` and `finish`

    @property
    def workdir(self) -> str:
        return os.path.normpath(os.path.join(self.path, self.subfolder))


def copy_for(store: Store, settings: Settings, handed: HandIn, run_id: str) -> ReviewCopy | None:
    """None where git has nothing of the hand-in."""
    top = store.repository(settings)
    if not (top and handed.content):
        return None
    subfolder = subfolder_of(store, settings)
    setup = bool(handed.commit and settings.setup)
    path = _path(store.root, run_id)
    return ReviewCopy(store.root, top, path, subfolder, store.paths_in(top), handed, setup)


def _path(board: str, run_id: str) -> str:
    return f"{state_dir.worktrees_folder(board)}/review-{run_id[-6:]}"


def make(copy: ReviewCopy) -> None:
    """At first it is a worktree like the author's, which hooks, filters and `setup` may rely on."""
    top, handed = copy.repository, copy.hand_in
    state_dir.point_to_board(copy.path, copy.board)
    head = None if handed.commit else resolve(top, "HEAD")
    parents = [head] if head else []
    commit = handed.commit or make_commit(top, handed.content or "", parents, "As handed in")
    check_out(top, copy.path, commit, "--force", "--detach")
    if head:  # the work is uncommitted, as in the shared folder
        git(copy.path, "reset", "--quiet", head, "--")
    os.makedirs(copy.workdir, exist_ok=True)


def finish(copy: ReviewCopy) -> None:
    if seal := copy.hand_in.seal:
        _add_artifacts(copy, Copies(Store(copy.board), seal.name))
    if seal and seal.tree:  # no `setup` says how to make what the gate needs, so that is lent
        top = copy.repository
        for name in {*ignored(top), *submodules.pointers(top), *(o.path for o in seal.left_out)}:
            if not lies_in(name, copy.board_paths):
                _lend(copy, name)
    _cut_off(copy)


def _add_artifacts(copy: ReviewCopy, sealed: Copies) -> None:
    for name in sealed.files():
        path = os.path.normpath(os.path.join(copy.workdir, name))
        if _is_inside(copy, path) and not os.path.isdir(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            remove_file(path)
            shutil.copy(sealed.path(name), path)
            os.chmod(path, os.stat(path).st_mode | 0o200)


def _lend(copy: ReviewCopy, name: str) -> None:
    theirs, ours = f"{copy.repository}/{name}", f"{copy.path}/{name}"
    if is_cache(name) or os.path.basename(name) == ".git" or not _is_inside(copy, ours):
        return
    if not os.access(theirs, os.R_OK):
        return
    if os.path.isdir(ours) and os.path.isdir(theirs):
        for inner in os.listdir(theirs):
            _lend(copy, f"{name}/{inner}")
    elif not os.path.exists(ours):
        os.makedirs(os.path.dirname(ours), exist_ok=True)
        small = os.path.isfile(theirs) and os.path.getsize(theirs) <= _SMALL
        (shutil.copy if small else os.symlink)(theirs, ours)


def _is_inside(copy: ReviewCopy, path: str) -> bool:
    """And not by way of a link, which may lead to the operator's files."""
    inner = os.path.relpath(path, copy.path)
    real = f"{os.path.realpath(copy.path)}/{inner}"
    return os.path.realpath(path) == real


def _cut_off(copy: ReviewCopy) -> None:
    """Make it a repository that only reads the project's: a worktree could move any branch."""
    path, own = copy.path, f"{copy.path}/.git"
    linked, shared = git_folder(path) or "", shared_folder(path)
    head, kind = git(path, "rev-parse", "HEAD", "--show-object-format").split()
    listed = ("--format=create %(refname) %(objectname)", "refs/heads", "refs/tags", "refs/remotes")
    refs = git(path, "for-each-ref", *listed)
    os.unlink(own)
    git(path, "init", "--quiet", "--template=", f"--object-format={kind}")
    packs.borrow(f"{own}/objects", f"{shared}/objects")
    for folder, patterns in (linked, ("index", "sharedindex.*")), (shared, _READ_FROM_GIT_FOLDER):
        for name in (one for pattern in patterns for one in glob(pattern, root_dir=folder)):
            os.makedirs(os.path.dirname(f"{own}/{name}"), exist_ok=True)
            shutil.copy2(f"{folder}/{name}", f"{own}/{name}")
    git(path, "update-ref", "--no-deref", "HEAD", head)
    git(path, "update-ref", "--stdin", stdin=refs and f"{refs}\n")
    git(path, "config", "include.path", f"{shared}/config")
    git(path, "config", f"url.{os.devnull}/.pushInsteadOf", "")


def remove(repository: str, path: str) -> None:
    discard(repository, path)
    remove_file(path + state_dir.POINTER)


def remove_all_but(board: str, repository: str, open_runs: Iterable[str]) -> None:
    """Its pointer to the board is the first of a copy to come, and the last to go."""
    pointers = glob(f"{escape(state_dir.worktrees_folder(board))}/review-*{state_dir.POINTER}")
    in_use = {_path(board, run_id) for run_id in open_runs}
    for path in {one.removesuffix(state_dir.POINTER) for one in pointers} - in_use:
        remove(repository, path)
