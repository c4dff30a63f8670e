"""The git work of a run, done inside its runner: `python -m muster.delivery.git_steps STEP RUN`.

Every step can be killed and run again.
"""

import os
import sys
from contextlib import AbstractContextManager, suppress

import msgspec
from msgspec.structs import replace

from muster.git import advance, commands, landing
from muster.git.catch_up import catch_up
from muster.git.collect import tidy
from muster.git.repository import changed_between
from muster.git.unfit import Conflict, MustWait, Unfit
from muster.git.workspace import Workspace
from muster.git.worktree import Worktree
from muster.model.errors import MusterError, describe
from muster.model.record import HandIn
from muster.model.seal import Omission
from muster.model.task import DONE, REVIEW
from muster.model.text import shown_path, some_paths
from muster.operations import obstacles, seals
from muster.rules.goals import why_goal_stops
from muster.store import run_layout as layout
from muster.store.artifacts import Copies
from muster.store.files import locked, read_bytes
from muster.store.records import load_json, save_json
from muster.store.runs import Facts
from muster.store.store import Store


class Job(msgspec.Struct):
    workspace: Workspace
    hand_in: HandIn = HandIn(0, 0)
    setup: bool = False  # whether the `setup` command follows the step that opens the worktree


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
        except (OSError, MusterError) as error:
            sys.exit(describe(error))

    # In the task's worktree

    def prepare(self) -> None:
        prepare(self.tree, setup=self.job.setup)

    def open(self) -> None:
        tidy(self.tree)
        if self.job.setup:
            self.tree.expect_outputs(Omission.SETUP)

    def after_setup(self) -> None:
        after_setup(self.tree)

    def seal(self) -> None:
        handed = self.job.hand_in
        if handed.commit:
            tidy(self.tree)
        else:
            handed = seals.of_worktree(Store(self.space.board), self.tree, handed)
            self.found(commit=handed.commit, base=handed.base, seal=handed.seal)
        self.tree.expect_outputs(Omission.GATE)

    # Merging

    def _sealed(self) -> tuple[str, str]:
        handed = self.job.hand_in
        assert handed.base and handed.commit
        return handed.base, handed.commit

    def merge(self) -> None:
        (base, commit), space = self._sealed(), self.space
        advance.recover(space.repository)
        tip = self.tree.target_tip()
        if not changed_between(space.repository, base, commit, space.board_paths):
            self.found(nothing_to_merge=True)
            print("no change was handed in, so there is nothing to merge")
        elif not landing.none_is_there(space.repository, base, commit, tip) and (
            landed := landing.landed_as(space.repository, base, commit, tip)
        ):
            self.found(commit=landed, merged=True)
            print(f"{space.target} has it already")
        else:
            self.found(base=tip, commit=landing.try_merge(space, base, commit, tip))
            os.makedirs(os.path.join(space.scratch, space.subfolder), exist_ok=True)

    def advance(self) -> None:
        """Move the target to exactly what was gated, and only from where it was then."""
        space, facts = self.space, self.facts
        assert facts.base and facts.commit and space.target
        if paths := self._changed_meanwhile():
            raise MustWait(obstacles.of_change(space.task_id, paths, ""))
        if not self._is_still_wanted():
            raise MustWait(None)
        self.found(outputs=landing.changed_in_scratch(space))
        with self._shield():
            message = f"muster: merge task {space.task_id}"
            advance.advance(space.repository, space.target, facts.base, facts.commit, message)
            self.found(merged=True)
        print(f"merged into {space.target}")

    def _is_still_wanted(self) -> bool:
        """No worker may be running to stop this, and none stops it for a file that is away."""
        with suppress(MusterError):  # a muster.yml that is being edited
            board = Store(self.space.board).load()
            task = board.find(self.space.task_id)
            if task is None or task.broken or task.held or board.is_rewound(task):
                return False
            if why_goal_stops(board, task):
                return False
            run = board.record(task).run
            return task.status in (REVIEW, DONE) and run is not None and run.stop_at is None
        return True

    def _changed_meanwhile(self) -> list[str]:
        handed, found = self.job.hand_in, self.tree.differs_from(self._sealed()[1])
        if handed.seal and self.tree.exists:
            copies = Copies(Store(self.space.board), handed.seal.name)
            found += copies.changed(self.space.workdir, handed.artifacts)
        return found

    def clean_up(self) -> None:
        """The scratch worktree always goes; the task's only if all that it holds has landed."""
        with self._shield():
            advance.recover(self.space.repository)
            landing.discard_scratch(self.space)
            if self.job.hand_in.seal and (self.facts.merged or self.facts.nothing_to_merge):
                held = self._changed_meanwhile() or landing.remove_if_landed(
                    self.tree, self.job.hand_in, self.facts.outputs
                )
                if held:
                    print(f"kept {self.space.worktree}: {some_paths(held)} did not land")

    def _shield(self) -> AbstractContextManager[None]:
        os.makedirs(self.folder, exist_ok=True)
        return locked(os.path.join(self.folder, layout.SHIELD))


def prepare(tree: Worktree, *, setup: bool) -> None:
    """Make the worktree, or take up the old one as it is, brought up to date if it is clean."""
    tidy(tree)
    catch_up(tree)
    if setup:
        tree.expect_outputs(Omission.SETUP)


def after_setup(tree: Worktree) -> None:
    tree.note_outputs()
    tree.notes.set_up = True
    tree.save()


def read_job(folder: str) -> Job:
    return msgspec.json.decode(read_bytes(os.path.join(folder, layout.JOB)), type=Job)


if __name__ == "__main__":
    try:
        steps = Steps(read_job(sys.argv[2]), sys.argv[2])
    except (OSError, MusterError) as error:
        sys.exit(describe(error))
    steps.run(sys.argv[1])
    if steps.facts.merged or steps.facts.nothing_to_merge:
        sys.exit(layout.NOTHING_LEFT)
