"""Moving the target on, and the operator's checkout with it, in one piece."""

import json
import os
import shutil
import time
from contextlib import suppress

from muster.git.checkout import in_the_way, let_git_finish, locked_out, stays
from muster.git.commands import answer, git, names, run_git, stage, stage_from, start_of
from muster.git.repository import (
    changed_between,
    checkout_of,
    checkouts,
    current_branch,
    folders_of,
    left_behind,
    resolve,
    shared_folder,
    tip_of,
)
from muster.git.unfit import MustWait
from muster.store.discovery import git_folder
from muster.store.files import (
    is_locked,
    locked,
    read_bytes,
    read_if_there,
    remove_file,
    write_atomic,
)

_SWITCHING = 30.0


def advance(repository: str, target: str, old: str, new: str, message: str) -> None:
    """Move the target from `old` to `new`, with its checkout if it has one. Raises `MustWait`."""
    let_git_finish(checkout_of(repository, target) or repository)
    if checkout := checkout_of(repository, target):
        _Update(checkout).run(repository, target, old, new, message)
        run_git(checkout, "update-ref", "ORIG_HEAD", old)
        run_git(checkout, "hook", "run", "--ignore-missing", "post-merge", "--", "0")
        return
    if obstacle := in_the_way(repository, target, ()):
        raise MustWait(obstacle)
    _move(repository, target, old, new, message)
    deadline = time.monotonic() + _SWITCHING
    while os.path.exists(f"{git_folder(repository)}/index.lock") and time.monotonic() < deadline:
        time.sleep(0.02)
    follow(repository, target, old, new)


def follow(repository: str, target: str, old: str, new: str) -> None:
    """Bring a checkout forward whose own git command, such as a switch, straddled the move.

    That checkout has `new` with the index of `old`, so its next commit would undo the merge.
    """
    checkout = checkout_of(repository, target)
    if not (checkout and resolve(checkout, "HEAD") == new):
        return
    if touched := left_behind(checkout, old, new):
        _Update(checkout).follow(old, new, touched)


def _move(folder: str, target: str, old: str, new: str, message: str) -> None:
    if tip_of(folder, target) != old:
        raise MustWait(None)
    git(folder, "update-ref", "-m", message, f"refs/heads/{target}", new, old)


def recover(repository: str) -> None:
    """Finish or take back an update that was killed."""
    for path in {repository, *(one.path for one in checkouts(repository))}:
        update = _Update(path)
        if os.path.exists(update.journal) and not is_locked(update.alive):
            with locked(update.alive):
                update.finish()


