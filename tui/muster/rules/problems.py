"""What is wrong with a task, that only a person can put right."""

from typing import NamedTuple

from muster.model.reasons import ProblemKind
from muster.model.settings import HUMAN, OPERATOR
from muster.model.task import CLOSED, Task
from muster.rules.board_state import BoardState
from muster.rules.dependencies import unmet, unstated
from muster.rules.goals import why_stranded


class Problem(NamedTuple):
    kind: ProblemKind
    text: str


def problems(s: BoardState, task: Task) -> list[str]:
    return [problem.text for problem in problems_by_kind(s, task)]


def problems_by_kind(s: BoardState, task: Task) -> list[Problem]:
    found = [Problem(ProblemKind.FILE, text) for text in task.problems]
    if task in (clash := s.board.clashes.get(task.key, ())):
        others = ", ".join(other.path for other in clash if other is not task)
        advice = "renumber one by editing its `id`, or delete it if it is a copy"
        if any(map(s.board.is_rewound, clash)):
            advice = "one is an older copy, which `muster restore` removes"
        text = f"duplicate id {task.id}: {task.path} and {others}; {advice}"
        found.append(Problem(ProblemKind.DUPLICATE_ID, text))
    record = s.board.record(task)
    if record.unreadable:
        found.append(Problem(ProblemKind.RECORD, record.unreadable))
    if unlisted := s.board.has_lost_its_project(task) and record.project:
        advice = f"put that back into muster.yml, or `muster retry {task.id} --clean`"
        text = f"{task.path}: its work began in the project {unlisted}; {advice}"
        found.append(Problem(ProblemKind.RECORD, text))
    if task.status in CLOSED or task.is_draft:
        return found
    if task.depends_on or task.blocked_by or task.kind:
        if cycle := s.graph.cycle(task):
            found.append(Problem(ProblemKind.CYCLE, f"{task.path}: dependency cycle {cycle}"))
        found += [
            Problem(ProblemKind.DEPENDENCY, f"{task.path}: depends on {one.id}, which {one.fault}")
            for one in unmet(s.board, task)
            if one.fault
        ]
    if stuck := (task.kind or task.proposed_in or task.parent) and why_stranded(s.board, task):
        found.append(Problem(ProblemKind.DEPENDENCY, f"{task.path}: {stuck}"))
    if task.may_depend_on and (other := unstated(s.board, task)):
        advice = "list all that it waits for under `depends_on`, or reword that"
        text = f"{task.path}: seems to need task {other.id}, which is not done; {advice}"
        found.append(Problem(ProblemKind.DEPENDENCY, text))
    if task.claimed_by and _is_a_stranger(s, task.claimed_by):
        advice = f"`muster release {task.id}` ends the claim"
        text = f"{task.path}: claimed by {task.claimed_by}, who is not on the team; {advice}"
        found.append(Problem(ProblemKind.CLAIM, text))
    return found


def _is_a_stranger(s: BoardState, name: str) -> bool:
    """Where another tool has a team, it would never end such a claim."""
    traits = s.board.traits
    known = (*traits.members, *traits.people, *s.team, *s.busy, HUMAN, OPERATOR)
    return bool(traits.members) and name.lower() not in map(str.lower, known)
