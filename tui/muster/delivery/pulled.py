"""Making a worktree ready for an agent that pulled its task, and so has no runner."""

import os

from muster.delivery.git_steps import prepare, untold_conflict
from muster.delivery.setting_up import set_up
from muster.forges.connect import Origin
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.task import Task
from muster.rules.remotes import why_out_of_reach
from muster.store.store import Store


def prepare_for_pull(store: Store, board: Board, task: Task) -> str | None:
    """Returns what the agent must yet be told."""
    settings = board.scope(task)
    space = workspace_for(store, settings, task, board.record(task))
    tree = Worktree(space)
    wanted = settings.setup and tree.needs_setup
    accepted = store.uses_accepted_settings()
    fetches = accepted and space.remote and not why_out_of_reach(board, settings)
    prepare(tree, Origin.of(space.repository, settings, space) if fetches else None)
    if wanted:
        with open(log := f"{space.worktree}.setup.log", "wb") as output:
            set_up(store, board, task, tree, output)
        os.unlink(log)
    return untold_conflict(tree, board.record(task).feedback or "")
