"""The agent CLIs that Muster knows. Each has a module with `command` and `parser`."""

from __future__ import annotations

from muster.agents.events import Parser, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

PROGRAMS: dict[str, str] = {
    "claude": "claude",
    "codex": "codex",
    "gemini": "gemini",
    "opencode": "opencode",
    "aider": "aider",
    "openclaw": "openclaw",
}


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


def command_for(preset: str, call: Call) -> Launch:
    launch: Launch = _module(preset).command(call)
    return launch


def parser_for(preset: str | None, run_dir: str) -> Parser:
    return Parser() if preset is None else _module(preset).parser(run_dir)


def _module(preset: str) -> ModuleType:
    from importlib import import_module

    if preset not in PROGRAMS:
        raise ValueError(f"unknown preset {preset!r}; choose from {', '.join(PROGRAMS)}")
    return import_module(f"{__name__}.{preset}")
