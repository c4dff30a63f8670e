"""One look at a pull request: how it stands, and what its author has yet to hear."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from muster.forges.forge import CheckRun, Forge, Lines, Pull, Remark, Stance
from muster.git.commands import answer
from muster.git.publishing import merged_head
from muster.git.remote import Remote
from muster.git.replay import replay
from muster.git.repository import resolve
from muster.git.unfit import Refused
from muster.git.workspace import Workspace
from muster.model.comment import Comment, as_markdown
from muster.model.pull import Check, CheckState, PullRequest, PullState
from muster.model.text import fenced, one_line, printable, shown_path

_TEXT_LIMIT, _ALL_LIMIT, _QUOTED_LINES, _MOST_CHECKS, _MOST_EXPLAINED = 4000, 100_000, 20, 200, 10
# Praise, and what is meant for a bot, would cost a run and every approval.
_ASKS_NOTHING = re.compile(
    r"(?i)(?:\W|lgtm|looks good(?: to me)?|thanks?(?: you)?|nice(?: work)?|great|ship it|approved"
    r"|ok(?:ay)?|\+1|:\w+:)*|/\w[\w-]*(?: [\w-]+)?"
)


class Reading(NamedTuple):
    pull: PullRequest
    conflicts: tuple[str, ...] = ()  # with the target
    comments: str = ""  # as the author is told them; empty unless one asks for something
    commenters: tuple[str, ...] = ()
    failures: str = ""
    failed: tuple[str, ...] = ()  # those checks' names
    keys: tuple[str, ...] = ()  # of all that, for `PullRequest.heard`


def as_known(
    found: Pull, known: PullRequest | None, pushed: str, remote: Remote, space: Workspace
) -> PullRequest:
    """What was known of it stays. Git says what its head is, as a forge lags behind a push."""
    head, merged_as = resolve(space.repository, space.pull_ref), None
    if found.standing == PullState.MERGED:
        head, merged_as = merged_head(remote, space, found.number), found.merge_commit_sha
    url, head = one_line(found.html_url, 500), head or found.head.sha
    if not all(re.fullmatch("[0-9a-f]{40,64}", one) for one in filter(None, [head, merged_as])):
        raise Refused("the forge gave a commit's id that is none")
    now = PullRequest(space.name, found.number, url, found.standing, head, pushed, merged_as)
    if not known or known.number != found.number:
        return now
    same = known.head == now.head
    return replace(
        now,
        checks=known.checks if same else (),
        approved_by=known.approved_by,
        changes_asked_by=known.changes_asked_by,
        heard=known.heard,
        ignored=known.ignored,
        refused=known.refused if same else "",
    )


def read(forge: Forge, known: PullRequest, remote: Remote, space: Workspace) -> Reading:
    """Its branch and the target have just been fetched."""
    found = forge.pull(known.number)
    pull = as_known(found, known, known.pushed, remote, space)
    if pull.state != PullState.OPEN:
        return Reading(pull)
    pull, failed = _with_checks(forge, pull, space.tip())
    pull, unheard = _with_remarks(forge, pull)
    unheard = unheard if failed or any(map(_asks, unheard)) else []
    comments = {one.key: _comment_text(forge, one) for one in unheard}
    while sum(map(len, comments.values())) > _ALL_LIMIT:
        comments.popitem()  # it follows in the next round
    failures = (_failure_text(forge, one) for one in failed[:_MOST_EXPLAINED])
    return Reading(
        pull,
        _conflicts(space, pull) if found.mergeable is False else (),
        "\n\n".join(comments.values()),
        tuple(dict.fromkeys(one_line(one.by, 60) for one in unheard if _asks(one))),
        "\n\n".join(failures),
        tuple(_name(forge, one) for one in failed),
        (*comments, *(one.key for one in failed)),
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
    pending = {_job(one) for one in theirs if one.state == CheckState.PENDING}
    was_red = {one.name for one in pull.checks if one.on_target}
    excused = [r for r in failed if _job(r) in red or (_job(r) in pending and r.name in was_red)]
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
    stances = {one.by: one.stance for one in own if one.stance != Stance.NONE and not one.lines}

    def who(stance: Stance) -> tuple[str, ...]:
        return tuple(one_line(name, 60) for name in stances if stances[name] == stance)

    pull = replace(
        pull,
        approved_by=who(Stance.APPROVES),
        changes_asked_by=who(Stance.ASKS_FOR_CHANGES),
        ignored=sum(bool(one.text.strip()) for one in remarks if one.by not in writers),
    )
    said = (one for one in own if one.text.strip() and one.stance != Stance.WITHDRAWN)
    return pull, [one for one in said if one.key not in pull.heard]


def _asks(remark: Remark) -> bool:
    if remark.stance != Stance.NONE:
        return remark.stance == Stance.ASKS_FOR_CHANGES
    text = remark.text.strip()
    return "?" in text or len(text) > 60 or not _ASKS_NOTHING.fullmatch(text)


def _comment_text(forge: Forge, remark: Remark) -> str:
    text = printable(forge.api.without_token(remark.text).replace("\r\n", "\n")).strip()
    text = text if len(text) <= _TEXT_LIMIT else f"{text[:_TEXT_LIMIT]}…"
    who = one_line(remark.by, 60) + (", who approves," if remark.stance == Stance.APPROVES else "")
    if not (at := remark.lines):
        return f"{who} wrote:\n\n" + "\n".join(f"> {line}".rstrip() for line in text.splitlines())
    path, code = one_line(at.path, 300), forge.api.without_token(_code(at))
    comment = Comment(who, path, at.first, at.last, at.old_side, code, text, 0, 0)
    return f"{who} wrote on {as_markdown([comment], 0)}"


def _code(at: Lines) -> str:
    """The lines that were commented on, by their numbers in the hunk."""
    number, found = 0, []
    for line in at.hunk.split("\n"):
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            number = int(start[1 if at.old_side else 2])
        elif number and line[:1] in (" ", "-" if at.old_side else "+"):
            found += [line[1:300]] if at.first <= number <= at.last else []
            number += 1
    return "\n".join(found[:_QUOTED_LINES])


def _failure_text(forge: Forge, check: CheckRun) -> str:
    said = printable(forge.api.hide(forge.explain(check)[-5 * _TEXT_LIMIT :]))[-_TEXT_LIMIT:]
    where = f" ({one_line(forge.api.hide(check.url), 300)})" if check.url else ""
    return f"{_name(forge, check)} failed{where}" + (
        f":\n\n{fenced(said)}" if said.strip() else "."
    )
