"""Whether a task may start, and why not. The worker, `next`, `why` and the cards all ask here."""

from muster.model.board import Board, Column
from muster.model.reasons import Reason, Why
from muster.model.record import HoldKind, Record, RunKind, RunOutcome
from muster.model.settings import Agent
from muster.model.spelling import local_minute
from muster.model.task import BLOCKED, CLOSED, DONE, IN_PROGRESS, Kind, Task
from muster.model.text import count, some, span
from muster.rules import machines, remotes, scopes, spend
from muster.rules.asking import is_handed_off
from muster.rules.board_state import BoardState
from muster.rules.dependencies import unmet, unstated
from muster.rules.goals import why_not_work
from muster.rules.launch_rate import HOUR, launch_wait
from muster.rules.problems import problems
from muster.rules.review import hand_in_of


def why_not_start(s: BoardState, task: Task, agent: Agent | None = None) -> Why | None:
    """What keeps `agent` from starting the task or, with no agent given, everyone."""
    return why_not_ready(s, task) or why_not_taken(s, task, agent)


def why_not_taken(s: BoardState, task: Task, agent: Agent | None = None) -> Why | None:
    """The part of the answer that lies in the team and the limits."""
    takers = [one for one in ([agent] if agent else s.team.values()) if takes(s, one, task)]
    if not takers and (agent or s.board.agents):
        return _nobody_takes(s, task)
    scope = s.board.scope(task)
    if paused := why_paused(s, task):
        return paused
    full = [scopes.why_no_room_in_review(s, scope, one) for one in takers]
    full = full or [scopes.why_no_room_in_review(s, scope, None)]
    if all(full):
        return full[0]
    if limit := scopes.why_folder_busy(s, scope) or why_column_full(s, task, IN_PROGRESS):
        return limit
    takers = [one for one, stopped in zip(takers, full, strict=False) if not stopped]
    obstacles = [why_not_launch(s, task, taker) for taker in takers]
    if not (obstacles and all(obstacles)):
        return None
    return next((one for one in obstacles if one and one.code == Reason.FREE_MEMORY), obstacles[0])


def why_not_ready(s: BoardState, task: Task) -> Why | None:
    """The part of the answer that lies in the task itself."""
    board = s.board
    record = board.record(task)
    if board.is_rewound(task):
        return why_rewound(board, task)
    if is_faulty(board, task, record):
        return Why(Reason.PROBLEM, problems(s, task)[0])
    if task.shelved:
        return Why(Reason.SHELVED, task.shelved)
    if task.held is not None and task.status not in CLOSED:
        return Why(Reason.HELD, f"held: {task.held}", _way_out_of_hold(board, task, record))
    makes_chains = task.kind == Kind.SCHEDULE and task.status not in CLOSED
    if makes_chains and (paused := why_paused(s, task)):
        return paused
    if (task.parent or task.kind or task.proposed_in) and (
        part := why_not_work(board, task, s.now)
    ):
        return part
    if task.status not in board.settings.dispatch_from and task.status != BLOCKED:
        return Why(
            Reason.STATUS, f"in {task.raw_status}", f"`muster move {task.id} todo` queues it"
        )
    may_wait = task.depends_on or task.blocked_by or task.parent
    if may_wait and (waiting := why_dependencies_wait(s, task)):
        return waiting
    if task.may_depend_on and unstated(board, task):
        return Why(Reason.PROBLEM, problems(s, task)[0])
    if task.status == BLOCKED:
        return Why(Reason.UNBLOCKING, "its dependencies are done", "the worker or `next` queues it")
    if claimant := s.claimant(task):
        return Why(Reason.CLAIMED, f"claimed by {claimant}")
    if record.taken and record.run:
        return Why(Reason.TAKEN, "the operator is working on it")
    if record.run:
        return Why(Reason.STOPPING, "its last run is stopping", if_no_worker(s))
    if task.scheduled_for and task.scheduled_for > s.now:
        return Why(Reason.SCHEDULED, f"starts in {span(task.scheduled_for - s.now)}")
    return why_obstructed(s, task) or why_retry_waits(s, task)


