"""What an agent is given beside its task's text, whether it is launched or pulls its work."""

import re
from typing import NamedTuple

from muster.model.board import Board
from muster.model.settings import Agent
from muster.model.task import Kind, Task
from muster.rules.dependencies import ancestors, awaited, is_done, is_under
from muster.rules.goals import descendants
from muster.store.files import read_bytes
from muster.store.store import Store


class Input(NamedTuple):
    """What a dependency handed in."""

    task: Task
    author: str | None
    note: str
    artifacts: tuple[str, ...]  # from its workdir
    copies: list[str]  # of those, as they were sealed


def inputs(store: Store, board: Board, task: Task) -> list[Input]:
    """A dependency's own tasks are part of what it delivered, as is the plan that proposed this."""
    sources: dict[str, Task] = {}
    for other in filter(None, map(board.find, awaited(board, task))):
        parts = [] if is_under(board, task, other) else descendants(board, other)
        sources |= {one.key: one for one in (other, *parts) if one is other or is_done(board, one)}
    for goal in ancestors(board, task):
        if goal.kind == Kind.GOAL and board.record(goal).hand_in:
            sources[goal.key] = goal
    return [_input(store, board, other) for other in sources.values()]


def _input(store: Store, board: Board, task: Task) -> Input:
    handed = board.record(task).hand_in
    if handed is None:
        return Input(task, None, "", (), [])
    copies: list[str] = []
    if handed.artifacts and handed.seal:
        from muster.store.artifacts import Copies

        copies += map(Copies(store, handed.seal.name).path, handed.artifacts)
    return Input(task, handed.author, handed.note, handed.artifacts, copies)


def inputs_text(found: list[Input]) -> str:
    lines = []
    for task, author, note, artifacts, copies in found:
        lines.append(f"- Task {task.id}, {task.title}")
        if note:
            lines.append(f"  {author or 'Note'}: " + note.replace("\n", "\n  "))
        for path, copy in zip(artifacts, copies or [""] * len(artifacts), strict=True):
            lines.append(f"  File: {path}" + (f" (as it was approved: {copy})" if copy else ""))
    return "\n".join(lines)


def standing_instructions(store: Store, board: Board, task: Task, agent: Agent) -> str:
    """The agent's, then the project's. Raises OSError."""
    paths = filter(None, (agent.settings.prompt, board.scope(task).prompt))
    texts = (read_bytes(store.path(path)).decode("utf-8-sig", "replace").strip() for path in paths)
    return "\n\n".join(filter(None, texts))


def purpose(store: Store, board: Board, task: Task) -> str:
    """What its parent asks for, without the notes."""
    parent = next(iter(ancestors(board, task)), None)
    if parent is None or parent.kind == Kind.SCHEDULE or parent.broken:
        return ""
    text = re.split(r"(?im)^#+ Notes\s*$", store.body(parent))[0].strip()
    text = text.removeprefix(f"# {parent.title}").strip()
    quoted = "\n".join(f"> {line}".rstrip() for line in text.splitlines())
    return f"Task {parent.id}, {parent.title}\n\n{quoted}".strip()
