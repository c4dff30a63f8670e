"""An operator who goes on using git in the checkout that Muster merges into."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from soak import journal
from soak.agent import output_of
from soak.git_ import tokens
from soak.git_.checkout import Checkout
from soak.git_.desk import WISHES
from soak.git_.misdeeds import BINARY
from soak.git_.repository import TARGET, stash_turn
from soak.git_.tending import Tender
from soak.journal import NOTHING
from soak.site import Site

_STASHED = "the operator's"


class GitOperator:
    """Each deed starts and ends on a clean target, and returns whether it came off."""

    wishes = "*"  # those that are the operator's to grant

    def __init__(self, site: Site, dealt: dict[str, str], patience: float) -> None:
        self.site, self.dealt = site, dealt
        self.git, self.tender = Checkout(site, patience), Tender(site, dealt)
        self.dice = site.dice("operator")
        self._branches = (f"side-{number}" for number in itertools.count(1))
        self.deeds: list[Callable[[], bool]] = [
            self.commit_the_board,
            self.drop_a_commit,
            self.rebase,
            self.half_a_merge,
            self.half_a_cherry_pick,
            self.bisect,
            self.hold_the_index,
            self.overlapping_edit,
            self.stash,
            self.reset,
            self.switch_branch,
            self.clean,
        ]

    def steer(self, calm: threading.Event) -> None:
        """In shuffled rounds. The first is always finished, so that a short soak has it all."""
        first = self.dice.sample(self.deeds, len(self.deeds))
        for _ in range(3):
            first = [deed for deed in first if not self._do(deed, calm)]
        while not calm.is_set():
            for deed in self.dice.sample(self.deeds, len(self.deeds)):
                if not calm.is_set():
                    self._do(deed, calm)

    def _do(self, deed: Callable[[], bool], calm: threading.Event) -> bool:
        rested = time.monotonic() + self.dice.uniform(1, 3)  # merges need some peace
        self.look_after()
        while time.monotonic() < rested and not calm.wait(0.5):
            self.look_after()
        self.git.expect_clean()
        if done := deed():
            self.site.record("deed", detail=deed.__name__)
        return done

    def look_after(self) -> None:
        for wish in sorted((self.site.folder / WISHES).glob(self.wishes)):
            what, task = wish.name.split()
            self.git.expect_clean()
            if getattr(self, what)(task):
                self.site.record("deed", task, detail=what)
            wish.unlink()
        self.tender.tend()

    def _linger(self) -> None:
        time.sleep(self.dice.uniform(0.5, 1.5))

    def _restore(self) -> None:
        if self.git.unmerged():
            self.git("reset", "-q", "--hard")
        self.tender.insist("restore")

    # What agents wish for

    def rival_text(self, task: str) -> bool:
        return self._rival(f"contested/{task}.txt", "")

    def rival_binary(self, task: str) -> bool:
        return self._rival(f"contested/{task}.bin", BINARY)

    def _rival(self, path: str, before: str) -> bool:
        return not (self.site.project / path).exists() and bool(self.git.commit_own(path, before))

    def leave_the_target(self, task: str) -> bool:
        def taken() -> bool:
            return f"branch refs/heads/{TARGET}\n" in self.git("worktree", "list", "--porcelain")

        self.git("checkout", "-q", "-b", next(self._branches))
        was_taken = self.git.wait_for(taken, 1.5)
        self.git.switch(TARGET)
        self._restore()
        return was_taken

    # The target's history

    def commit_the_board(self) -> bool:
        return self.git.commit_board()

    def drop_a_commit(self) -> bool:
        """A bisect keeps merges off the commit while new worktrees start from it."""
        self.git("bisect", "start")
        with self.git.index_lock():
            pass  # an update that was under way has ended
        token, path = self.git.commit_own()
        commit, begun = self.git("rev-parse", "HEAD"), self._runs_of_work()
        self.git.wait_for(lambda: self._runs_of_work() > begun + 1, 3)
        mine = self.git("show", "--format=", "--name-only", commit) == path
        dropped = mine and self.git.works("update-ref", "HEAD", f"{commit}^", commit)
        if dropped:
            self.site.record("dropped", detail=token)
            self.git("rm", "-qf", "--", path)
            for _ in self.git("branch", "--contains", commit).splitlines():
                self.site.count("dropped commits: branches built on one")
        self.git("bisect", "reset")
        return dropped

    def _runs_of_work(self) -> int:
        events = journal.read(str(self.site.folder))
        return sum((event.kind, event.detail) == ("start", "work") for event in events)

    def rebase(self) -> bool:
        """Stops after a commit of the operator's own, and then rewrites it or gives up."""
        _, path = self.git.commit_own()
        commit = self.git("log", "-1", "--format=%H", "--", path)
        self.git.run("rebase", "--autostash", "--exec", "false", f"{commit}^")
        state = self.git.git_dir / "rebase-merge"
        if stopped := (state / "orig-head").exists():
            with self.git.undisturbed("rebase"):
                self._linger()
            alone = (state / "orig-head").read_text().strip() == commit  # no merge came on top
            with stash_turn(self.site.folder):  # an autostash that conflicts goes on the list
                finish = alone and self.dice.random() < 0.7
                if finish:
                    self.git("commit", "-q", "--amend", "--only", "-m", "Reworded")
                if not (finish and self.git.works("rebase", "--continue")):
                    self.git("rebase", "--abort")
        elif state.exists():
            self.git("rebase", "--quit")
        self._restore()
        return stopped

    # States in which a merge has to wait

    def half_a_merge(self) -> bool:
        return self._conflict("MERGE_HEAD", "merge", "--no-ff")

    def half_a_cherry_pick(self) -> bool:
        return self._conflict("CHERRY_PICK_HEAD", "cherry-pick")

    def _conflict(self, state: str, verb: str, *options: str) -> bool:
        _, path = self.git.commit_own()
        self.git.run(verb, *options, self.git.rival_of(path))
        if stopped := (self.git.git_dir / state).exists():
            with self.git.undisturbed(verb):
                self._linger()
            self.git(verb, "--abort")
        self._restore()  # a merge that fails to start may reset the files too
        return stopped

    def bisect(self) -> bool:
        self.git("bisect", "start")
        self.git("checkout", "-q", "--detach")
        with self.git.undisturbed("bisect"):
            self._linger()
        self.git("bisect", "reset")
        return True

    def hold_the_index(self) -> bool:
        with self.git.index_lock(), self.git.undisturbed("index.lock", settled=True):
            self._linger()
        return True

    def overlapping_edit(self) -> bool:
        """Leaves a file where the task that was approved last is about to put its own."""
        approved = [e.task for e in journal.read(str(self.site.folder)) if e.kind == "approve"]
        token = tokens.new(tokens.OWN)
        with self.git.index_lock():  # git's own merge would lose a file that appears under it
            paths = (self.site.project / output_of(task) for task in [*approved[::-1], *self.dealt])
            path = next((path for path in paths if not path.exists()), None)
            if path is None:
                return False
            tokens.append(str(path), token)
        self._linger()
        self._linger()
        if path.exists() and path.read_text() == f"{token}\n":
            path.unlink()
        else:
            self.site.record("disturbed", detail=f"the uncommitted {path.name} was written over")
        return True

    # Rewinding the board

    @contextmanager
    def _hold_a_task(self) -> Iterator[None]:
        """Its older copy has no hold, and must not start either."""
        waiting = [task for task in self.site.ids_in("active") if not self.site.open_run(task)]
        begun = {
            event.task for event in journal.read(str(self.site.folder)) if event.run != NOTHING
        }
        task = next((task for task in waiting if task not in begun), None)
        if task and self.tender.insist("block", task, "wait for me").acknowledged:
            self.site.record("held", task, self.site.open_run(task) or NOTHING)
            self.site.count("operator held: a task across a rewind")
        yield
        self._restore()
        if task:
            self.site.record("freeing", task)
            self.tender.insist("unblock", task)

    def stash(self) -> bool:
        with self._hold_a_task():
            with stash_turn(self.site.folder):
                untracked = self.dice.choice(("--include-untracked", "--no-include-untracked"))
                self.git.run("stash", "push", untracked, "-m", _STASHED, "--", "board")
                made = self.git.stashes(_STASHED)
            self._linger()
            with stash_turn(self.site.folder):
                for name, _ in self.git.stashes(_STASHED):
                    if not self.git.works("stash", "pop", name):
                        self.git("stash", "drop", name)
        return bool(made)

    def reset(self) -> bool:
        with self._hold_a_task():
            self.git("reset", "-q", "--hard")
            self._linger()
        return True

    def switch_branch(self) -> bool:
        history = self.git("rev-list", "--first-parent", "-20", TARGET).split()
        branch = next(self._branches)
        self.git("branch", branch, self.dice.choice(history))
        with self._hold_a_task():
            self.git.commit_board()
            self.git.switch(branch)
            self._linger()
            self.git.switch(TARGET)
        return True

    def clean(self) -> bool:
        """Under the lock, as it would also take the new files from under git's own merge."""
        with self.git.index_lock():
            done = self.git.run("clean", "-fdx", "-e", "/board/active", "-e", "/board/completed")
        return "board/.muster" in done.stdout
