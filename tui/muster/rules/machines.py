"""Which machine a run is for, and what keeps it waiting there. None is home."""

from itertools import takewhile

from msgspec.structs import replace

from muster.model.board import Board
from muster.model.reasons import Reason, Why
from muster.model.record import Record, Run, RunKind, RunOutcome
from muster.model.settings import HOME, Agent, Settings, scopes_of
from muster.model.task import Task
from muster.model.text import span
from muster.rules.board_state import BoardState
from muster.rules.stages import Stage

_WHILE_QUEUED = "it costs no attempt, and takes up changed settings once it is stopped and retried"


def machine_for(board: Board, task: Task, stage: Stage, agent: Agent | None) -> str | None:
    if agent:
        return agent.machine
    return gate_machine(board, task) if stage.gates else None


def gate_machine(board: Board, task: Task, author: Agent | None = None) -> str | None:
    """A gate runs the author's code, so it goes where the author worked unless told otherwise."""
    scope, handed = board.scope(task), board.record(task).hand_in
    if not (scope.machines and scope.gate and scope.workspace == "worktree"):
        return None
    if scope.gate_machine:
        return None if scope.gate_machine == HOME else scope.gate_machine
    if reverted := handed and handed.reverts and board.find(handed.reverts):
        handed = board.record(reverted).hand_in
    author = author or (board.agent(handed.author) if handed and handed.author else None)
    return author.machine if author else None


def gate_machines(scope: Settings) -> set[str]:
    """Where its gate may come to run, with home by its name."""
    if scope.workspace == "shared":
        return {HOME}
    authors = {one.machine for one in scope.agents.values() if one.role == "worker"} or {HOME}
    return {scope.gate_machine} if scope.gate_machine else authors


def in_use(settings: Settings) -> list[str]:
    if not settings.machines:
        return []
    named = {agent.machine for agent in settings.agents.values()}
    named.update(scope.gate_machine or HOME for scope in scopes_of(settings).values())
    return [name for name in settings.machines if name in named]


def preferred_node(record: Record, machine: str) -> str | None:
    """The one that has the task's conversation or, failing that, did its last work."""
    nodes = [r.node for r in record.runs if r.kind == RunKind.WORK and r.machine == machine]
    if record.thread and record.thread.node and record.thread.node in nodes:
        return record.thread.node
    return next(filter(None, reversed(nodes)), None)


def failed_nodes(record: Record, machine: str) -> list[str]:
    """Those on which the task's latest runs there could not start, or were lost."""
    there = (run for run in reversed(record.runs) if run.machine == machine)
    failed = takewhile(lambda run: run.outcome in (RunOutcome.UNSTARTED, RunOutcome.LOST), there)
    return sorted({run.node for run in failed if run.node})


def with_work_left(record: Record) -> list[Run]:
    """The runs on the task's present branch that did not bring all their work home."""
    since = record.place.began if record.place else float("inf")
    return [run for run in record.runs if run.left and (run.ended or 0) >= since]


def why_no_room(s: BoardState, name: str) -> Why | None:
    slots = s.board.settings.machines[name].slots
    if down := why_down(s.board, name):
        return down
    if slots and s.runs_on[name] >= slots:
        return Why(Reason.RUNNING, f"{name} is full", f"machines.{name}.running is {slots}")
    return None


def why_down(board: Board, name: str) -> Why | None:
    if (outage := board.control.machines.get(name)) is None:
        return None
    advice = f"{outage.cause}; the worker keeps trying, and `muster machines` tries now"
    return Why(Reason.MACHINE, f"{name} cannot be reached", advice)


def why_barred(board: Board, task: Task, agent: Agent) -> Why | None:
    if not agent.machine or board.scope(task).workspace == "worktree":
        return None
    advice = f"{agent.pool} runs on {agent.machine}, which cannot share a folder with home"
    return Why(Reason.MACHINE, f"{agent.pool} needs `workspace: worktree`", advice)


def why_stalled(board: Board, run: Run) -> Why | None:
    """An open run that has no node yet, or whose node is not answering, or whose work must wait."""
    live = board.live(run)
    if live.unplaced:
        return Why(Reason.UNPLACED, f"queued in Nomad: {live.unplaced}", _WHILE_QUEUED)
    if live.no_room:
        return Why(Reason.DISK_FULL, "home has no room for its work", live.no_room)
    if live.cut_off:
        advice = f"{live.cut_off}; the run is given up after its lease of {span(run.lease or 0)}"
        return Why(Reason.CUT_OFF, f"no link to {place_of(placed(board, run))}", advice)
    return None


def suits_no_node(board: Board, run: Run) -> bool:
    """Unlike a run that waits for room, it will not start unless the fleet or its job changes."""
    why = board.live(run).unplaced
    return bool(why and "exhausted" not in why and "quota" not in why)


def has_run_elsewhere(record: Record) -> bool:
    return any(run.machine for run in record.runs)


def placed(board: Board, run: Run) -> Run:
    """With its node, also while it is open."""
    return replace(run, node=board.live(run).node) if run.machine and not run.ended else run


def place_of(run: Run) -> str:
    """Its machine and, in a fleet, its node. Empty at home."""
    return "/".join(dict.fromkeys(filter(None, [run.machine, run.node])))


def on(board: Board, run: Run | None, word: str = " on") -> str:
    """For the end of a sentence."""
    return f"{word} {place_of(placed(board, run))}" if run and run.machine else ""
