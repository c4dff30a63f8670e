"""One look at a pull request: how it stands, and what its author has yet to hear."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from muster.forges.comments import TEXT_LIMIT, asks, in_full, in_short
from muster.forges.forge import CheckRun, Forge, Pull, Remark, Stance
from muster.git.commands import answer
from muster.git.landing import none_is_there
from muster.git.publishing import merged_head, why_base_is_gone
from muster.git.pull_branch import dropped_from_target
from muster.git.remote import Remote
from muster.git.replay import replay
from muster.git.repository import contains, resolve
from muster.git.unfit import Refused
from muster.git.workspace import Workspace
from muster.model.pull import Check, CheckState, PullRequest, PullState
from muster.model.text import fenced, one_line, printable, shown_path

_ALL_LIMIT, _MOST_CHECKS, _MOST_EXPLAINED, _MOST_UNSENT = 100_000, 200, 10, 10


class Reading(NamedTuple):
    pull: PullRequest
    conflicts: tuple[str, ...] = ()  # with the target
    comments: str = ""  # as the author is told them; empty unless one asks for something
    commenters: tuple[str, ...] = ()
    failures: str = ""
    failed: tuple[str, ...] = ()  # those checks' names
    keys: tuple[str, ...] = ()  # of all that, for `PullRequest.heard`
    rewritten: str | None = None  # it would bring back what was dropped from the target


def as_known(
    found: Pull, known: PullRequest | None, remote: Remote, space: Workspace
) -> PullRequest:
    """What was known of it stays. Git says what its head is, as a forge lags behind a push."""
    state, head, merged_as = found.standing, resolve(space.repository, space.pull_ref), None
    if state == PullState.MERGED:
        head, merged_as = merged_head(remote, space, found.number), found.merge_commit_sha
    url, head = one_line(found.html_url, 500), head or found.head.sha
    if not all(re.fullmatch("[0-9a-f]{40,64}", one) for one in filter(None, [head, merged_as])):
        raise Refused("the forge gave a commit's id that is none")
    if merged_as and not (
        _is_on_target(merged_as, remote, space) and _has_work(merged_as, known, space)
    ):
        state = PullState.CLOSED
    if not known or known.number != found.number:
        known = PullRequest(
            space.name, found.number, url, state, head, known.pushed if known else head
        )
    elif known.head != head:
        known = replace(
            known, checks=(), refused="", stale=known.approved_by + known.changes_asked_by
        )
    known = replace(
        known, holds_dropped=state == PullState.OPEN and bool(dropped_from_target(space, head))
    )
    base = "" if found.base.ref == space.target else one_line(found.base.ref, 100)
    return replace(
        known, url=url, state=state, head=head, merged_as=merged_as, other_base=base, trouble=""
    )


def _is_on_target(commit: str, remote: Remote, space: Workspace) -> bool:
    top = space.repository
    if contains(top, space.tip() or "", commit):
        return True
    return contains(top, remote.fetch_branch(space.target or "") or "", commit)


def _has_work(merged_as: str, known: PullRequest | None, space: Workspace) -> bool:
    """A teammate may have put something else altogether on its branch."""
    top = space.repository
    fork = known and answer(top, "merge-base", known.pushed, merged_as)
    return not (known and fork and none_is_there(top, fork, known.pushed, merged_as))


def read(forge: Forge, known: PullRequest, remote: Remote, space: Workspace) -> Reading:
    """Its branch and the target have just been fetched."""
    found = forge.pull(known.number, space.pull_branch)
    pull = as_known(found, known, remote, space)
    if pull.state == PullState.CLOSED and known.state == PullState.OPEN:
        # Why it was closed is for the operator, and must start no run if it is opened again.
        pull, unheard = _with_remarks(forge, pull)
        general = (one.key for one in unheard if one.stance == Stance.NONE and not one.lines)
        pull = replace(pull, heard=(*pull.heard, *general))
    if pull.state != PullState.OPEN:
        return Reading(pull)
    pull, failed = _with_checks(forge, pull, space.tip())
    pull, unheard = _with_remarks(forge, pull)
    if (pull.checks, pull.approved_by) != (known.checks, known.approved_by):
        pull = replace(pull, refused="")  # which may have been its reason
    unheard = unheard if failed or any(map(asks, unheard)) else []
    comments = {one.key: in_full(forge, one) for one in unheard}
    while sum(map(len, comments.values())) > _ALL_LIMIT:
        comments.popitem()  # it follows in the next round
    failures = (_failure_text(forge, one) for one in failed[:_MOST_EXPLAINED])
    return Reading(
        pull,
        _conflicts(space, pull) if found.mergeable is False else (),
        "\n\n".join(comments.values()),
        tuple(dict.fromkeys(one_line(one.by, 60) for one in unheard if asks(one))),
        "\n\n".join(failures),
        tuple(_name(forge, one) for one in failed),
        (*comments, *(one.key for one in failed)),
        why_base_is_gone(space, resolve(space.repository, space.base_ref), space.tip()),
    )


def _conflicts(space: Workspace, pull: PullRequest) -> tuple[str, ...]:
    """Gitea also calls one unmergeable that is a draft, or that it is still looking at."""
    top, tip = space.repository, space.tip()
    base = tip and pull.head == pull.pushed and answer(top, "merge-base", tip, pull.head)
    return (
        tuple(map(shown_path, replay(top, base, pull.head, tip).conflicts)) if base and tip else ()
    )


def _with_checks(
    forge: Forge, pull: PullRequest, target_tip: str | None
) -> tuple[PullRequest, list[CheckRun]]:
    """And those that the author is to answer for: not a teammate's, nor the target's own."""
    runs = sorted(forge.checks(pull.head), key=lambda one: one.state != CheckState.FAILED)
    failed = [one for one in runs if one.state == CheckState.FAILED]
    theirs = forge.checks(target_tip) if failed and target_tip else []
    red = {_job(one) for one in theirs if one.state == CheckState.FAILED}
    green = {_job(one) for one in theirs if one.state == CheckState.PASSED}
    was_red = {one.name for one in pull.checks if one.on_target}
    excused = [r for r in failed if _job(r) in red or (r.name in was_red and _job(r) not in green)]
    checks = (Check(_name(forge, one), one.state, one in excused) for one in runs[:_MOST_CHECKS])
    own = [one for one in failed if one not in excused and one.key not in pull.heard]
    return replace(pull, checks=tuple(checks)), own if pull.head == pull.pushed else []


def _job(check: CheckRun) -> str:
    """Gitea's Actions add the event to the name."""
    return re.sub(r" \((?:push|pull_request)\)$", "", check.name)


