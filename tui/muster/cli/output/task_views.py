"""A task as the commands print it. The JSON fields are a contract: add, never remove."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from muster.cli.output import plans
from muster.cli.output.tables import table
from muster.model.board import Board
from muster.model.comment import Comment
from muster.model.live import Request
from muster.model.pull import PullRequest
from muster.model.reasons import Reason
from muster.model.record import HandIn, Record, Run, Usage, Verdict
from muster.model.settings import HOME, as_shell
from muster.model.spelling import local_due, local_minute, rfc3339
from muster.model.task import CLOSED, Task
from muster.model.text import count, exact, one_line, span
from muster.rules import asking, goals, machines, remotes, spend
from muster.rules.board_state import BoardState
from muster.rules.dependencies import ancestors, is_done, unmet
from muster.rules.explain import explain
from muster.rules.problems import problems
from muster.rules.readiness import why_not_ready
from muster.rules.review import finish_of
from muster.rules.schedule import next_run
from muster.store import briefing
from muster.store.store import Store
from muster.store.workdirs import workdir_of

if TYPE_CHECKING:
    from muster.store.activity import Entry

_MOST_LINES = 15  # of one fact


def task_json(store: Store, s: BoardState, task: Task) -> dict[str, Any]:
    board = s.board
    return {
        "id": task.id,
        "title": task.title,
        "status": s.status(task),
        "raw_status": task.raw_status,
        "priority": task.priority,
        "assignee": task.assignee,
        "claimed_by": task.claimed_by,
        "tags": task.tags,
        "depends_on": [_named(board, one) for one in task.dependencies],
        "blocked_by": [one.id for one in unmet(board, task)],
        "blocked": task.held,
        "ready": why_not_ready(s, task) is None,
        "why": str(explain(s, task)),
        "problems": problems(s, task),
        "path": f"{store.root}/{task.path}",
        "cost": spend.of_task(board, board.record(task)).cost,
        "project": task.project,
        "parent": _named(board, task.parent),
        "due": task.due and rfc3339(task.due),
        "kind": task.kind,
        "proposed_in": _named(board, task.proposed_in),
        "next_run": (moment := task.cron and next_run(board, task, s.now)) and rfc3339(moment),
        "pull_request": (pull := remotes.shown_pull(board.record(task))) and _pull_json(pull),
        "progress": (done := goals.progress(board, task))
        and {**done._asdict(), "cost": goals.spent_on(board, task).cost},
    }


def _pull_json(pull: PullRequest) -> dict[str, Any]:
    return {
        "number": pull.number,
        "url": pull.url,
        "state": pull.state,
        "head": pull.head,
        "checks": [{"name": one.name, "state": one.state} for one in pull.checks],
        "approved_by": pull.approved_by,
        "changes_asked_by": pull.changes_asked_by,
        "stale": pull.stale,
        "comments": pull.unsent,
        "ignored_comments": pull.ignored,
    }


def _named(board: Board, typed: str | None) -> str | None:
    return other.id if typed and (other := board.find(typed)) else typed


def spend_json(spent: spend.Spend) -> dict[str, Any]:
    return {
        "runs": spent.runs,
        "tokens": spent.tokens,
        "cost": spent.cost,
        "unpriced_runs": spent.unpriced,
    }


def run_json(run: Run) -> dict[str, Any]:
    usage = run.usage
    return {
        "id": run.id,
        "kind": run.kind,
        "agent": run.agent,
        "started": rfc3339(run.started),
        "ended": run.ended and rfc3339(run.ended),
        "outcome": run.outcome,
        "cause": run.cause or None,
        "input_tokens": usage.input,
        "cached_tokens": usage.cached,
        "output_tokens": usage.output,
        "cost": usage.cost,
        "flakes": run.flakes,
        "machine": run.machine or HOME,
        "node": run.node,
        "left": run.left or None,
    }


def request_json(request: Request) -> dict[str, Any]:
    return {
        "number": request.number,
        "kind": request.kind,
        "text": request.text,
        "choices": request.choices,
        "warning": request.warning or None,
        "reason": request.reason or None,
        "asked": rfc3339(request.asked),
        "until": request.until and rfc3339(request.until),
    }


def _runs(s: BoardState, record: Record) -> list[Run]:
    if record.run is None:
        return list(record.runs)
    return [*record.runs, machines.placed(s.board, spend.so_far(s.board, record.run))]


def comment_json(comment: Comment) -> dict[str, Any]:
    return {
        "by": comment.by,
        "path": comment.path,
        "line": comment.line,
        "last_line": comment.last_line,
        "removed": comment.old_side,
        "code": comment.code,
        "text": comment.text,
        "revision": comment.revision,
        "at": rfc3339(comment.at),
    }


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "by": verdict.by,
        "approved": verdict.approved,
        "text": verdict.text,
        "at": rfc3339(verdict.at),
        "revision": verdict.revision,
        "comments": [comment_json(one) for one in verdict.comments],
    }


def entry_json(entry: "Entry") -> dict[str, Any]:
    return {
        "timestamp": entry.timestamp,
        "actor": entry.actor,
        "action": entry.action,
        "task_id": entry.task,
        "detail": entry.detail,
    }


def _workdir(store: Store, s: BoardState, task: Task) -> str:
    return workdir_of(store, s.board.scope(task), task, s.board.record(task))


def _input_json(one: briefing.Input) -> dict[str, Any]:
    facts = {"id": one.task.id, "title": one.task.title, "author": one.author, "note": one.note}
    return facts | {"artifacts": one.artifacts, "copies": one.copies}


def detail_json(store: Store, s: BoardState, task: Task) -> dict[str, Any]:
    record = s.board.record(task)
    handed = record.hand_in
    return task_json(store, s, task) | {
        "body": store.body(task),
        "workdir": _workdir(store, s, task),
        "inputs": [_input_json(one) for one in briefing.inputs(store, s.board, task)],
        "purpose": briefing.purpose(store, s.board, task) or None,
        "gate_command": as_shell(s.board.scope(task).gate) or None,
        "children": [child.id for child in s.board.children(task)],
        "proposals": [one.id for one in s.board.proposals(task)],
        "holds_up": [other.id for other in s.graph.downstream(task)],
        "scheduled_for": task.scheduled_for and rfc3339(task.scheduled_for),
        "cron_schedule": task.cron,
        "branch": record.branch,
        "feedback": record.feedback,
        "attempts": record.attempts,
        "review_rounds": record.rounds,
        "hand_in": handed
        and {
            "author": handed.author,
            "note": handed.note,
            "artifacts": handed.artifacts,
            "commit": handed.commit,
            "gate": handed.gate,
            "revision": handed.revision,
            "empty": handed.is_empty,
            "left_out": handed.seal.left_out if handed.seal else (),
            "landed": handed.landed,
            "returned": handed.returned or None,
        },
        "verdicts": [verdict_json(one) for one in record.verdicts],
        "runs": [run_json(run) for run in _runs(s, record)],
        "spend": spend_json(spend.of_task(s.board, record)),
        "requests": [request_json(one) for one in asking.requests(s.board, record.run)],
        "question": asking.held_question(task, record) if record.held or task.handed_off else None,
    }


def list_text(s: BoardState, tasks: Sequence[Task]) -> str:
    has_projects = any(task.project for task in tasks)
    rows = [
        ["ID", "STATUS", "PRIORITY", "OWNER", *(["PROJECT"] if has_projects else []), "TITLE", ""]
    ]
    for task in tasks:
        status = "broken" if task.broken else s.status(task) or task.column
        why = explain(s, task)
        plain = why.code == Reason.WORKING or (why.code == Reason.CLOSED and not task.cron)
        remark = "" if plain else one_line(why.text, 100)
        if task.due and why.code != Reason.CLOSED:
            remark = "; ".join(filter(None, [_due_text(task.due, s.now), remark]))
        project = [task.project or "-"] if has_projects else []
        title = task.title if len(task.title) <= 50 else one_line(task.title, 50)
        rows.append([task.id, status, task.priority, s.owner(task) or "-", *project, title, remark])
    return table(rows, headed=True)


def _due_text(due: float, now: float) -> str:
    return f"{'overdue since' if due < now else 'due'} {local_due(due)}"


def run_text(run: Run, now: float) -> str:
    who = f"{run.kind} by {run.agent}" if run.agent else run.kind
    who += f" on {place}" if (place := machines.place_of(run)) else ""
    facts = [run.outcome or "running", span((run.ended or now) - run.started)]
    if run.agent and (run.ended or run.usage != Usage()):
        facts.append(f"cost {spend.total([run])}")
    facts += [count(run.flakes, "flake")] if run.flakes else []
    cause = f": {run.cause}" if run.cause else ""
    return f"{local_minute(run.started)} {who} ({', '.join(facts)}){cause}"


def detail_text(store: Store, s: BoardState, task: Task) -> str:
    board, record = s.board, s.board.record(task)
    handed, spent = record.hand_in, spend.of_task(board, record)

    def brief(other: Task) -> str:
        return f"{other.id} {one_line(other.title, 60)} ({s.status(other) or 'unreadable'})"

    parents = [(one, board.find(one)) for one in task.dependencies]
    awaited = [
        brief(p) if p else f"{one} (missing)" for one, p in parents if not (p and is_done(board, p))
    ]
    again, done = next_run(board, task, s.now), goals.progress(board, task)
    late = task.due and task.due < s.now and task.status not in CLOSED
    facts: dict[str, Sequence[object]] = {
        "status": [s.status(task) or task.raw_status or "unreadable"],
        "why": [] if s.status(task) in CLOSED else [str(explain(s, task))],
        "project": [task.project],
        "part of": [brief(one) for one in ancestors(board, task)[:1]],
        "due": [task.due and local_due(task.due) + (" (overdue)" if late else "")],
        "priority": [task.priority],
        "assignee": [", ".join(task.assignees)],
        "claimed by": [s.claimant(task)],
        "tags": [", ".join(task.tags)],
        "starts": [local_minute(task.scheduled_for) if task.scheduled_for else None],
        "repeats": [
            task.cron and task.cron + (f", next on {local_minute(again)}" if again else "")
        ],
        "progress": [done and f"{done}, costing {goals.spent_on(board, task)} in all"],
        "children": _capped([brief(one) for one in board.children(task) if not one.proposed_in]),
        "waits on": _capped(awaited),
        "builds on": _capped([brief(p) for _, p in parents if p and is_done(board, p)]),
        "holds up": _capped([brief(other) for other in s.graph.downstream(task)]),
        "problems": _capped(problems(s, task)),
        "warnings": task.warnings,
        "handed in": [
            handed and handed.author and f"by {handed.author}",
            *(handed.artifacts if handed else ()),
            handed and handed.is_empty and "no change",
        ],
        "left out": handed.seal.left_out if handed and handed.seal else (),
        "left behind": list(dict.fromkeys(run.left for run in machines.with_work_left(record))),
        "gate": [_gate_text(handed)],
        "approved by": [handed and ", ".join(finish_of(record, handed, s.now).approved_by)],
        "must pass": [as_shell(board.scope(task).gate) if task.status not in CLOSED else None],
        "runs": [run_text(run, s.now) for run in _runs(s, record)[-9:]],
        "cost": [(spent.runs and f"{spent} over {count(spent.runs, 'run')}") or None],
        "pull request": _pull_text(pull) if (pull := remotes.shown_pull(record)) else (),
        "landed as": [handed and handed.landed],
        "branch": [record.branch],
        "workdir": [_workdir(store, s, task)],
        "file": [store.path(task.path)],
    }
    rows = [
        ("" if number else label, one_line(str(line)))
        for label, lines in facts.items()
        for number, line in enumerate(filter(None, lines))
    ]
    returned = record.feedback and f"Why it came back: {record.feedback}"
    asked = [_request_text(one, s.now) for one in asking.requests(board, record.run)]
    given = [one for one in briefing.inputs(store, board, task) if one.note or one.artifacts]
    purpose = briefing.purpose(store, board, task)
    parts = [
        f"{task.id}  {task.title}",
        table(rows, "  "),
        *asked,
        returned,
        f"It proposes:\n{plans.drawn(proposed, '  ')}"
        if (proposed := board.proposals(task))
        else "",
        f"What its dependencies handed in:\n{briefing.inputs_text(given)}" if given else "",
        f"What it is part of: {purpose}" if "\n" in purpose else "",
    ]
    return "\n\n".join(filter(None, [*parts, store.body(task).strip("\n")]))


def _gate_text(handed: HandIn | None) -> str | None:
    if not (handed and handed.gate):
        return None
    return "passed" if handed.gate.ok and not handed.doubt else "failed"


def _pull_text(pull: PullRequest) -> list[str]:
    checks = _capped([f"{one.name}: {one.state}" for one in pull.checks])
    return [remotes.summary(pull), pull.url, *checks, *pull.unsent, remotes.ignored_text(pull)]


def _request_text(request: Request, now: float) -> str:
    left = f", denied in {span(request.until - now)}" if request.until else ""
    text = request.text if request.is_question else exact(request.text)
    lines = [*text.split("\n"), *(f"- {one}" for one in request.choices)]
    kind = ", ".join(filter(None, [request.kind, request.warning]))
    reason = f"\nIt says: {one_line(request.reason)}" if request.reason else ""
    return "\n    ".join([f"Request {request.number} ({kind}{left}):", *lines]) + reason


def _capped(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {more} more"] if more > 0 else lines
