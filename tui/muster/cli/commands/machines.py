"""`muster machines`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from muster.cli.output.tables import table
from muster.cli.session import Session, verb
from muster.model.record import Run
from muster.model.settings import HOME
from muster.model.text import one_line, span
from muster.operations import machine_news
from muster.operations.perform import VerbResult
from muster.rules import machines, stages
from muster.rules.board_state import BoardState
from muster.store import state_dir
from muster.store.transaction import Transaction


@verb("machines", "muster machines", "muster machines --json")
def machines_(session: Session) -> None:
    """Show where each run is, and try each machine.

    For a fleet, that asks Nomad. `doctor` also tries each of its nodes.
    """
    session.operator_only("try the machines")
    troubles = _try_all(session)
    s = session.look()
    rows = [
        _machine(s, name, troubles)
        for name in dict.fromkeys((None, *s.board.settings.machines, *s.runs_on))
    ]
    session.say(lambda: "\n".join(map(_text, rows)), rows)


def _try_all(session: Session) -> dict[str, str | None]:
    """Settings that nobody has accepted must not choose what runs here."""
    store, board = session.store, session.look().board
    listed = board.settings.machines
    if not listed or not store.uses_accepted_settings():
        return {}
    from muster.runs.machines.probe import why_unreachable

    known_as = state_dir.board_id(store.root)
    with ThreadPoolExecutor(8) as pool:
        tried = pool.map(lambda name: why_unreachable(name, listed[name], known_as), listed)
        troubles = dict(zip(listed, tried, strict=True))

    # Only good news is kept: this shell may lack a key or a token that the worker has.
    back = [name for name in board.control.machines if name in troubles and not troubles[name]]

    def note(tx: Transaction) -> VerbResult:
        for name in back:
            machine_news.note_reach(tx, name, None)
        return VerbResult(None, "")

    if back:
        session.perform(note)
    return troubles


def _machine(s: BoardState, name: str | None, troubles: dict[str, str | None]) -> dict[str, Any]:
    settings = s.board.settings
    machine = settings.machines.get(name or "")
    untried = name and name not in troubles
    why = "`muster worker reload` has yet to accept it" if untried else troubles.get(name or "")
    why = "muster.yml no longer lists it" if name and not machine else why
    return {
        "name": name or HOME,
        "engine": machine.engine if machine else None if name else "local",
        "reachable": None if untried else not why,
        "why": why,
        "slots": machine.slots if machine else None if name else settings.limits.running,
        "runs": [_run(s, key, run) for key, run in s.runs.items() if run.machine == name],
    }


def _run(s: BoardState, key: str, run: Run) -> dict[str, Any]:
    task, stalled = s.board.by_key.get(key), machines.why_stalled(s.board, run)
    return {
        "id": run.id,
        "task": task.id if task else key,
        "title": task and task.title,
        "kind": stages.label(run.kind, s.board.scope(task) if task else s.board.settings),
        "agent": run.agent,
        "node": s.board.live(run).node,
        "seconds": round(s.now - run.started),
        "state": stalled.code if stalled else "running" if run.stop_at is None else "stopping",
        "why": stalled and stalled.text,
    }


def _text(machine: dict[str, Any]) -> str:
    runs, slots = machine["runs"], machine["slots"]
    facts = [f"{len(runs)}/{slots} busy" if slots else f"{len(runs)} busy"]
    if machine["why"]:
        state = "not tried" if machine["reachable"] is None else "cannot be reached"
        facts.append(f"{state}: {machine['why']}")
    engine = "" if machine["engine"] in ("local", None) else f" ({machine['engine']})"
    rows = [
        (
            run["task"],
            one_line(run["title"] or "", 40),
            " by ".join(filter(None, [run["kind"], run["agent"]])),
            span(run["seconds"]),
            run["why"]
            or (f"on {run['node']}" if run["node"] not in (None, machine["name"]) else ""),
        )
        for run in runs
    ]
    heading = f"{machine['name']}{engine}: {', '.join(facts)}"
    return f"{heading}\n{table(rows, '  ')}" if rows else heading
