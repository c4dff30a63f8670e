"""What a runner is told, as `spec.json`. Plain dicts, since a runner has no room for msgspec."""

from typing import Any, NotRequired, TypedDict

SETUP = "setup"  # that step's name


class Terms(TypedDict, total=False):
    """What an agent's step runs under. A worker of the first release gives none of it."""

    call: dict[str, Any]  # for a preset to make its command line from, in the place of `argv`
    resume: str | None  # the conversation to go on with
    used: dict[str, Any]  # what has been counted of it
    prices: dict[str, float | None] | None
    answer_wait: float | None
    requests_made: int  # by the task's earlier runs
    patience: float
    always_allowed: str  # the file of what the operator has allowed for good


class Trip(TypedDict):
    """Steps that another machine carries out. Their paths are filled in there."""

    machine: str
    settings: dict[str, Any]  # as `settings.Machine`
    memory: int  # for its engine to set aside
    prefers: str | None  # a node
    insists: bool  # on that node while it is merely full
    avoids: list[str]  # nodes, unless no other has room
    thread_on: str | None  # the node on which an agent's conversation can be resumed
    program: tuple[str, str | None] | None  # that a node must have, and the PATH to find it on
    board: str  # its id
    run: str
    repository: str  # a name for it, under which the node keeps its objects
    slot: str  # a name for the clone's folder, which an agent's conversation may be tied to
    returns: bool  # what is changed in the clone comes home
    workdirs: list[str]  # home's folders that have what the clone's workdir has
    files: dict[str, str]  # to send along: from the path at home, to one in the node's MUSTER_BOARD
    task_file: str  # of those, the one that is sent again whenever it changes
    variables: dict[str, str]
    steps: list["Step"]


class Step(TypedDict):
    name: str
    argv: list[str]
    cwd: str
    env: NotRequired[dict[str, str]]
    unset: NotRequired[list[str]]  # only a worker of the first release gives it
    preset: NotRequired[str | None]
    prompted: NotRequired[bool]  # an agent's step
    terms: NotRequired[Terms]
    silence: NotRequired[float | None]
    announce: NotRequired[str]  # a line for the log
    failure: NotRequired[str]  # put before the cause if it fails
    for_the_agent: NotRequired[str]  # if it fails, the prompt gets this and its output
    own: NotRequired[bool]  # one of Muster's steps, whose last line is the cause if it fails
    shielded: NotRequired[bool]  # a stop waits for it
    judges: NotRequired[bool]  # its whole answer is wanted, not just the last words
    retries: NotRequired[int]  # how often it is run again if it fails
    always: NotRequired[bool]  # runs even after a failure, and cannot fail the run
    trip: NotRequired[Trip]  # `argv` then packs and unpacks, given one more word


class Spec(TypedDict):
    steps: list[Step]
    run_time: float
    log_size: int
    ignored: list[str]  # changes to these paths are no sign of life
    withheld: NotRequired[list[str]]  # variables that only Muster's own steps are given
    variables: NotRequired[dict[str, str]]  # its own, should the runner have to be started again
    spooled: NotRequired[bool]  # this is a node, and the output is for home to fetch


class StepResult(TypedDict):
    """With what holds for the whole run, such as its usage, this is `store.runs.Result`."""

    ok: bool
    step: NotRequired[str]
    exit_code: NotRequired[int | None]
    stopped: NotRequired[bool]
    message: NotRequired[str]
    cause: NotRequired[str]
    tail: NotRequired[str]
    unreachable: NotRequired[bool]
    unfit: NotRequired[bool]
    fault: NotRequired[str | None]
    resets_at: NotRequired[float | None]
