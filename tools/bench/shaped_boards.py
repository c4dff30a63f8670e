"""Boards on which ten times the size could cost more than ten times as much.

Ids run from 1 without a gap, and task 1 is the one that the most hangs on.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bench import history
from muster.delivery.pulled import prepare_for_pull
from muster.git.commands import git
from muster.model.board import Board
from muster.model.record import NO_RECORD, Lease
from muster.model.spelling import rfc3339
from muster.operations import claims
from muster.store.store import Store
from muster.store.transaction import transaction
from muster.store.workdirs import workdir_of
from muster.worker import trust

OWN_PROJECT = "own"  # where the commands that change something add their tasks
PULLER = "aria"
_DAY = 86400
_PROJECT_TASKS = 100
_TASKS_A_DAY = 2 * len(history.TEAM)

Links = Callable[[int, int], list[int]]  # what task `n` of `size` waits on

LINKS: dict[str, Links] = {
    "chain": lambda n, size: [n - 1] if n > 1 else [],
    "cycle ahead of a chain": lambda n, size: [n - 1 or 3],
    "one cycle": lambda n, size: [n - 1 or size],
    "cycles through a hub": lambda n, size: [1] if n > 1 else list(range(2, size + 1)),
    "roots into a chain": lambda n, size: (
        [] if n <= size // 2 else list(range(1, n)) if n == size // 2 + 1 else [n - 1]
    ),
    "fan-out": lambda n, size: [1] if n > 1 else [],
    "fan-in": lambda n, size: list(range(2, size + 1)) if n == 1 else [],
    "fan-in, then out": lambda n, size: (
        [] if n < size // 2 else list(range(1, n)) if n == size // 2 else [size // 2]
    ),
    "diamonds": lambda n, size: [up for up in (n // 2 * 2 - 2, n // 2 * 2 - 1) if up > 0],
}


def write_settings(board: Path, projects: dict[str, object] | None = None) -> None:
    """The worker's agents suit no task, so that the board stays as it is."""
    team = {"command": "true", "count": len(history.TEAM), "tags": ["nothing"]}
    settings = {
        "agents": {history.POOL: team, PULLER: {}},
        "limits": {"awaiting_review": "off", "free_memory": "off", "daily_cost": 10**6},
        "projects": {OWN_PROJECT: {"workspace": "worktree", "gate": "true"}, **(projects or {})},
    }
    for folder in ("active", "completed"):
        (board / folder).mkdir(parents=True, exist_ok=True)
    (board / "muster.yml").write_text(json.dumps(settings))


def write_task(board: Path, number: int, waits: list[int] | None = None, **fields: object) -> None:
    header = {"id": number, "title": f"Job {number}", "status": "blocked" if waits else "todo"}
    header |= ({"blocked_by": waits} if waits else {}) | fields
    folder = "completed" if header["status"] == "done" else "active"
    lines = "".join(f"{key}: {value}\n" for key, value in header.items())
    (board / folder / f"{number:03}-job.md").write_text(f"---\n{lines}---\n")


def write_work(store: Store, board: Board, task_id: str, name: str) -> None:
    task = board.get(task_id)
    workdir = workdir_of(store, board.scope(task), task, board.record(task))
    Path(workdir, name).write_text(f"The work of task {task_id}\n")


def linked(links: Links, board: Path, size: int) -> None:
    write_settings(board)
    for number in range(1, size + 1):
        write_task(board, number, links(number, size))


def _in_review(board: Path, size: int) -> None:
    """A tenth on branches, the rest files in a folder. A chain as long again waits on them all."""
    notes = board.parent.with_name("notes")
    notes.mkdir()
    write_settings(board, {"code": {"workspace": "worktree"}, "notes": {"workdir": str(notes)}})
    for number in range(1, size + 1):
        write_task(board, number, project="code" if number % 10 == 1 else "notes")
        waits = [size + number - 1] if number > 1 else [*range(1, size + 1)]
        write_task(board, size + number, waits)
    store = Store(str(board))
    with transaction(store, PULLER) as tx:
        for key in map(str, range(1, size + 1)):
            leased = replace(NO_RECORD, lease=Lease(PULLER, tx.now))
            task = claims.claim(tx, tx.board.get(key), tx.board.agent(PULLER), leased)
            if tx.board.record(task).branch:
                prepare_for_pull(store, tx.board, task)
            write_work(store, tx.board, key, f"job-{key}.md")
            claims.submit(tx, key, "Written", [f"job-{key}.md"])


def _projects(board: Path, size: int) -> None:
    """Each has a folder, a budget and a goal. Of its tasks half are done, and the rest a chain."""
    now, projects = time.time(), {}
    for project in range(size):
        folder = board.parent.with_name(f"client-{project}")
        folder.mkdir()
        projects[folder.name] = {"workdir": str(folder), "gate": "true", "daily_cost": 1000}
    write_settings(board, projects)
    for project, name in enumerate(projects):
        goal = project * _PROJECT_TASKS + 1
        write_task(board, goal, project=name, muster_kind="goal", status="in-progress")
        for step in range(1, _PROJECT_TASKS):
            left = step - _PROJECT_TASKS // 2
            fields = history.done_at(now + left * 3600) if left < 0 else {}
            waits = [goal + step - 1] if left > 0 else []
            due = rfc3339(now + left * _DAY)
            write_task(board, goal + step, waits, project=name, parent=goal, due=due, **fields)
    history.make_up(board)


def _days_of_work(board: Path, size: int) -> None:
    """Each agent finishes two tasks a day. Task 1 has been done on every one of those days."""
    write_settings(board)
    now, count = time.time(), size * _TASKS_A_DAY
    daily = {"cron_schedule": "0 9 * * *", "cron_last_run": rfc3339(now)}
    write_task(board, 1, **history.done_at(now) | daily | {"created": rfc3339(now - size * _DAY)})
    for number in range(2, count + 1):
        write_task(board, number, **history.done_at(now - (count - number) * _DAY / _TASKS_A_DAY))
    history.make_up(board)


class Shape(NamedTuple):
    write: Callable[[Path, int], None]
    size: int  # at 1x, in its own unit


SHAPES = {
    **{name: Shape(partial(linked, LINKS[name]), 500) for name in ("chain", "fan-out", "fan-in")},
    "in review": Shape(_in_review, 50),
    "projects": Shape(_projects, 5),
    "a year's log": Shape(_days_of_work, 37),
}


def build(project: Path, shape: str, size: int) -> int:
    """A board in a repository, with its settings accepted. Returns how many tasks it has."""
    project.mkdir(parents=True)
    run = partial(git, str(project))
    run("init", "-b", "main")
    run("config", "user.name", "Bench")
    run("config", "user.email", "bench@example.com")
    for name, text in ((".gitignore", "board\n"), ("README.md", "# Bench\n")):
        (project / name).write_text(text)
        run("add", name)
        run("commit", "-m", f"Add {name}")
    SHAPES[shape].write(project / "board", size)
    store = Store(str(project / "board"))
    trust.accept(store)
    return len(store.load().tasks)
