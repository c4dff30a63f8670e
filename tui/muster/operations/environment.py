"""What all that Muster starts finds around it."""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping

from muster.model.settings import Command, withheld_variables
from muster.model.task import Task
from muster.store import run_layout as layout
from muster.store import state_dir
from muster.store.files import read_if_there, write_atomic
from muster.store.store import Store

MUSTER = (sys.executable, "-P", "-m", "muster")


def argv_of(command: Command) -> list[str]:
    return ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)


def own_environment(withheld: tuple[str, ...]) -> dict[str, str]:
    """This process's, without what belongs to the run that it may itself be in."""
    private: tuple[str, ...] = (
        "MUSTER_AGENT",
        "MUSTER_TASK",
        "MUSTER_TASK_FILE",
        "MUSTER_PROJECT",
        "MUSTER_MACHINE",
        layout.RUN_VARIABLE,
        layout.RELAY_VARIABLE,
    )
    # Set in a git hook, these would point a worktree's git at the operator's checkout.
    private += ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    return {name: one for name, one in os.environ.items() if name not in (*private, *withheld)}


def environment(store: Store, task: Task | None) -> dict[str, str]:
    """The board's variables, and this `muster` on the PATH."""
    env = own_environment(withheld_variables(store.settings))
    commands = command_folder(state_dir.board_home(store.root))
    env["PATH"] = os.pathsep.join([commands, env.get("PATH", os.defpath)])
    env["MUSTER_BOARD"] = store.root
    return env | task_variables(store, task) if task else env


def task_variables(store: Store, task: Task) -> dict[str, str]:
    project = {"MUSTER_PROJECT": task.project} if task.project else {}
    return {"MUSTER_TASK": task.id, "MUSTER_TASK_FILE": store.path(task.path)} | project


def runner_environment(
    store: Store, withheld: Iterable[str], variables: Mapping[str, str]
) -> dict[str, str]:
    """The runner gives what is withheld to Muster's own steps alone."""
    secrets = {name: os.environ[name] for name in withheld if name in os.environ}
    return environment(store, None) | secrets | dict(variables)


def command_folder(within: str) -> str:
    """A folder with `muster` alone: our own bin folder would also put our `python` first."""
    script = f'#!/bin/sh\nexec {shlex.join(MUSTER)} "$@"\n'.encode()
    path = os.path.join(within, "bin", "muster")
    if read_if_there(path) != script or not os.access(path, os.X_OK):
        write_atomic(path, script, durable=False)
        os.chmod(path, 0o755)
    return os.path.dirname(path)