def if_no_worker(s: BoardState) -> str:
    return "" if s.board.worker else "no worker is running; `muster worker start` starts one"


def is_faulty(board: Board, task: Task, record: Record) -> bool:
    unlisted = record.project and board.has_lost_its_project(task)
    return bool(task.problems or record.unreadable or unlisted or task.key in board.clashes)


def _way_out_of_hold(board: Board, task: Task, record: Record) -> str:
    held = record.held
    if is_handed_off(task, record):
        return f"`muster answer {task.id} TEXT` frees it"
    if not (held and held.reason == task.hold):
        return f"`muster unblock {task.id}` frees it"
    if held.kind == HoldKind.QUESTION:
        return f"`muster answer {task.id} TEXT` frees it"
    if held.kind == HoldKind.TAKEN:
        if record.run and record.run.kind == RunKind.TAKE:
            return "on leaving, they hand it in or give it back"
        return (
            f"`muster take {task.id}` goes on, `muster submit {task.id}` hands it in, and "
            f"`muster retry {task.id}` gives it back"
        )
    advice = f"`muster retry {task.id}` frees it"
    if record.branch and record.place and not record.in_review:
        names = [board.scope(task).remote, record.place.target]
        target = "/".join(filter(None, names)) if record.place.target else "the target"
        finish = f"finish it in its worktree (merge {target} if it needs that)"
        advice += f", or {finish} and `muster submit {task.id}`"
        if remotes.is_published(record):
            advice += (
                f"; `muster gate {task.id}` goes on with what was handed in, if that is untouched"
            )
    return advice


def why_rewound(board: Board, task: Task) -> Why:
    known = board.record(task).identity
    was = ("held" if known.written.hold else known.written.status) if known else DONE
    take = "delete the newer file" if task.key in board.clashes else f"`muster retry {task.id}`"
    advice = (
        f"{task.path} is an older copy, as a checkout, stash, reset or pull leaves; bring the newer"
        f" one back with git or `muster restore {task.id}`, or {take} to go on from this one"
    )
    return Why(Reason.REWOUND, f"its file went back in time (it was {was})", advice)


def needs_review(board: Board, task: Task) -> str:
    if proposed := board.proposals(task):
        return f"needs your review (proposes {count(len(proposed), 'task')})"
    empty = hand_in_of(task, board.record(task)).is_empty
    return "needs your review" + (" (no change was handed in)" if empty else "")


def why_obstructed(s: BoardState, task: Task) -> Why | None:
    obstacle = s.board.record(task).obstacle
    return Why(obstacle.code, obstacle.text, obstacle.advice) if obstacle else None


def why_retry_waits(s: BoardState, task: Task) -> Why | None:
    record = s.board.record(task)
    if not record.retry_at or record.retry_at <= s.now:
        return None
    if record.runs and (record.runs[-1].ended or 0) > s.now:
        return None  # the clock was set back, which must not add to the delay
    cause = f"the last run failed: {record.runs[-1].cause}" if record.runs else ""
    return Why(Reason.RETRY, f"retry in {span(record.retry_at - s.now)}", cause)


def why_dependencies_wait(s: BoardState, task: Task) -> Why | None:
    missing = unmet(s.board, task)
    if not missing:
        return None
    advice = f"`muster edit {task.id} --depends-on ...` changes that"
    if cycle := s.graph.cycle(task):
        return Why(Reason.CYCLE, f"dependency cycle {cycle}", advice)
    if fault := next((one for one in missing if one.fault), None):
        return Why(Reason.BAD_DEPENDENCY, f"waits for {fault.id}, which {fault.fault}", advice)
    return Why(Reason.DEPENDENCY, "waits for " + some([one.id for one in missing]))


