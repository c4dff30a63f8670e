"""What Muster has to remember about a worktree. It lies beside it, as `<worktree>.json`."""

import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from muster.model.seal import Omission
from muster.store.files import read_if_there, remove_file, write_atomic
from muster.store.fingerprints import Fingerprint


class Output(NamedTuple):
    """A change that is not the author's."""

    maker: Omission
    fingerprint: Fingerprint
    commit: str | None  # has the author's version of the file, if there is one
    blob: str | None = None  # a tracked file as setup left it
    follows: bool = False  # from the work, as a lock file does; so its author may claim it


@dataclass
class Notes:
    set_up: bool = False
    first_outputs: list[str] | None = None  # of the task's first `setup` that passed, anywhere
    outputs: dict[str, Output] = field(default_factory=dict)
    outputs_on_node: list[str] = field(default_factory=list)  # of a `setup` there, to be named
    maker: Omission | None = None  # whose changes are still to be noted as outputs
    before: list[str] = field(default_factory=list)  # what was uncommitted when that one began
    authors: str | None = None  # a tree with those files as they were, should `setup` change one
    ignored: list[str] = field(default_factory=list)  # what those makers left that git ignores
    ignored_before: list[str] = field(default_factory=list)
    # While the target is brought in: the old head, the target's tip, and the old base.
    updating: list[str] = field(default_factory=list)
    brought_in: str | None = None  # the commit whose conflicts the author is to resolve
    conflicts: dict[str, Fingerprint] = field(default_factory=dict)  # as git left them
    excused: list[str] = field(default_factory=list)  # commits on the target that a person knows of

    def save(self, worktree: str) -> None:
        # Not msgspec, which refuses a file's name that is not UTF-8.
        write_atomic(f"{worktree}.json", json.dumps(asdict(self)).encode())


def read_notes(worktree: str) -> Notes:
    data = read_if_there(f"{worktree}.json")
    stored = json.loads(data or "{}")
    notes = Notes(**stored)
    notes.maker = notes.maker and Omission(notes.maker)
    notes.conflicts = {path: Fingerprint(*one) for path, one in notes.conflicts.items()}
    notes.outputs = {
        path: Output(Omission(maker), Fingerprint(*one), *rest)
        for path, (maker, one, *rest) in stored.get("outputs", {}).items()
    }
    if data is None and (listed := read_if_there(f"{worktree}.litter")):  # the first release's
        notes.set_up = True
        for path, stamp in json.loads(listed).items():
            notes.outputs[path] = Output(Omission.SETUP, Fingerprint(stamp or (), None), None)
    return notes


def forget(worktree: str) -> None:
    for suffix in (".json", ".litter", ".making"):
        remove_file(worktree + suffix)