def _name(forge: Forge, check: CheckRun) -> str:
    return one_line(forge.api.without_token(check.name), 100)


def _with_remarks(forge: Forge, pull: PullRequest) -> tuple[PullRequest, list[Remark]]:
    """Only a writer's words go any further, since they become a prompt."""
    remarks = forge.remarks(pull.number)
    writers = forge.writers(one.by for one in remarks)
    own = [one for one in remarks if one.by in writers]
    latest = {one.by: one for one in own if one.stance != Stance.NONE and not one.lines}
    said = (one for one in own if one.text.strip() and one.stance != Stance.WITHDRAWN)
    unheard = [one for one in said if one.key not in pull.heard]

    def who(test: Callable[[Remark], object]) -> tuple[str, ...]:
        return tuple(one_line(one.by, 60) for one in latest.values() if test(one))

    pull = replace(
        pull,
        approved_by=who(lambda one: one.stance == Stance.APPROVES),
        changes_asked_by=who(lambda one: one.stance == Stance.ASKS_FOR_CHANGES),
        stale=who(lambda one: one.commit != pull.head),
        unsent=tuple(in_short(forge, one) for one in unheard[-_MOST_UNSENT:]),
        ignored=sum(bool(one.text.strip()) for one in remarks if one.by not in writers),
    )
    return pull, unheard


def _failure_text(forge: Forge, check: CheckRun) -> str:
    said = printable(forge.api.hide(forge.explain(check)[-5 * TEXT_LIMIT :]))[-TEXT_LIMIT:]
    where = f" ({one_line(forge.api.hide(check.url), 300)})" if check.url else ""
    return f"{_name(forge, check)} failed{where}" + (
        f":\n\n{fenced(said)}" if said.strip() else "."
    )
