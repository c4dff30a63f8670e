"""The records and log entries that a worker would have left of a board's finished tasks."""

from collections.abc import Iterator
from pathlib import Path

from muster.git.commands import git
from muster.model.identity import identity_of
from muster.model.record import (
    RECORD_VERSION,
    Finish,
    GateResult,
    HandIn,
    Record,
    Run,
    RunKind,
    RunOutcome,
    Usage,
    Verdict,
)
from muster.model.seal import Seal
from muster.model.spelling import rfc3339
from muster.model.task import DONE, Task
from muster.store import activity
from muster.store.records import record_name, save_json
from muster.store.store import Store

POOL = "eng"
TEAM = [f"{POOL}-{number}" for number in range(1, 11)]
_DAY, _RUN = 86400, 600
_RUNS = (RunKind.WORK, RunKind.GATE, RunKind.REVIEW, RunKind.MERGE)
_ACTIONS = ("claim", "spend", "submit", "gate", "review", "approve", "merge", "done")


def done_at(moment: float) -> dict[str, object]:
    """The fields of a task's file."""
    began, ended = rfc3339(moment - _RUN * len(_RUNS)), rfc3339(moment)
    return {"status": DONE, "created": began, "started": began, "completed": ended}


def make_up(board: Path) -> None:
    store, entries = Store(str(board)), list[tuple[float, str, Task]]()
    base, commit = git(str(board.parent), "rev-parse", "HEAD~", "HEAD").split()
    for task in store.load().tasks.values():
        if task.created and task.completed:
            days = round((task.completed - task.created) / _DAY) if task.cron else 1
            ends = [task.completed - back * _DAY for back in reversed(range(days))]
            record = _record(task, ends, base, commit)
            save_json(store.private("tasks", record_name(task.key)), record, durable=False)
            entries.append((task.created, "create", task))
            entries += ((end, action, task) for end in ends for action in _ACTIONS)
    for at, action, task in sorted(entries, key=lambda entry: entry[0]):
        detail = "passed" if action == "gate" else task.title
        entry = {"timestamp": rfc3339(at), "action": action, "task_id": task.id, "detail": detail}
        activity.append(store.log_path, entry | {"actor": _agents(task)[0]})


def _agents(task: Task) -> tuple[str, str]:
    """Its author and its reviewer."""
    return TEAM[int(task.key) % len(TEAM)], TEAM[(int(task.key) + 1) % len(TEAM)]


def _record(task: Task, ends: list[float], base: str, commit: str) -> Record:
    author, judge = _agents(task)
    handed = HandIn(
        revision=len(ends),
        at=ends[-1] - 3 * _RUN,
        author=author,
        note="Done, with tests",
        commit=commit,
        base=base,
        gate=GateResult(True, "12 passed"),
        seal=Seal(f"{task.key}-000000/{len(ends)}"),
        landed=commit,
        target="main",
        final=True,
    )
    return Record(
        RECORD_VERSION,
        created=task.created,
        identity=identity_of(task, None),
        project=task.project,
        hand_in=handed,
        verdicts=tuple(Verdict(judge, POOL, True, n, end - _RUN) for n, end in enumerate(ends, 1)),
        finished=ends[-1],
        finishes=tuple(
            Finish(end, author, handed.note, (), base, commit, (judge,)) for end in ends
        ),
        runs=tuple(run for end in ends for run in _runs(task, end)),
    )


def _runs(task: Task, end: float) -> Iterator[Run]:
    agents = dict(zip((RunKind.WORK, RunKind.REVIEW), _agents(task), strict=True))
    for step, kind in enumerate(_RUNS, -len(_RUNS)):
        started, agent = end + step * _RUN, agents.get(kind)
        yield Run(
            f"{started:.0f}-{task.key}-{kind}",
            kind,
            started,
            agent,
            ended=started + _RUN,
            outcome=RunOutcome.OK,
            usage=Usage(50_000, 40_000, 2_000, 0.3) if agent else Usage(),
        )
