"""What the team soak adds to the git soak's verdict, from origin and the journal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from soak.git_ import checks, tokens
from soak.git_.repository import TARGET
from soak.git_.team import cues
from soak.git_.team.agent import BREAKAGE, FAILING
from soak.git_.team.project import LINK
from soak.journal import Event


class Evidence(checks.Evidence):
    """The git soak's checks take origin's main for the target."""

    def needs_no_review(self) -> set[str]:
        return self.said("pushed")

    def teammates_commits(self) -> list[str]:
        return [event.detail.split()[0] for event in self.of("pushed")]

    def cut_short(self) -> set[str]:
        """Runs that were killed, or whose result `git clean -x` may have taken with `.muster/`."""
        found, latest = {event.run for event in self.of("killed")}, {}
        for kind, task, run, detail in self.events:
            if kind == "start":
                latest[task] = run
            elif (kind, detail) == ("deed", "clean"):
                found |= set(latest.values())
        return found


def rewritten(evidence: Evidence) -> Iterator[str]:
    git = evidence.destination
    tips = git("log", "--walk-reflogs", "--format=%h", TARGET).split()
    if not tips:
        yield "origin has no reflog"
    for new, old in pairwise(tips):
        if not git.works("merge-base", "--is-ancestor", old, new):
            yield f"{TARGET} went from {old} to {new}, which lacks it"


def teammates_work_lost(evidence: Evidence) -> Iterator[str]:
    history = set(evidence.destination("rev-list", TARGET).split())
    for commit in evidence.teammates_commits():
        if commit not in history:
            yield f"{TARGET} lacks {commit[:10]}"
    mended = {line.text for line in evidence.added if line.path == BREAKAGE}
    for token in sorted(tokens.in_text(" ".join(evidence.said("pushed"))) - mended):
        if token not in evidence.landed:
            yield f"{TARGET} no longer has {token}"


def unpushed_but_there(evidence: Evidence) -> Iterator[str]:
    """In any commit of any branch. Only the operator and `git_history` commit the board."""
    git, everywhere = evidence.destination, ("log", "--all", "--min-parents=1", "--full-history")
    for token in sorted(tokens.in_text(git(*everywhere, "-p", "-m", "--text", "--format="))):
        if tokens.sort_of(token) == tokens.OWN:
            yield f"origin has {token}"
    for commit in git(*everywhere, "--no-merges", "--format=%h", "--", "board").split():
        yield f"origin has {commit}, which changes the board"


def landed_on_red(evidence: Evidence) -> Iterator[str]:
    """No task mends main here, so none can pass the gate on top of a red one."""
    git, theirs = evidence.destination, set(evidence.teammates_commits())
    for commit, parent in pairwise(git("rev-list", "--first-parent", TARGET).split()):
        if commit not in theirs and git.works("cat-file", "-e", f"{parent}:{BREAKAGE}"):
            yield f"{commit[:10]} landed on {parent[:10]}, which is red"


class _Revision:
    """What befell a task between one run of its author's and the next."""

    def __init__(self) -> None:
        self.trouble = ""  # which must cost it nothing
        self.gated = False  # so it was fit to hand in
        self.excused = False
        self.approved = False


def blamed_for_others(evidence: Evidence) -> Iterator[str]:
    for event in evidence.of("blamed"):
        yield f"task {event.task}: {event.run} was asked to mend what the teammate broke"
    for event in evidence.of("answering"):
        if FAILING in event.detail or LINK in event.detail:
            yield f"task {event.task} was held: {event.detail}"
    yield from _done_again(evidence)


def _done_again(evidence: Evidence) -> Iterator[str]:
    cut_short, broken = evidence.cut_short(), {event.run for event in evidence.of("broken")}
    contested = {event.task for event in evidence.of("rival")}
    revisions: dict[str, _Revision] = defaultdict(_Revision)
    away = False
    for event in evidence.events:
        kind, task, run, role = event
        now = revisions[task]
        if kind in ("away", "back"):
            away = kind == "away"
            for revision in revisions.values():
                revision.trouble = "origin was away"
        elif kind == "broken":
            now.trouble = "main was red"
        elif kind == "approve":
            now.approved = run not in cut_short
        elif kind == "start" and role == "work":
            if now.trouble and now.gated and not (now.excused or task in contested):
                yield f"task {task}: {run} got it back only because {now.trouble}"
            revisions[task] = _Revision()
            revisions[task].trouble = "origin was away" if away else ""
        elif kind == "start" and role == "review":
            if now.trouble and now.approved:
                yield f"task {task}: {run} judged it again only because {now.trouble}"
            now.approved = False
        elif kind == "start" and role == "gate":
            now.gated = True
        elif kind == "offer" and now.gated:  # changed during its review, so it is a new revision
            now.excused, cut_short = True, cut_short | {run}
        elif _is_a_reason(event, broken):
            now.excused = True


def _is_a_reason(event: Event, broken: set[str]) -> bool:
    """For work to go back. A gate that is killed has failed, for all that Muster can tell."""
    if event.kind == "killed":
        return event.run not in broken and event.run.split("-")[-2] in ("gate", "merge")
    return event.kind in ("red", "reject")


def tried_twice(evidence: Evidence) -> Iterator[str]:
    cut_short, finished = evidence.cut_short(), dict[str, str]()
    for _, _, run, commit in evidence.of("tried"):
        if commit in finished:
            yield f"{run} tried {commit[:10]}, as {finished[commit]} had"
        elif run not in cut_short:
            finished[commit] = run


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "origin's main only moved forward": rewritten,
    "it has all that the teammate pushed": teammates_work_lost,
    "origin has no commit of the operator's": unpushed_but_there,
    "nothing landed on a red main": landed_on_red,
    "a red main or an outage cost no task its work or approval": blamed_for_others,
    "the target alone was gated once for each commit": tried_twice,
}
_PLANNED = {
    "a red main": ("teammate", "broke_main"),
    "a mend": ("teammate", "mended_main"),
    "an outage": ("teammate", "took_origin_away"),
    "a race lost at the gate": ("outrun", cues.GATE),
    "a race lost at the push": ("outrun", cues.PUSH),
}


def never_happened(evidence: Evidence) -> list[str]:
    happened = {(event.kind, event.detail) for event in evidence.events}
    missing = [what for what, event in _PLANNED.items() if event not in happened]
    waited, failed = ({event.task for event in evidence.of(kind)} for kind in ("waited", "broken"))
    return missing if waited & failed else [*missing, "a task that waited on red"]


def judge(evidence: Evidence) -> dict[str, list[str]]:
    return checks.judge(evidence) | {name: list(check(evidence)) for name, check in CHECKS.items()}
