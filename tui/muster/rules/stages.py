"""The stages between a hand-in and done, in order. `delivery/` has a module to carry out each."""

from collections.abc import Callable
from typing import NamedTuple

from muster.model.board import Board
from muster.model.pull import PullRequest
from muster.model.record import HandIn, Record, Run, RunKind
from muster.model.settings import HUMAN, Settings
from muster.model.task import Task
from muster.rules import remotes, review


class Stage(NamedTuple):
    kind: RunKind
    is_due: Callable[[Board, Task, Record, HandIn], object]
    judges: bool = False  # done by whoever fills the next seat, not by a command
    before_verdicts: bool = False  # nobody can approve until it has passed
    after_verdicts: bool = False  # nobody can reject while it runs
    gates: bool = False  # it runs the gate, if there is one
    moves_target: bool = False
    one_at_a_time: bool = False  # in a repository
    needs_remote: bool = False  # if there is one
    after_merge: bool = False  # it is due even once the forge has merged the work
    needs_quiet_folder: bool = False  # in a shared folder, no agent may work meanwhile
    irrevocable: bool = False  # a hold does not end it, and only a person repeats it


def _gate_is_due(board: Board, task: Task, record: Record, hand_in: HandIn) -> object:
    uncommitted = record.branch and hand_in.commit is None
    return uncommitted or (board.scope(task).gate and not (hand_in.gate and hand_in.gate.ok))


STAGES = (
    Stage(
        RunKind.BASELINE,
        lambda board, task, record, hand_in: record.branch and hand_in.doubt,
        before_verdicts=True,
        gates=True,
        one_at_a_time=True,
    ),
    Stage(RunKind.GATE, _gate_is_due, before_verdicts=True, gates=True, needs_quiet_folder=True),
    Stage(RunKind.REVIEW, review.open_seats, judges=True),
    Stage(RunKind.PUBLISH, remotes.must_publish, after_verdicts=True, needs_remote=True),
    Stage(
        RunKind.MERGE,
        lambda board, task, record, hand_in: record.branch,
        after_verdicts=True,
        gates=True,
        moves_target=True,
        one_at_a_time=True,
        needs_remote=True,
        after_merge=True,
    ),
    Stage(
        RunKind.ON_APPROVED,
        lambda board, task, record, hand_in: board.scope(task).on_approved and not hand_in.shipped,
        after_verdicts=True,
        irrevocable=True,
        after_merge=True,
    ),
)
_BY_KIND = {stage.kind: stage for stage in STAGES}
_WORK = Stage(RunKind.WORK, lambda *_: False, needs_quiet_folder=True)


class Due(NamedTuple):
    stage: Stage
    seat: str | None = None  # whose review it is

    @property
    def needs_person(self) -> bool:
        return self.seat == HUMAN


def due(board: Board, task: Task, record: Record) -> Due | None:
    """None when nothing is left. It is derived, never stored, so no crash can skip a stage."""
    hand_in, merged = review.hand_in_of(task, record), record.merged_on_forge
    for stage in STAGES:
        if (stage.after_merge or not merged) and stage.is_due(board, task, record, hand_in):
            seat = review.open_seats(board, task, record, hand_in)[0] if stage.judges else None
            return Due(stage, seat)
    return None


def stage_of(run: Run) -> Stage:
    """What holds for a run of this kind. Work comes before the stages, but has a row too."""
    return _BY_KIND.get(run.kind, _WORK)


def can_be_called_off(run: Run | None) -> bool:
    return not (run and stage_of(run).irrevocable)


def awaited_pull(board: Board, task: Task) -> PullRequest | None:
    """The pull request, if its merge is all that the task still waits for."""
    record = board.record(task)
    pull = remotes.awaited_pull(board, task, record)
    next_up = due(board, task, record) if pull else None
    return pull if next_up and next_up.stage.moves_target else None


def label(kind: RunKind, settings: Settings) -> str:
    """With no gate set, that stage only commits the work."""
    if kind == RunKind.BASELINE:
        return "target's gate"
    return "commit" if kind == RunKind.GATE and not settings.gate else kind
