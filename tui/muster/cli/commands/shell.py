"""`muster shell`."""

import os
import signal
import sys
from typing import NoReturn

from muster.cli.session import Session, task_argument, verb
from muster.model.errors import MusterError, UsageError
from muster.model.text import shown_path
from muster.operations.environment import environment
from muster.operations.folders import folder_of


@verb("shell", "muster shell 28", "echo 'git log -3' | muster shell 28")
@task_argument
def shell(session: Session, task_id: str) -> NoReturn:
    """Open your shell in a task's folder.

    That is its worktree, or else the project's workdir. `muster` finds the board from there. The
    exit status is the shell's.
    """
    session.operator_only("open a shell")
    if session.json:
        advice = f"`muster show {task_id} --json` has the `workdir`"
        raise UsageError("usage", f"a shell prints no JSON; {advice}")
    store = session.store
    board = store.load()
    task = board.get(task_id)
    folder, greeting = folder_of(store, board, task)
    program = os.environ.get("SHELL") or "/bin/sh"
    env = environment(store, task) | {"PWD": folder}
    print(greeting, file=sys.stderr, flush=True)
    os.chdir(folder)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and so would the shell
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(program, [program], env)
    except OSError as error:
        cause = f"cannot run {shown_path(program)}: {error.strerror}"
        raise MusterError("no_shell", f"{cause}; set SHELL to your shell") from None
