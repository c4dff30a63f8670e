"""A run's folder, `.muster/runs/<run id>/`, and reading the output in it."""

import os
from typing import NamedTuple

from msgspec import Struct

from muster.model.errors import MusterError
from muster.model.pull import PullRequest
from muster.model.record import Obstacle, Record, Run, RunOutcome, Usage
from muster.model.seal import Seal
from muster.model.text import printable
from muster.store import run_layout as layout
from muster.store.files import is_locked
from muster.store.records import load_json
from muster.store.store import Store


class Result(Struct, frozen=True):
    """What a runner records when it ends."""

    ok: bool = False
    ended: float = 0
    step: str = ""  # the last one that was started
    exit_code: int | None = None
    stopped: bool = False  # by a signal to the runner
    clean: bool = False  # the runner saw that none of its processes is left
    message: str = ""
    cause: str = ""
    tail: str = ""  # the end of that step's output
    fault: RunOutcome | None = None
    resets_at: float | None = None
    usage: Usage = Usage()
    conversation: str | None = None
    requests_made: int = 0  # with those of the task's earlier runs
    refused: tuple[str, ...] = ()  # what the agent was not let do
    flaked: tuple[str, ...] = ()  # the end of the gate's output, each time before it passed
    # From another machine:
    node: str | None = None
    unreachable: bool = False  # it could not take the run, for `cause`
    unfit: bool = False  # so little of its work came home that it cannot be handed in
    left: str = ""  # what did not come home


class Facts(Struct, frozen=True, omit_defaults=True):
    """What a run's git steps found. A run of the first release may have written it."""

    commit: str | None = None  # what was sealed or, in a merge, the merged result
    base: str | None = None
    seal: Seal | None = None
    merged: bool = False
    nothing_to_merge: bool = False
    outputs: tuple[str, ...] = ()  # what the gate changed in the scratch worktree
    conflicts: tuple[str, ...] = ()
    unfit: str | None = None  # how the author is to mend work that cannot be handed in
    obstacle: Obstacle | None = None
    overlap: tuple[str, ...] = ()
    target_moved: bool = False
    outage: str | None = None  # why the remote could not be reached
    refusal: str | None = None  # why it, or the forge, did not take the work
    not_before: float = 0  # by the forge's rate limit
    pull: PullRequest | None = None
    reseal: str | None = None  # why the sealed commit cannot go on its pull request


class Line(NamedTuple):
    time: str  # local, HH:MM:SS
    kind: str  # said, tool, result, usage, limit, notice, asks or told
    text: str


def run_path(store: Store, run_id: str, *name: str) -> str:
    return store.private("runs", run_id, *name)


def is_alive(store: Store, run_id: str) -> bool:
    return is_locked(run_path(store, run_id, layout.LOCK))


def read_result(store: Store, run_id: str) -> Result | None:
    try:
        return load_json(run_path(store, run_id, layout.RESULT), Result)
    except MusterError:
        return None  # cut short by a power loss


def read_facts(store: Store, run_id: str) -> Facts:
    try:
        return load_json(run_path(store, run_id, layout.FACTS), Facts) or Facts()
    except MusterError:
        return Facts()


def all_runs(record: Record) -> list[Run]:
    """Oldest first, with the open run last."""
    return [*record.runs, record.run] if record.run else list(record.runs)


class Output:
    """Follows one run's output. Reading is bounded however much the agent prints."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.path = run_path(store, run_id, layout.OUTPUT)
        self._position = (0, 0)  # the inode, which changes when the log is cut, and an offset

    def read(self, limit: int | None = None) -> list[Line]:
        """Lines since the last call. With `limit`, only those in the last so many bytes."""
        try:
            with open(self.path, "rb") as file:
                info = os.fstat(file.fileno())
                inode, start = self._position
                if inode != info.st_ino or start > info.st_size:  # an inode may be used again
                    start = 0
                if limit is not None and info.st_size - start > limit:
                    file.seek(info.st_size - limit)
                    start = file.tell() + len(file.readline())
                file.seek(start)
                data = file.read(max(0, info.st_size - start))  # the skipped line may have grown
        except FileNotFoundError:
            return []
        data = data[: data.rfind(b"\n") + 1]
        self._position = (info.st_ino, start + len(data))
        return [_parse(line) for line in data.decode(errors="replace").split("\n")[:-1]]


def _parse(line: str) -> Line:
    time, kind, text = line[:8], line[9 : layout.TEXT_COLUMN], line[layout.TEXT_COLUMN :]
    return Line(printable(time), printable(kind).strip(), printable(text))
