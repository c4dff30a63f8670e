"""Whose program fits in the memory that is free."""

from contextlib import suppress

import psutil

from muster.agents.presets import preset_named
from muster.model.record import Run
from muster.model.settings import HOME, AgentSettings
from muster.rules.board_state import BoardState
from muster.store import run_layout as layout
from muster.store.files import read_if_there
from muster.store.runs import run_path
from muster.store.store import Store

MB = 2**20
_FOR_THE_REST = 350 * MB  # the system, the worker and a cockpit


def available() -> int:
    return int(psutil.virtual_memory().available)


def room_for_agents() -> int:
    return int(psutil.virtual_memory().total) - _FOR_THE_REST


def peak_of(agent: AgentSettings) -> int:
    """Nothing is known of a plain command."""
    if agent.memory is not None:
        return agent.memory
    return preset_named(agent.preset).MEMORY * MB if agent.preset else 0


def peak_at_home(agent: AgentSettings) -> int:
    return peak_of(agent) if agent.machine == HOME else 0


def too_large(store: Store, s: BoardState, free: int) -> dict[str, int]:
    """Pools that must wait. What runs under way have yet to take is counted as taken."""
    board, least = s.board, s.board.settings.limits.free_memory
    peaks = {name: peak_at_home(one) for name, one in board.settings.agents.items()}
    if not least or not any(peaks.values()):
        return {}
    needs = {name: max(peak, least) for name, peak in peaks.items()}
    growing = {
        run: peak_at_home(board.agent(run.agent).settings) for run in s.runs.values() if run.agent
    }
    if free - sum(growing.values()) >= max(needs.values()):
        return {}
    free -= sum(max(0, peak - _in_use(store, run)) for run, peak in growing.items())
    if not s.runs:
        free += psutil.swap_memory().free  # slow is better than never
    return {name: need for name, need in needs.items() if need > free}


def _in_use(store: Store, run: Run) -> int:
    used = 0
    with suppress(psutil.Error, ValueError):
        runner = psutil.Process(int(read_if_there(run_path(store, run.id, layout.RUNNER)) or b""))
        for process in runner.children(recursive=True):
            with suppress(psutil.Error):
                used += process.memory_info().rss
    return used