class _Update:
    """Holds git's own lock on the index, so no commit, checkout or stash sees half of it.

    That lock is a second name for the journal, which is how it is known as ours after a kill.
    """

    def __init__(self, checkout: str) -> None:
        self.checkout, self.own = checkout, git_folder(checkout)
        self.index, self.lock = f"{self.own}/index", f"{self.own}/index.lock"
        self.journal, self.alive = f"{self.own}/muster-update.json", f"{self.own}/muster-update"
        self.draft = f"{self.own}/muster-update.index"

    def run(self, repository: str, target: str, old: str, new: str, message: str) -> None:
        checkout = self.checkout
        with locked(self.alive):
            self.finish()
            write_atomic(self.journal, b"[]")
            try:
                if not self._take_lock():
                    raise MustWait(locked_out(self.lock))
                touched = changed_between(checkout, old, new)
                # Git deletes all of a submodule that gives way to a file.
                retyped = names(
                    checkout, "diff-tree", "-r", "--name-only", "--diff-filter=T", old, new
                )
                touched += [f"{path}/.git" for path in retyped]
                if obstacle := in_the_way(repository, target, touched, have_lock=True):
                    raise MustWait(obstacle)
                if current_branch(checkout) != target or tip_of(checkout, target) != old:
                    raise MustWait(None)
                self._copy_index()
                run_git(checkout, "update-index", "-q", "--refresh", index=self.draft)
                git(checkout, "read-tree", "--dry-run", "-m", "-u", old, new, index=self.draft)
                with open(self.journal, "w") as file:
                    json.dump([target, old, new], file)
                    file.flush()
                    os.fsync(file.fileno())
                git(checkout, "read-tree", "-m", "-u", old, new, index=self.draft)
                if current_branch(checkout) != target:
                    raise MustWait(None)
                _move(checkout, target, old, new, message)
                os.replace(self.draft, self.index)
                self._release()
            finally:
                self.finish()

    def follow(self, old: str, new: str, touched: set[str]) -> None:
        with locked(self.alive):
            self.finish()
            write_atomic(self.journal, b"[]")
            try:
                if self._take_lock():
                    self._copy_index()
                    stage(self.checkout, touched, self.draft)  # the files may be old or new
                    git(self.checkout, "read-tree", "-m", "-u", old, new, index=self.draft)
                    os.replace(self.draft, self.index)
            finally:
                self.finish()

    def _has_lock(self) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samefile(self.journal, self.lock)
        return False

    def _take_lock(self) -> bool:
        for _ in range(3):
            with suppress(FileExistsError):
                if not self._has_lock():
                    os.link(self.journal, self.lock)
                return True
            stays(self.lock)
        return False

    def _release(self) -> None:
        if self._has_lock():
            os.unlink(self.lock)
        for path in (self.draft, self.journal):
            remove_file(path)

    def _copy_index(self) -> None:
        for path in (self.draft, f"{self.draft}.lock"):
            remove_file(path)
        if os.path.exists(self.index):
            shutil.copy2(self.index, self.draft)

    def finish(self) -> None:
        """Make the files and the index agree with whichever commit is checked out."""
        noted = read_if_there(self.journal)
        if noted is None:
            return
        if len(noted) > len("[]"):
            target, old, new = json.loads(noted)
            if self._has_lock():
                self._remove_killed_gits_locks(target, new)
            elif not self._take_lock():
                return
            head = resolve(self.checkout, "HEAD")
            if head and head in (old, new):
                touched = changed_between(self.checkout, old, new)
                self._copy_index()
                stage_from(self.checkout, head, touched, self.draft)
                if head == old:
                    self._take_back(old, new, touched)
                os.replace(self.draft, self.index)
        self._release()

    def _remove_killed_gits_locks(self, target: str, new: str) -> None:
        lock = f"{shared_folder(self.checkout)}/refs/heads/{target}.lock"
        if (read_if_there(lock) or b"").strip() in (new.encode(), b""):
            remove_file(lock)
            if read_if_there(f"{self.own}/HEAD.lock") == b"":
                remove_file(f"{self.own}/HEAD.lock")

    def _take_back(self, old: str, new: str, touched: list[str]) -> None:
        """All but a file that somebody has edited since."""
        for path in touched:
            with suppress(OSError):  # a folder is not empty, or git could not write there either
                if self._is_half_done(new, path):
                    remove_file(f"{self.checkout}/{path}")
                    for folder in reversed(folders_of(path)):
                        os.rmdir(f"{self.checkout}/{folder}")
        tracked = set(names(self.checkout, "ls-tree", "-r", "--name-only", old))
        listed = "\0".join(path for path in touched if path in tracked)
        # Without --force, git writes only those that are missing.
        options = ("--quiet", "--index", "-z", "--stdin")
        run_git(self.checkout, "checkout-index", *options, stdin=listed, index=self.draft)

    def _is_half_done(self, new: str, path: str) -> bool:
        full, blob = f"{self.checkout}/{path}", resolve(self.checkout, f"{new}:{path}")
        if blob is None or not (os.path.islink(full) or os.path.isfile(full)):
            return False
        if os.path.islink(full):
            return os.readlink(full) == answer(self.checkout, "cat-file", "blob", blob)
        if answer(self.checkout, "hash-object", "--", path) == blob:
            return True
        start = read_bytes(full, 2**20)  # of a file that was being written
        short = os.path.getsize(full) < int(git(self.checkout, "cat-file", "-s", blob))
        return short and start_of(self.checkout, len(start), "cat-file", "blob", blob) == start
