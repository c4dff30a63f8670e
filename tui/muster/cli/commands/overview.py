"""Commands that read the whole board: status, stats, graph."""

import re
from typing import Any

import click

from muster.cli.output.tables import table
from muster.cli.output.task_views import spend_json
from muster.cli.session import Session, verb
from muster.model.errors import MusterError
from muster.model.record import REVIEW_RUN
from muster.model.settings import Agent
from muster.model.task import ARCHIVED
from muster.model.text import count, one_line, span
from muster.rules import stats as figures
from muster.rules.attention import limits_in_the_way, needs
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.rules.explain import explain
from muster.rules.outline import branches, outline
from muster.rules.readiness import why_agent_paused
from muster.rules.spend import Spend
from muster.store.store import Store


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


def worker_text(store: Store, s: BoardState) -> str:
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
    state, task, since = "idle", None, None
    if key := s.busy.get(name):
        run = s.runs[key]
        state = "reviewing" if run.kind == REVIEW_RUN else "working"
        task, since = board.by_key.get(key), run.started
    elif held := [t for t in s.unsettled if (board.record(t).working or "").lower() == name]:
        state, task, since = "working", held[0], held[0].claimed_at
    paused = why_agent_paused(s, agent)
    return {
        "name": agent.name,
        "state": "paused" if paused and state == "idle" else state,
        "task": task and task.id,
        "title": task and task.title,
        "seconds": since and round(s.now - since),
        "pulls": agent.pulls,
        "why": paused and paused.text,
    }


@verb("status", "muster status", "muster status --json")
def status(session: Session) -> None:
    """Show the worker, the agents, and what needs you."""
    s, store = session.look(), session.store
    counts = {c.key: len(tasks) for c, tasks in columns(s) if tasks or c.status != ARCHIVED}
    agents = [_agent_json(s, agent) for agent in s.team.values()]
    needed, limits, warning = needs(s), limits_in_the_way(s), settings_warning(store, s)
    slots = s.board.settings.limits.running

    def text() -> str:
        def doing(agent: dict[str, Any]) -> str:
            if agent["task"]:
                elapsed = span(agent["seconds"] or 0)
                return f"{agent['task']} {one_line(agent['title'], 50)} ({elapsed})"
            return agent["why"] or ("pulls its own work" if agent["pulls"] else "")

        parts = [
            f"{s.board.name}: {worker_text(store, s)}\n"
            f"{len(s.runs)}/{slots} busy, cost today {s.spent_today}\n"
            + ", ".join(f"{number} {key}" for key, number in counts.items()),
            warning,
            table([(a["name"], a["state"], doing(a)) for a in agents], "  ") if agents else None,
        ]
        if limits:
            parts.append("In the way:\n" + "\n".join(f"  {limit}" for limit in limits))
        if needed:
            rows = [
                (
                    n.task.id if n.task else "-",
                    one_line(n.task.title, 40) if n.task else n.kind,
                    one_line(n.text, 200),
                )
                for n in needed[:30]
            ]
            parts.append(f"Needs you ({len(needed)}):\n{table(rows, '  ')}")
        return "\n\n".join(filter(None, parts))

    data = {
        "name": s.board.name,
        "board": store.root,
        "worker": worker_json(store, s),
        "settings_changed": warning is not None,
        "warning": warning,
        "busy": len(s.runs),
        "slots": slots,
        "today": spend_json(s.spent_today),
        "counts": counts,
        "agents": agents,
        "limits": [{"code": limit.code, "why": str(limit)} for limit in limits],
        "needs_you": [
            {"kind": n.kind, "task": n.task and n.task.id, "why": n.text} for n in needed
        ],
    }
    session.say(text, data)


