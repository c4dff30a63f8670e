"""The agent CLIs that Muster knows. Each has a module that owns all its facts."""

from __future__ import annotations

import os

from muster.agents.conversation import Conversation
from muster.agents.events import Usage, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Protocol

    from muster.model.settings import AgentSettings, Command

    class Preset(Protocol):
        """A module here, named as in `PRESETS`. It may also have these two functions.

        `interactive(call) -> Launch | None` opens the tool for a person, on any `call.resume`.
        `why_one_way(call) -> str | None` tells `doctor` why a two-way preset will not be so. It may
        run the program for its help, and must reach no model.
        """

        PROGRAM: str  # empty if the agent's `command` names it
        MEMORY: int  # in MB, at its peak with all that it starts
        REPORTS_COST: bool
        PRINTS_AS_IT_WORKS: bool  # if not, its silence says nothing

        def command(self, call: Call) -> Launch: ...

        def reader(self, run_dir: str) -> Conversation:
            """For its one-way output, also where the operator's `command` starts it."""


class Call:
    """What a run asks of a tool. Paths are absolute."""

    def __init__(
        self,
        workdir: str,
        board: str,
        run_dir: str,
        prompt_file: str,
        *,
        model: str | None = None,
        args: Sequence[str] = (),
        command: Sequence[str] = (),
        reviewer: bool = False,
        disposable: bool = False,
        allow: Sequence[str] = (),
        protected: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        resume: str | None = None,
        used: Usage | None = None,
        two_way: bool = True,
    ) -> None:
        self.workdir = workdir
        self.board = board
        self.run_dir = run_dir
        self.prompt_file = prompt_file
        self.model = model
        self.args = args
        self.command = command  # the agent's own, for a preset with no PROGRAM
        self.reviewer = reviewer
        self.disposable = disposable  # the workdir is a copy, which goes when the run ends
        self.allow = allow  # the gate and `allow`, as shell; see `agents/allowed.py`
        self.protected = protected  # the board's files and folders, which only verbs may change
        self.env = os.environ if env is None else env  # with the agent's own `env`
        self.resume = resume  # a conversation's id
        self.used = used or Usage()  # what has been counted of that conversation
        self.two_way = two_way  # false once the program has turned out to lack the protocol

    def options(self) -> list[str]:
        """The operator's model and extra arguments; every tool spells the flag `--model`."""
        return [*(["--model", self.model] if self.model else []), *self.args]

    def sets(self, *flags: str) -> bool:
        """Whether `args` holds one of these flags, for tools that refuse a flag given twice."""
        return any(arg.partition("=")[0] in flags for arg in self.args)


class Launch(Value):
    """How to start a tool.

    The agent's own `env` overrules `env`, but not `merged`, whose values already hold the agent's.
    `files` are written into the run's folder. With `relayed`, its commands can write only to the
    `relay` folder there, through which `muster` then reaches the runner. `resumes` says that it
    takes up `call.resume`, and so needs no whole prompt. With no `conversation`, it has the
    preset's reader.
    """

    __slots__ = ("argv", "conversation", "env", "files", "merged", "relayed", "resumes", "unset")

    def __init__(
        self,
        argv: list[str],
        env: dict[str, str] | None = None,
        unset: Sequence[str] = (),
        files: dict[str, str] | None = None,
        *,
        merged: dict[str, str] | None = None,
        relayed: bool = False,
        resumes: bool = False,
        conversation: Conversation | None = None,
    ) -> None:
        self.argv = argv
        self.env = env or {}
        self.unset = unset
        self.files = files or {}
        self.merged = merged or {}
        self.relayed = relayed
        self.resumes = resumes
        self.conversation = conversation

    def prepare(
        self, run_dir: str, own_env: Mapping[str, str], around: Mapping[str, str] = os.environ
    ) -> dict[str, str]:
        """Writes its files, and returns its whole environment."""
        for name, text in self.files.items():
            with open(os.path.join(run_dir, name), "wb") as file:
                file.write(os.fsencode(text))
        env = {**around, **self.env, **own_env, **self.merged}
        if "PATH" in own_env:  # what is around begins with a folder that has `muster` alone
            env["PATH"] = f"{around['PATH'].partition(':')[0]}:{own_env['PATH']}"
        return {name: value for name, value in env.items() if name not in self.unset}


def preset_named(name: str) -> Preset:
    from importlib import import_module

    module: Preset = import_module(f"{__name__}.{name}")
    if not hasattr(module, "PROGRAM"):
        from muster.model.settings import PRESETS

        raise ValueError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return module


def command_or_program(agent: AgentSettings) -> Command | None:
    """Enough to tell which program must be installed for it."""
    return agent.command or ((preset_named(agent.preset).PROGRAM,) if agent.preset else None)


def command_for(preset: str, call: Call) -> Launch:
    return preset_named(preset).command(call)


def reader_for(preset: str | None, run_dir: str) -> Conversation:
    return Conversation() if preset is None else preset_named(preset).reader(run_dir)
