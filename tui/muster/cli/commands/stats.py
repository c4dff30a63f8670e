"""`muster stats`."""

from muster.cli.output.tables import table
from muster.cli.output.task_views import spend_json
from muster.cli.session import Session, project_option, verb
from muster.model.text import count, span
from muster.rules import stats as figures
from muster.rules.spend import Spend


@verb("stats", "muster stats", "muster stats --project acme --json")
@project_option
def stats(session: Session, project: str | None) -> None:
    """Show throughput, cost and review figures."""
    s = session.look()
    result = figures.stats(s, session.narrowed(s, project))

    def spent(spend: Spend) -> list[str]:
        tokens = "unknown" if spend.tokens is None else f"{spend.tokens:,}"
        return [str(spend.runs), tokens, str(spend)] if spend.runs else ["0", "-", "-"]

    def duration(seconds: float | None) -> str:
        return "-" if seconds is None else span(seconds)

    def text() -> str:
        usage = ["DONE", "RUNS", "TOKENS", "COST"]
        agents = [["AGENT", *(name.upper() for name in figures.COUNTED), *usage]]
        agents += [
            [a.name or "(unassigned)", *map(str, a.open.values()), str(a.done), *spent(a.spend)]
            for a in result.agents
        ]
        active = [d for d in result.days if d.done or d.spend.runs] or result.days[-1:]
        days = [["DAY", *usage], *([d.date, str(d.done), *spent(d.spend)] for d in active)]
        rate = result.first_time_approval
        summary = [
            ("cycle time (median)", duration(result.cycle_time)),
            ("wait for review (median)", duration(result.review_wait)),
            ("longest wait now", duration(result.longest_wait)),
            ("approved first time", "-" if rate is None else f"{rate:.0%}"),
            *([("gate flakes", str(result.flakes))] if result.flakes else []),
            ("cost in all", f"{result.total} over {count(result.total.runs, 'run')}"),
        ]
        return "\n\n".join([table(agents, headed=True), table(days, headed=True), table(summary)])

    data = {
        "agents": [
            {"name": a.name or None, **a.open, "done": a.done, **spend_json(a.spend)}
            for a in result.agents
        ],
        "days": [{"date": d.date, "done": d.done, **spend_json(d.spend)} for d in result.days],
        "total": spend_json(result.total),
        "cycle_time": result.cycle_time,
        "review_wait": result.review_wait,
        "longest_wait": result.longest_wait,
        "first_time_approval": result.first_time_approval,
        "flakes": result.flakes,
    }
    session.say(text, data)
