"""Lines about a task, a run or an event that several views show."""

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.lines import plans, spending
from muster.cockpit.lines.cards import priority, standing, task_name
from muster.cockpit.live.snapshot import Snapshot
from muster.cockpit.text import BLANK, age, ago, joined, line, padded, prose, wrap
from muster.model.reasons import Reason
from muster.model.record import Record, Run, RunKind, RunOutcome
from muster.model.spelling import local_due, local_minute
from muster.model.task import ARCHIVED, Task, id_order
from muster.model.text import count, span
from muster.rules import goals, machines, remotes, spend, stages
from muster.rules.dependencies import is_done
from muster.rules.explain import explain
from muster.rules.problems import problems
from muster.rules.schedule import next_run
from muster.store.activity import Entry

_LABEL = 10
_ACTION_INKS = {
    **dict.fromkeys(("done", "approve", "unblock", "merge", "allow", "green"), ink.GOOD),
    **dict.fromkeys(("fail", "reject", "hold", "red", "revert"), ink.BAD),
    **dict.fromkeys(("block", "stop", "pause", "release", "deny", "take", "flake"), ink.WARN),
}
_SIGN_INKS = {"▲": ink.WARN, "✓": ink.GOOD, **dict.fromkeys("▼↑◇", ink.ACCENT)}
_UNNAMED = (RunKind.WORK, RunKind.TAKE, RunKind.PULLED)  # the outcome says what they are
_NOT_ITS_FAULT = {
    RunOutcome.OUTAGE: "outage",
    RunOutcome.BUDGET: "over budget",
    RunOutcome.LIMIT: "usage limit",
    RunOutcome.LOST: "lost",
}


def section(title: str, lines: list[Content]) -> list[Content]:
    return [line((title, ink.HEADING)), *lines, BLANK] if lines else []


def details(snapshot: Snapshot, task: Task, room: int) -> list[Content]:
    s, record = snapshot.s, snapshot.board.record(task)
    why, spent = explain(s, task), spend.of_task(snapshot.board, record)
    state = standing(snapshot, task)
    again, done = next_run(s.board, task, s.now), goals.progress(s.board, task)
    is_late = bool(task.due and task.due < s.now and plans.due(snapshot, task))
    due = (local_due(task.due) if task.due else "") + (", OVERDUE" if is_late else "")
    pull, landed = remotes.shown_pull(record), record.hand_in and record.hand_in.landed
    facts = [
        ("project", task.project or "", ink.PROJECT),
        ("status", task.raw_status or "unknown", ink.TEXT),
        ("now", "" if why.code in (Reason.CLOSED, Reason.PROBLEM) else state[0], state[1]),
        ("", why.advice, ink.MUTED),
        *(("problem", problem, ink.BAD) for problem in problems(s, task)),
        *(("warning", warning, ink.WARN) for warning in task.warnings),
        ("priority", task.priority, priority(snapshot, task)[1].replace(ink.MUTED, ink.TEXT)),
        ("owner", s.owner(task) or "anyone", ink.TEXT),
        ("tags", ", ".join(task.tags), ink.TEXT),
        ("due", due, ink.BAD if is_late else ink.TEXT),
        ("repeats", task.cron or "", ink.TEXT),
        ("next", local_minute(again) if again else "", ink.TEXT),
        ("created", ago(snapshot.now - task.created) if task.created else "", ink.TEXT),
        ("cost", _cost(spent), ink.TEXT),
        ("in all", _cost(goals.spent_on(s.board, task)) if done else "", ink.TEXT),
        ("limit", _against_limit(snapshot, record) if spent.runs else "", ink.TEXT),
        ("pull", f"{remotes.summary(pull)} {pull.url}" if pull else "", ink.TEXT),
        ("landed as", f"{landed:.12}" if landed else "", ink.CODE),
        ("branch", record.branch or "", ink.CODE),
        ("file", task.path, ink.MUTED),
    ]
    return [
        row
        for name, text, colour in facts
        if text
        for row in wrap((text, colour), room, (name.ljust(_LABEL), ink.MUTED))
    ]


def _cost(spent: spend.Spend) -> str:
    tokens = f", {spent.tokens:,} tokens" if spent.tokens else ""
    return f"{spent} in {count(spent.runs, 'run')}{tokens}" if spent.runs else ""


