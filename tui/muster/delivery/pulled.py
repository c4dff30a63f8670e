"""Making a worktree ready for an agent that pulled its task, and so has no runner."""

import os
import subprocess

from muster.delivery.git_steps import after_setup, prepare
from muster.forges.connect import Origin
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.task import Task
from muster.model.text import one_line
from muster.operations.environment import argv_of, environment
from muster.rules.remotes import why_out_of_reach
from muster.store import state_dir
from muster.store.store import Store


def prepare_for_pull(store: Store, board: Board, task: Task) -> None:
    settings = board.scope(task)
    space = workspace_for(store, settings, task, board.record(task))
    tree = Worktree(space)
    wanted = bool(settings.setup and tree.needs_setup)
    accepted = store.settings_in_use == state_dir.accepted_settings(store.root)
    fetches = accepted and space.remote and not why_out_of_reach(board, settings)
    prepare(tree, Origin.of(space.repository, settings, space) if fetches else None, setup=wanted)
    if not (wanted and settings.setup):
        return
    if not accepted:
        message = (
            "its `setup` command has not been accepted; the operator runs `muster worker reload`"
        )
        raise MusterError("not_accepted", message)
    log = f"{space.worktree}.setup.log"
    try:
        with open(log, "wb") as output:
            subprocess.run(
                argv_of(settings.setup),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=space.workdir,
                env=environment(store, task),
                timeout=settings.limits.run_time,
                check=True,
            )
    except subprocess.SubprocessError as error:
        raise MusterError(
            "setup_failed", f"setup failed: {one_line(str(error))}; see {log}"
        ) from None
    os.unlink(log)
    after_setup(tree)
