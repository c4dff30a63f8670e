"""Seeded tasks, and the same tasks on disk in Muster's layout and in Backlog.md's."""

import random
from dataclasses import dataclass
from pathlib import Path

SEED = 1
BODY_SIZE = 1024
TITLE_MARK = "Job-"  # starts every title, so that titles can be found on any screen
PRIORITIES = ("high", "medium", "low")  # those that both tools have
BACKLOG_MD_STATUSES = {"backlog": "Backlog", "todo": "To Do", "done": "Done"}
_TAGS = ("api", "auth", "billing", "docs", "ui")
_VERBS = ("add", "check", "fix", "migrate", "remove", "rename", "test", "trace")
_NOUNS = ("cache", "export", "invoice", "login", "order", "report", "search", "webhook")


@dataclass(frozen=True)
class Task:
    id: int
    title: str
    status: str
    priority: str
    tag: str
    depends_on: tuple[int, ...]
    body: str


def generate(count: int) -> list[Task]:
    """40% are done and 20% in the backlog. A fifth depend on one to three recent tasks."""
    rng = random.Random(SEED)
    statuses = ["done"] * (count * 2 // 5) + ["backlog"] * (count // 5)
    statuses += ["todo"] * (count - len(statuses))
    rng.shuffle(statuses)
    dependents = set(rng.sample(range(count // 20 + 10, count + 1), count // 5))
    tasks: list[Task] = []
    for number, status in enumerate(statuses, 1):
        needs: list[int] = []
        if number in dependents:
            earlier = [t.id for t in tasks[-50:] if status != "done" or t.status == "done"]
            needs = sorted(rng.sample(earlier, min(len(earlier), rng.randint(1, 3))))
        title = f"{TITLE_MARK}{number} {_phrase(rng)} {rng.choice(_NOUNS)}"
        priority, tag = rng.choice(PRIORITIES), rng.choice(_TAGS)
        tasks.append(Task(number, title, status, priority, tag, tuple(needs), _body(rng)))
    return tasks


def _phrase(rng: random.Random) -> str:
    return f"{rng.choice(_VERBS)} the {rng.choice(_NOUNS)}"


def _body(rng: random.Random) -> str:
    text = ""
    while len(text) < BODY_SIZE:
        text += f"First {_phrase(rng)}, then {_phrase(rng)}, and last {_phrase(rng)}.\n"
    return text[: BODY_SIZE - 2] + ".\n"


def muster_path(project: Path, task: Task) -> Path:
    folder = "completed" if task.status == "done" else "active"
    return project / "board" / folder / f"{task.id:03}-{task.title.lower().replace(' ', '-')}.md"


def write_muster(project: Path, tasks: list[Task]) -> None:
    """As Muster's own commands would have left them, so that a worker has nothing to mend."""
    for folder in ("active", "completed"):
        (project / "board" / folder).mkdir(parents=True)
    done = {task.id for task in tasks if task.status == "done"}
    for task in tasks:
        waits = [one for one in task.depends_on if task.status == "todo" and one not in done]
        header = [
            f"id: {task.id}",
            f"title: {task.title}",
            f"status: {'blocked' if waits else task.status}",
            f"priority: {task.priority}",
            f"depends_on: {[one for one in task.depends_on if one not in waits]}",
            *([f"blocked_by: {waits}"] if waits else []),
            f"tags: [{task.tag}]",
        ]
        muster_path(project, task).write_text(_document(header, task.body))


def backlog_path(project: Path, task: Task) -> Path:
    return project / "backlog" / "tasks" / f"task-{task.id} - {task.title.replace(' ', '-')}.md"


def write_backlog(project: Path, tasks: list[Task]) -> None:
    """What `backlog init --no-git` and `task create` write. Without git it is at its fastest."""
    (project / "backlog" / "tasks").mkdir(parents=True)
    statuses = ["Backlog", "To Do", "In Progress", "Done"]
    (project / "backlog" / "config.yml").write_text(
        f'project_name: "Bench"\ndefault_status: "To Do"\nstatuses: {statuses}\nlabels: []\n'
        "date_format: yyyy-mm-dd\nremote_operations: false\nauto_commit: false\n"
        'filesystem_only: true\ncheck_active_branches: false\ntask_prefix: "task"\n'
    )
    for task in tasks:
        header = [
            f"id: TASK-{task.id}",
            f"title: {task.title}",
            f"status: {BACKLOG_MD_STATUSES[task.status]}",
            "assignee: []",
            "created_date: '2026-01-01 09:00'",
            f"labels: [{task.tag}]",
            f"dependencies: [{', '.join(f'TASK-{one}' for one in task.depends_on)}]",
            f"priority: {task.priority}",
            f"ordinal: {task.id * 1000}",
        ]
        body = (
            "\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n"
            f"{task.body}<!-- SECTION:DESCRIPTION:END -->\n"
        )
        backlog_path(project, task).write_text(_document(header, body))


def _document(header: list[str], body: str) -> str:
    return "\n".join(["---", *header, "---", body])
