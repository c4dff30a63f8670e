"""What a status cannot say about a task. Stored as `.muster/tasks/<id>.json`."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from muster.model.task import Stamp

RECORD_VERSION = 1


class RunKind(StrEnum):
    """All but WORK are stages between a hand-in and done."""

    WORK = "work"
    GATE = "gate"
    REVIEW = "review"
    MERGE = "merge"
    ON_APPROVED = "on_approved"


class RunOutcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    STOPPED = "stopped"
    LIMIT = "limit"  # the account's usage limit
    LOGIN = "login"
    UNSTARTED = "unstarted"


class HoldKind(StrEnum):
    GAVE_UP = "gave_up"
    STOPPED = "stopped"
    QUESTION = "question"


class IntentVerb(StrEnum):
    SUBMIT = "submit"
    APPROVE = "approve"
    REJECT = "reject"


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """None is unknown, which is not the same as zero."""

    input: int | None = None  # includes the cached ones
    cached: int | None = None
    output: int | None = None
    cost: float | None = None


class Intent(Struct, frozen=True, omit_defaults=True, gc=False):
    """A submit, approve or reject from inside a run, applied when the run ends."""

    verb: IntentVerb
    text: str = ""
    artifacts: tuple[str, ...] = ()


class Run(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    kind: RunKind
    started: float
    agent: str | None = None
    intent: Intent | None = None
    stop_at: float | None = None  # set once its result is no longer wanted
    ended: float | None = None
    outcome: RunOutcome | None = None
    cause: str = ""
    usage: Usage = Usage()


class Lease(Struct, frozen=True, gc=False):
    agent: str
    renewed: float


class GateResult(Struct, frozen=True, gc=False):
    ok: bool
    output: str


class HandIn(Struct, frozen=True, omit_defaults=True, gc=False):
    revision: int  # counts this task's hand-ins
    at: float
    author: str | None = None
    note: str = ""
    artifacts: tuple[str, ...] = ()
    adopted: bool = False  # found in review with no record, so somebody must approve it
    wrote_done: bool = False  # the file said done before the task had earned it
    commit: str | None = None  # the branch's tip: what is judged, and what is merged
    base: str | None = None
    gate: GateResult | None = None
    overlap: tuple[str, ...] = ()  # uncommitted files of the operator's that the merge waits on
    shipped: bool = False


class Verdict(Struct, frozen=True, omit_defaults=True, gc=False):
    by: str
    seat: str  # the entry of `review` that this answers
    approved: bool
    revision: int
    at: float
    text: str = ""


class Held(Struct, frozen=True, gc=False):
    """Who wrote the task's `blocked:` line. Stale once that line is gone or changed."""

    kind: HoldKind
    by: str
    reason: str


class FileChange(Struct, frozen=True, gc=False):
    """The edit that goes with this record. It is still owed while the file has this stamp."""

    stamp: Stamp
    fields: dict[str, Any]
    note: str | None = None


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    version: int
    created: float | None = None  # the task's, to tell tasks apart where ids are reused
    lease: Lease | None = None
    run: Run | None = None  # stays set until its processes are gone
    in_review: bool = False  # the hand-in has been neither finished nor sent back
    hand_in: HandIn | None = None
    verdicts: tuple[Verdict, ...] = ()
    branch: str | None = None  # set until it is merged
    reserved: Lease | None = None  # the author that rework goes back to
    feedback: str | None = None  # what the next prompt must say: a rejection, gate output
    attempts: int = 0
    rounds: int = 0
    launches: int = 0
    retry_at: float | None = None
    held: Held | None = None
    finished: float | None = None
    runs: tuple[Run, ...] = ()
    change: FileChange | None = None
    unreadable: str | None = None  # never stored: why the stored record could not be read

    @property
    def working(self) -> str | None:
        """The agent that Muster gave the task to, while that claim stands."""
        if self.lease:
            return self.lease.agent
        run = self.run
        return run.agent if run and run.kind == RunKind.WORK and run.stop_at is None else None

    @property
    def open(self) -> bool:
        """True while a hand-written `done` would skip a step."""
        return bool(self.in_review or self.branch or self.unreadable or self.working)


NO_RECORD = Record(RECORD_VERSION)
