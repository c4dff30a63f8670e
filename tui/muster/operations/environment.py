"""What all that Muster starts finds around it."""

import os
import shlex
import sys

from muster.model.settings import Command, withheld_variables
from muster.model.task import Task
from muster.store import run_layout as layout
from muster.store import state_dir
from muster.store.files import read_if_there, write_atomic
from muster.store.store import Store

MUSTER = (sys.executable, "-P", "-m", "muster")


def argv_of(command: Command) -> list[str]:
    return ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)


def environment(store: Store, task: Task | None) -> dict[str, str]:
    """The board's variables, and this `muster` on the PATH."""
    private: tuple[str, ...] = (
        "MUSTER_AGENT",
        "MUSTER_TASK",
        "MUSTER_TASK_FILE",
        "MUSTER_PROJECT",
        layout.RUN_VARIABLE,
        layout.RELAY_VARIABLE,
    )
    # Set in a git hook, these would point a worktree's git at the operator's checkout.
    private += ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    private += withheld_variables(store.settings)
    env = {name: value for name, value in os.environ.items() if name not in private}
    env["PATH"] = os.pathsep.join([_command_folder(store), env.get("PATH", os.defpath)])
    env["MUSTER_BOARD"] = store.root
    if task:
        env |= {"MUSTER_TASK": task.id, "MUSTER_TASK_FILE": store.path(task.path)}
        env |= {"MUSTER_PROJECT": task.project} if task.project else {}
    return env


def _command_folder(store: Store) -> str:
    """A folder with `muster` alone: our own bin folder would also put our `python` first."""
    script = f'#!/bin/sh\nexec {shlex.join(MUSTER)} "$@"\n'.encode()
    path = os.path.join(state_dir.board_home(store.root), "bin", "muster")
    if read_if_there(path) != script or not os.access(path, os.X_OK):
        write_atomic(path, script, durable=False)
        os.chmod(path, 0o755)
    return os.path.dirname(path)
