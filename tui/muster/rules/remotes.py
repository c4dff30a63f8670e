"""What landing waits for on the team's repository: the remote, and a pull request."""

from muster.model.board import Board
from muster.model.pull import CheckState, PullRequest, PullState
from muster.model.reasons import Reason, Why
from muster.model.record import HandIn, Record
from muster.model.settings import Scope
from muster.model.task import Task
from muster.model.text import count, some

OTHERS_PUSHED = "Others have pushed to its pull request"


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


def has_open_pull(record: Record) -> bool:
    return bool((pull := record.own_pull) and pull.state == PullState.OPEN)


def by_pull_request(board: Board, task: Task, record: Record) -> bool:
    """No change of settings takes work past the team that has been asked about it."""
    empty = record.hand_in and record.hand_in.seal and record.hand_in.seal.empty
    asks = record.branch and (record.own_pull or board.scope(task).land == "pull_request")
    return bool(asks and (record.own_pull or not empty))


def why_cut_off(board: Board, task: Task, record: Record) -> Why | None:
    scope = board.scope(task)
    if record.own_pull and not scope.remote:
        advice = f"set it again, or start over with `muster retry {task.id} --clean`"
        return Why(Reason.REMOTE, "it has a pull request, but `remote` is unset", advice)
    return why_out_of_reach(board, scope)


def must_publish(board: Board, task: Task, record: Record, handed: HandIn) -> bool:
    return by_pull_request(board, task, record) and not is_published(record)


def is_published(record: Record) -> bool:
    """Whether its open pull request has the latest hand-in."""
    pull, handed = record.own_pull, record.hand_in
    same = pull and handed and (pull.pushed, pull.revision) == (handed.commit, handed.revision)
    return bool(same) and has_open_pull(record)


def awaited_pull(board: Board, task: Task, record: Record) -> PullRequest | None:
    """The open one that has this hand-in, until its merge is asked for and no check is pending."""
    pull, handed = record.own_pull, record.hand_in
    if not (pull and handed and record.in_review and is_published(record)):
        return None
    goes = handed.merge_asked and (handed.merge_forced or not pull.checks_that(CheckState.PENDING))
    return pull if by_pull_request(board, task, record) and not goes else None


def why_not_merge(task: Task, pull: PullRequest) -> str | None:
    """The forge would merge something else than was reviewed, or somewhere else."""
    if pull.other_base:
        return f"it now asks to be merged into {pull.other_base}; change that back, or close it"
    if pull.head != pull.pushed:
        return (
            f"others have changed its branch, and `muster submit {task.id}` makes that a revision"
        )
    return None


def objection(pull: PullRequest) -> str | None:
    """What only the operator can overrule."""
    if pull.checks_that(CheckState.FAILED):
        return checks_text(pull)
    asking = [name for name in pull.changes_asked_by if name not in pull.stale]
    return f"{some(asking)} asked for changes" if asking else None


def shown_pull(record: Record) -> PullRequest | None:
    """The one that its work is on, or that it landed by."""
    pull, handed = record.pull, record.hand_in
    landed = pull and handed and handed.final and not record.place and handed.commit == pull.pushed
    return pull if landed else pull and record.own_pull


def left_open(record: Record) -> str:
    """The end of a message, for when the task lets go of its pull request."""
    pull = record.own_pull if has_open_pull(record) else None
    return f"; pull request #{pull.number} stays open until you close it" if pull else ""


def is_up_to_the_operator(pull: PullRequest) -> bool:
    """Nothing is under way that would move it on."""
    reviewed_again = set(pull.changes_asked_by) & set(pull.stale)
    busy = pull.checks_that(CheckState.PENDING) or reviewed_again
    return bool(pull.trouble or pull.other_base or objection(pull) or not busy)


def why_pull_waits(task: Task, pull: PullRequest, *, asked: bool = False) -> Why:
    force = f"`muster approve {task.id} --force`"
    if pull.trouble:
        advice = (
            f"it cannot be read: {pull.trouble}; if it is gone, `muster retry {task.id}` opens one"
        )
    elif asked:
        advice = f"it is merged once its checks have passed, or at once by {force}"
    elif objection(pull):
        advice = why_not_merge(task, pull) or f"{force} merges it all the same"
    else:
        advice = why_not_merge(task, pull) or f"`muster approve {task.id}` merges it"
    return Why(
        Reason.PULL_REQUEST,
        summary(pull),
        "; ".join(filter(None, [pull.refused, advice, pull.url])),
    )


def summary(pull: PullRequest) -> str:
    return (
        f"PR #{pull.number}: {', '.join([*remarks(pull), checks_text(pull), reviews_text(pull)])}"
    )


def remarks(pull: PullRequest) -> list[str]:
    said = {
        str(pull.state): pull.state != PullState.OPEN,
        "out of date": pull.trouble,
        "merge refused": pull.refused,
        "changed by others": pull.head != pull.pushed,
        f"into {pull.other_base}": pull.other_base,
        "squash only: it holds commits that the target has dropped": pull.holds_dropped,
        count(len(pull.unsent), "comment"): pull.unsent,
    }
    return [words for words, holds in said.items() if holds]


def ignored_text(pull: PullRequest) -> str:
    why = "ignored, as not from anyone known to have write access"
    return f"{count(pull.ignored, 'comment')} {why}" if pull.ignored else ""


def checks_text(pull: PullRequest) -> str:
    if failed := pull.checks_that(CheckState.FAILED):
        too = " (on the target too)" if all(one.on_target for one in failed) else ""
        return f"{some([one.name for one in failed], most=6)} failed{too}"
    if pending := pull.checks_that(CheckState.PENDING):
        return f"{count(len(pending), 'check')} pending"
    passed = len(pull.checks_that(CheckState.PASSED))
    if passed < len(pull.checks):
        return f"{passed} of {count(len(pull.checks), 'check')} passed"
    return "checks passed" if passed else "no checks"


def reviews_text(pull: PullRequest) -> str:
    def named(name: str) -> str:
        return f"{name} (on an earlier commit)" if name in pull.stale else name

    said = [
        f"{what} by {some([named(one) for one in names], most=6)}"
        for what, names in (
            ("changes asked", pull.changes_asked_by),
            ("approved", pull.approved_by),
        )
        if names
    ]
    return ", ".join(said) or "no reviews"
