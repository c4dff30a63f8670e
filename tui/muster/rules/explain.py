"""Where any task stands, in a few words."""

from muster.model.reasons import Reason, Why
from muster.model.spelling import local_minute
from muster.model.task import ARCHIVED, CLOSED, IN_PROGRESS, REVIEW, Task
from muster.model.text import one_line
from muster.rules import asking, machines, review, stages
from muster.rules.board_state import BoardState
from muster.rules.dependencies import is_done, unmet
from muster.rules.dispatch import why_stage_waits
from muster.rules.readiness import (
    if_no_worker,
    needs_review,
    takes,
    why_dependencies_wait,
    why_not_ready,
    why_not_taken,
    why_obstructed,
)
from muster.rules.schedule import next_run


def explain(s: BoardState, task: Task) -> Why:
    status, waiting = s.status(task), why_not_ready(s, task)
    if waiting and waiting.code in (Reason.REWOUND, Reason.PROBLEM, Reason.SHELVED, Reason.HELD):
        return waiting
    if status in CLOSED:
        cancelled = status == ARCHIVED and not is_done(s.board, task)
        again = task.cron and next_run(s.board, task, s.now)
        text = f"{status}, repeats {local_minute(again)}" if again else str(status)
        return Why(Reason.CLOSED, "cancelled" if cancelled else text)
    if waiting and (task.kind or task.proposed_in) and not s.board.record(task).open:
        own = task.kind and not task.proposed_in and unmet(s.board, task)
        return (own and why_dependencies_wait(s, task)) or waiting
    if status is None:
        return Why(Reason.STATUS, f"in {task.raw_status}", "`statuses` in muster.yml can map it")
    if status not in (IN_PROGRESS, REVIEW):
        return waiting or why_not_taken(s, task) or _ready(s, task)
    record = s.board.record(task)
    if record.run and (asked := asking.requests(s.board, record.run)):
        text = one_line(asking.wording(record.run, asked[0]), 400)
        return Why(Reason.ASKING, text, asking.advice(task, asked[0]))
    if record.run and (away := machines.why_stalled(s.board, record.run)):
        return away
    why = _in_review(s, task) if status == REVIEW else _in_progress(s, task)
    if task.status != status or (record.in_review and review.hand_in_of(task, record).wrote_done):
        force = f"`done` in its file was only a hand-in (`muster move {task.id} done --force`)"
        return why._replace(advice=f"{why.advice}; {force}" if why.advice else force)
    return why


def _ready(s: BoardState, task: Task) -> Why:
    takers = [agent for agent in s.board.agents.values() if takes(s, agent, task)]
    if all(agent.pulls for agent in takers):
        name = takers[0].name if len(takers) == 1 else task.assignee or "NAME"
        return Why(Reason.READY, "ready", f"`muster next --as {name}` claims it")
    return Why(Reason.READY, "ready", if_no_worker(s))


def _in_progress(s: BoardState, task: Task) -> Why:
    claimant = s.claimant(task)
    if claimant is None:
        return Why(
            Reason.UNCLAIMED, "in progress, unclaimed", f"`muster move {task.id} todo` queues it"
        )
    run = s.board.record(task).run
    text = f"{claimant} is working on it{machines.on(s.board, run, ', on')}"
    return Why(Reason.WORKING, text, if_no_worker(s) if run else "")


def _in_review(s: BoardState, task: Task) -> Why:
    record = s.board.record(task)
    due = stages.due(s.board, task, record)
    if not record.run and (obstacle := why_obstructed(s, task)):
        return obstacle
    if due is None:
        return Why(Reason.STAGE, "waits for the worker", if_no_worker(s))
    if due.needs_person:
        advice = f"`muster approve {task.id}` or `muster reject {task.id} REASON`"
        return Why(Reason.NEEDS_REVIEW, needs_review(s.board, task), advice)
    step = stages.label(due.stage.kind, s.board.scope(task))
    if record.run and record.run.kind == due.stage.kind:
        running = f"{record.run.agent} is reviewing" if due.seat else f"{step} running"
        running += machines.on(s.board, record.run)
        return Why(Reason.REVIEWING, running, if_no_worker(s))
    text = f"waits for {due.seat}'s review" if due.seat else f"waits for {step}"
    obstacle = why_stage_waits(s, task, due)
    if obstacle and obstacle.code == Reason.PULL_REQUEST:
        return obstacle._replace(advice="; ".join(filter(None, [obstacle.advice, if_no_worker(s)])))
    if obstacle and obstacle.code != Reason.AGENT_BUSY:
        return Why(obstacle.code, f"{text}: {obstacle.text}", obstacle.advice, steady=text)
    pulled = due.seat and all(one.pulls for one in review.reviewers(s.board, due.seat, None))
    return Why(Reason.STAGE, text, "" if pulled else if_no_worker(s))
