"""What a status cannot say about a task. Stored as `.muster/tasks/<id>.json`."""

from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from muster.model.comment import Comment
from muster.model.gates import Doubt
from muster.model.pull import PullRequest, PullState
from muster.model.reasons import Reason
from muster.model.seal import Place, Seal
from muster.model.task import Stamp

RECORD_VERSION = 2


class RunKind(StrEnum):
    """From GATE on, the stages between a hand-in and done."""

    WORK = "work"
    TAKE = "take"  # the operator, in the agent's place
    PULLED = "pulled"  # work outside any run, known only by what `spend` reported of it
    GATE = "gate"
    BASELINE = "baseline"  # the gate, on the target alone
    REVIEW = "review"
    PUBLISH = "publish"  # as a pull request
    MERGE = "merge"
    ON_APPROVED = "on_approved"


class RunOutcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    STOPPED = "stopped"
    LIMIT = "limit"  # the account's usage limit
    OUTAGE = "outage"
    LOGIN = "login"
    BUDGET = "budget"  # stopped at one of the operator's limits on spending
    UNSTARTED = "unstarted"
    LOST = "lost"  # with the machine that it was on, or with the link to it


class HoldKind(StrEnum):
    GAVE_UP = "gave_up"
    STOPPED = "stopped"
    QUESTION = "question"
    TAKEN = "taken"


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

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*(b if a is None else a + (b or 0) for a, b in pairs))

    def __sub__(self, part: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(part), strict=True)
        return Usage(*(a and max(0, a - (b or 0)) for a, b in pairs))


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
    usage: Usage = Usage()  # while it is open, only what `spend` has reported
    told: bool = False  # so its intent may be from before the operator's word
    carried: Usage = Usage()  # how much it had used by the midnight in `carried_at`
    carried_at: float | None = None
    flakes: int = 0  # how often its gate failed before it passed
    machine: str | None = None  # None at home
    node: str | None = None  # where that machine put it; `Live` has it while the run is open
    lease: float | None = None  # how long it goes on there without word from home
    left: str = ""  # what of its work did not come home


class Thread(Struct, frozen=True, omit_defaults=True, gc=False):
    """The conversation that the task's next run goes on with."""

    id: str
    preset: str
    agent: str
    used: Usage = Usage()  # so far, for a tool that reports a conversation's total
    node: str | None = None  # that has it; None at home


class Lease(Struct, frozen=True, omit_defaults=True, gc=False):
    agent: str
    renewed: float
    restated: float = 0  # when the worker, not the agent, last renewed the claim in the file


class GateResult(Struct, frozen=True, gc=False):
    ok: bool
    output: str


class Refusal(Struct, frozen=True, gc=False):
    """The remote or the forge would not take the work. It is offered again later."""

    cause: str
    until: float
    strikes: int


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
    seal: Seal | None = None
    landed: str | None = None  # the commit that took it into the target
    target: str | None = None  # the branch that it landed on
    shipped: bool = False
    final: bool = False  # the task was finished on it
    returned: str = ""  # why there is another revision; its first line can stand alone
    refused: tuple[str, ...] = ()  # what its author asked for in vain
    by_operator: bool = False  # who made this revision; `author` gets it back if it fails
    doubt: Doubt | None = None
    setup_failed: bool = False  # before its gate, so the next time its author gets it back
    gate_on_target: bool = False  # its gate is to run on it merged with the target's tip
    refusal: Refusal | None = None
    merge_asked: bool = False  # the operator has approved its pull request
    merge_forced: bool = False  # whatever its checks and reviews say
    reverts: str | None = None  # the task that it takes back; Muster made it, so nobody reviews it

    @property
    def content(self) -> str | None:
        """What git holds of it: a commit, or a shared folder's tree."""
        return self.commit or (self.seal.tree if self.seal else None)

    @property
    def is_empty(self) -> bool:
        return bool(self.seal and self.seal.empty and not self.artifacts)


