"""The steps that need the forge: `python -m muster.delivery.pull_steps STEP RUN`.

Each asks the forge how things stand before it acts, so one that was killed does nothing twice.
"""

import sys
from functools import cached_property

from msgspec.structs import replace

from muster.delivery.git_steps import main
from muster.delivery.merge_steps import MergeSteps
from muster.forges.api import Declined
from muster.forges.forge import Forge, Pull
from muster.forges.reading import as_known
from muster.git.commands import git
from muster.git.messages import Summary
from muster.git.publishing import why_not_push
from muster.git.repository import contains, resolve
from muster.git.unfit import MustWait, Refused
from muster.model.pull import PullRequest, PullState


class PullSteps(MergeSteps):
    @cached_property
    def forge(self) -> Forge:
        assert self.job.origin
        return self.job.origin.connect()

    @property
    def summary(self) -> Summary:
        assert self.job.summary
        return self.job.summary

    def _as_known(self, found: Pull, pushed: str | None = None) -> PullRequest:
        known = self.job.pull
        pushed = pushed or (known.pushed if known else found.head.sha)
        return as_known(found, known, pushed, self.remote, self.space)

    def publish(self) -> None:
        (base, commit), space, known = self._sealed(), self.space, self.job.pull
        tip, target = self._fresh_tip(), space.target or ""
        found = self.forge.pull(known.number) if known else None
        if not found or found.standing == PullState.CLOSED:
            found = self.forge.find(space.pull_branch, target) or found
        if found and found.standing != PullState.OPEN and not _is_still_closed(known, found):
            self.found(pull=self._as_known(found))
            return
        if why := why_not_push(space, base, commit, tip):
            self.found(reseal=why)
            raise MustWait(None)
        self._wait_unless_wanted()
        self._push_branch(commit)
        if found is None or found.standing == PullState.CLOSED:
            found = self._open(found, target)
        self.found(pull=self._as_known(found, commit))
        print(f"pull request #{found.number} has {commit:.10}: {found.html_url}")

    def _push_branch(self, commit: str) -> None:
        space, top = self.space, self.space.repository
        theirs = resolve(top, space.pull_ref)
        newest = theirs if theirs and contains(top, theirs, commit) else commit
        try:
            self.remote.push(newest, space.pull_branch)  # also where the branch has been deleted
        except Refused:
            self._fresh_tip()
            if resolve(top, space.pull_ref) == theirs:
                raise
            raise MustWait(None) from None
        git(top, "update-ref", space.pull_ref, newest)
        git(top, "update-ref", space.had_ref, commit)

    def _open(self, closed: Pull | None, target: str) -> Pull:
        branch = self.space.pull_branch
        try:
            if closed:
                return self.forge.reopen(closed.number)
        except Declined as error:
            if error.status != 422:  # as GitHub answers once the branch has been made anew
                raise
        try:
            return self.forge.open(branch, target, self.summary)
        except Declined:  # a killed run's request may have arrived only now
            if (found := self.forge.find(branch, target)) and found.standing == PullState.OPEN:
                return found
            raise

    def merge(self) -> None:
        """One run asks the forge to merge. Another follows, whoever has merged it."""
        pull, space = self.job.pull, self.space
        assert pull
        tip = self._fresh_tip()
        if pull.state == PullState.MERGED:
            if pull.merged_as and not contains(space.repository, tip, pull.merged_as):
                where = f"{pull.merged_as:.10}, which {space.target_name} lacks"
                raise Refused(f"pull request #{pull.number} was merged as {where}")
            self.found(commit=pull.merged_as or tip, merged=True)
            print(f"pull request #{pull.number} is merged into {space.target_name}")
            return
        now = self._as_known(self.forge.pull(pull.number))
        if now.state == PullState.OPEN and now.head == now.pushed:
            super().merge()
        else:
            self.found(pull=now)

    def _move_target(self, target: str, old: str, new: str) -> None:
        pull, origin = self.job.pull, self.job.origin
        assert pull and origin and origin.forge
        refused = ""
        try:
            self.forge.merge(pull.number, self._sealed()[1], origin.forge.method, self.summary)
        except Declined as error:
            if error.status >= 500:
                raise
            refused = error.message
        self._fresh_tip()
        now = self._as_known(self.forge.pull(pull.number))
        if now.state == PullState.OPEN:
            now = replace(now, refused=refused or "the forge has not merged it yet")
        self.found(pull=now)
        print(now.refused or f"pull request #{pull.number} is {now.state}")


def _is_still_closed(known: PullRequest | None, found: Pull) -> bool:
    """Its task was held for that, so somebody has since asked for it to be opened again."""
    return known is not None and known.state == found.standing == PullState.CLOSED


if __name__ == "__main__":
    main(PullSteps, *sys.argv[1:])