@verb("stats", "muster stats", "muster stats --json")
def stats(session: Session) -> None:
    """Show throughput, cost and review figures."""
    result = figures.stats(session.look())

    def spent(spend: Spend) -> list[str]:
        tokens = "unknown" if spend.tokens is None else f"{spend.tokens:,}"
        return [str(spend.runs), tokens, str(spend)] if spend.runs else ["0", "-", "-"]

    def duration(seconds: float | None) -> str:
        return "-" if seconds is None else span(seconds)

    def text() -> str:
        usage = ["DONE", "RUNS", "TOKENS", "COST"]
        agents = [["AGENT", *(name.upper() for name in figures.COUNTED), *usage]]
        agents += [
            [a.name or "(unassigned)", *map(str, a.open.values()), str(a.done), *spent(a.spend)]
            for a in result.agents
        ]
        active = [d for d in result.days if d.done or d.spend.runs] or result.days[-1:]
        days = [["DAY", *usage], *([d.date, str(d.done), *spent(d.spend)] for d in active)]
        rate = result.first_time_approval
        summary = [
            ("cycle time (median)", duration(result.cycle_time)),
            ("wait for review (median)", duration(result.review_wait)),
            ("longest wait now", duration(result.longest_wait)),
            ("approved first time", "-" if rate is None else f"{rate:.0%}"),
            ("cost in all", f"{result.total} over {count(result.total.runs, 'run')}"),
        ]
        return "\n\n".join([table(agents), table(days), table(summary)])

    data = {
        "agents": [
            {"name": a.name or None, **a.open, "done": a.done, **spend_json(a.spend)}
            for a in result.agents
        ],
        "days": [{"date": d.date, "done": d.done, **spend_json(d.spend)} for d in result.days],
        "total": spend_json(result.total),
        "cycle_time": result.cycle_time,
        "review_wait": result.review_wait,
        "longest_wait": result.longest_wait,
        "first_time_approval": result.first_time_approval,
    }
    session.say(text, data)


@verb("graph", "muster graph", "muster graph --mermaid > chains.mmd")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@click.option("--format", "form", type=click.Choice(["text", "mermaid"]), help="The same, by name.")
def graph(session: Session, mermaid: bool, form: str | None) -> None:
    """Show the open dependency chains."""
    s = session.look()
    chains, rows = s.graph, outline(s.graph)
    longest, bottleneck = [task.id for task in chains.longest_chain], chains.bottleneck
    on_longest = set(longest)
    edges = [(up, key) for key, parents in chains.parents.items() for up in parents]

    def as_text() -> str:
        if not rows:
            return "No open task waits on another."
        lines = [
            (
                ("* " if task.id in on_longest else "  ")
                + f"{branches(trail)}{task.id} {one_line(task.title, 50)}",
                one_line(explain(s, task).text, 80),
            )
            for task, trail, _ in rows
        ]
        notes = [f"* longest chain ({len(longest)}): {' -> '.join(longest)}"] if longest else []
        if bottleneck:
            held_up = count(len(chains.downstream(bottleneck)), "task")
            notes.append(f"{bottleneck.id} holds up the most: {held_up}")
        return "\n".join([table(lines), "", *notes]).rstrip()

    def as_mermaid() -> str:
        nodes = {row.task.key: f"t{number}" for number, row in enumerate(rows)}
        lines = ["flowchart LR"]
        for task, _, _ in rows:
            label = re.sub(
                r"[^\w .,/-]", lambda c: f"#{ord(c[0])};", f"{task.id} {one_line(task.title, 60)}"
            )
            lines.append(f'  {nodes[task.key]}["{label}"]')
        for up, down in edges:
            ends = {s.board.by_key[up].id, s.board.by_key[down].id}
            lines.append(f"  {nodes[up]} {'==>' if ends <= on_longest else '-->'} {nodes[down]}")
        if bottleneck:
            lines.append(f"  style {nodes[bottleneck.key]} stroke-width:4px")
        return "\n".join(lines)

    data = {
        "tasks": [
            {"id": r.task.id, "title": r.task.title, "status": s.status(r.task)} for r in rows
        ],
        "edges": [{"from": s.board.by_key[a].id, "to": s.board.by_key[b].id} for a, b in edges],
        "longest_chain": longest,
        "holds_up_most": bottleneck and bottleneck.id,
    }
    session.say(as_mermaid if mermaid or form == "mermaid" else as_text, data)
