"""Running `setup` in a task's worktree with no runner: for a pulling agent, or the operator."""

import subprocess
from typing import IO

from muster.git.after_setup import before_setup, note_setup, put_saved_work_back
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations.environment import argv_of, environment
from muster.store.files import scratch_folder
from muster.store.store import Store


def set_up(
    store: Store, board: Board, task: Task, tree: Worktree, output: IO[bytes] | None = None
) -> None:
    """With no `output`, it writes to this process's own."""
    settings, handed = board.scope(task), board.record(task).hand_in
    assert settings.setup
    if not store.uses_accepted_settings():
        message = (
            "its `setup` command has not been accepted; the operator runs `muster worker reload`"
        )
        raise MusterError("not_accepted", message)
    with scratch_folder() as folder:
        before_setup(tree, handed.artifacts if handed else (), folder)
        try:
            subprocess.run(
                argv_of(settings.setup),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=tree.space.workdir,
                env=environment(store, task),
                timeout=settings.limits.run_time,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            where = f"; see {output.name}" if output else ""
            cause = f"setup failed: {one_line(str(error))}{where}"
            raise MusterError("setup_failed", cause) from None
        finally:
            put_saved_work_back(tree, folder)
            tree.note_outputs()
    note_setup(tree)
