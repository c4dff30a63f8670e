"""Writing and reading task files with none of Muster's code."""

import random
from pathlib import Path
from typing import NamedTuple

import yaml

from soak.agent import NEEDS

PRIORITIES = ("critical", "high", "medium", "low")
STATUSES = ("backlog", "todo", "in-progress", "review", "blocked", "done")
LAST_LINE = "The description ends here."


class TaskFile(NamedTuple):
    id: str
    path: Path
    status: str
    priority: str
    hold: str | None
    claimed_by: str | None
    dependencies: frozenset[str]
    text: str


class Torn(Exception):
    pass


def body(needs: list[str], remark: str = "") -> str:
    filler = "Some words about the work. " * 20
    return f"{NEEDS} {' '.join(needs)}\n\n{filler}{remark}\n\n{LAST_LINE}\n"


def write(board: Path, task: str, priority: str, needs: list[str], remark: str = "") -> Path:
    """Odd tasks wait as `muster add` writes it, and even ones as a person would."""
    waits = needs and int(task) % 2
    header = [
        f"id: {task}",
        f"title: Task {task}",
        f"status: {'blocked' if waits else 'todo'}",
        f"priority: {priority}",
        f"{'blocked_by' if waits else 'depends_on'}: [{', '.join(needs)}]",
    ]
    path = board / "active" / f"{task:0>3}-task.md"
    path.write_text("\n".join(["---", *header, "---", body(needs, remark)]))
    return path


def random_needs(dice: random.Random, earlier: list[str]) -> list[str]:
    """Few enough that a task that never finishes holds up some of the board, not most of it."""
    nearby = earlier[-50:]
    return dice.sample(nearby, min(len(nearby), dice.choice((0, 0, 0, 0, 0, 1, 1, 1, 2, 3))))


def paths(board: Path) -> list[Path]:
    return [*board.glob("active/*.md"), *board.glob("completed/*.md")]


def id_of(path: Path) -> str:
    return path.name.partition("-")[0].lstrip("0")


def read(path: Path) -> TaskFile:
    try:
        text = path.read_text()
        before, header, rest = text.split("---\n", 2)
        fields = yaml.load(header, yaml.CBaseLoader)
        whole = not before and f"\n{LAST_LINE}\n" in rest and rest.endswith("\n")
        task = fields["id"].lstrip("0")
        if not (whole and fields["title"] and fields["status"] in STATUSES and task == id_of(path)):
            raise ValueError("part of it is missing")
    except (ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise Torn(f"{path.name}: {error}") from None
    listed = [*fields.get("depends_on", ()), *fields.get("blocked_by", ())]
    return TaskFile(
        task,
        path,
        fields["status"],
        fields.get("priority", "medium"),
        fields.get("blocked") or None,
        fields.get("claimed_by") or None,
        frozenset(one.lstrip("0") for one in listed),
        text,
    )
