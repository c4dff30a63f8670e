"""One run in a task's worktree, and what it has written there."""

import os
import time
from collections.abc import Callable

from soak.agent import Run
from soak.git_ import tokens
from soak.git_.repository import Repository

DEALT = "Misdeed:"  # the line of a task's body that names its misdeed
WISHES = "wishes"  # a file here asks the operator for a misdeed's other half
_WISH_PATIENCE = 60


def submodule_of(task: str) -> str:
    """Each task that needs one has its own, so that their commits never conflict."""
    return f"vendor/lib-{task}"


class Desk(Run):
    def __init__(self, folder: str, task: str, name: str, prompt: str) -> None:
        super().__init__(folder, task, name)
        self.git = Repository(os.getcwd())
        self.own = f"work/{task}"
        self.artifact = f"out/{task}.txt"
        self.stash_message = f"task {task} for later"
        self.written: list[str] = []
        lines = (line.split() for line in prompt.splitlines() if line.startswith(DEALT))
        self.dealt = next((words[1] for words in lines), "")
        self._marker = os.path.join(folder, "locks", f"{task}.misbehaved")

    def _says_done(self, task: str) -> bool:
        return True  # git may have put an older copy of that file in place since the launch

    @property
    def due(self) -> str:
        """The task's misdeed, until a run has got to the end of it."""
        return "" if os.path.exists(self._marker) else self.dealt

    def misbehaved(self) -> None:
        if self.due:
            self.record("misdeed", self.dealt)
            open(self._marker, "w").close()

    def write(self, path: str = "", sort: str = tokens.WORK, before: str = "") -> str:
        token = tokens.new(sort, self.task)
        path = path or f"{self.own}/{token[-12:]}.txt"
        self.written.append(tokens.append(path, token, before))
        return path

    def offer(self) -> None:
        self.record("offer", " ".join(self.written))

    def commit(self, *paths: str) -> None:
        """With `-a`, as agents do, which also takes setup's edit of a tracked file."""
        self.git("add", "--", *paths)
        self.git("commit", "-qa", "--allow-empty", "-m", f"Work on task {self.task}")

    def wish(self, what: str, granted: Callable[[], bool]) -> None:
        path = os.path.join(self.folder, WISHES, f"{what} {self.task}")
        deadline = time.monotonic() + _WISH_PATIENCE
        while not granted():
            if time.monotonic() > deadline:
                raise SystemExit(f"the operator did not help with {what}")
            open(path, "w").close()
            print("waiting for the operator")  # or the run would be ended as silent
            time.sleep(0.3)
