"""BOARD.md, STATS.md and queues/<agent>.md. They show no times, so they rarely change."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from muster.model.reasons import Reason
from muster.model.settings import Agent
from muster.model.task import ARCHIVED, BLOCKED, CLOSED, IN_PROGRESS, REVIEW, TODO, Task
from muster.model.text import one_line
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.rules.explain import explain
from muster.rules.mentions import mentions_for
from muster.rules.queues import UNASSIGNED, Queues
from muster.rules.readiness import why_not_ready
from muster.store.files import read_if_there, write_atomic
from muster.store.generated import MARK, is_ours
from muster.store.store import Store

ROWS = 100  # a section; `muster list` has the rest
_TIMELESS = {Reason.RETRY: "waits to retry", Reason.SCHEDULED: "scheduled for later"}
_STEADY = (
    Reason.PROBLEM,
    Reason.REWOUND,
    Reason.SHELVED,
    Reason.HELD,
    Reason.DEPENDENCY,
    Reason.BAD_DEPENDENCY,
    Reason.CYCLE,
)


def write_pages(store: Store, s: BoardState) -> None:
    store.generated.ignore()
    queues = Queues(s)
    names = [name for name in queues.owners() if re.fullmatch(r"\w[\w.-]{0,47}", name)]
    pools = {agent.pool.lower() for agent in s.team.values()} - s.team.keys()
    pages = {"BOARD.md": _board(s), "STATS.md": _stats(s, queues)}
    for name in names:
        if name.lower() not in pools:
            pages[f"queues/{name}.md"] = _queue(s, queues, s.board.agent(name))
    folder, tracked = store.dialect.pages_folder, store.generated.tracked()
    for name, text in pages.items():
        # Neither a page of the user's own with the same name, nor one in git, is written over.
        path = store.path(folder, name)
        if path in tracked or not _write(path, MARK + text):
            _write(store.private(name), MARK + text)
    with suppress(FileNotFoundError):
        for name in os.listdir(store.path(folder, "queues")):
            path = store.path(folder, "queues", name)
            if (
                f"queues/{name}" not in pages
                and name.endswith(".md")
                and path not in tracked
                and is_ours(read_if_there(path))
            ):
                os.unlink(path)


def _write(path: str, text: str) -> bool:
    current, data = read_if_there(path), text.encode()
    if not is_ours(current):
        return False
    if current != data:
        write_atomic(path, data, durable=False)
    return True


def _text(text: str) -> str:
    """Text that cannot become a link, a tag, a table cell or emphasis."""
    return re.sub(r"[\\`*\[\]<>|]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text, 200))


def _row(s: BoardState, task: Task) -> str:
    facts = [] if task.status in CLOSED or task.broken else [task.priority]
    if owner := s.owner(task):
        facts.append(owner)
    if s.status(task) == REVIEW and not task.hold:
        stage = explain(s, task)
        facts.append(stage.steady or stage.text)
    elif task.status not in CLOSED and (why := why_not_ready(s, task)):
        facts += [why.text] if why.code in _STEADY else filter(None, [_TIMELESS.get(why.code)])
    detail = f" ({_text(', '.join(facts))})" if facts else ""
    return f"#{_text(task.id)} {_text(task.title)}{detail}"


def _section(s: BoardState, title: str, tasks: Iterable[Task], *, numbered: bool = False) -> str:
    shown = list(islice(tasks, ROWS + 1))
    rows = [
        f"{f'{number}.' if numbered else '-'} {_row(s, task)}\n"
        for number, task in enumerate(shown[:ROWS], 1)
    ]
    more = "\nMore follow; see `muster list`.\n" if len(shown) > ROWS else ""
    return f"\n## {title}\n\n{''.join(rows)}{more}" if rows else ""


def _board(s: BoardState) -> str:
    parts = [f"# {_text(s.board.name)}\n"]
    for column, tasks in columns(s):
        title = f"{_text(column.title)} ({len(tasks)})"
        if tasks or column.status != ARCHIVED:
            parts.append(_section(s, title, tasks) or f"\n## {title}\n")
    return "".join(parts)


def _stats(s: BoardState, queues: Queues) -> str:
    rows = ["| Agent | Todo | In progress | Blocked | Review |", "|---|--:|--:|--:|--:|"]
    for name in [*queues.owners(), UNASSIGNED]:
        counts = queues.counts(name)
        cells = " | ".join(str(counts[status]) for status in (TODO, IN_PROGRESS, BLOCKED, REVIEW))
        rows.append(f"| {_text(name) or '(unassigned)'} | {cells} |")
    return f"# {_text(s.board.name)}: open tasks by agent\n\n" + "\n".join(rows) + "\n"


def _queue(s: BoardState, queues: Queues, agent: Agent) -> str:
    own = queues.own(agent)
    working = [task for task in own if s.status(task) == IN_PROGRESS and not task.hold]
    handed_in = [task for task in own if s.status(task) == REVIEW and not task.hold]
    under_way = {task.path for task in working + handed_in}
    waiting = (task for task in own if task.path not in under_way and why_not_ready(s, task))
    notes = "".join(
        f"- #{_text(task.id)} {_text(mention.text)}\n"
        for task, mention, seen in mentions_for(s, agent)
        if not seen or task.status not in CLOSED
    )
    parts = [
        _section(s, "Working on", working),
        _section(s, "To review", queues.to_review(agent), numbered=True),
        _section(s, "Up next", queues.ready(agent), numbered=True),
        _section(s, "Waiting or held", waiting),
        _section(s, "Handed in", handed_in),
        f"\n## Notes for you\n\n{notes}" if notes else "",
    ]
    return f"# Queue: {_text(agent.name)}\n" + ("".join(parts) or "\nNothing to do.\n")
