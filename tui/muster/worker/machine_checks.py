"""What would keep a run from working on another machine. It starts no agent there."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from muster.agents.presets import command_or_program
from muster.delivery.parcel_steps import why_not_travel
from muster.git.commands import answer
from muster.model.settings import HOME, Command, Scope, Settings, scopes_of
from muster.model.text import count
from muster.operations.doctor import Finding
from muster.rules.machines import gate_machines, in_use
from muster.rules.programs import program_on_a_node
from muster.runs.machines import probe
from muster.store import state_dir
from muster.store.store import Store
from muster.worker.memory import MB, peak_of

_OLDEST_GIT = (2, 34)


def check_machines(store: Store, settings: Settings) -> list[Finding]:
    found = [*_check_scopes(store, settings), *_check_memory(settings)]
    names = list(settings.machines)
    if not store.settings_accepted():  # they say what is run, and where the repository is sent
        text = "machines: not tried, until `muster worker reload` has accepted these settings"
        found.append(Finding(text, warning=True))
    else:
        with ThreadPoolExecutor(8) as pool:
            for findings in pool.map(lambda name: list(_try(store, settings, name)), names):
                found += findings
    return [one._replace(text=f"muster.yml: {one.text}") for one in found]


def _check_scopes(store: Store, settings: Settings) -> Iterator[Finding]:
    scopes = scopes_of(settings).values()
    away = [name for name, agent in settings.agents.items() if agent.machine != HOME]
    shared = [scope for scope in scopes if scope.workspace == "shared"]
    why = "another machine cannot work in home's folder"
    for name in away if len(shared) == len(scopes) else ():
        yield Finding(f"agents.{name}.machine: needs `workspace: worktree`, as {why}")
    if away and shared and len(shared) < len(scopes):
        whose = ", ".join(scope.project or "no project" for scope in shared)
        text = f"`workspace: shared` keeps {', '.join(away)} from the tasks of {whose}, as {why}"
        yield Finding(text, warning=True)
    for scope in scopes:
        at = f"projects.{scope.project}." if scope.project else ""
        if scope in shared and scope.gate and scope.gate_machine not in (None, HOME):
            yield Finding(f"{at}gate_machine: needs `workspace: worktree`, as {why}")
    travelling = [scope for scope in scopes if scope not in shared and in_use(settings)]
    for top in dict.fromkeys(filter(None, map(store.repository, travelling))):
        if cause := why_not_travel(top):
            yield Finding(f"machines: in {top}, {cause}")
        elif answer(top, "config", "--local", "--get-regexp", r"^filter\."):
            text = f"machines: the git filters of {top} stay at home, so a node gets stored files"
            yield Finding(text, warning=True)


def _check_memory(settings: Settings) -> Iterator[Finding]:
    for name, agent in settings.agents.items():
        nomad = settings.machines[agent.machine].nomad if agent.machine != HOME else None
        if nomad and not agent.memory and peak_of(agent) > nomad.memory:
            text = (
                f"agents.{name}: its program takes up to {peak_of(agent) // MB} MB, which is more"
            )
            yield Finding(f"{text} than machines.{agent.machine}.nomad.memory", warning=True)


def _programs(settings: Settings, name: str) -> dict[str, tuple[str, str | None]]:
    wanted: dict[str, tuple[Command | None, str | None]] = {}
    for pool, agent in settings.agents.items():
        if agent.machine == name:
            wanted[f"agents.{pool}"] = (command_or_program(agent), agent.env.get("PATH"))
    has_agents = bool(wanted)
    for scope in scopes_of(settings).values():
        gates = name in gate_machines(scope)
        wanted |= _of_scope(scope, gates=gates, sets_up=gates or has_agents)
    found = {key: program_on_a_node(*one) for key, one in wanted.items()}
    return {key: program for key, program in found.items() if program}


def _of_scope(
    scope: Scope, *, gates: bool, sets_up: bool
) -> dict[str, tuple[Command | None, None]]:
    at = f"projects.{scope.project}." if scope.project else ""
    if scope.workspace == "shared":
        return {}
    commands = {"gate": scope.gate if gates else None, "setup": scope.setup if sets_up else None}
    return {at + key: (command, None) for key, command in commands.items()}


def _try(store: Store, settings: Settings, name: str) -> Iterator[Finding]:
    programs, board = _programs(settings, name), state_dir.board_id(store.root)
    machine = settings.machines[name]
    nodes = probe.look_at(name, machine, board, programs)
    if machine.nomad and nodes[0].node and (why := probe.why_no_room(name, machine, board)):
        yield Finding(f"machines.{name}: no node has room for a run now: {why}", warning=True)
    for found in nodes:
        at = f"machines.{name}" + (f": {found.node}" if found.node not in (None, name) else "")
        if found.trouble:
            yield Finding(f"{at}: {found.trouble}")
            continue
        if tuple(map(int, re.findall(r"\d+", found.git or "")[:2])) < _OLDEST_GIT:
            yield Finding(f"{at}: it has {found.git}, and Muster needs 2.34 or later")
        for key in found.missing:
            setup_may_make_it = key.endswith("gate") and f"{key[:-4]}setup" in programs
            text = f"{at}: the program '{programs[key][0]}' of {key} is not on its PATH"
            yield Finding(text, warning=setup_may_make_it)
        if found.kept[1]:
            text = f"{at}: {found.kept[0]} has {count(found.kept[1], 'clone')} with work"
            yield Finding(f"{text} that did not come home; look, then delete", warning=True)
