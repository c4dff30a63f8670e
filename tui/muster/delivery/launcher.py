"""Starting the runner for a run whose claim is already on disk."""

import os
import subprocess
import time

from muster.agents.prompts import Mentions, resume_prompt, review_prompt, work_prompt
from muster.delivery.git_steps import Job
from muster.delivery.handlers import handler_of
from muster.delivery.plan import Plan
from muster.forges.connect import Origin
from muster.git.messages import Summary
from muster.git.workspace import Workspace, workspace_for
from muster.model.errors import MusterError, describe
from muster.model.record import HandIn, RunKind
from muster.model.settings import withheld_variables
from muster.model.task import Task
from muster.operations.environment import runner_environment, task_variables
from muster.rules import remotes
from muster.rules.board_state import BoardState
from muster.rules.dispatch import Start
from muster.rules.review import finish_of, first_note
from muster.rules.stages import stage_of
from muster.rules.threads import thread_for
from muster.runs.spec import Spec
from muster.runs.starting import start_runner
from muster.store import run_layout as layout
from muster.store.artifacts import Copies
from muster.store.files import write_atomic
from muster.store.records import save_json
from muster.store.runs import Result, run_path
from muster.store.store import Store


def launch(
    store: Store, s: BoardState, start: Start, run_id: str, mentions: Mentions
) -> subprocess.Popen[bytes] | Result:
    """The runner, or the result of a run that could not be started."""
    folder = run_path(store, run_id)
    try:
        spec = _write_spec(store, s, start, folder, mentions)
        return start_runner(folder, runner_environment(store, spec["withheld"], spec["variables"]))
    except (OSError, MusterError) as error:
        cause = describe(error)
        return Result(ended=time.time(), clean=True, cause=f"cannot start: {cause}")


def _write_spec(store: Store, s: BoardState, start: Start, folder: str, mentions: Mentions) -> Spec:
    settings, record = s.board.scope(start.task), s.board.record(start.task)
    space = None
    if record.branch:
        space = workspace_for(store, settings, start.task, record)
    author = start.agent if start.kind == RunKind.WORK else None
    thread = thread_for(s.board, record, author) if author else None
    pull = record.own_pull if remotes.by_pull_request(s.board, start.task, record) else None
    plan = Plan(store, folder, settings, space, thread, record.requests, record.hand_in, pull)
    variables = task_variables(store, start.task) | _project_variable(s, start)
    away = bool(record.run and record.run.machine)  # then it may be taken up again after a reboot
    if away:
        from muster.delivery.trips import Trips

        plan.trips = Trips(store, s, start, folder, variables)
    if space:
        save_json(os.path.join(folder, layout.JOB), _job(s, start, plan, space), durable=away)
    if start.agent:
        compose = work_prompt if start.kind == RunKind.WORK else review_prompt
        prompt = compose(store, s, start.task, start.agent, mentions)
        write_atomic(os.path.join(folder, layout.PROMPT), prompt.encode(), durable=away)
    if author and thread:
        prompt = resume_prompt(store, s, start.task, author, mentions)
        write_atomic(os.path.join(folder, layout.RESUME_PROMPT), prompt.encode(), durable=away)
    spec: Spec = {
        "steps": handler_of(start.kind).steps(plan, start.agent),
        "run_time": settings.limits.run_time,
        "log_size": settings.limits.log_size,
        "ignored": plan.board_paths,
        "withheld": list(withheld_variables(s.board.settings)),
        "variables": variables
        | _seal_variables(store, s, start)
        | {layout.RUN_VARIABLE: os.path.basename(folder)},
    }
    save_json(os.path.join(folder, layout.SPEC), spec, durable=away)
    return spec


def _job(s: BoardState, start: Start, plan: Plan, space: Workspace) -> Job:
    task, scope = start.task, s.board.scope(start.task)
    handed = plan.hand_in or HandIn(0, 0)
    return Job(
        space,
        handed,
        plan.needs_setup,
        origin=Origin.of(space.repository, scope, space) if space.remote else None,
        out_of_reach=bool(remotes.why_out_of_reach(s.board, scope)),
        summary=_summary(s, task, handed),
        pull=plan.pull,
        commits_board=scope.git_history,
    )


def _summary(s: BoardState, task: Task, handed: HandIn) -> Summary:
    record = s.board.record(task)
    judges, first = finish_of(record, handed, s.now).approved_by, first_note(record)
    facts = (task.id, handed.author, judges, handed.commit or "", handed.revision, first)
    return Summary(task.title, handed.note, *facts)


def _project_variable(s: BoardState, start: Start) -> dict[str, str]:
    """The one whose folder and commands these are, should the task have been given another."""
    project = s.board.worked_in(start.task)
    return {"MUSTER_PROJECT": project} if project else {}


def _seal_variables(store: Store, s: BoardState, start: Start) -> dict[str, str]:
    """For what runs after the verdicts, so that it can ship exactly what was judged."""
    record = s.board.record(start.task)
    handed = record.hand_in
    if not (handed and handed.seal and record.run and stage_of(record.run).after_verdicts):
        return {}
    copies = Copies(store, handed.seal.name)
    return {
        "MUSTER_COMMIT": handed.landed or "",
        "MUSTER_ARTIFACTS": copies.folder if copies.files() else "",
    }
