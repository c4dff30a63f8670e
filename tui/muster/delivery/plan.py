"""What a runner is to do for each kind of run. Task text reaches no command line."""

import os
import shlex
import sys
from collections.abc import Sequence

from msgspec import Struct

from muster.agents.presets import Call, command_for
from muster.git.workspace import Workspace
from muster.model.record import GATE, MERGE, ON_APPROVED, REVIEW_RUN, WORK
from muster.model.settings import Agent, Command, Settings
from muster.runs.environment import argv_of
from muster.store import run_layout as layout
from muster.store.files import write_atomic

_SILENT_PRESETS = ("openclaw",)  # prints nothing until it ends


class Step(Struct, frozen=True):
    name: str
    argv: list[str]
    cwd: str
    env: dict[str, str] = {}
    unset: Sequence[str] = ()
    preset: str | None = None
    prompted: bool = False  # gets the prompt on stdin
    silence: float | None = None
    announce: str = ""  # a line for the log
    own: bool = False  # one of Muster's git steps
    always: bool = False  # runs even after a failure, and cannot fail the run


class Plan:
    def __init__(
        self, board: str, folder: str, settings: Settings, workdir: str, space: Workspace | None
    ) -> None:
        self.board = board
        self.folder = folder
        self.settings = settings
        self.space = space
        self.workdir = space.workdir if space else workdir

    def steps(self, kind: str, agent: Agent | None) -> list[Step]:
        settings, space = self.settings, self.space
        if kind == ON_APPROVED:
            return self.command(ON_APPROVED, settings.on_approved, self.workdir)
        if kind == MERGE and space:
            scratch = os.path.normpath(os.path.join(space.scratch, space.subfolder))
            checks = self.command("setup", settings.setup, scratch) if settings.gate else []
            checks += self.command(GATE, settings.gate, scratch)
            return [
                self.git("merge"),
                *checks,
                self.git("advance"),
                self.git("clean_up", always=True),
            ]
        if agent is None:
            gate = self.command(GATE, settings.gate, self.workdir)
            if space is None:
                return gate
            return [
                *self.setup("open_worktree"),
                self.git("collect"),
                *gate,
                *([self.git("note_gate_outputs", always=True)] if gate else []),
            ]
        before = self.setup("prepare") if kind == WORK else self.setup("open_worktree")
        return [*before, self.agent(agent, reviewing=kind == REVIEW_RUN)]

    def setup(self, opening: str) -> list[Step]:
        """Steps that leave the task's worktree ready for use."""
        space = self.space
        if space is None or (opening != "prepare" and os.path.isdir(space.worktree)):
            return []
        setup = (
            self.command("setup", self.settings.setup, self.workdir) if space.needs_setup else []
        )
        return [self.git(opening), *setup, *([self.git("note_setup_outputs")] if setup else [])]

    def git(self, name: str, *, always: bool = False) -> Step:
        argv = [sys.executable, "-P", "-m", "muster.delivery.git_steps", name, self.folder]
        return Step(name, argv, self.folder, own=True, always=always)

    def command(self, name: str, command: Command | None, cwd: str) -> list[Step]:
        if command is None:
            return []
        shown = command if isinstance(command, str) else shlex.join(command)
        return [Step(name, argv_of(command), cwd, announce=f"{name}  {shown}")]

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
        silence = None if entry.preset in _SILENT_PRESETS else self.settings.limits.silence
        # Python would otherwise hold its output back until it ends, and seem silent.
        env = {"PYTHONUNBUFFERED": "1"} | env | entry.env
        return Step("agent", argv, self.workdir, env, unset, entry.preset, True, silence)
