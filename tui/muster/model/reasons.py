"""Why a task stands where it does, and what can need a person. The values appear in JSON."""

from enum import StrEnum, auto
from typing import NamedTuple


class Reason(StrEnum):
    # In the task itself
    PROBLEM = auto()
    REWOUND = auto()
    SHELVED = auto()
    HELD = auto()
    STATUS = auto()
    PROPOSED = auto()
    GOAL = auto()
    CYCLE = auto()
    BAD_DEPENDENCY = auto()
    DEPENDENCY = auto()
    UNBLOCKING = auto()
    CLAIMED = auto()
    STOPPING = auto()
    ASKING = auto()
    TAKEN = auto()
    SCHEDULED = auto()
    RETRY = auto()
    TASK_COST = auto()
    LAUNCHES = auto()
    LAUNCHES_PER_HOUR = auto()
    # In the team
    RESERVED = auto()
    NO_AGENT = auto()
    AGENT_BUSY = auto()
    AGENT_PAUSED = auto()
    LOGIN = auto()
    USAGE_LIMIT = auto()
    OUTAGE = auto()
    # In the board's limits, and the machine
    PAUSED = auto()
    AWAITING_REVIEW = auto()
    WORKSPACE = auto()
    WIP_LIMIT = auto()
    RUNNING = auto()
    FREE_MEMORY = auto()
    DISK_FULL = auto()
    DAILY_COST = auto()
    DAILY_TOKENS = auto()
    # On another machine
    MACHINE = auto()
    UNPLACED = auto()
    CUT_OFF = auto()
    # Between a hand-in and done
    STAGE = auto()
    NEEDS_REVIEW = auto()
    REVIEWING = auto()
    MERGING = auto()
    REMOTE = auto()
    PULL_REQUEST = auto()
    # In git or the files, found by looking; see `record.Obstacle`
    CHANGED = auto()
    OVERLAP = auto()
    CHECKOUT_BUSY = auto()
    NO_TARGET = auto()
    RED_TARGET = auto()
    # Nothing is in the way
    READY = auto()
    UNCLAIMED = auto()
    WORKING = auto()
    CLOSED = auto()


class Why(NamedTuple):
    code: Reason
    text: str  # a few words, for a card
    advice: str = ""  # the way out
    steady: str = ""  # the text without what changes by the minute, if that differs

    def __str__(self) -> str:
        return f"{self.text}; {self.advice}" if self.advice else self.text


class NeedKind(StrEnum):
    LOGIN = auto()
    BUDGET = auto()
    URGENT = auto()
    PERMISSION = auto()
    QUESTION = auto()
    TAKEN = auto()
    GAVE_UP = auto()
    REVIEW = auto()
    QUEUE_FULL = auto()
    OVERDUE = auto()
    SILENT = auto()
    OVERLAP = auto()
    CHANGED = auto()
    CHECKOUT_BUSY = auto()
    NO_TARGET = auto()
    RED_TARGET = auto()
    REMOTE = auto()
    MACHINE = auto()
    PULL_REQUEST = auto()
    REWOUND = auto()
    BROKEN = auto()
    WORKER = auto()


class ProblemKind(StrEnum):
    FILE = auto()
    DUPLICATE_ID = auto()
    RECORD = auto()
    CYCLE = auto()
    DEPENDENCY = auto()
    CLAIM = auto()


# How a verb that was given inside a run is acknowledged. Once the run has ended it is stale.
WHEN_RUN_ENDS = "when this run ends"
