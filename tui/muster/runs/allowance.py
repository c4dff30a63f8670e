"""Whether a run may spend any more. Each runner asks for itself, so this holds with no worker."""

from __future__ import annotations

import os
import time

from muster.agents.events import Usage
from muster.store import inbox
from muster.store import run_layout as layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def limit_reached(folder: str, own: Usage) -> str | None:
    """The name of that limit. `operations/budget.py` writes the file that this goes by."""
    budget, run_id = inbox.read(layout.beside_runs(folder, layout.BUDGET)), os.path.basename(folder)
    if not isinstance(budget, dict) or run_id not in budget["runs"]:
        return None
    left = budget["runs"][run_id]
    if left is not None and round((own.cost or 0) - left, 6) >= 0:
        return "limits.task_cost"
    used = _of_others(folder, budget) | {run_id: own}
    now = _totals(used)
    limits: list[tuple[str, float | None, float, float]]
    limits = [
        (f"limits.{name}", now[name], most, spent) for name, (most, spent) in budget["day"].items()
    ]
    if project := budget.get("projects", {}).get(run_id):
        limit, earlier, sharers = project
        cost = sum(used[one].cost or 0 for one in sharers)
        limits.append(("its project's daily_cost", cost, limit, earlier))
    for name, live, limit, earlier in limits:
        today = (live or 0) + (earlier if time.time() < budget["midnight"] else 0)
        if round(today, 6) >= limit:
            return name
    return None


def budget_alone(folder: str) -> dict[str, Any] | None:
    """For a runner that cannot see the others: what they have used so far counts as spent."""
    budget, run_id = inbox.read(layout.beside_runs(folder, layout.BUDGET)), os.path.basename(folder)
    if not isinstance(budget, dict) or run_id not in budget["runs"]:
        return None
    used = _of_others(folder, budget)
    theirs, projects = _totals(used), {}
    day = {name: [most, spent + theirs[name]] for name, (most, spent) in budget["day"].items()}
    if project := budget.get("projects", {}).get(run_id):
        limit, earlier, sharers = project
        earlier += sum(used[one].cost or 0 for one in sharers if one != run_id)
        projects[layout.away(run_id)] = [limit, earlier, [layout.away(run_id)]]
    runs = {layout.away(run_id): budget["runs"][run_id]}
    return {"runs": runs, "day": day, "projects": projects, "midnight": budget["midnight"]}


def _of_others(folder: str, budget: dict[str, Any]) -> dict[str, Usage]:
    return {
        other: Usage(**(inbox.read(layout.live_file(folder, other)) or {}).get("usage", {}))
        for other in budget["runs"].keys() - {os.path.basename(folder)}
    }


def _totals(used: dict[str, Usage]) -> dict[str, float]:
    total = sum(used.values(), Usage())
    return {"daily_cost": total.cost or 0, "daily_tokens": (total.input or 0) + (total.output or 0)}
