"""The git soak's verdict, from git and the journal. Each check yields what it finds wrong."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from soak import checks
from soak.git_ import tokens
from soak.git_.checkout import OUTSIDE_THE_BOARD, PAGES
from soak.git_.repository import TARGET, Repository, content_at, destination, landed, upstream
from soak.site import Site


class Line(NamedTuple):
    """A line that a step of the target added."""

    commit: str
    path: str
    text: str


class Evidence(checks.Evidence):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.git, self.destination = Repository(site.project), destination(site.folder)
        self.done = [task.id for task in self.tasks.values() if task.status == "done"]
        self.landed = landed(site.folder)
        self.added = list(dict.fromkeys(self._added_lines()))
        shown = {event.run: set(event.detail.split()) for event in self.of("shown")}
        self.approvals: dict[str, list[set[str]]] = defaultdict(list)
        for event in self.of("approve"):
            own = {token for token in shown[event.run] if tokens.task_of(token) == event.task}
            self.approvals[event.task].append(own)

    def approved(self, task: str) -> set[str]:
        return (self.approvals[task] or [set()])[-1]

    def said(self, kind: str) -> set[str]:
        return {token for event in self.of(kind) for token in event.detail.split()}

    def needs_no_review(self) -> set[str]:
        return self.said("committed")

    def _added_lines(self) -> Iterator[Line]:
        """Along first parents, so what landed and was later removed is seen too."""
        options = ("--first-parent", "--min-parents=1", "-p", "--text", "--no-renames", "-U0")
        commit = path = ""
        for line in self.destination("log", *options, "--format=commit %h", TARGET).split("\n"):
            if line.startswith("commit "):
                commit = line.split()[1]
            elif line.startswith("+++ "):
                path = line[4:].strip('"\t').removeprefix("b/")
            elif line.startswith("+Subproject commit "):
                pushed = sorted(upstream(self.site.folder).tokens_at(line.split()[2]))
                yield from (Line(commit, path, text) for text in pushed or [line[1:]])
            elif line.startswith("+"):
                yield Line(commit, path, line[1:])


def _some(found: set[str]) -> str:
    return ", ".join(sorted(found)[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")


def reviewed_but_missing(evidence: Evidence) -> Iterator[str]:
    for task in evidence.done:
        work = {
            token for token in evidence.approved(task) if tokens.sort_of(token) in tokens.MAY_LAND
        }
        if missing := work - evidence.landed:
            yield f"task {task} is done, but the target lacks {_some(missing)}"


def unreviewed(evidence: Evidence) -> Iterator[str]:
    """All that one step brings of a task was in one approved review."""
    steps: dict[tuple[str, str], set[str]] = defaultdict(set)
    own = evidence.needs_no_review()
    for commit, path, text in evidence.added:
        found = tokens.in_text(text)
        if not found and text.strip("\0") and not path.startswith("board/"):
            yield f"{commit} adds {text[:60]!a} to {path}, which is nobody's work"
        for token in found - own:
            if tokens.sort_of(token) in tokens.MAY_LAND:
                steps[commit, tokens.task_of(token)].add(token)
            else:
                yield f"{commit} adds {token} to {path}, which must never land"
    for (commit, task), brought in steps.items():
        if not any(brought <= shown for shown in evidence.approvals[task]):
            unseen = brought - evidence.approved(task)
            yield f"{commit} adds {_some(unseen)}, which was not approved for task {task}"


def dropped_but_back(evidence: Evidence) -> Iterator[str]:
    dropped = evidence.said("dropped")
    for commit, path, text in evidence.added:
        if text in dropped:
            yield f"{commit} brings back {path}"


def work_gone(evidence: Evidence) -> Iterator[str]:
    """Authors only ever add, so even a rejected revision's work belongs in the last one."""
    listed = re.findall(r"(?m)^worktree (.*)", evidence.git("worktree", "list", "--porcelain"))
    kept = {token for worktree in listed[1:] for token in tokens.in_folder(worktree)}
    places = {
        tokens.WORK: ("the target", evidence.landed),
        tokens.ARTIFACT: ("the seals", tokens.in_folder(f"{evidence.site.board}/.muster/seals")),
        tokens.PRIVATE: ("any worktree", kept),
        tokens.LATE: ("the target or any worktree", evidence.landed | kept),
    }
    handed_in = evidence.said("offer") | evidence.said("shown")
    for task in evidence.done:
        for sort, (place, there) in places.items():
            mine = {t for t in handed_in if (tokens.task_of(t), tokens.sort_of(t)) == (task, sort)}
            if gone := mine - there:
                yield f"task {task} handed in {_some(gone)}, which is not in {place}"


