"""What landing waits for on the team's repository: the remote, and a pull request."""

from muster.model.board import Board
from muster.model.pull import CheckState, PullRequest, PullState
from muster.model.reasons import Reason, Why
from muster.model.record import HandIn, Record
from muster.model.settings import Scope
from muster.model.task import Task
from muster.model.text import count, some


def pushes(scope: Scope) -> bool:
    return bool(scope.remote) and scope.workspace == "worktree"


def key_of(board: Board, scope: Scope) -> str:
    return f"{scope.remote} {board.folder(scope.project)}".strip()


def why_out_of_reach(board: Board, scope: Scope) -> Why | None:
    outage = board.control.outages.get(key_of(board, scope)) if scope.remote else None
    if outage is None:
        return None
    advice = f"{outage.cause}; landing goes on by itself once it answers"
    return Why(Reason.REMOTE, f"{scope.remote} is out of reach", advice)


def why_refused(task: Task, handed: HandIn) -> Why | None:
    advice = f"it is offered again now and then, or at once by `muster retry {task.id}`"
    return Why(Reason.REMOTE, handed.refusal.cause, advice) if handed.refusal else None


def by_pull_request(board: Board, task: Task, record: Record) -> bool:
    """Work with no change has nothing to ask for, unless it empties a request that is open."""
    empty = record.hand_in and record.hand_in.seal and record.hand_in.seal.empty
    wanted = record.branch and board.scope(task).land == "pull_request"
    return bool(wanted and (record.own_pull or not empty))


def must_publish(board: Board, task: Task, record: Record, handed: HandIn) -> bool:
    pull = record.own_pull
    stale = pull is None or pull.state == PullState.CLOSED or pull.pushed != handed.commit
    return stale and by_pull_request(board, task, record)


def awaited_pull(board: Board, task: Task, record: Record) -> PullRequest | None:
    """The open one that has this hand-in, while nobody has asked for its merge."""
    pull, handed = record.own_pull, record.hand_in
    if not (pull and handed and record.in_review and pull.state == PullState.OPEN):
        return None
    waits = pull.pushed == handed.commit and not handed.merge_asked
    return pull if waits and by_pull_request(board, task, record) else None


def shown_pull(record: Record) -> PullRequest | None:
    """The one that its work is on, or that it landed by."""
    pull, handed = record.pull, record.hand_in
    landed = pull and handed and handed.final and not record.place and handed.commit == pull.pushed
    return pull if landed else pull and record.own_pull


def left_open(record: Record) -> str:
    """The end of a message, for when the task lets go of its pull request."""
    pull = record.own_pull
    is_open = pull and pull.state == PullState.OPEN
    return (
        f"; pull request #{pull.number} stays open until you close it" if pull and is_open else ""
    )


def is_up_to_the_operator(pull: PullRequest) -> bool:
    """Nothing is under way that would move it on."""
    busy = pull.checks_that(CheckState.PENDING) or pull.changes_asked_by
    return bool(pull.trouble or not busy)


def why_pull_waits(task: Task, pull: PullRequest) -> Why:
    advice = f"`muster approve {task.id}` merges it, or merge it at {pull.url}"
    if pull.head != pull.pushed:
        advice = (
            f"`muster submit {task.id}` makes those commits the next revision, or merge it at "
            f"{pull.url}"
        )
    causes = [pull.trouble and f"it cannot be read: {pull.trouble}", pull.refused, advice]
    return Why(Reason.PULL_REQUEST, summary(pull), "; ".join(filter(None, causes)))


def summary(pull: PullRequest) -> str:
    return (
        f"PR #{pull.number}: {', '.join([*remarks(pull), checks_text(pull), reviews_text(pull)])}"
    )


def remarks(pull: PullRequest) -> list[str]:
    said = {
        str(pull.state): pull.state != PullState.OPEN,
        "out of date": pull.trouble,
        "merge refused": pull.refused,
        "has others' commits": pull.head != pull.pushed,
    }
    return [words for words, holds in said.items() if holds]


def ignored_text(pull: PullRequest) -> str:
    why = "ignored, as not from anyone known to have write access"
    return f"{count(pull.ignored, 'comment')} {why}" if pull.ignored else ""


def checks_text(pull: PullRequest) -> str:
    if failed := pull.checks_that(CheckState.FAILED):
        too = " (on the target too)" if all(one.on_target for one in failed) else ""
        return f"{some([one.name for one in failed], most=6)} failed{too}"
    passed = len(pull.checks_that(CheckState.PASSED))
    if passed < len(pull.checks):
        return f"{passed} of {count(len(pull.checks), 'check')} passed"
    return "checks passed" if passed else "no checks"


def reviews_text(pull: PullRequest) -> str:
    said = [
        f"{what} by {some(list(names), most=6)}"
        for what, names in (
            ("changes asked", pull.changes_asked_by),
            ("approved", pull.approved_by),
        )
        if names
    ]
    return ", ".join(said) or "no reviews"
