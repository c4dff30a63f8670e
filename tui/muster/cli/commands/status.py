"""`muster status`."""

from typing import Any

from muster.cli.output.tables import table
from muster.cli.output.task_views import request_json, spend_json
from muster.cli.session import Session, project_option, verb
from muster.model.errors import MusterError
from muster.model.record import RunKind
from muster.model.settings import HOME, Agent, project_key
from muster.model.spelling import rfc3339
from muster.model.task import ARCHIVED
from muster.model.text import one_line, span
from muster.operations import arguments
from muster.operations.leftovers import leftovers
from muster.operations.upstream import distances
from muster.rules import machines, spend
from muster.rules.attention import limits_in_the_way, needs
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.rules.projects import tasks_of
from muster.rules.readiness import why_agent_paused, why_no_spending, why_too_large
from muster.store.store import Store

_LOOKED_AT = 20  # each costs a `git status`


def worker_json(store: Store, s: BoardState) -> dict[str, Any]:
    worker = s.board.worker
    return {
        "running": worker is not None,
        "pid": worker and worker.pid,
        "paused": s.board.control.paused,
        "polling": bool(worker and worker.polling),
        "problems": worker.problems if worker else (),
        "settings_accepted": store.settings_accepted(),
    }


def worker_text(s: BoardState) -> str:
    worker, paused = s.board.worker, ", paused" if s.board.control.paused else ""
    if worker is None:
        return f"worker not running{paused}; `muster worker start` starts it"
    polling = ", polling for changes" if worker.polling else ""
    return f"worker running (pid {worker.pid}, up {span(s.now - worker.started)}){paused}{polling}"


def settings_warning(store: Store, s: BoardState) -> str | None:
    from muster.store.state_dir import accepted_settings
    from muster.worker.trust import read_settings

    if accepted_settings(store.root) is None or store.settings_accepted():
        return None
    try:
        read_settings(store)
    except MusterError as error:
        return f"{error.message} (the worker goes on with the settings it has)"
    step = "reload" if s.board.worker else "start"
    return f"muster.yml has changed since it was accepted; read it, then `muster worker {step}`"


def _agent_json(s: BoardState, agent: Agent) -> dict[str, Any]:
    name, board = agent.name.lower(), s.board
    state, task, since, cost = "idle", None, None, None
    if key := s.busy.get(name):
        run = s.runs[key]
        state = "reviewing" if run.kind == RunKind.REVIEW else "working"
        task, since = board.by_key.get(key), run.started
        cost = spend.so_far(board, run).usage.cost
    elif held := [t for t in s.unsettled if (board.record(t).working or "").lower() == name]:
        state, task, since = "working", held[0], held[0].claimed_at
    paused = why_agent_paused(s, agent)
    down = machines.why_down(board, agent.machine) if agent.machine else None
    waits = paused or (None if task else down or why_no_spending(s) or why_too_large(s, agent))
    waits = (machines.why_stalled(board, s.runs[key]) if key else None) or waits
    return {
        "name": agent.name,
        "state": "paused" if paused and state == "idle" else state,
        "task": task and task.id,
        "title": task and task.title,
        "project": task and task.project,
        "seconds": since and round(s.now - since),
        "cost": cost,
        "machine": agent.machine or HOME,
        "node": board.live(s.runs[key]).node if key else None,
        "pulls": agent.pulls,
        "seen": (seen := board.seen.get(name)) and rfc3339(seen),
        "why": waits and waits.text,
    }


def _titled(title: str, project: str | None, width: int) -> str:
    return one_line(title, width) + (f" [{project}]" if project else "")


@verb("status", "muster status", "muster status --json")
@project_option
def status(session: Session, project: str | None) -> None:
    """Show the worker, the agents, and what needs you."""
    s, store = session.look(), session.store
    if s.board.worker is None:
        s = session.look_closely(
            s, [*s.obstructed, *(task for task, _ in s.in_review[:_LOOKED_AT])]
        )
    session.shows_requests(s)
    kept = leftovers(store, s)
    key = None if project is None else project_key(arguments.chosen_project(s.board, project))
    shown = [(c, tasks if key is None else tasks_of(tasks, key)) for c, tasks in columns(s)]
    counts = {c.key: len(tasks) for c, tasks in shown if tasks or c.status != ARCHIVED}
    today = s.spent_today if key is None else s.spent_today_by_project.get(key, spend.Spend())
    agents = [_agent_json(s, agent) for agent in s.team.values()]
    needed, limits, warning = needs(s), limits_in_the_way(s, key), settings_warning(store, s)
    needed = [need for need in needed if key is None or need.concerns(key)]
    apart = distances(store, s.board)
    if key is not None:
        apart = [one for one in apart if s.board.folder(one.project) == s.board.folder(key)]
    slots, elsewhere = s.board.settings.limits.running, len(s.runs) - s.runs_on[None]
    away = f" and {elsewhere} on other machines" if elsewhere else ""

    def text() -> str:
        def doing(agent: dict[str, Any]) -> str:
            if agent["task"]:
                elapsed = span(agent["seconds"] or 0)
                cost = "" if agent["cost"] is None else f", ${agent['cost']:.2f}"
                title = _titled(agent["title"], agent["project"], 50)
                where = machines.on(s.board, s.runs.get(s.busy.get(agent["name"].lower(), "")))
                stalled = f": {agent['why']}" if where and agent["why"] else ""
                return f"{agent['task']} {title} ({elapsed}{where}{cost}){stalled}"
            seen = s.board.seen.get(agent["name"].lower())
            pulls = "pulls its own work" + (f", seen {span(s.now - seen)} ago" if seen else "")
            return agent["why"] or (pulls if agent["pulls"] else "")

        parts = [
            f"{s.board.name}{f' ({project})' if project else ''}: {worker_text(s)}\n"
            f"{s.runs_on[None]}/{slots} busy{away}, cost today {today}\n"
            + ", ".join(f"{number} {key}" for key, number in counts.items())
            + "".join(f"\n{one}" for one in apart),
            warning,
            table([(a["name"], a["state"], doing(a)) for a in agents], "  ") if agents else None,
        ]
        if limits:
            parts.append("In the way:\n" + "\n".join(f"  {limit}" for limit in limits))
        if needed:
            rows = [
                (
                    n.task.id if n.task else "-",
                    _titled(n.task.title, n.task.project, 40) if n.task else n.kind,
                    one_line(n.text, 400),
                )
                for n in needed[:30]
            ]
            parts.append(f"Needs you ({len(needed)}):\n{table(rows, '  ')}")
        if kept:
            parts.append(f"Kept ({len(kept)}):\n" + "\n".join(f"  {one}" for one in kept[:30]))
        return "\n\n".join(filter(None, parts))

    data = {
        "name": s.board.name,
        "board": store.root,
        "worker": worker_json(store, s),
        "settings_changed": warning is not None,
        "warning": warning,
        "busy": len(s.runs),
        "slots": slots,
        "elsewhere": elsewhere,
        "today": spend_json(today),
        "counts": counts,
        "remotes": [one._asdict() for one in apart],
        "agents": agents,
        "limits": [{"code": limit.code, "why": str(limit)} for limit in limits],
        "kept": [one._asdict() for one in kept],
        "needs_you": [
            {"kind": n.kind, "task": n.task and n.task.id, "why": n.text}
            | ({"project": n.task.project} if n.task and n.task.project else {})
            | ({"request": request_json(n.request)} if n.request else {})
            for n in needed
        ],
    }
    session.say(text, data)
