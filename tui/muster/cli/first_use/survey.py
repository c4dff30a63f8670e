"""The settings that would work in a project as it stands, and why others would not."""

import os
import shutil
from itertools import accumulate
from typing import NamedTuple

from muster.agents.presets import preset_named
from muster.cli.first_use.project import Project, as_committed, on_disk
from muster.cli.first_use.toolchains import find_tests
from muster.git.repository import current_branch, resolve
from muster.model.errors import MusterError
from muster.model.settings import PRESETS, Limits, Settings
from muster.store.store import Store
from muster.worker.memory import MB, room_for_agents

_DAILY_TOKENS = 5_000_000


class Survey(NamedTuple):
    agents: tuple[str, ...] = ()  # presets
    workspace: str = "shared"
    setup: str | None = None
    gate: str | None = None
    running: int = Limits().running
    daily_tokens: int | None = None
    remarks: tuple[str, ...] = ()


def presets_on_path() -> list[str]:
    return [preset for preset in PRESETS if shutil.which(preset_named(preset).PROGRAM)]


def survey(store: Store) -> Survey:
    found = _agents()
    try:
        return _with_project(found, store)
    except MusterError as error:  # the board is made all the same
        return _with_gate(found, None, [error.message])


def _with_project(found: Survey, store: Store) -> Survey:
    folder = store.workdir(Settings())
    if obstacle := _why_no_worktrees(store.repository(Settings())):
        remark = f"No worktrees, so agents work in {folder} itself: {obstacle}"
        return _in_place(found._replace(remarks=(*found.remarks, remark)), folder)
    return _in_worktrees(found._replace(workspace="worktree"), folder)


def _agents() -> Survey:
    room = room_for_agents() // MB
    peaks = {name: preset_named(name).MEMORY for name in presets_on_path()}
    agents = tuple(name for name, peak in peaks.items() if peak <= room)
    remarks = [
        f"Not {name}: it takes up to {peak} MB, and this machine has {max(0, room)} MB for agents"
        for name, peak in peaks.items()
        if peak > room
    ]
    if not peaks:
        remarks.append("No agents: no agent CLI is on PATH; see `muster help presets`")
    largest_first = sorted(map(peaks.__getitem__, agents), reverse=True)
    fit = sum(total <= room for total in accumulate(largest_first))
    running = min(Limits().running, fit) if fit < len(agents) else Limits().running
    # `daily_cost` cannot stop an agent that reports no cost.
    unpriced = any(not preset_named(name).REPORTS_COST for name in agents)
    tokens = _DAILY_TOKENS if unpriced else None
    return Survey(agents, running=running, daily_tokens=tokens, remarks=tuple(remarks))


def _why_no_worktrees(top: str | None) -> str | None:
    if top is None:
        return "it is not a git repository"
    if not shutil.which("git"):
        return "git is not on PATH"
    if not resolve(top, "HEAD"):
        return "git finds no commit there yet"
    return None if current_branch(top) else "no branch is checked out to merge into"


def _in_worktrees(found: Survey, top: str) -> Survey:
    project = as_committed(top)
    tests, causes = find_tests(project)
    if not (tests or causes) and (uncommitted := find_tests(on_disk(top))[0]):
        causes = [f"`{uncommitted.gate}` needs files that are not committed"]
    setups = [_submodules(project), tests and tests.setup]
    setup = " && ".join(filter(None, setups)) or None
    return _with_gate(found._replace(setup=setup), tests and tests.gate, causes)


def _submodules(project: Project) -> str | None:
    return "git submodule update --init --recursive" if project.text(".gitmodules") else None


def _in_place(found: Survey, folder: str) -> Survey:
    """`setup` runs only in worktrees."""
    tests, causes = find_tests(on_disk(folder))
    if tests and tests.setup and not os.path.isdir(os.path.join(folder, tests.makes)):
        return _with_gate(found, None, [f"`{tests.gate}` needs `{tests.setup}` first"])
    return _with_gate(found, tests and tests.gate, causes)


def _with_gate(found: Survey, gate: str | None, causes: list[str]) -> Survey:
    if gate:
        remarks = [f"Passed over {cause}" for cause in causes]
    else:
        remarks = [f"No gate: {'; '.join(causes) or 'no test command was found at the top'}"]
    return found._replace(gate=gate, remarks=(*found.remarks, *remarks))