def takes(s: BoardState, agent: Agent, task: Task) -> bool:
    """Whether the task is this agent's kind of work. A reviewer's must have their name on it."""
    if reserved := s.reserved_for(task):
        return reserved.lower() == agent.name.lower()
    if task.assignees:
        return any(map(agent.answers_to, task.assignees))
    return not agent.reviewer and suits(agent.settings.tags, task.tags)


def suits(wanted: tuple[str, ...], tags: tuple[str, ...]) -> bool:
    return not wanted or any(tag.lower() in wanted for tag in tags)


def _nobody_takes(s: BoardState, task: Task) -> Why:
    advice = f"`muster edit {task.id} --assignee NAME` hands it to someone"
    if name := s.reserved_for(task):
        return Why(Reason.RESERVED, f"kept for {name}", advice)
    if task.assignees:
        return Why(Reason.NO_AGENT, f"no agent works as {', '.join(task.assignees)}", advice)
    if task.tags:
        return Why(Reason.NO_AGENT, f"no agent takes tag {', '.join(task.tags)}", advice)
    return Why(Reason.NO_AGENT, "no agent takes untagged work", advice)


def why_paused(s: BoardState, task: Task) -> Why | None:
    """Also in the project that its work began in, since that is where it would land."""
    if s.board.control.paused:
        return PAUSED
    names = (task.project, s.board.worked_in(task)) if s.board.control.paused_projects else ()
    return next(filter(None, (scopes.why_project_paused(s, name) for name in names)), None)


PAUSED = Why(Reason.PAUSED, "dispatch paused", "`muster worker resume` goes on")
DISK_FULL = Why(Reason.DISK_FULL, "the disk is full", "nothing new starts until there is room")


def why_no_run(s: BoardState, machine: str | None = None) -> Why | None:
    """Limits on starting any process at home, or on that machine."""
    limits = s.board.settings.limits
    if s.board.control.paused:
        return PAUSED
    if s.board.worker and s.board.worker.low_memory:
        return Why(Reason.FREE_MEMORY, "low memory", "less is free than limits.free_memory")
    if s.board.worker and s.board.worker.disk_full:
        return DISK_FULL
    if machine:
        return machines.why_no_room(s, machine)
    if s.runs_on[None] >= limits.running:
        return Why(Reason.RUNNING, "all slots busy", f"limits.running is {limits.running}")
    return None


def why_no_spending(s: BoardState) -> Why | None:
    limits, today = s.board.settings.limits, s.spent_today
    if limits.daily_cost is not None and (today.cost or 0) >= limits.daily_cost:
        advice = f"limits.daily_cost is ${limits.daily_cost:g}; work resumes at midnight"
        return Why(Reason.DAILY_COST, "daily cost limit reached", advice)
    if limits.daily_tokens and (today.tokens or 0) >= limits.daily_tokens:
        advice = f"limits.daily_tokens is {limits.daily_tokens}; work resumes at midnight"
        return Why(Reason.DAILY_TOKENS, "daily token limit reached", advice)
    return None


def why_agent_paused(s: BoardState, agent: Agent) -> Why | None:
    control = s.board.control
    if agent.name.lower() in control.paused_agents:
        return Why(
            Reason.AGENT_PAUSED, f"{agent.name} is paused", f"`muster worker resume {agent.name}`"
        )
    pause = control.accounts.get(agent.account)
    if pause is None or agent.pulls:
        return None
    if pause.until is None:
        advice = f"{pause.cause}; log in, then `muster worker resume`"
        return Why(Reason.LOGIN, f"{agent.account} login failed", advice)
    if pause.until > s.now:
        code = Reason.OUTAGE if pause.kind == RunOutcome.OUTAGE else Reason.USAGE_LIMIT
        text = f"{agent.account} {code.replace('_', ' ')}, resumes in {span(pause.until - s.now)}"
        return Why(code, text, pause.cause)
    return None


