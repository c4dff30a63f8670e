"""Where a task's branch is worked on. Worktrees live outside the repository."""

import os
from contextlib import suppress

from msgspec import Struct

from muster.model.errors import MusterError
from muster.model.record import Record
from muster.model.settings import Settings
from muster.model.task import Task
from muster.store import state_dir
from muster.store.discovery import git_root
from muster.store.files import read_if_there, safe_name, write_atomic
from muster.store.store import Store


class Workspace(Struct, frozen=True):
    repository: str  # the operator's checkout
    branch: str
    target: str | None  # for a new branch; one that exists remembers its own
    worktree: str
    scratch: str  # where it is merged and gated before the target moves
    subfolder: str  # the workdir within a checkout
    board_paths: tuple[str, ...]
    task_id: str
    title: str

    @property
    def workdir(self) -> str:
        return os.path.normpath(os.path.join(self.worktree, self.subfolder))

    @property
    def setup_outputs_file(self) -> str:
        """Lists what setup and the gate left in the worktree. It exists once setup has run."""
        return f"{self.worktree}.litter"

    @property
    def needs_setup(self) -> bool:
        return not (os.path.exists(self.setup_outputs_file) and os.path.isdir(self.worktree))


def workspace_for(store: Store, settings: Settings, task: Task, branch: str) -> Workspace:
    workdir = os.path.realpath(store.workdir(settings))
    repository = git_root(workdir) or workdir
    folder = state_dir.worktrees_folder(store.root)
    pinned = read_if_there(_target_file(store))
    return Workspace(
        repository=repository,
        branch=branch,
        target=settings.target_branch or (pinned.decode() if pinned else None),
        worktree=os.path.join(folder, f"task-{safe_name(task.key)}"),
        scratch=os.path.join(folder, "merge"),
        subfolder=os.path.relpath(workdir, repository),
        board_paths=tuple(store.paths_in(repository)),
        task_id=task.id,
        title=task.title,
    )


def workdir_of(store: Store, settings: Settings, task: Task, record: Record) -> str:
    if record.branch:
        return workspace_for(store, settings, task, record.branch).workdir
    return store.workdir(settings)


def _target_file(store: Store) -> str:
    return os.path.join(state_dir.board_home(store.root), "target")


def pin_target(store: Store, settings: Settings) -> None:
    """Remember the branch that is checked out, so that a later checkout redirects nothing."""
    if settings.workspace == "worktree":
        from muster.git.commands import git

        with suppress(MusterError):  # a task's first run says what is wrong
            branch = git(store.workdir(settings), "symbolic-ref", "--short", "HEAD")
            write_atomic(_target_file(store), branch.encode())