class Obstacle(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something outside the board that the next step waits on, at no cost in attempts."""

    code: Reason
    text: str
    advice: str
    paths: tuple[str, ...] = ()


class Verdict(Struct, frozen=True, omit_defaults=True, gc=False):
    by: str
    seat: str  # the entry of `review` that this answers
    approved: bool
    revision: int
    at: float
    text: str = ""
    comments: tuple[Comment, ...] = ()
    proposed: tuple[str, ...] = ()  # the keys of the tasks that it accepts or withdraws


class Finish(Struct, frozen=True, omit_defaults=True, gc=False):
    """One time that a task was done. A repeating task has many."""

    at: float
    author: str | None = None
    note: str = ""  # its start
    artifacts: tuple[str, ...] = ()
    base: str | None = None
    content: str | None = None
    approved_by: tuple[str, ...] = ()  # the operator also approves by moving it to done
    mixed: bool = False  # as `Seal.mixed`
    urgent: bool = False  # not for a client: the note names the operator, or a revert's reason
    reverted: bool = False


class Held(Struct, frozen=True, omit_defaults=True, gc=False):
    """Who wrote the task's `blocked:` line. Stale once that line is gone or changed."""

    kind: HoldKind
    by: str
    reason: str
    whole: str = ""  # a question, if that line could not hold it as it was asked
    asked: float = 0  # when, since the same question may be asked again


class FileChange(Struct, frozen=True, gc=False):
    """The edit that goes with this record. It is still owed while the file has this stamp."""

    stamp: Stamp
    fields: dict[str, Any]
    note: str | None = None
    staged: str | None = None  # the file's new copy, which is there until it is renamed into place


class Written(Struct, frozen=True, omit_defaults=True, gc=False):
    """The newest state of the task's file that Muster knows. An older copy is told by it."""

    updated: float | None
    column: str
    status: str | None
    priority: str = "medium"
    assignees: tuple[str, ...] = ()
    hold: str | None = None
    claimed_by: str | None = None
    claimed_at: float | None = None
    depends_on: tuple[str, ...] = ()
    blocked_by: tuple[str, ...] = ()
    scheduled_for: float | None = None
    cron_last_run: float | None = None
    completed: float | None = None
    project: str | None = None


class Identity(Struct, frozen=True, omit_defaults=True, gc=False):
    """Which file a record is about, since ids are used again and git puts back old copies."""

    titles: tuple[str, ...]  # its first, and its latest few
    file_name: str
    checksum: int
    written: Written
    replaced: tuple[int, ...] = ()  # checksums of older copies that `updated` does not give away


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    version: int
    created: float | None = None  # the task's, to tell tasks apart where ids are reused
    identity: Identity | None = None
    project: str | None = None  # whose settings its work went by; see `Board.worked_in`
    lease: Lease | None = None
    run: Run | None = None  # stays set until its processes are gone
    in_review: bool = False  # the hand-in has been neither finished nor sent back
    hand_in: HandIn | None = None
    earlier: tuple[HandIn, ...] = ()  # sealed revisions before it, until the task is done
    verdicts: tuple[Verdict, ...] = ()
    comments: tuple[Comment, ...] = ()  # each waits for its writer's verdict
    shown: tuple[tuple[str, int], ...] = ()  # the revision that each judge last looked at
    branch: str | None = None  # set until it is merged
    place: Place | None = None
    kept: tuple[Place, ...] = ()  # earlier ones, whose worktree or branch was not safe to remove
    pull: PullRequest | None = None  # the latest; see `own_pull`
    obstacle: Obstacle | None = None
    mentions: tuple[int, ...] = ()  # checksums of those that its claim or review has carried
    reserved: Lease | None = None  # the author that rework goes back to
    feedback: str | None = None  # what the next prompt must say: a rejection, gate output
    returned: str = ""  # the same in short, for whoever judges the next hand-in
    thread: Thread | None = None
    attempts: int = 0
    rounds: int = 0
    launches: int = 0
    added: int = 0  # tasks, by whoever last began to work on it or to review it
    requests: int = 0  # so that no two of its runs give one number to a request
    counted_from: int = 0  # the first of `runs` that limits.task_cost counts
    retry_at: float | None = None
    held: Held | None = None
    finished: float | None = None
    finishes: tuple[Finish, ...] = ()
    runs: tuple[Run, ...] = ()
    change: FileChange | None = None
    former: tuple["Record", ...] = ()  # of other tasks that have had this id
    unreadable: str | None = None  # never stored: why the stored record could not be read

    @property
    def working(self) -> str | None:
        """The agent that Muster gave the task to, while that claim stands."""
        if self.lease:
            return self.lease.agent
        run = self.run
        return run.agent if run and run.kind == RunKind.WORK and run.stop_at is None else None

    @property
    def last_worker(self) -> str | None:
        """The agent of the last run of work that has ended."""
        return next((run.agent for run in reversed(self.runs) if run.kind == RunKind.WORK), None)

    @property
    def taken(self) -> bool:
        at_it = self.run and self.run.kind == RunKind.TAKE
        return bool(at_it or (self.held and self.held.kind == HoldKind.TAKEN))

    @property
    def own_pull(self) -> PullRequest | None:
        """Not one from before the task was finished or started over."""
        return (
            self.pull if self.pull and self.place and self.pull.place == self.place.name else None
        )

    @property
    def merged_on_forge(self) -> bool:
        """The open hand-in is what was merged there."""
        pull, handed = self.own_pull, self.hand_in
        merged = pull and pull.state == PullState.MERGED and self.in_review
        return bool(merged and pull and handed and handed.commit == pull.pushed)

    @property
    def open(self) -> bool:
        """True while a hand-written `done` would skip a step."""
        return bool(self.in_review or self.branch or self.unreadable or self.working)


NO_RECORD = Record(RECORD_VERSION)
