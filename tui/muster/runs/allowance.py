"""Whether a run may spend any more. Each runner asks for itself, so this holds with no worker."""

from __future__ import annotations

import os
import time

from muster.agents.events import Usage
from muster.store import inbox
from muster.store import run_layout as layout


def limit_reached(folder: str, own: Usage) -> str | None:
    """The name of that limit. `operations/budget.py` writes the file that this goes by."""
    budget, run_id = inbox.read(layout.beside_runs(folder, layout.BUDGET)), os.path.basename(folder)
    if not isinstance(budget, dict) or run_id not in budget["runs"]:
        return None
    left = budget["runs"][run_id]
    if left is not None and round((own.cost or 0) - left, 6) >= 0:
        return "limits.task_cost"
    used = {run_id: own}
    for other in budget["runs"].keys() - {run_id}:
        used[other] = Usage(**(inbox.read(layout.live_file(folder, other)) or {}).get("usage", {}))
    everyone = sum(used.values(), Usage())
    now = {
        "daily_cost": everyone.cost,
        "daily_tokens": (everyone.input or 0) + (everyone.output or 0),
    }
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
