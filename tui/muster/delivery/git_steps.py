"""A run's git work in its task's worktree: `python -m muster.delivery.git_steps STEP RUN`.

Every step can be killed and run again. A hand-off waits for several, so each imports only its own.
"""

import gc
import os
import sys

import msgspec
from msgspec.structs import replace

from muster.forges.connect import Origin
from muster.git import commands
from muster.git.catch_up import catch_up, take_in_pull, unmerged
from muster.git.collect import tidy
from muster.git.messages import Summary
from muster.git.unfit import Conflict, MustWait, Refused, Unfit, Unreachable, how_to_resolve
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, describe
from muster.model.pull import PullRequest
from muster.model.record import HandIn
from muster.model.seal import Omission
from muster.model.text import shown_path
from muster.store import run_layout as layout
from muster.store.files import read_bytes
from muster.store.records import load_json, save_json
from muster.store.runs import Facts
from muster.store.store import Store


class Job(msgspec.Struct):
    workspace: Workspace
    hand_in: HandIn = HandIn(0, 0)
    setup: bool = False  # whether the `setup` command follows the step that opens the worktree
    origin: Origin | None = None
    out_of_reach: bool = False  # it is known to be, so no work waits for it to answer
    summary: Summary | None = None
    pull: PullRequest | None = None
    commits_board: bool = False


class Steps:
    def __init__(self, job: Job, folder: str) -> None:
        self.job, self.space, self.folder = job, job.workspace, folder
        self.tree = Worktree(job.workspace)
        self.facts = load_json(os.path.join(folder, layout.FACTS), Facts) or Facts()

    def found(self, **facts: object) -> None:
        self.facts = replace(self.facts, **facts)
        save_json(os.path.join(self.folder, layout.FACTS), self.facts)

    def run(self, step: str) -> None:
        commands.patience = None
        try:
            try:
                getattr(self, step)()
            except Unfit as unfit:
                self.found(unfit=unfit.advice)
                raise
            except Conflict as conflict:
                self.found(conflicts=tuple(map(shown_path, conflict.paths)))
                raise
            except MustWait as wait:
                self.found(obstacle=wait.obstacle, target_moved=wait.obstacle is None)
                raise
            except Unreachable as down:
                self.found(outage=down.message)
                raise
            except Refused as refused:
                self.found(refusal=refused.message, not_before=refused.not_before)
                raise
        except (OSError, MusterError) as error:
            sys.exit(describe(error))
        os.sync()  # what follows relies on files and an agent's commits, which git does not sync

    def prepare(self) -> None:
        prepare_for_run(self.tree, self.job, self.folder)
        self._before_setup()

    def open(self) -> None:
        tidy(self.tree)
        self._before_setup()

    def _before_setup(self) -> None:
        if self.job.setup:
            from muster.git.after_setup import before_setup

            before_setup(self.tree, self.job.hand_in.artifacts, self.folder)

    def after_setup(self) -> None:
        from muster.git.after_setup import note_setup

        self.put_work_back()
        note_setup(self.tree)

    def put_work_back(self) -> None:
        from muster.git.after_setup import put_saved_work_back

        put_saved_work_back(self.tree, self.folder)

    def seal(self) -> None:
        handed = self.job.hand_in
        if handed.commit:
            tidy(self.tree)
        else:
            from muster.operations import seals

            handed = seals.of_worktree(Store(self.space.board), self.tree, handed)
            self.found(commit=handed.commit, base=handed.base, seal=handed.seal)
        self.tree.expect_outputs(Omission.GATE)


def prepare(tree: Worktree, origin: Origin | None) -> str | None:
    """Make the worktree, or take up the old one as it is, brought up to date if it is clean.

    Returns why nothing could be fetched first, which holds no work up.
    """
    trouble = origin and origin.try_to_fetch(tree.space.target or "", tree.space.pull_refs)
    tidy(tree)
    take_in_pull(tree)
    catch_up(tree)
    return trouble or None


def prepare_for_run(tree: Worktree, job: Job, folder: str) -> None:
    if trouble := prepare(tree, None if job.out_of_reach else job.origin):
        print(f"starting from {tree.space.target_name} as it was last fetched: {trouble}")
    if news := untold_conflict(tree, read_bytes(os.path.join(folder, layout.PROMPT)).decode()):
        from muster.runs.liaison import add_to_prompts

        add_to_prompts(folder, f"## Before all of that, resolve a conflict\n\n{news}\n")


def untold_conflict(tree: Worktree, told: str) -> str | None:
    """Catching up can meet one after the work was sent back for something else."""
    advice = how_to_resolve(paths) if (paths := unmerged(tree.path)) else ""
    return None if advice in told else advice


def read_job(folder: str) -> Job:
    return msgspec.json.decode(read_bytes(os.path.join(folder, layout.JOB)), type=Job)


def main(kind: type[Steps], step: str, folder: str) -> None:
    gc.freeze()  # or exiting would search all that was imported for garbage
    try:
        steps = kind(read_job(folder), folder)
    except (OSError, MusterError) as error:
        sys.exit(describe(error))
    steps.run(step)
    if steps.facts.merged or steps.facts.nothing_to_merge or steps.facts.pull:
        sys.exit(layout.NOTHING_LEFT)


if __name__ == "__main__":
    main(Steps, *sys.argv[1:])
