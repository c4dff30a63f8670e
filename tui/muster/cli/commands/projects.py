"""`muster projects`."""

from muster.cli.output.tables import table
from muster.cli.output.task_views import spend_json
from muster.cli.session import Session, verb
from muster.model.spelling import local_due, rfc3339
from muster.model.text import one_line
from muster.rules.attention import needs
from muster.rules.board_state import BoardState
from muster.rules.explain import explain
from muster.rules.projects import ProjectRow, rows


@verb("projects", "muster projects", "muster projects --json")
def projects(session: Session) -> None:
    """Show each project's progress, step, needs, due date and cost."""
    s = session.look()
    found = rows(s, needs(s))
    head = ["PROJECT", "DONE", "NEEDS YOU", "NEXT DUE", "COST", "NOW"]
    nothing = 'No projects yet; try `muster add "title" --project NAME`.'
    session.say(
        lambda: (
            table([head, *(_cells(s, row) for row in found)], headed=True) if found else nothing
        ),
        lambda: [_as_json(s, row) for row in found],
    )


def _cells(s: BoardState, row: ProjectRow) -> list[str]:
    step, kinds = row.step, dict.fromkeys(need.kind.replace("_", " ") for need in row.needs)
    now = (
        f"{step.id} {one_line(step.title, 40)}: {one_line(explain(s, step).text, 60)}"
        if step
        else ""
    )
    return [
        one_line(row.name) + (" (paused)" if row.paused else ""),
        f"{row.done}/{row.total}",
        f"{len(row.needs)} ({', '.join(kinds)})" if row.needs else "-",
        local_due(row.next_due) if row.next_due else "-",
        str(row.spend) if row.spend.runs else "-",
        now or ("finished" if row.done else "-"),
    ]


def _as_json(s: BoardState, row: ProjectRow) -> dict[str, object]:
    step = row.step
    return {
        "name": row.name,
        "done": row.done,
        "total": row.total,
        "needs_you": len(row.needs),
        "next_due": row.next_due and rfc3339(row.next_due),
        "cost": row.spend.cost,
        "step": step and {"id": step.id, "title": step.title, "why": explain(s, step).text},
        "paused": row.paused,
        "today": spend_json(row.today),
    }
