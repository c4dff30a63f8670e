"""What would make a launch fail, found without launching anything."""

import os
import re
import shlex
import shutil
from importlib.util import find_spec

from muster.agents.presets import preset_named
from muster.git.repository import current_branch, tip_of
from muster.git.workspace import target_of
from muster.model.errors import MusterError
from muster.model.settings import COMMAND_KEYS, Command, Settings
from muster.operations import places
from muster.operations.doctor import Finding
from muster.store.store import Store

_SHELL_WORDS = ". case cd command eval exec exit export for if read set source trap until while"


def check_settings(store: Store, settings: Settings) -> list[Finding]:
    workdir = store.workdir(settings)
    found = [] if os.path.isdir(workdir) else [f"workdir: {workdir} is not a folder"]
    if settings.workspace == "worktree" and not found:
        found += _check_repository(store, settings)
    if settings.git_history and store.backup is None:
        found.append("git_history: the board is not in a git repository")
    if settings.notify and find_spec("apprise") is None:
        found.append("notify: needs Muster's notify extra (apprise), which is not installed")
    warnings = []
    for name, agent in settings.agents.items():
        preset = preset_named(agent.preset) if agent.preset else None
        command = agent.command or (preset and (preset.PROGRAM,))
        found += _check_program(f"agents.{name}", command or None, workdir, agent.env.get("PATH"))
        if agent.prompt and not os.path.isfile(store.path(agent.prompt)):
            found.append(f"agents.{name}.prompt: there is no file {store.path(agent.prompt)}")
        if preset and not (preset.REPORTS_COST or agent.prices or settings.limits.daily_tokens):
            advice = "set its `prices`, or limits.daily_tokens"
            warnings.append(
                f"agents.{name}: reports no cost, so limits.daily_cost misses it; {advice}"
            )
    for key in COMMAND_KEYS:
        missing = _check_program(key, getattr(settings, key), workdir, None)
        setup_may_make_it = key == "gate" and settings.setup
        (warnings if setup_may_make_it else found).extend(missing)
    return [Finding(f"muster.yml: {text}") for text in found] + [
        Finding(f"muster.yml: {text}", warning=True) for text in warnings
    ]


def _check_repository(store: Store, settings: Settings) -> list[str]:
    try:
        repository = places.repository_for_worktrees(store, settings)
        target = settings.target_branch or current_branch(repository) or target_of(store, settings)
        missing = None if tip_of(repository, target) else places.no_target(target)
    except MusterError as error:
        return [f"workspace: {error.message}"]
    return [f"workspace: {missing.text}; {missing.advice}"] if missing else []


def _check_program(key: str, command: Command | None, workdir: str, path: str | None) -> list[str]:
    program = _first_program(command) if isinstance(command, str) else command and command[0]
    if not program or program == "muster":
        return []
    if shutil.which(os.path.join(workdir, program) if "/" in program else program, path=path):
        return []
    return [f"{key}: program '{program}' is not on PATH, or is not executable"]


def _first_program(script: str) -> str | None:
    """None where only running the shell would tell."""
    try:
        words = [word for word in shlex.split(script) if not re.match(r"\w+=", word)]
    except ValueError:
        return None
    plain = words and re.fullmatch(r"[\w./+-]+", words[0]) and "PATH=" not in script
    return words[0] if plain and words[0] not in _SHELL_WORDS.split() else None
