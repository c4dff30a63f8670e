"""The steps that runs are made of. Task text reaches no command line."""

import os
import shlex
import sys
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec import to_builtins
from msgspec.structs import replace

from muster.agents.presets import preset_named
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.pull import PullRequest
from muster.model.record import HandIn, RunKind, Thread
from muster.model.settings import Agent, Command, Settings, allowed_commands, as_shell
from muster.operations.environment import argv_of
from muster.runs.spec import SETUP, Step, Terms
from muster.store import state_dir
from muster.store.store import Store

if TYPE_CHECKING:
    from muster.delivery.trips import Trips


class Plan:
    def __init__(
        self,
        store: Store,
        folder: str,
        settings: Settings,
        space: Workspace | None,
        thread: Thread | None = None,
        requests_made: int = 0,
        hand_in: HandIn | None = None,
        pull: PullRequest | None = None,
    ) -> None:
        self.store = store
        self.folder = folder
        self.settings = settings
        self.space = space
        self.thread = thread  # for the agent to go on with
        self.workdir = space.workdir if space else store.workdir(settings)
        self.requests_made = requests_made
        self.hand_in = hand_in
        self.pull = pull  # that the work lands by
        self.in_copy = False
        self.trips: Trips | None = None  # if the run is for another machine

    @cached_property
    def needs_setup(self) -> bool:
        """At home. A node's clone is set up there."""
        wanted = self.settings.setup and not self.trips
        return bool(self.space and wanted and Worktree(self.space).needs_setup)

    @cached_property
    def was_set_up(self) -> bool:
        return bool(self.space and self.settings.setup and Worktree(self.space).was_set_up)

    @property
    def board_paths(self) -> list[str]:
        return [self.store.path(name) for name in (*self.store.dialect.own_paths(), ".muster")]

    def with_setup(self, setup: list[Step], steps: list[Step]) -> list[Step]:
        """`setup` comes first, if the worktree has not had it."""
        if not self.needs_setup:
            return steps
        closing = [self.git("put_work_back", always=True)] if self.was_set_up else []
        return [*setup, self.git("after_setup"), *steps, *closing]

    def setup_command(self, cwd: str) -> list[Step]:
        steps = self.command(SETUP, self.settings.setup, cwd)
        return [{**step, "failure": "setup failed"} for step in steps]

    def gate(self, cwd: str) -> list[Step]:
        steps = self.command(RunKind.GATE, self.settings.gate, cwd)
        return [{**step, "retries": self.settings.gate_retries} for step in steps]

    def scratch_checks(self) -> list[Step]:
        assert self.space
        scratch = os.path.normpath(os.path.join(self.space.scratch, self.space.subfolder))
        steps = [*self.setup_command(scratch), *self.gate(scratch)] if self.settings.gate else []
        if steps and self.trips:
            return [self.trips.check(steps, replace(self.space, worktree=self.space.scratch))]
        return steps

    def gate_in_scratch(self, making_it: str) -> list[Step]:
        step = partial(self.git, module="merge_steps")
        return [step(making_it), *self.scratch_checks(), step("discard_scratch", always=True)]

    def git(
        self, name: str, *, always: bool = False, shielded: bool = False, module: str = "git_steps"
    ) -> Step:
        argv = [sys.executable, "-P", "-m", f"muster.delivery.{module}", name, self.folder]
        return Step(
            name=name, argv=argv, cwd=self.folder, own=True, always=always, shielded=shielded
        )

    def command(self, name: str, command: Command | None, cwd: str) -> list[Step]:
        if command is None:
            return []
        shown = f"{name}  {as_shell(command)}"
        return [Step(name=name, argv=argv_of(command), cwd=cwd, announce=shown)]

    def agent(self, agent: Agent, *, reviewing: bool) -> Step:
        entry = agent.settings
        preset = preset_named(entry.preset) if entry.preset else None
        talks = preset is None or preset.PRINTS_AS_IT_WORKS
        # Python would otherwise hold its output back until it ends, and seem silent.
        env = {"PYTHONUNBUFFERED": "1", "MUSTER_AGENT": agent.name} | entry.env
        return Step(
            name="agent",
            argv=_own_command(agent),
            cwd=self.workdir,
            env=env,
            preset=entry.preset,
            prompted=True,
            terms=self._terms(agent, reviewing=reviewing),
            silence=self.settings.limits.silence if talks else None,
            judges=reviewing,
        )

    def _terms(self, agent: Agent, *, reviewing: bool) -> Terms:
        entry, settings = agent.settings, self.settings
        terms = Terms(
            prices=to_builtins(entry.prices),
            answer_wait=settings.limits.answer_wait,
            requests_made=self.requests_made,
            patience=2 * max(settings.retry_delay, 1),
            always_allowed=state_dir.always_allowed_path(self.store.root),
        )
        # With the operator's own `command`, a preset only reads what its program prints.
        if entry.preset and not (entry.command and preset_named(entry.preset).PROGRAM):
            terms["call"] = {
                "workdir": self.workdir,
                "board": self.store.root,
                "model": entry.model,
                "args": () if entry.command else entry.args,
                "command": _own_command(agent),
                "reviewer": reviewing,
                "disposable": self.in_copy,
                "allow": allowed_commands(settings),
                "protected": self.board_paths,
            }
            if self.thread:
                terms["resume"], terms["used"] = self.thread.id, to_builtins(self.thread.used)
        return terms


def _own_command(agent: Agent) -> list[str]:
    """Empty if its preset makes the command line."""
    command, args = agent.settings.command, agent.settings.args
    if isinstance(command, str):
        return argv_of(" ".join([command, *map(shlex.quote, args)]))
    return [*command, *args] if command else []
