"""What a runner is told, as `spec.json`. Plain dicts, since a runner has no room for msgspec."""

from typing import NotRequired, Required, TypedDict


class Step(TypedDict, total=False):
    name: Required[str]
    argv: Required[list[str]]
    cwd: Required[str]
    env: dict[str, str]
    unset: list[str]
    preset: str | None  # whose parser reads the output
    prompted: bool  # gets the prompt on stdin
    silence: float | None
    announce: str  # a line for the log
    failure: str  # put before the cause if it fails
    own: bool  # one of Muster's steps, whose last line is the cause if it fails
    shielded: bool  # a stop waits for it
    judges: bool  # its whole answer is wanted, not just the last words
    always: bool  # runs even after a failure, and cannot fail the run


class Spec(TypedDict):
    steps: list[Step]
    run_time: float
    log_size: int
    ignored: list[str]  # changes to these paths are no sign of life


class StepResult(TypedDict):
    """With the run's usage and time, this is `store.runs.Result`."""

    ok: bool
    step: NotRequired[str]
    exit_code: NotRequired[int | None]
    stopped: NotRequired[bool]
    message: NotRequired[str]
    cause: NotRequired[str]
    tail: NotRequired[str]
    fault: NotRequired[str | None]
    resets_at: NotRequired[float | None]
