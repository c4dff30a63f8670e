"""A report as markdown that could go to a client: no commands, keys or absolute paths."""

import re
import time
from collections.abc import Iterable

from muster.model.reasons import NeedKind
from muster.model.secrets import redact
from muster.model.settings import project_key
from muster.model.spelling import is_end_of_day
from muster.model.task import CLOSED, IN_PROGRESS, REVIEW, Kind, Task
from muster.model.text import as_code, count, in_markdown, shown_path
from muster.operations.report import Failed, Finished, Report
from muster.rules import goals
from muster.rules.attention import Need
from muster.rules.board_state import BoardState
from muster.rules.dependencies import is_done, unmet
from muster.rules.readiness import why_paused
from muster.rules.scopes import why_project_spent

_ROWS, _FILES, _REPEATS, _WAITS = 200, 5, 5, 5
_SETBACKS = {
    "fail": "failed run",
    "gate": "failed check",
    "conflict": "conflict",
    "reject": "rejection",
    "release": "abandoned attempt",
}
_NEEDS = {
    NeedKind.REVIEW: "waits for review",
    NeedKind.GAVE_UP: "held after it failed",
    NeedKind.QUESTION: "waits for an answer",
    NeedKind.PERMISSION: "waits for a permission",
}
_OWN_WORDS = (NeedKind.QUESTION, NeedKind.URGENT, NeedKind.OVERDUE)
_FOLDERS = re.compile(
    r"""(?<!\w['"`])(?<=['"`])~?/(?:[^/'"`\n]+/)+"""  # in quotes, a name may have spaces
    r"|(?<![\w/.~-])(?:(?:file://|~)?/(?:[^\s/]+/)+|[A-Za-z]:(?:[\\/][^\s\\/]+)+[\\/])(?=\S)"
)


def as_markdown(s: BoardState, report: Report) -> str:
    page = _Page(s, report)
    work = [one for one in report.finished if not one.task.kind]
    alone = [one for one in work if one.unattended]
    needs: dict[str, list[Need]] = {}
    for need in report.needs:
        needs.setdefault(need.task.path if need.task else "", []).append(need)
    still_open = [task for task in report.waiting if task.kind != Kind.GOAL]
    reached = [
        f"{page.name(one.task)}: reached {_when(one.finish.at)}"
        for one in report.finished
        if one.task.kind
    ]
    under_way = [page.waiting(task) for task in report.waiting if task.kind == Kind.GOAL]
    summary = (
        f"{len(work)} finished, {len(report.failed)} with failures, {len(needs)} waiting for a "
        f"decision and {len(still_open)} more open."
    )
    parts = [
        f"# {in_markdown(report.name)}: report",
        f"From {_when(report.since, year=True)} to {_when(report.now, year=True)}. {summary}",
        _section("Goals", reached + under_way),
        _section("Finished", page.finished(work), len(work)) or "## Finished\n\nNothing.",
        _section("Went through without a person", page.unattended(alone), len(alone)),
        _section("Failed", map(page.failed, report.failed)),
        _section("Waiting for a decision", map(page.needed, needs.values())),
        _section("Still open", map(page.waiting, still_open)),
        _section("Repeating", (f"{page.name(t)}: next on {_when(at)}" for at, t in report.repeats)),
        page.cost(),
    ]
    return "\n\n".join(filter(None, parts))


def _section(title: str, rows: Iterable[str], number: int | None = None) -> str:
    lines = [f"- {row}" for row in rows]
    heading = f"## {title} ({number or len(lines)})"
    more = [f"- and {len(lines) - _ROWS} more"] if lines[_ROWS:] else []
    return "\n".join([heading, "", *lines[:_ROWS], *more]) if lines else ""


def _when(moment: float, *, year: bool = False) -> str:
    at = time.localtime(moment)
    day = f"{at.tm_mday} {time.strftime('%b %Y' if year else '%b', at)}"
    return day if is_end_of_day(moment) else f"{day} {time.strftime('%H:%M', at)}"


def discreet(text: str) -> str:
    """Somebody's words, with no key, and only the last part of any absolute path."""
    return _FOLDERS.sub("", redact(text))


def _said(text: str) -> str:
    return in_markdown(discreet(text), 300)


def need_in_words(report: Report, need: Need) -> str:
    quoted = (NeedKind.OVERDUE,) if report.for_client else _OWN_WORDS
    return need.text if need.kind in quoted else _NEEDS.get(need.kind, "needs attention")


