"""A pull request on a card, and beside its diff."""

from textual.content import Content

from muster.cockpit import ink
from muster.cockpit.text import fit, fold, line, wrap
from muster.model.pull import CheckState, PullRequest, PullState
from muster.rules import remotes

_SIGNS = {
    CheckState.PASSED: ("✓ ", ink.GOOD),
    CheckState.FAILED: ("✗ ", ink.BAD),
    CheckState.PENDING: ("● ", ink.WARN),
    CheckState.CANCELLED: ("○ ", ink.MUTED),
}
_MOST_CHECKS = 15


def on_a_card(
    pull: PullRequest, room: int, *, in_full: bool = False, needed: bool = False
) -> list[Content]:
    """In full while it is what the task waits for."""
    name = f"PR #{pull.number}"
    if not in_full:
        state = "" if pull.state == PullState.OPEN else f" {pull.state}"
        return [fit(line((name + state, ink.MUTED)), room)]
    sign = ("! ", ink.WARN) if needed else ""
    remarks = "".join(f", {one}" for one in remotes.remarks(pull))
    rows = wrap(line(sign, (name, ink.ACCENT), (remarks, ink.WARN)), room, most=2)
    return rows + _checks(pull, room) + _reviews(pull, room)


def in_full(pull: PullRequest, room: int) -> list[Content]:
    rows = [*on_a_card(pull, room)[:1], *fold(line((pull.url, ink.CODE)), room)]
    for check in pull.checks[:_MOST_CHECKS]:
        too = " (on the target too)" if check.on_target else ""
        rows += wrap((check.name + too, ink.SOFT), room, _SIGNS[check.state])
    rows += ([] if pull.checks else _checks(pull, room)) + _reviews(pull, room)
    rows += [row for text in pull.unsent for row in wrap((text, ink.TEXT), room, "“ ")]
    said = filter(None, [pull.trouble, pull.refused, remotes.ignored_text(pull)])
    return rows + [row for text in said for row in wrap((text, ink.WARN), room)]


def _checks(pull: PullRequest, room: int) -> list[Content]:
    order = (CheckState.FAILED, CheckState.PENDING, CheckState.CANCELLED, CheckState.PASSED)
    sign, colour = _SIGNS[next(filter(pull.checks_that, order), CheckState.CANCELLED)]
    return wrap((remotes.checks_text(pull), colour), room, (sign, colour), most=2)


def _reviews(pull: PullRequest, room: int) -> list[Content]:
    state = CheckState.PASSED if pull.approved_by else CheckState.CANCELLED
    sign, colour = _SIGNS[CheckState.FAILED if pull.changes_asked_by else state]
    return wrap((remotes.reviews_text(pull), colour), room, (sign, colour), most=2)
