"""The operator's checkout, shared with a Muster that may hold its lock at any moment."""

import fcntl
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from soak.git_ import tokens
from soak.git_.repository import TARGET, Repository
from soak.site import Site
from soak.storm import Stuck

PAGES = r"BOARD\.md|STATS\.md|queues/|activity\.jsonl"
OUTSIDE_THE_BOARD = ("--", ".", ":!board")
_BUSY = r"\.lock'|cannot lock ref|could not write index|already (checked out|used by worktree)"


class Checkout(Repository):
    def __init__(self, site: Site, patience: float) -> None:
        super().__init__(site.project)
        self.site, self.patience = site, patience
        self.git_dir = site.project / ".git"

    def wait_for(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        deadline = time.monotonic() + (self.patience if seconds is None else seconds)
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def run(self, *arguments: str, stdin: str = "", **env: str) -> subprocess.CompletedProcess[str]:
        """Tries again while Muster has a lock, or an agent has the target."""
        deadline = time.monotonic() + self.patience
        while (done := super().run(*arguments, stdin=stdin, **env)).returncode:
            # A page that is written while git empties its folder only outlives that clean.
            raced = arguments[0] == "clean" and "Directory not empty" in done.stderr
            if not raced and (page := re.search(PAGES, done.stderr)):
                said = f"git {arguments[0]}, by {page[0]}: {done.stderr[-200:]!a}"
                self.site.record("obstructed", detail=said)
            if not re.search(_BUSY, done.stderr):
                break
            if time.monotonic() > deadline:
                raise Stuck(f"the operator cannot run git {arguments[0]}: {done.stderr}")
            self.site.count("operator met: a lock or a taken branch")
            time.sleep(0.2)
        return done

    @contextmanager
    def index_lock(self) -> Iterator[None]:
        lock = self.git_dir / "index.lock"

        def take() -> bool:
            with suppress(FileExistsError):
                lock.touch(exist_ok=False)
                return True
            return False

        if not self.wait_for(take):
            raise Stuck("index.lock is never released in the operator's checkout")
        try:
            yield
        finally:
            if not lock.exists():
                self.site.record("disturbed", detail="the operator's index.lock was removed")
            lock.unlink(missing_ok=True)

    @contextmanager
    def undisturbed(self, state: str, *, settled: bool = False) -> Iterator[None]:
        """Nothing may land in here, once an update that was already under way has ended."""
        if settled:
            before = self("rev-parse", TARGET)
        else:
            with self.index_lock():
                before = self("rev-parse", TARGET)
        yield
        if not self.works("diff", "--quiet", before, TARGET, *OUTSIDE_THE_BOARD):
            self.site.record("disturbed", detail=f"work landed during the operator's {state}")

    def dirt(self) -> str:
        return self("status", "--porcelain", *OUTSIDE_THE_BOARD)

    def expect_clean(self) -> None:
        """The operator leaves nothing between deeds, so what stays dirty is half an update."""
        if not self.wait_for(lambda: not self.dirt(), self.patience / 3):
            self.site.record("disturbed", detail=f"it stayed dirty: {self.dirt()!a}")
            self("reset", "-q", "--hard")
            self("clean", "-fdq", *OUTSIDE_THE_BOARD)

    def commit_own(self, path: str = "", before: str = "") -> tuple[str, str]:
        """A new token on the target, and its file."""
        token = tokens.new(tokens.OWN)
        path = path or f"own/{token[-12:]}.txt"
        tokens.append(str(self.site.project / path), token, before)
        self("add", "--", path)
        self("commit", "-qm", "The operator's own", "--", path)
        self.site.record("committed", detail=token)
        return token, path

    def commit_board(self) -> bool:
        """Under the board's lock, or a task that is being moved could be in neither folder."""
        with (
            suppress(FileNotFoundError),  # after a clean
            open(self.site.board / ".muster" / "lock") as lock,
        ):
            fcntl.flock(lock, fcntl.LOCK_SH)
            once = Repository(self.path)  # no waiting for Muster while it waits for this lock
            return once.works("add", "-A", "board") and once.works(
                "commit", "-qm", "The board", "--", "board"
            )
        return False

    def rival_of(self, path: str) -> str:
        """A commit on no branch that adds the same file as the one that added `path`."""
        index = {"GIT_INDEX_FILE": str(self.site.folder / "rival-index")}
        parent = self("log", "-1", "--format=%H", "--", path) + "^"
        blob = self("hash-object", "-w", "--stdin", stdin="second thoughts\n")
        self("read-tree", parent, **index)
        self("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", **index)
        return self("commit-tree", "-p", parent, "-m", "A rival", self("write-tree", **index))

    def switch(self, branch: str) -> None:
        if not self.works("checkout", "-q", branch):  # task files have changed meanwhile
            self("checkout", "-q", "--force", branch)
