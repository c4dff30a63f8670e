"""The steps that runs are made of. Task text reaches no command line."""

import os
import shlex
import sys

from muster.agents.presets import Call, command_for, preset_named
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.settings import Agent, Command, Settings
from muster.operations.environment import argv_of
from muster.runs.spec import Step
from muster.store import run_layout as layout
from muster.store.files import write_atomic


class Plan:
    def __init__(
        self, board: str, folder: str, settings: Settings, workdir: str, space: Workspace | None
    ) -> None:
        self.board = board
        self.folder = folder
        self.settings = settings
        self.space = space
        self.workdir = space.workdir if space else workdir
        self.needs_setup = bool(space and settings.setup and Worktree(space).needs_setup)

    def opening(self, step: str) -> list[Step]:
        """That git step, and `setup` if the worktree has not had it."""
        if not self.needs_setup:
            return [self.git(step)] if self.space and step != "open" else []
        return [self.git(step), *self.setup_command(self.workdir), self.git("after_setup")]

    def setup_command(self, cwd: str) -> list[Step]:
        steps = self.command("setup", self.settings.setup, cwd)
        return [{**step, "failure": "setup failed"} for step in steps]

    def git(self, name: str, *, always: bool = False, shielded: bool = False) -> Step:
        argv = [sys.executable, "-P", "-m", "muster.delivery.git_steps", name, self.folder]
        return Step(
            name=name, argv=argv, cwd=self.folder, own=True, always=always, shielded=shielded
        )

    def command(self, name: str, command: Command | None, cwd: str) -> list[Step]:
        if command is None:
            return []
        shown = command if isinstance(command, str) else shlex.join(command)
        return [Step(name=name, argv=argv_of(command), cwd=cwd, announce=f"{name}  {shown}")]

    def agent(self, agent: Agent, *, reviewing: bool) -> Step:
        entry, env, unset = agent.settings, {"MUSTER_AGENT": agent.name}, tuple[str, ...]()
        if isinstance(entry.command, str):
            argv = argv_of(" ".join([entry.command, *map(shlex.quote, entry.args)]))
        elif entry.command or entry.preset is None:
            argv = [*(entry.command or ()), *entry.args]
        else:
            prompt = os.path.join(self.folder, layout.PROMPT)
            call = Call(
                self.workdir, self.board, self.folder, prompt, entry.model, entry.args, reviewing
            )
            launch = command_for(entry.preset, call)
            for name, text in launch.files.items():
                write_atomic(os.path.join(self.folder, name), text.encode(), durable=False)
            argv, env, unset = launch.argv, launch.env | env, tuple(launch.unset)
        talks = entry.preset is None or preset_named(entry.preset).PRINTS_AS_IT_WORKS
        silence = self.settings.limits.silence if talks else None
        # Python would otherwise hold its output back until it ends, and seem silent.
        env = {"PYTHONUNBUFFERED": "1"} | env | entry.env
        return Step(
            name="agent",
            argv=argv,
            cwd=self.workdir,
            env=env,
            unset=list(unset),
            preset=entry.preset,
            prompted=True,
            silence=silence,
            judges=reviewing,
        )
