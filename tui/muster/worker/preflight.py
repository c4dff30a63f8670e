"""What would make a launch fail, found without launching anything."""

import os
import shutil
from contextlib import suppress
from importlib.util import find_spec
from itertools import accumulate

from msgspec import UNSET

from muster.agents.presets import Call, command_or_program, preset_named
from muster.delivery.plan import Plan
from muster.git.commands import run_git
from muster.git.repository import current_branch, holds, target_tip
from muster.git.workspace import target_of
from muster.model.errors import MusterError
from muster.model.settings import COMMAND_KEYS, HOME, Command, Scope, Settings, scopes_of, team
from muster.operations import places
from muster.operations.doctor import Finding
from muster.rules.machines import gate_machines
from muster.rules.programs import program_of
from muster.store.dialects.registry import tool_at
from muster.store.store import Store
from muster.worker.memory import MB, peak_at_home, room_for_agents

_SET_UP = (".venv/", "node_modules/")  # each worktree gets its own from `setup`


def check_settings(store: Store, settings: Settings) -> list[Finding]:
    workdir = store.workdir(settings)
    found: list[str] = []
    warnings: list[str] = []
    for scope in scopes_of(settings).values():
        _check_scope(store, scope, found, warnings)
    if settings.git_history and store.backup is None:
        found.append("git_history: the board is not in a git repository")
    if settings.notify and find_spec("apprise") is None:
        found.append("notify: needs Muster's notify extra (apprise), which is not installed")
    for name, agent in settings.agents.items():
        preset = preset_named(agent.preset) if agent.preset else None
        if agent.machine == HOME:
            command, path = command_or_program(agent), agent.env.get("PATH")
            found += _check_program(f"agents.{name}", command, workdir, path)
        if agent.command and settings.workspace == "worktree":
            warnings += _check_committed(f"agents.{name}", agent.command, workdir)
        if agent.prompt and not os.path.isfile(store.path(agent.prompt)):
            found.append(f"agents.{name}.prompt: there is no file {store.path(agent.prompt)}")
        if preset and not (preset.REPORTS_COST or agent.prices or settings.limits.daily_tokens):
            advice = "set its `prices`, or limits.daily_tokens"
            warnings.append(
                f"agents.{name}: reports no cost, so limits.daily_cost misses it; {advice}"
            )
    warnings += _check_memory(settings) + _check_default_workdir(store, settings)
    return [Finding(f"muster.yml: {text}") for text in found] + [
        Finding(f"muster.yml: {text}", warning=True) for text in warnings
    ]


def _check_scope(store: Store, scope: Scope, found: list[str], warnings: list[str]) -> None:
    """What a project inherits is checked again only if it has a folder of its own."""
    own = scope.projects.get(scope.project or "")
    prefix, workdir = f"projects.{scope.project}." if own else "", store.workdir(scope)

    def is_its_own(*keys: str) -> bool:
        return not own or any(getattr(own, key) is not UNSET for key in ("workdir", *keys))

    if not os.path.isdir(workdir):
        found += [f"{prefix}workdir: {workdir} is not a folder"] if is_its_own() else []
    elif scope.workspace == "worktree" and is_its_own("workspace", "target_branch"):
        found += (prefix + text for text in _check_repository(store, scope))
    if own and own.workdir and os.path.isdir(workdir) and (top := _ignoring(store, scope)):
        text = f"{prefix}workdir: git ignores it in {top}, so a hand-in has only its artifacts"
        advice = "; stop ignoring it, or make it a repository of its own"
        (found if scope.workspace == "worktree" else warnings).append(text + advice)
    if scope.prompt and not os.path.isfile(store.path(scope.prompt)):
        found.append(f"{prefix}prompt: there is no file {store.path(scope.prompt)}")
    works_here = any(agent.machine == HOME for agent in scope.agents.values())
    away = () if HOME in gate_machines(scope) else ("gate",) if works_here else ("gate", "setup")
    for key in (key for key in COMMAND_KEYS if key not in away):
        if not own or (hasattr(own, key) and is_its_own(key)):
            missing = _check_program(prefix + key, getattr(scope, key), workdir, None)
            setup_may_make_it = key == "gate" and scope.setup
            if not (setup_may_make_it and (program_of(scope.gate) or "").startswith(_SET_UP)):
                (warnings if setup_may_make_it else found).extend(missing)


