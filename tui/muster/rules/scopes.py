"""The limits that stop one project, one folder or one kind of work, and let the rest go on."""

from shlex import quote

from muster.model.reasons import Reason, Why
from muster.model.settings import HUMAN, Agent, Scope, project_key
from muster.rules import review
from muster.rules.board_state import BoardState


def why_project_paused(s: BoardState, project: str | None) -> Why | None:
    if not (project and project_key(project) in s.board.control.paused_projects):
        return None
    advice = f"`muster worker resume --project {quote(project)}` goes on"
    return Why(Reason.PAUSED, f"{project} is paused", advice)


def why_project_spent(s: BoardState, project: str | None) -> Why | None:
    scope = s.board.scope_named(project)
    if scope.daily_cost is None:
        return None
    today = s.spent_today_by_project.get(project_key(project))
    if ((today and today.cost) or 0) < scope.daily_cost:
        return None
    limit = f"projects.{scope.project}.daily_cost is ${scope.daily_cost:g}"
    text = f"daily cost limit of {scope.project} reached"
    return Why(Reason.DAILY_COST, text, f"{limit}; its work resumes at midnight")


def projects_spent(s: BoardState) -> dict[str, Why]:
    return {name: why for name in s.board.settings.projects if (why := why_project_spent(s, name))}


def why_folder_busy(s: BoardState, scope: Scope) -> Why | None:
    """A gate needs a shared folder to itself, whichever project's gate it is."""
    if scope.workspace != "shared":
        return None
    folder = s.board.folder(scope.project)
    if other := s.taken.get(folder):
        advice = f"you have taken over {other.id}; hand it in or give it back"
        return Why(Reason.WORKSPACE, f"workdir in use by {other.id}", advice)
    for other in s.using_folders.get(folder, ()):
        if scope.gate or s.board.scope(other).gate:
            advice = "a shared workspace with a gate runs one task at a time"
            return Why(Reason.WORKSPACE, f"workdir in use by {other.id}", advice)
    return None


def why_queue_full(s: BoardState) -> Why | None:
    cap = s.board.settings.limits.awaiting_review
    if not cap or len(s.awaiting_person) < cap:
        return None
    advice = f"limits.awaiting_review is {cap}, so approve or reject some work"
    return Why(Reason.AWAITING_REVIEW, "review queue full", advice)


def why_no_room_in_review(s: BoardState, scope: Scope, agent: Agent | None) -> Why | None:
    """A full queue stops only work that would join it."""
    if not (full := why_queue_full(s)):
        return None
    seats = review.filled(s.board, review.wanted_seats(scope, agent), agent.name if agent else None)
    return full if HUMAN in seats else None


def why_no_work_in(s: BoardState, project: str | None, scope: Scope, agent: Agent) -> Why | None:
    """All of these at once, so that a search for work can pass over a whole project."""
    return (
        why_project_paused(s, project)
        or why_no_room_in_review(s, scope, agent)
        or why_folder_busy(s, scope)
        or why_project_spent(s, project)
    )
