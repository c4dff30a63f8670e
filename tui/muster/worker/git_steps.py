"""The git steps, as a run of the first release starts them after an upgrade."""

import os
import sys

import msgspec
from msgspec.structs import replace

from muster.delivery.git_steps import Job
from muster.delivery.merge_steps import MergeSteps
from muster.git.collect import collect
from muster.git.commands import answer, run_git
from muster.git.repository import current_branch
from muster.git.workspace import Workspace, first_release_target
from muster.model.record import HandIn
from muster.model.seal import Omission
from muster.store import run_layout as layout
from muster.store.files import read_bytes


class _OldJob(msgspec.Struct):
    workspace: Workspace
    commit: str | None = None


class _OldSteps(MergeSteps):
    """With no seal, `clean_up` leaves the worktree. The worker copies its artifacts first."""

    def open_worktree(self) -> None:
        self.open()

    def note_litter(self) -> None:
        self.tree.notes.maker = Omission.SETUP
        self.after_setup()

    def collect(self) -> None:
        found = collect(self.tree)
        self.found(commit=found.content, base=found.base)

    def note_gate_litter(self) -> None:
        if self.facts.commit:
            self.tree.notes.maker = Omission.GATE
            self.tree.note_outputs()

    def merge(self) -> None:
        super().merge()
        if self.facts.merged or self.facts.nothing_to_merge:  # its gate runs all the same
            space = self.space
            run_git(space.repository, "worktree", "add", "-fd", space.scratch, str(space.target))

    def advance(self) -> None:
        if self.facts.merged or self.facts.nothing_to_merge:
            self.found(merged=True)
        else:
            super().advance()


def main(step: str, folder: str) -> None:
    old = msgspec.json.decode(read_bytes(os.path.join(folder, layout.JOB)), type=_OldJob)
    space, repository = old.workspace, old.workspace.repository
    target = first_release_target(repository, space.branch) or space.target
    space = replace(
        space,
        target=target or current_branch(repository),
        board=os.environ.get("MUSTER_BOARD", ""),
        name=os.path.basename(space.worktree).removeprefix("task-"),
        last_seal=old.commit,
    )
    base = old.commit and answer(repository, "merge-base", old.commit, f"refs/heads/{space.target}")
    _OldSteps(Job(space, HandIn(0, 0, commit=old.commit, base=base)), folder).run(step)


if __name__ == "__main__":
    main(*sys.argv[1:])