def _check_committed(key: str, command: Command, workdir: str) -> list[str]:
    """A script that only the operator's checkout has, such as the `rex.py` of `python3 rex.py`."""
    words = command.split()[:2] if isinstance(command, str) else command[:2]
    inside = (word for word in words if not word.startswith(("/", "../")))
    for word in (one for one in inside if os.path.isfile(os.path.join(workdir, one))):
        with suppress(MusterError):
            if not holds(workdir, "HEAD", f"./{word}"):
                return [f"{key}: no worktree will have {word}; commit it, or give its whole path"]
    return []


def _check_default_workdir(store: Store, settings: Settings) -> list[str]:
    """Outside git it is the board's parent, which is wrong if the board's folder is the project."""
    is_default = settings.agents and not (settings.workdir or store.backup)
    if not is_default or tool_at(store.root) or os.path.basename(store.root) in ("board", ".board"):
        return []
    advice = "if this folder is the project, set `workdir: .`"
    return [f"workdir: agents work in {store.workdir(settings)}, above the board; {advice}"]


def _ignoring(store: Store, scope: Scope) -> str | None:
    """The repository around the workdir, if it sees nothing in there."""
    top, workdir = store.repository(scope), os.path.realpath(store.workdir(scope))
    with suppress(MusterError):
        if top and top != workdir and not run_git(top, "check-ignore", "-q", workdir).returncode:
            return top
    return None


def _check_memory(settings: Settings) -> list[str]:
    room, agents = room_for_agents(), settings.agents
    peaks = {name: peak_at_home(one) for name, one in agents.items()}
    found = [
        f"agents.{name}: its program takes up to {peak // MB} MB, and this machine has about "
        f"{max(0, room) // MB} MB for agents; without swap it may never start"
        for name, peak in peaks.items()
        if peak > room
    ]
    each = (peaks[agent.pool] for agent in team(settings) if 0 < peaks[agent.pool] <= room)
    at_once = sorted(each, reverse=True)[: settings.limits.running]
    if sum(at_once) > room:
        fit = sum(total <= room for total in accumulate(at_once))
        then = "the others wait" if settings.limits.free_memory else "limits.free_memory is off"
        found.append(
            f"agents: {len(at_once)} at once take up to {sum(at_once) // MB} MB before any tests, "
            f"and this machine has about {room // MB} MB for them; {fit} fit, and {then}"
        )
    return found


def check_protocols(store: Store, settings: Settings) -> list[Finding]:
    """Which agents cannot be talked to, though their preset can. It may ask a program for help."""
    found = []
    for agent in {one.pool: one for one in store.load().agents.values()}.values():
        entry = agent.settings
        preset = preset_named(entry.preset) if entry.preset else None
        if agent.machine or not (preset and (why_one_way := getattr(preset, "why_one_way", None))):
            continue
        step = Plan(store, store.root, settings, None).agent(agent, reviewing=False)
        # Settings that nobody has accepted must not choose what runs here.
        env = os.environ | (entry.env if store.settings_accepted() else {})
        if "call" not in step["terms"]:
            why = "it has a `command` of its own"
        elif shutil.which(preset.PROGRAM, path=env.get("PATH")):
            call = Call(
                run_dir=store.root, prompt_file=os.devnull, env=env, **step["terms"]["call"]
            )
            why = why_one_way(call)
        else:
            continue
        if why:
            result = "so `tell` starts it again, and it cannot ask for permission"
            text = f"muster.yml: agents.{agent.pool}: runs one-way ({why}), {result}"
            found.append(Finding(text, warning=True))
    return found


def _check_repository(store: Store, settings: Scope) -> list[str]:
    try:
        repository = places.repository_for_worktrees(store, settings)
        target = settings.target_branch or current_branch(repository) or target_of(store, settings)
        tip = target_tip(repository, settings.remote, target)
        missing = None if tip else places.no_target(repository, target)
    except MusterError as error:
        return [f"workspace: {error.message}"]
    return [f"workspace: {missing.text}; {missing.advice}"] if missing else []


def _check_program(key: str, command: Command | None, workdir: str, path: str | None) -> list[str]:
    if not (program := program_of(command)):
        return []
    if shutil.which(os.path.join(workdir, program) if "/" in program else program, path=path):
        return []
    return [f"{key}: program '{program}' is not on PATH, or is not executable"]
