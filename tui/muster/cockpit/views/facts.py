"""Lines about a task, a run or an event that several views show."""

from muster.cockpit.draw import ink
from muster.cockpit.draw.text import Line, age, ago, joined, padded, wrap
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.views.cards import priority, standing, task_name
from muster.model.reasons import Reason
from muster.model.record import Run, RunKind, RunOutcome
from muster.model.task import Task
from muster.model.text import count, span
from muster.rules import readiness, spend, stages
from muster.rules.explain import explain
from muster.store.activity import Entry
from muster.store.runs import all_runs

_LABEL = 10
_ACTION_INKS = {
    **dict.fromkeys(("done", "approve", "unblock", "merge"), ink.GOOD),
    **dict.fromkeys(("fail", "reject", "hold"), ink.BAD),
    **dict.fromkeys(("block", "stop", "pause", "release"), ink.WARN),
}


def section(title: str, lines: list[Line]) -> list[Line]:
    return [[(title, ink.HEADING)], *lines, []] if lines else []


def details(snapshot: Snapshot, task: Task, room: int) -> list[Line]:
    s, record = snapshot.s, snapshot.board.record(task)
    why, spent = explain(s, task), spend.total(all_runs(record))
    tokens = f", {spent.tokens:,} tokens" if spent.tokens else ""
    state = standing(snapshot, task)
    facts = [
        ("status", task.raw_status or "unknown", ink.TEXT),
        ("now", "" if why.code in (Reason.CLOSED, Reason.PROBLEM) else state[0], state[1]),
        ("", why.advice, ink.MUTED),
        *(("problem", problem, ink.BAD) for problem in readiness.problems(s, task)),
        ("priority", task.priority, priority(snapshot, task)[1].replace(ink.MUTED, ink.TEXT)),
        ("owner", s.owner(task) or "anyone", ink.TEXT),
        ("tags", ", ".join(task.tags), ink.TEXT),
        ("repeats", task.cron or "", ink.TEXT),
        ("created", ago(snapshot.now - task.created) if task.created else "", ink.TEXT),
        ("cost", f"{spent} in {count(spent.runs, 'run')}{tokens}" * bool(spent.runs), ink.TEXT),
        ("branch", record.branch or "", ink.CODE),
        ("file", task.path, ink.MUTED),
    ]
    return [
        line
        for name, text, colour in facts
        if text
        for line in wrap([(text, colour)], room, [(name.ljust(_LABEL), ink.MUTED)])
    ]


def related(snapshot: Snapshot, task: Task) -> list[tuple[str, Task]]:
    """What the task waits on and holds up, near and far, each with the word for it."""
    board, graph = snapshot.board, snapshot.graph
    above, below = graph.upstream(task), graph.downstream(task)
    direct = (board.find(one) for one in task.dependencies)
    met = [one for one in direct if one and one not in above]
    return [
        *(("▲ waits on", one) for one in above),
        *(("✓ builds on", one) for one in met),
        *(("▼ holds up", one) for one in below),
    ]


def related_line(word: str, task: Task) -> Line:
    colour = {"▲": ink.WARN, "▼": ink.ACCENT}.get(word[0], ink.GOOD)
    return [(word[0], colour), (f"{word[1:]} ", ink.MUTED), *task_name(task)]


def run_line(snapshot: Snapshot, run: Run, about: str = "") -> Line:
    now = snapshot.now
    kind = stages.label(run.kind, snapshot.board.settings)
    if run.ended is None:
        outcome, times = ("● running", ink.GOOD), age(now - run.started)
    else:
        outcome = (
            ("✓ ok", ink.GOOD) if run.outcome == RunOutcome.OK else (f"✗ {run.outcome}", ink.BAD)
        )
        times = f"{span(run.ended - run.started)}, {ago(now - run.ended)}"
    who = " ".join(filter(None, [about or run.agent, "" if kind == RunKind.WORK else kind]))
    cost = [(f"${run.usage.cost:.2f}", ink.MUTED)] if run.usage.cost else []
    cause = [(run.cause, ink.SOFT)] if run.cause and run.outcome != RunOutcome.OK else []
    return joined([[outcome], [(who, ink.TEXT)], cost, [(times, ink.MUTED)], cause])


def event_lines(entry: Entry, now: float, room: int, *, named: bool, most: int) -> list[Line]:
    lead = [(age(now - entry.at).rjust(3) + " ", ink.MUTED), *padded([(entry.actor, ink.SOFT)], 8)]
    lead += [(f" {entry.action} ".ljust(9), _ACTION_INKS.get(entry.action, ink.CODE))]
    about = [(f"#{entry.task} ", ink.MUTED)] if named and entry.task else []
    if room < 44:
        return wrap([*lead[1:], *about, (entry.detail, ink.TEXT)], room, lead[:1], most + 1)
    return wrap([*about, (entry.detail, ink.TEXT)], room, lead, most)