def why_agent_waits(s: BoardState, agent: Agent) -> Why | None:
    paused = why_agent_paused(s, agent)
    if paused or agent.pulls:
        return paused or why_no_spending(s)
    if agent.name.lower() in s.busy:
        return why_no_spending(s) or Why(Reason.AGENT_BUSY, f"queued for {agent.pool}")
    return why_no_spending(s) or why_no_run(s, agent.machine) or why_too_large(s, agent)


def why_too_large(s: BoardState, agent: Agent) -> Why | None:
    if not (needed := s.board.worker and s.board.worker.too_large.get(agent.pool)):
        return None
    advice = (
        f"it needs {needed // 2**20} MB free, beyond what runs under way may yet take "
        f"(agents.{agent.pool}.memory)"
    )
    return Why(Reason.FREE_MEMORY, f"too little memory for {agent.pool}", advice)


def why_not_launch(s: BoardState, task: Task, agent: Agent) -> Why | None:
    """What keeps this agent from working on the task, or reviewing it."""
    capped = None if agent.pulls else why_launches_spent(s, task) or why_launches_wait(s, task)
    spent = scopes.why_project_spent(s, task.project)
    barred = machines.why_barred(s.board, task, agent)
    return why_cost_spent(s, task) or capped or spent or barred or why_agent_waits(s, agent)


def why_cost_spent(s: BoardState, task: Task) -> Why | None:
    limit, record = s.board.settings.limits.task_cost, s.board.record(task)
    if limit is None:
        return None
    spent = spend.of_task(s.board, record, record.counted_from)
    if (spent.cost or 0) < limit:
        return None
    text = f"cost {spent}, and limits.task_cost is ${limit:g}"
    return Why(Reason.TASK_COST, text, f"`muster retry {task.id}` allows as much again")


def why_launches_spent(s: BoardState, task: Task) -> Why | None:
    launches = s.board.record(task).launches
    if launches < s.board.settings.limits.launches:
        return None
    text = f"gave up after {count(launches, 'run')} (limits.launches)"
    return Why(Reason.LAUNCHES, text, f"`muster retry {task.id}` resets the count")


def why_launches_wait(s: BoardState, task: Task) -> Why | None:
    per_hour = s.board.settings.limits.launches_per_hour
    wait = launch_wait(s.board.record(task), per_hour, s.now)
    if wait is None:
        return None
    share = "" if wait.window == HOUR else f", which allows {wait.launches} in {span(wait.window)}"
    advice = f"limits.launches_per_hour is {per_hour}{share}; it waits until "
    text = f"launched too often, resumes in {span(wait.until - s.now)}"
    return Why(Reason.LAUNCHES_PER_HOUR, text, advice + local_minute(wait.until))


def launch_waits(s: BoardState) -> list[Why]:
    """The open tasks that limits.launches_per_hour keeps waiting, each by its id."""
    tasks = (s.board.by_key.get(key) for key, record in s.board.records.items() if not record.run)
    return [
        why._replace(text=f"task {task.id} {why.text}")
        for task in tasks
        if task and task.status not in CLOSED and not task.hold
        if (why := why_launches_wait(s, task))
    ]


def why_column_full(s: BoardState, task: Task, target: str) -> Why | None:
    """The board's own WIP limits, for moving the task to a status or a column."""
    traits = s.board.traits
    if not s.has_wip_limits:
        return None
    service = traits.classes.get(task.service_class or "")
    cap = service.wip_limit if service and target == IN_PROGRESS else None
    if cap and s.class_sizes[task.service_class] >= cap:
        return Why(Reason.WIP_LIMIT, f"WIP limit of class {task.service_class} reached")
    column = column_for(s, target)
    if not column or column.key == task.column or (service and service.bypasses_columns):
        return None
    if column.wip_limit and s.column_sizes[column.key] >= column.wip_limit:
        return Why(Reason.WIP_LIMIT, f"WIP limit of {column.title} ({column.wip_limit}) reached")
    return None


def column_for(s: BoardState, target: str) -> Column | None:
    columns = s.board.traits.columns
    named = (column for column in columns if column.key == target)
    return next(named, None) or next((c for c in columns if c.status == target), None)
