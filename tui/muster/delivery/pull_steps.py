"""The steps that need the forge: `python -m muster.delivery.pull_steps STEP RUN`.

Each asks the forge how things stand before it acts, so one that was killed does nothing twice.
"""

import sys
from functools import cached_property

from msgspec.structs import replace

from muster.delivery.git_steps import main
from muster.delivery.merge_steps import MergeSteps
from muster.forges.api import Declined
from muster.forges.forge import Forge, Pull, preferred
from muster.forges.reading import as_known, read
from muster.git.catch_up import changes_nothing
from muster.git.commands import git
from muster.git.messages import Summary
from muster.git.publishing import why_base_is_gone, why_not_push
from muster.git.pull_branch import dropped_from_target
from muster.git.repository import changed_between, contains, resolve
from muster.git.unfit import MustWait, Refused
from muster.model.pull import CheckState, PullRequest, PullState
from muster.rules.remotes import objection


class PullSteps(MergeSteps):
    @cached_property
    def forge(self) -> Forge:
        assert self.job.origin
        return self.job.origin.connect()

    @property
    def summary(self) -> Summary:
        assert self.job.summary
        return self.job.summary

    def _as_known(self, found: Pull) -> PullRequest:
        return as_known(found, self.job.pull, self.remote, self.space)

    def publish(self) -> None:
        (base, commit), space, known = self._sealed(), self.space, self.job.pull
        tip, found = self._fresh_tip(), self._find()
        now = found and self._as_known(found)
        # Its task was held when it was closed, so somebody has since asked for it again.
        wanted_back = known and now and known.state == now.state == PullState.CLOSED
        if now and now.state != PullState.OPEN and not wanted_back:
            self.found(pull=now)
            return
        self._reseal_if(why_not_push(space, base, commit, tip))
        self._wait_unless_wanted()
        if known and found and found.standing == PullState.CLOSED:
            found = self._reopened(found, known.pushed)
        self._push_branch(commit)
        if found is None or found.standing != PullState.OPEN:
            found = self._open(space.target or "")
        if known and known.number == found.number and 0 < known.revision < self.summary.revision:
            self._tell_of_revision(known)
        self.found(
            pull=replace(self._as_known(found), pushed=commit, revision=self.summary.revision)
        )
        print(f"pull request #{found.number} has {commit:.10}: {found.html_url}")

    def _find(self) -> Pull | None:
        known, branch, found = self.job.pull, self.space.pull_branch, None
        try:
            found = known and self.forge.pull(known.number, branch)
        except Declined as error:
            if error.status != 404:
                raise
        if found and found.standing == PullState.OPEN:
            return found
        other = self.forge.find(branch, self.space.target or "")
        return preferred([one for one in (found, other) if one])

    def _reseal_if(self, why: str | None) -> None:
        if why:
            self.found(reseal=why)
            raise MustWait(None)

    def _tell_of_revision(self, known: PullRequest) -> None:
        same = changes_nothing(self.space.repository, known.pushed, *self._sealed())
        name = f"{self.space.name} {self.summary.revision}"
        try:
            self.forge.say_once(known.number, name, self.summary.update(changed=not same))
        except Declined as error:  # the work is there, which is what counts
            print(f"its note could not be added: {error.message}")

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

    def _reopened(self, closed: Pull, pushed: str) -> Pull:
        """Only while its branch is still its own, as Gitea overlooks a push to a closed one."""
        top = self.space.repository
        try:
            if (theirs := resolve(top, self.space.pull_ref)) and contains(top, theirs, pushed):
                return self.forge.set_state(closed.number, PullState.OPEN)
        except Declined as error:
            if error.status != 422:  # as GitHub answers once the branch has been made anew
                raise
        return closed

    def _open(self, target: str) -> Pull:
        branch = self.space.pull_branch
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
        if pull.state == PullState.MERGED and contains(
            space.repository, tip, pull.merged_as or tip
        ):
            self.found(commit=pull.merged_as or tip, merged=True)
            print(f"pull request #{pull.number} is merged into {space.target_name}")
        elif self._is_still_agreed(pull):
            self._reseal_if(why_base_is_gone(space, self._sealed()[0], tip))
            if not changed_between(space.repository, *self._sealed(), space.board_paths):
                self.found(pull=self._as_known(self.forge.set_state(pull.number, PullState.CLOSED)))
            super().merge()

    def _is_still_agreed(self, known: PullRequest) -> bool:
        """The operator's word may be hours old, and the team may have spoken since."""
        reading = read(self.forge, known, self.remote, self.space)
        now, forced = reading.pull, self.job.hand_in.merge_forced
        if reading.commenters or reading.failed:
            now = replace(now, refused="there are new comments or failed checks")
        moved = now.state != PullState.OPEN or now.other_base or now.head != now.pushed
        doubted = not forced and (objection(now) or now.checks_that(CheckState.PENDING))
        if moved or doubted or now.refused:
            self.found(pull=now)
        return self.facts.pull is None

    def _move_target(self, target: str, old: str, new: str) -> None:
        pull, origin, refused = self.job.pull, self.job.origin, ""
        assert pull and origin and origin.forge
        if not self._is_still_agreed(pull):
            return
        commit = self._sealed()[1]
        method = "squash" if dropped_from_target(self.space, commit) else origin.forge.method
        try:
            self.forge.merge(pull.number, commit, method, self.summary)
        except Declined as error:
            if error.status >= 500:
                raise
            refused = error.message
        self._fresh_tip()
        now = read(self.forge, pull, self.remote, self.space).pull
        if now.state == PullState.OPEN:
            now = replace(now, refused=refused or "the forge has not merged it yet")
        self.found(pull=now)
        print(now.refused or f"pull request #{pull.number} is {now.state}")


if __name__ == "__main__":
    main(PullSteps, *sys.argv[1:])
