"""A run's git work on the target: `python -m muster.delivery.merge_steps STEP RUN`.

Every step can be killed and run again.
"""

import os
import sys
from contextlib import AbstractContextManager, suppress
from functools import cached_property

from muster.delivery.git_steps import Steps, main
from muster.git import advance, landing, removal
from muster.git.commands import run_git
from muster.git.following import follow_remote
from muster.git.remote import Remote
from muster.git.repository import changed_between, contains, tracking_ref
from muster.git.unfit import MustWait, Refused
from muster.model.errors import MusterError
from muster.model.task import DONE, REVIEW
from muster.model.text import some_paths
from muster.rules.dependencies import reverted_dependency
from muster.rules.goals import why_goal_stops
from muster.store import run_layout as layout
from muster.store.artifacts import Copies
from muster.store.files import locked
from muster.store.store import Store


class MergeSteps(Steps):
    # Gating in the scratch worktree

    def check_out_target(self) -> None:
        doubt = self.job.hand_in.doubt
        assert doubt
        landing.make_scratch(self.space, doubt.commit)
        self._open_scratch(base=doubt.commit)
        print(f"trying {self.space.target_name} alone, at {doubt.commit:.10}")

    def try_on_target(self) -> None:
        tip = self.tree.target_tip()
        landing.try_merge(self.space, *self._sealed(), tip)
        self._open_scratch(base=tip)

    def discard_scratch(self) -> None:
        landing.discard_scratch(self.space)

    def _open_scratch(self, **facts: object) -> None:
        self.found(**facts)
        os.makedirs(os.path.join(self.space.scratch, self.space.subfolder), exist_ok=True)

    # Merging

    @cached_property
    def remote(self) -> Remote:
        assert self.job.origin
        return self.job.origin.git()

    def _fresh_tip(self) -> str:
        space = self.space
        if not space.remote:
            return self.tree.target_tip()
        if tip := self.remote.fetch_branch(space.target or "", space.pull_refs):
            return tip
        advice = f"`git push {space.remote} {space.target}` makes it"
        raise Refused(f"{space.remote} has no branch {space.target}; {advice}")

    def _sealed(self) -> tuple[str, str]:
        handed = self.job.hand_in
        assert handed.base and handed.commit
        return handed.base, handed.commit

    def merge(self) -> None:
        (base, commit), space = self._sealed(), self.space
        advance.recover(space.repository)
        if not changed_between(space.repository, base, commit, space.board_paths):
            self.found(nothing_to_merge=True)
            print("no change was handed in, so there is nothing to merge")
            return
        tip = self._fresh_tip()
        if not landing.none_is_there(space.repository, base, commit, tip) and (
            landed := landing.landed_as(space.repository, base, commit, tip)
        ):
            self.found(commit=landed, merged=True)
            print(f"{space.target_name} has it already")
        else:
            summary = self.job.summary if space.land == "squash" else None
            result = landing.try_merge(space, base, commit, tip, summary.message if summary else "")
            if summary and not changed_between(space.repository, tip, result):
                self.found(nothing_to_merge=True)
                print(f"{space.target_name} has all its changes already")
            else:
                self._open_scratch(base=tip, commit=result)

    def advance(self) -> None:
        """Move the target to exactly what was gated, and only from where it was then."""
        space, facts = self.space, self.facts
        assert facts.base and facts.commit and space.target
        if space.remote and self._fresh_tip() != facts.base:
            raise MustWait(None)
        self._wait_unless_wanted()
        self.found(outputs=landing.changed_in_scratch(space))
        with self._shield():
            self._move_target(space.target, facts.base, facts.commit)

    def _move_target(self, target: str, old: str, new: str) -> None:
        space = self.space
        if space.remote:
            self._push(target, old, new)
        else:
            advance.advance(
                space.repository, target, old, new, f"muster: merge task {space.task_id}"
            )
        self.found(merged=True)
        print(f"merged into {space.target_name} as {new:.10}")

    def _push(self, target: str, old: str, new: str) -> None:
        """Where a push fails, the remote's tip says whether it arrived, or another came first."""
        top = self.space.repository
        try:
            self.remote.push(new, target)
        except Refused:
            if (tip := self._fresh_tip()) == old:
                raise
            if not contains(top, tip, new):
                raise MustWait(None) from None
        # Git leaves this out in a clone of one other branch.
        if not contains(top, self.tree.target_tip(), new):
            run_git(top, "update-ref", tracking_ref(self.remote.name, target), new)

    def _wait_unless_wanted(self) -> None:
        if paths := self.tree.differs_from(self._sealed()[1]) + self._changed_artifacts():
            from muster.operations.obstacles import of_change

            raise MustWait(of_change(self.space.task_id, paths, ""))
        if not self._is_still_wanted():
            raise MustWait(None)

    def _is_still_wanted(self) -> bool:
        """No worker may be running to stop this, and none stops it for a file that is away."""
        with suppress(MusterError):  # a muster.yml that is being edited
            board = Store(self.space.board).load()
            task = board.find(self.space.task_id)
            if task is None or task.broken or task.held or board.is_rewound(task):
                return False
            if why_goal_stops(board, task) or reverted_dependency(board, task):
                return False
            run = board.record(task).run
            return task.status in (REVIEW, DONE) and run is not None and run.stop_at is None
        return True

    def _changed_artifacts(self) -> list[str]:
        handed = self.job.hand_in
        if not (handed.seal and self.tree.exists):
            return []
        copies = Copies(Store(self.space.board), handed.seal.name)
        return copies.changed(self.space.workdir, handed.artifacts)

    def clean_up(self) -> None:
        """The scratch worktree always goes; the task's only if all that it holds has landed."""
        with self._shield():
            advance.recover(self.space.repository)
            landing.discard_scratch(self.space)
            if self.job.hand_in.seal and (self.facts.merged or self.facts.nothing_to_merge):
                held = self._changed_artifacts() or removal.remove_if_landed(
                    self.tree, self.job.hand_in, self.facts.outputs
                )
                if held:
                    print(f"kept {self.space.worktree}: {some_paths(held)} did not land")
            merged = self.facts.merged and self.space.remote
            if merged and (why := follow_remote(self.space, commits_board=self.job.commits_board)):
                print(f"your {self.space.target} stays behind: {why}")

    def _shield(self) -> AbstractContextManager[None]:
        os.makedirs(self.folder, exist_ok=True)
        return locked(os.path.join(self.folder, layout.SHIELD))


if __name__ == "__main__":
    main(MergeSteps, *sys.argv[1:])
