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
    left, everyone = budget["runs"][run_id], own
    if left is not None and round((own.cost or 0) - left, 6) >= 0:
        return "task_cost"
    for other in budget["runs"].keys() - {run_id}:
        everyone += Usage(**(inbox.read(layout.live_file(folder, other)) or {}).get("usage", {}))
    now = {
        "daily_cost": everyone.cost,
        "daily_tokens": (everyone.input or 0) + (everyone.output or 0),
    }
    for name, (limit, earlier) in budget["day"].items():
        today = (now[name] or 0) + (earlier if time.time() < budget["midnight"] else 0)
        if round(today, 6) >= limit:
            return str(name)
    return None
