"""Boards that exist only in memory, for the pure rules."""

from muster.model.board import Board, Control, DialectTraits
from muster.model.index import TaskIndex
from muster.model.record import RECORD_VERSION, HandIn, Record, Run, RunKind, RunOutcome
from muster.model.settings import AgentSettings, Limits, Settings
from muster.model.task import PRIORITIES, Status, Task, id_key, id_order
from muster.rules.board_state import BoardState

NOW = 1_800_000_000.0  # 2027-01-15 08:00 UTC
LAUNCHED = AgentSettings(command="true")
REVIEWER = AgentSettings(command="true", role="reviewer")


def task(number, status="todo", *, after=(), priority="medium", **fields):
    key = id_key(str(number))
    return Task(
        id=str(number),
        key=key,
        path=fields.pop("path", f"active/{number}.md"),
        title=f"Task {number}",
        order=f"{PRIORITIES.index(priority)} {id_order(key)}",
        column=status,
        status=Status(status),
        raw_status=status,
        priority=priority,
        depends_on=tuple(map(str, after)),
        **fields,
    )


def record(**fields):
    return Record(version=RECORD_VERSION, **fields)


def handed_in(*, author="eng", hand_in=None, **fields):
    """The record of a task in review. `hand_in` holds more fields for its HandIn."""
    handed = HandIn(**{"revision": 1, "at": NOW - 60, "author": author, **(hand_in or {})})
    return record(in_review=True, hand_in=handed, **fields)


def running(kind=RunKind.WORK, agent="eng", **fields):
    return Run(id="open", kind=kind, started=NOW - 10, agent=agent, **fields)


def ran(started, *, agent="eng", kind=RunKind.WORK, outcome=RunOutcome.OK, **fields):
    fields = {"ended": started, **fields}
    return Run(id=str(started), kind=kind, started=started, agent=agent, outcome=outcome, **fields)


def state(
    *tasks, records=None, limits=None, control=None, traits=None, worker=None, now=NOW, **more
):
    """`records` go by task id. `more` are settings, which by default have one agent, eng."""
    settings = Settings(**{"agents": {"eng": LAUNCHED}, "limits": Limits(**(limits or {})), **more})
    board = Board(
        TaskIndex(tasks),
        {id_key(str(number)): one for number, one in (records or {}).items()},
        settings,
        traits or DialectTraits(),
        control or Control(),
        worker,
    )
    return BoardState(board, now)


def ids(tasks):
    return [int(one.id) for one in tasks]
