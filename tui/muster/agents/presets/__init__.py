"""The agent CLIs that Muster knows. Each has a module that owns all its facts."""

from __future__ import annotations

from muster.agents.events import Parser, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    class Preset(Protocol):
        """A module here, named as in `PRESETS`."""

        PROGRAM: str
        REPORTS_COST: bool
        PRINTS_AS_IT_WORKS: bool  # if not, its silence says nothing

        def command(self, call: Call) -> Launch: ...

        def parser(self, run_dir: str) -> Parser: ...


class Call(Value):
    """What a run asks of a tool. Paths are absolute."""

    __slots__ = ("args", "board", "model", "prompt_file", "reviewer", "run_dir", "workdir")

    def __init__(
        self,
        workdir: str,
        board: str,
        run_dir: str,
        prompt_file: str,
        model: str | None = None,
        args: Sequence[str] = (),
        reviewer: bool = False,
    ) -> None:
        self.workdir = workdir
        self.board = board
        self.run_dir = run_dir
        self.prompt_file = prompt_file
        self.model = model
        self.args = args
        self.reviewer = reviewer

    def options(self) -> list[str]:
        """The operator's model and extra arguments; every tool spells the flag `--model`."""
        return [*(["--model", self.model] if self.model else []), *self.args]

    def sets(self, *flags: str) -> bool:
        """Whether `args` holds one of these flags, for tools that refuse a flag given twice."""
        return any(arg.partition("=")[0] in flags for arg in self.args)


class Launch(Value):
    """How to start a tool: variables to set and unset, and files to write into the run's folder."""

    __slots__ = ("argv", "env", "files", "unset")

    def __init__(
        self,
        argv: list[str],
        env: dict[str, str] | None = None,
        unset: Sequence[str] = (),
        files: dict[str, str] | None = None,
    ) -> None:
        self.argv = argv
        self.env = env or {}
        self.unset = unset
        self.files = files or {}


def preset_named(name: str) -> Preset:
    from importlib import import_module

    module: Preset = import_module(f"{__name__}.{name}")
    if not hasattr(module, "PROGRAM"):
        from muster.model.settings import PRESETS

        raise ValueError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return module


def command_for(preset: str, call: Call) -> Launch:
    return preset_named(preset).command(call)


def parser_for(preset: str | None, run_dir: str) -> Parser:
    return Parser() if preset is None else preset_named(preset).parser(run_dir)
