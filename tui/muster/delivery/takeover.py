"""Opening a task's conversation for the operator, while no run of an agent's can start there."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from muster.agents.events import Usage
from muster.agents.presets import Call, Launch, preset_named
from muster.delivery import opening
from muster.delivery.plan import Plan
from muster.delivery.setting_up import set_up
from muster.delivery.stopping import close
from muster.git.workspace import workspace_for
from muster.git.worktree import Worktree
from muster.model.board import Board
from muster.model.errors import MusterError
from muster.model.record import Run, RunKind
from muster.model.settings import OPERATOR
from muster.model.task import Task
from muster.operations import taking
from muster.operations.environment import environment
from muster.operations.folders import folder_of
from muster.operations.perform import VerbResult, perform
from muster.rules.dispatch import Start
from muster.rules.threads import thread_for
from muster.runs import processes
from muster.store import run_layout as layout
from muster.store.files import write_atomic
from muster.store.records import save_json
from muster.store.runs import Facts, Result, run_path
from muster.store.store import Store
from muster.store.transaction import Transaction


class Takeover(NamedTuple):
    """What the operator sits down to. With no `argv`, that is their shell."""

    argv: list[str]
    folder: str
    env: dict[str, str]
    remark: str


@contextmanager
def taken_over(store: Store, task_id: str) -> Iterator[Takeover]:
    """For a task that is held as taken and has no run. On leaving, all that was started ends."""
    with ExitStack() as locks:

        def open_run(tx: Transaction) -> VerbResult:
            task = tx.board.get(task_id)
            record = tx.board.record(task)
            taking.check(tx, task)
            if record.run or not record.taken:
                raise MusterError("wrong_step", f"{task.id} was freed meanwhile")
            run = Run(opening.new_run_id(Start(RunKind.TAKE, task)), RunKind.TAKE, tx.now)
            os.makedirs(run_path(store, run.id), mode=0o700)
            lock = locks.enter_context(open(run_path(store, run.id, layout.LOCK), "ab"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            write_atomic(run_path(store, run.id, layout.RUNNER), b"%d" % os.getpid(), durable=False)
            # For the worker to find, should this process be killed.
            cut_off = Result(ended=tx.now, cause="`muster take` was cut off")
            save_json(run_path(store, run.id, layout.RESULT), cut_off, durable=False)
            return VerbResult(tx.update(task, "", record=replace(record, run=run)), "")

        task, _, _, s = perform(store, OPERATOR, open_run)
        assert task
        run = s.runs[task.key]
        try:
            yield _takeover(store, s.board, task, run)
        finally:
            processes.end_all(lambda: processes.of_run(run_path(store, run.id)))
            with suppress(MusterError):  # the worker tries again
                close(store, task_id, run, Result(ok=True, ended=time.time()), Facts())


def _takeover(store: Store, board: Board, task: Task, run: Run) -> Takeover:
    record, folder = board.record(task), run_path(store, run.id)
    workdir, _ = folder_of(store, board, task)
    space = workspace_for(store, board.scope(task), task, record) if record.branch else None
    env = environment(store, task) | {layout.RUN_VARIABLE: run.id, "PWD": workdir}
    name = [one.agent for one in record.runs if one.kind == RunKind.WORK][-1] or ""
    agent = board.agent(name)
    thread = thread_for(board, record, agent)
    step = Plan(store, folder, board.scope(task), space, thread).agent(agent, reviewing=False)
    preset, terms = agent.settings.preset, step["terms"]
    interactive = preset and "call" in terms and getattr(preset_named(preset), "interactive", None)
    shell = Takeover([], workdir, env, f"{name}'s program cannot be opened, so this is your shell")
    if agent.machine:
        trouble = _catch_up_on_setup(store, board, task, Worktree(space)) if space else ""
        remark = f"{name} works on {agent.machine}, so this is your shell{trouble}"
        return shell._replace(remark=remark)
    if not interactive:
        return shell
    call = Call(
        run_dir=folder,
        prompt_file=os.devnull,
        env=env | step["env"],
        resume=terms.get("resume"),
        used=Usage(**terms.get("used", {})),
        **terms["call"],
    )
    launch: Launch | None = interactive(call)
    if launch is None:
        return shell
    which = f"{name}'s conversation" if launch.resumes else "a new conversation"
    return Takeover(
        launch.argv, workdir, launch.prepare(folder, step["env"], env), f"this is {which}"
    )


def _catch_up_on_setup(store: Store, board: Board, task: Task, tree: Worktree) -> str:
    """Run by hand, it would make what passes for work. Says what went wrong, as a clause."""
    try:
        if board.scope(task).setup and tree.exists and tree.needs_setup:
            set_up(store, board, task, tree)
    except MusterError as error:
        return f"; {error.message}"
    return ""