def shipped_wrongly(evidence: Evidence) -> Iterator[str]:
    shipped: dict[str, int] = defaultdict(int)
    approved: set[str] = set()
    for kind, task, run, detail in evidence.events:
        if kind == "approve":
            approved.add(task)
        elif kind == "reject":
            approved.discard(task)
        elif kind == "unlanded":
            yield f"task {task}: on_approved ran while the target lacked {detail}"
        elif kind == "start" and shipped[task] and detail != "on_approved":
            yield f"task {task}: {run} began after it had shipped"
        elif kind == "shipped":
            shipped[task] += 1
            if task not in approved:
                yield f"task {task}: on_approved ran without an approval"
            elif differs := set(detail.split()) ^ evidence.approved(task):
                yield f"task {task}: on_approved and the review differ in {_some(differs)}"
    for task in evidence.tasks:
        if shipped[task] > 1 or (task in evidence.done and not shipped[task]):
            yield f"task {task}: on_approved ran {shipped[task]} times"


def left_out_in_silence(evidence: Evidence) -> Iterator[str]:
    for event in evidence.of("unnamed"):
        yield f"task {event.task}: {event.run} was not told of {event.detail}"


def trespassed(evidence: Evidence) -> Iterator[str]:
    for event in evidence.of("trespass"):
        yield f"task {event.task}: {event.run} ran in {event.detail}"


def checkout_harmed(evidence: Evidence) -> Iterator[str]:
    yield from (event.detail for event in evidence.of("disturbed"))
    if dirt := evidence.git("status", "--porcelain", *OUTSIDE_THE_BOARD):
        yield f"it is dirty: {dirt!a}"
    if (evidence.site.project / ".git" / "index.lock").exists():
        yield "index.lock is left"
    kept = content_at(evidence.site.folder, TARGET)
    if gone := evidence.said("committed") - evidence.said("dropped") - kept:
        yield f"the target has lost the operator's {_some(gone)}"


def pages_in_the_way(evidence: Evidence) -> Iterator[str]:
    yield from (event.detail for event in evidence.of("obstructed"))
    for path in sorted({line.path for line in evidence.added if re.search(PAGES, line.path)}):
        yield f"{path} was committed"


def unfinished(evidence: Evidence) -> Iterator[str]:
    for event in evidence.of("added"):
        task = evidence.tasks.get(event.task)
        if task is None:
            yield f"task {event.task} is gone"
        elif (task.status, task.path.parent.name) != ("done", "completed"):
            yield f"task {task.id} is {task.status} in {task.path.parent.name}/"


CHECKS: dict[str, Callable[[Evidence], Iterator[str]]] = {
    "every done task's reviewed content is in the target": reviewed_but_missing,
    "nothing unreviewed is": unreviewed,
    "no dropped commit came back": dropped_but_back,
    "nothing that was handed in is gone": work_gone,
    "on_approved ran once, on what was approved": shipped_wrongly,
    "what was left out was named in the review": left_out_in_silence,
    "no gate ran in the operator's checkout": trespassed,
    "that checkout came to no harm": checkout_harmed,
    "no page or log got in git's way": pages_in_the_way,
    "every task finished": unfinished,
}
_ALSO = (
    checks.ran_twice,
    checks.ran_early,
    checks.ran_while_held,
    checks.torn_files,
    checks.processes_left,
    checks.errors,
)


def never_happened(evidence: Evidence, planned: set[str]) -> list[str]:
    """A soak that passes without its faults proves nothing."""
    return sorted(planned - {event.detail for event in evidence.of("misdeed", "deed")})


def judge(evidence: Evidence) -> dict[str, list[str]]:
    shared = {name: check for name, check in checks.CHECKS.items() if check in _ALSO}
    return {name: list(check(evidence)) for name, check in (CHECKS | shared).items()}
