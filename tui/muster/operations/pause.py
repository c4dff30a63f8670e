"""Pausing and resuming dispatch, for the board, one agent or one project."""

from msgspec.structs import replace

from muster.model.errors import MusterError, suggest
from muster.model.settings import Agent, project_key
from muster.operations import arguments
from muster.operations.perform import VerbResult, require_current_worker
from muster.rules import permissions, projects
from muster.store.transaction import Transaction


def pause(tx: Transaction, name: str | None = None) -> VerbResult:
    """Nothing new starts. What is running goes on."""
    permissions.require(tx.board, tx.actor, "pause dispatch")
    control = tx.board.control
    if name is None:
        tx.set_control(replace(control, paused=True))
    else:
        names = {*control.paused_agents, *(agent.name.lower() for agent in _named(tx, name))}
        tx.set_control(replace(control, paused_agents=tuple(sorted(names))))
    tx.log("pause", None, name or "dispatch")
    return VerbResult(None, f"Paused {name or 'dispatch'}; runs under way go on")


def resume(tx: Transaction, name: str | None = None) -> VerbResult:
    """Also tries accounts again that a failed login or a usage limit has paused."""
    permissions.require(tx.board, tx.actor, "resume dispatch")
    control = tx.board.control
    if name is None:
        tx.set_control(replace(control, paused=False, accounts={}))
    else:
        agents = _named(tx, name)
        names, accounts = {one.name.lower() for one in agents}, {one.account for one in agents}
        still = tuple(one for one in control.paused_agents if one not in names)
        pauses = {key: one for key, one in control.accounts.items() if key not in accounts}
        tx.set_control(replace(control, paused_agents=still, accounts=pauses))
    tx.log("resume", None, name or "dispatch")
    return VerbResult(None, f"Resumed {name or 'dispatch'}")


def pause_project(tx: Transaction, typed: str, *, paused: bool = True) -> VerbResult:
    """None of its tasks starts, is reviewed by an agent or lands. What is running goes on."""
    permissions.require(tx.board, tx.actor, "pause dispatch" if paused else "resume dispatch")
    require_current_worker(tx, "--project")
    control, key = tx.board.control, project_key(typed)
    name = typed if key in control.paused_projects else arguments.known_project(tx.board, typed)
    keys = {*control.paused_projects, key} - (set() if paused else {key})
    tx.set_control(replace(control, paused_projects=tuple(sorted(keys))))
    tx.log("pause" if paused else "resume", None, f"project {name}")
    return VerbResult(None, f"Paused {name}; runs under way go on" if paused else f"Resumed {name}")


def _named(tx: Transaction, name: str) -> list[Agent]:
    team = tx.state.team
    if found := [agent for agent in team.values() if agent.answers_to(name.lstrip("@"))]:
        return found
    is_project = project_key(name) in projects.names(tx.board)
    meant = suggest(name, team, "`muster status`")
    advice = "for the project, say --project" if is_project else meant
    raise MusterError("unknown_agent", f"there is no agent {name}; {advice}")
