"""BOARD.md, STATS.md and queues/<agent>.md. They show no times, so they rarely change."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from muster.model.reasons import Reason
from muster.model.settings import NAME_PATTERN, Agent
from muster.model.spelling import local_due
from muster.model.task import ARCHIVED, BLOCKED, CLOSED, IN_PROGRESS, REVIEW, TODO, Task
from muster.model.text import as_code, in_markdown
from muster.rules.board_state import BoardState
from muster.rules.columns import columns
from muster.rules.explain import explain
from muster.rules.mentions import mentions_for
from muster.rules.queues import UNASSIGNED, Queues
from muster.rules.readiness import why_not_ready
from muster.store import briefing
from muster.store.files import read_if_there, write_atomic
from muster.store.generated import MARK, is_ours
from muster.store.store import Store

ROWS = 100  # a section; `muster list` has the rest
_IN_DETAIL, _APPROVED, _LONG = 10, 10, 2000
_TIMELESS = {Reason.RETRY: "waits to retry", Reason.SCHEDULED: "scheduled for later"}
_STEADY = (
    Reason.PROBLEM,
    Reason.REWOUND,
    Reason.SHELVED,
    Reason.HELD,
    Reason.DEPENDENCY,
    Reason.BAD_DEPENDENCY,
    Reason.CYCLE,
    Reason.PROPOSED,
    Reason.GOAL,
)


def write_pages(store: Store, s: BoardState) -> None:
    store.generated.ignore()
    queues = Queues(s)
    names = [name for name in queues.owners() if re.fullmatch(NAME_PATTERN, name)]
    pools = {agent.pool.lower() for agent in s.team.values()} - s.team.keys()
    pages = {"BOARD.md": _board(s), "STATS.md": _stats(s, queues)}
    approved = _approved(s)
    for name in names:
        if name.lower() not in pools:
            agent = s.board.agent(name)
            pages[f"queues/{name}.md"] = _queue(store, s, queues, agent) + approved.get(
                name.lower(), ""
            )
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


def _row(s: BoardState, task: Task) -> str:
    facts = [task.project] if task.project else []
    if not (task.status in CLOSED or task.broken):
        facts += [task.priority, *([f"due {local_due(task.due)}"] if task.due else [])]
    if owner := s.owner(task):
        facts.append(owner)
    if s.status(task) == REVIEW and not task.hold:
        stage = explain(s, task)
        facts.append(stage.steady or stage.text)
    elif task.status not in CLOSED and (why := why_not_ready(s, task)):
        facts += [why.text] if why.code in _STEADY else filter(None, [_TIMELESS.get(why.code)])
    detail = f" ({in_markdown(', '.join(facts))})" if facts else ""
    return f"#{in_markdown(task.id)} {in_markdown(task.title)}{detail}"


def _section(
    s: BoardState,
    title: str,
    tasks: Iterable[Task],
    *,
    numbered: bool = False,
    details: Callable[[Task], Iterable[str]] = lambda _: (),
) -> str:
    shown = list(islice(tasks, ROWS + 1))
    rows = [
        f"{f'{number}.' if numbered else '-'} {_row(s, task)}\n"
        + "".join(f"    - {line}\n" for line in (details(task) if number <= _IN_DETAIL else ()))
        for number, task in enumerate(shown[:ROWS], 1)
    ]
    more = "\nMore follow; see `muster list`.\n" if len(shown) > ROWS else ""
    return f"\n## {title}\n\n{''.join(rows)}{more}" if rows else ""


def _board(s: BoardState) -> str:
    parts = [f"# {in_markdown(s.board.name)}\n"]
    for column, tasks in columns(s):
        title = f"{in_markdown(column.title)} ({len(tasks)})"
        if tasks or column.status != ARCHIVED:
            parts.append(_section(s, title, tasks) or f"\n## {title}\n")
    return "".join(parts)


def _stats(s: BoardState, queues: Queues) -> str:
    rows = ["| Agent | Todo | In progress | Blocked | Review |", "|---|--:|--:|--:|--:|"]
    for name in [*queues.owners(), UNASSIGNED]:
        counts = queues.counts(name)
        cells = " | ".join(str(counts[status]) for status in (TODO, IN_PROGRESS, BLOCKED, REVIEW))
        rows.append(f"| {in_markdown(name) or '(unassigned)'} | {cells} |")
    return f"# {in_markdown(s.board.name)}: open tasks by agent\n\n" + "\n".join(rows) + "\n"


def _approved(s: BoardState) -> dict[str, str]:
    """The last section of each author's queue, newest first."""
    board, rows = s.board, dict[str, list[str]]()
    ended = (
        (record.finishes[-1].at if record.finished and record.finishes else record.hand_in.at, key)
        for key, record in board.records.items()
        if record.hand_in and record.hand_in.final
    )
    for _, key in sorted(ended, reverse=True):
        handed, task = board.records[key].hand_in, board.by_key.get(key)
        own = rows.setdefault((handed.author or "").lower() if handed else "", [])
        if (
            len(own) < _APPROVED
            and task
            and handed
            and (record := board.record(task)).hand_in is handed
        ):
            said = [
                f"{one.by}: {one.text}" if one.text else one.by
                for one in record.verdicts
                if one.approved and one.revision == handed.revision
            ]
            by = in_markdown(f" (by {'; '.join(said)})", _LONG) if said else ""
            own.append(f"- #{in_markdown(task.id)} {in_markdown(task.title)} {by}".rstrip() + "\n")
    return {name: f"\n## Approved\n\n{''.join(own)}" for name, own in rows.items() if own}


def _given(store: Store, s: BoardState, task: Task) -> Iterator[str]:
    """What a prompt would add to the task's own text."""
    if feedback := s.board.record(task).feedback:
        yield f"Why it came back: {in_markdown(feedback, _LONG)}"
    for one in briefing.inputs(store, s.board, task):
        if one.note:
            yield in_markdown(f"From #{one.task.id}, {one.author or 'note'}: {one.note}", _LONG)
        for path in one.copies or one.artifacts:
            yield f"File from #{in_markdown(one.task.id)}: {as_code(path)}"


def _queue(store: Store, s: BoardState, queues: Queues, agent: Agent) -> str:
    own, given = queues.own(agent), partial(_given, store, s)
    working = [task for task in own if s.status(task) == IN_PROGRESS and not task.hold]
    handed_in = [task for task in own if s.status(task) == REVIEW and not task.hold]
    under_way = {task.path for task in working + handed_in}
    waiting = (task for task in own if task.path not in under_way and why_not_ready(s, task))
    notes = "".join(
        f"- #{in_markdown(task.id)} {in_markdown(mention.text)}\n"
        for task, mention, seen in mentions_for(s, agent)
        if not seen or task.status not in CLOSED
    )
    parts = [
        _section(s, "Working on", working, details=given),
        _section(s, "To review", queues.to_review(agent), numbered=True),
        _section(s, "Up next", queues.ready(agent), numbered=True, details=given),
        _section(s, "Waiting or held", waiting),
        _section(s, "Handed in", handed_in),
        f"\n## Notes for you\n\n{notes}" if notes else "",
    ]
    return f"# Queue: {in_markdown(agent.name)}\n" + ("".join(parts) or "\nNothing to do.\n")