def _against_limit(snapshot: Snapshot, record: Record) -> str:
    """A retry starts this count again."""
    limit = snapshot.board.settings.limits.task_cost
    counted = spend.of_task(snapshot.board, record, record.counted_from)
    return "" if limit is None else f"{counted} of {spending.dollars(limit)}"


def related(snapshot: Snapshot, task: Task) -> list[tuple[str, Task]]:
    """Its parent, its own tasks, and what it waits on and holds up, each with the word for it."""
    board, graph = snapshot.board, snapshot.graph
    above, below = graph.upstream(task), graph.downstream(task)
    direct = (board.find(one) for one in task.dependencies)
    awaited = {one.key for one in above}
    met = [one for one in direct if one and one.key not in awaited]
    parent = board.find(task.parent or task.proposed_in or "")
    own = {one.key: one for one in (*board.children(task), *board.proposals(task))}
    family = [("↑ part of", parent)] if parent else []
    family += [(_as_a_part(snapshot, own[key]), own[key]) for key in sorted(own, key=id_order)]
    listed = {one.key for _, one in family}
    others = [
        *(("▲ waits on", one) for one in above),
        *(("✓ builds on", one) for one in met),
        *(("▼ holds up", one) for one in below),
    ]
    return family + [(word, one) for word, one in others if one.key not in listed]


def _as_a_part(snapshot: Snapshot, task: Task) -> str:
    if is_done(snapshot.board, task):
        return "✓ done"
    if task.status == ARCHIVED:
        return "✗ cancelled"
    return "◇ proposed" if task.proposed_in else f"○ {snapshot.s.status(task) or 'open'}"


def related_line(word: str, task: Task) -> Content:
    colour = _SIGN_INKS.get(word[0], ink.MUTED)
    return line((word[0], colour), (f"{word[1:]} ", ink.MUTED), task_name(task))


def outcome(run: Run) -> tuple[str, str]:
    if run.kind == RunKind.PULLED:
        return "· reported", ink.SOFT
    if run.kind == RunKind.TAKE:
        return ("● taken over", ink.WARN) if run.ended is None else ("· taken over", ink.SOFT)
    if run.ended is None:
        return "● running", ink.GOOD
    if run.outcome in _NOT_ITS_FAULT:
        return f"◌ {_NOT_ITS_FAULT[run.outcome]}", ink.WARN
    return ("✓ ok", ink.GOOD) if run.outcome == RunOutcome.OK else (f"✗ {run.outcome}", ink.BAD)


def run_line(snapshot: Snapshot, task: Task | None, run: Run, about: str = "") -> Content:
    now = snapshot.now
    kind = stages.label(run.kind, snapshot.board.scope(task) if task else snapshot.board.settings)
    if run.ended is None:
        times = age(now - run.started)
    elif run.kind == RunKind.PULLED:
        times = ago(now - run.ended)
    else:
        times = f"{span(run.ended - run.started)}, {ago(now - run.ended)}"
    who = " ".join(filter(None, [about or run.agent, "" if kind in _UNNAMED else kind]))
    who += machines.on(snapshot.board, run)
    cost = spending.of_run(snapshot.board, run)
    cause = "" if run.outcome == RunOutcome.OK else run.cause
    parts = ((who, ink.TEXT), (cost, ink.MUTED), (times, ink.MUTED), (cause, ink.SOFT))
    return joined(map(line, (outcome(run), *parts)))


def event_lines(
    entry: Entry, now: float, room: int, *, named: bool, most: int, task: Task | None = None
) -> list[Content]:
    when = (age(now - entry.at).rjust(3) + " ", ink.MUTED)
    action = (f" {entry.action} ".ljust(9), _ACTION_INKS.get(entry.action, ink.CODE))
    what = line(padded(line((entry.actor, ink.SOFT)), 8), action)
    about = line((f"#{entry.task} " if named and entry.task else "", ink.MUTED))
    about = line(about, plans.project_name(task.project), " ") if task and task.project else about
    if room < 44:
        return wrap(prose(what, about, entry.detail), room, when, most + 1)
    return wrap(prose(about, entry.detail), room, line(when, what), most)