def state_in_words(s: BoardState, report: Report, task: Task) -> str:
    status = s.status(task)
    if task.held:
        return "on hold" if report.for_client else f"on hold: {task.held}"
    if task.kind and (done := goals.progress(s.board, task)):
        return str(done)
    if why_paused(s, task):
        return "paused"
    if why_project_spent(s, task.project):
        return "waits for tomorrow's budget"
    if status in (IN_PROGRESS, REVIEW):
        return "in progress" if status == IN_PROGRESS else "being checked"
    if waits := unmet(s.board, task):
        return "waits for " + ", ".join(f"#{one.id}" for one in waits[:_WAITS])
    return "not started"


def _by_task(finished: list[Finished]) -> list[list[Finished]]:
    times: dict[str, list[Finished]] = {}
    for one in finished:
        times.setdefault(one.task.key, []).append(one)
    return list(times.values())


class _Page:
    def __init__(self, s: BoardState, report: Report) -> None:
        self.s, self.report = s, report

    def name(self, task: Task) -> str:
        elsewhere = task.project and project_key(task.project) != project_key(self.report.name)
        where = f"{in_markdown(task.project or '')}, " if elsewhere else ""
        return f"**{in_markdown(redact(task.title))}** ({where}#{in_markdown(task.id)})"

    def finished(self, finished: list[Finished]) -> Iterable[str]:
        for times in sorted(
            _by_task(finished), key=lambda times: project_key(times[0].task.project)
        ):
            name = self.name(times[0].task)
            rows = [self._one_time(one) for one in times[-_REPEATS:]]
            if times[1:]:
                last = f", the last {_REPEATS}" if times[_REPEATS:] else ""
                yield "\n  - ".join([f"{name}: {len(times)} times{last}", *rows])
            else:
                yield f"{name}: {rows[0]}"

    def _one_time(self, done: Finished) -> str:
        _, finish, lines, spent, _ = done
        facts = [_when(finish.at) + (f" by {in_markdown(finish.author)}" if finish.author else "")]
        facts += [_said(finish.note).rstrip(".")] if finish.note else []
        if files := finish.artifacts or (lines.files if lines else ()):
            more = f" and {len(files) - _FILES} more" if files[_FILES:] else ""
            named = ", ".join(as_code(shown_path(one)) for one in files[:_FILES])
            facts.append(f"{'Delivered' if finish.artifacts else 'Changed'} {named}{more}")
        shared = ", with other tasks in that folder" if finish.mixed else ""
        facts += [f"+{lines.added} -{lines.removed} lines{shared}"] if lines else []
        facts += [str(spent)] if spent.cost is not None else []
        return ". ".join(facts) + "."

    def unattended(self, finished: list[Finished]) -> Iterable[str]:
        for times in _by_task(finished):
            judges = in_markdown(", ".join(times[-1].finish.approved_by))
            how = f"approved by {judges}" if judges else "needed no review"
            yield f"{self.name(times[0].task)}: {how}" + (
                f", {len(times)} times" if times[1:] else ""
            )

    def failed(self, failed: Failed) -> str:
        task, counts, cause = failed
        what = ", ".join(
            count(n, _SETBACKS[action]) for action, n in counts.items() if action != "hold"
        )
        now = "It has gone through since" if task.kind else "It is being tried again"
        now = "It is on hold" if task.held else now
        if task.status in CLOSED:
            now = (
                "It was finished in the end" if is_done(self.s.board, task) else "It was cancelled"
            )
        last = "" if self.report.for_client else f" Last: {_said(cause).rstrip('.')}."
        return f"{self.name(task)}: {what or 'stopped'}.{last} {now}."

    def needed(self, needs: list[Need]) -> str:
        assert needs[0].task
        said = (_said(need_in_words(self.report, one)) for one in needs)
        return f"{self.name(needs[0].task)}: {'; '.join(dict.fromkeys(said))}"

    def waiting(self, task: Task) -> str:
        state = _said(state_in_words(self.s, self.report, task))
        return f"{self.name(task)}: {state}" + (f", due {_when(task.due)}" if task.due else "")

    def cost(self) -> str:
        total, shares = self.report.spend, self.report.by_project
        runs = count(total.runs, "run")
        said = f"Not known for its {runs}." if total.cost is None else f"{total} over {runs}."
        lines = ["## Cost", "", said if total.runs else "Nothing."]
        if total.unpriced and total.cost is not None:
            lines[-1] += f" That leaves out {count(total.unpriced, 'run')} whose cost is not known."
        if len(shares) > 1:
            lines += ["", "| Project | Runs | Cost |", "|---|--:|--:|"]
            lines += [
                f"| {in_markdown(name) or '(none)'} | {share.runs} | {share} |"
                for name, share in shares.items()
            ]
        return "\n".join(lines)
